"""stdout and stderr, which may be closed, full or a broken pipe."""

import os
import sys
from typing import TextIO

from ..errors import InputError
from ..report.printable import printable


def replace_closed_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115


def write(text: str | bytes, path: str | None = None) -> None:
    """Write a command's result to that file, or else to stdout."""
    content = text.encode() if isinstance(text, str) else text
    if path and path != "-":
        from ..fingerprint import write_atomically

        write_atomically(path, content)
        return
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise
        raise InputError(
            f"cannot write the output: {error.strerror}; name a file with -o"
        ) from error


def say(message: str) -> None:
    """Tell the user something on stderr. Failing to must not cost the result."""
    try:
        print(printable(message), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Point a stream at nothing, or Python's last flush would fail too and change the status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
