"""Runs a script under the recorder. The script keeps the standard streams, so events come back through files."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ..errors import InputError
from ..fingerprint.recording import Recording
from ..inspector.child import describe_exit
from ..inspector.privacy import encodable
from ..inspector.recording.journal import Options
from ..inspector.wire import payload
from .sources import inspector_sources

DEFAULT_STEPS = 3
_BOOTSTRAP = "import sys\nwith open(sys.argv[1]) as stream: exec(eval(stream.readline()))"


class Run(NamedTuple):
    recording: Recording
    imports: tuple[str, ...]
    status: int


def record(
    python: str,
    command: Sequence[str],
    steps: int = DEFAULT_STEPS,
    watch: bool = False,
    *,
    events: int = 0,
    variables: Mapping[str, str] | None = None,
    quiet: bool = False,
) -> Run:
    """`command` is a script or `-m` and a module, then its arguments."""
    try:
        with tempfile.TemporaryDirectory(prefix="envaudit-", ignore_cleanup_errors=True) as folder:
            start = Path(folder, "payload")
            start.write_bytes(
                payload(inspector_sources(without={"probes"}), "recording.main", Options(folder, steps, watch, events))
            )
            silence = subprocess.DEVNULL if quiet else None
            process = subprocess.Popen(
                [python, "-c", _BOOTSTRAP, start, *command],
                env=variables,
                stdin=silence,
                stdout=silence,
                stderr=silence,
            )
            status = _wait(process, keep_going=not quiet)
            return _assembled(Path(folder), command, status)
    except OSError as error:
        raise InputError(f"cannot record: {error.strerror}") from error


def _wait(process: "subprocess.Popen[bytes]", keep_going: bool) -> int:
    """Being told to stop is passed on to the script, so that what it recorded is still saved."""
    if not keep_going:
        try:
            return process.wait()
        finally:
            process.kill()
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    try:
        return process.wait()
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, lambda *_: process.kill())
        try:
            return process.wait(1)  # a terminal has interrupted the script too
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            return process.wait()


def _assembled(folder: Path, command: Sequence[str], status: int) -> Run:
    is_module = command[0] == "-m"
    fields: dict[str, Any] = {
        "script": encodable(_script_name(command)),
        "had_arguments": len(command) > 1 + is_module,
        "ending": describe_exit(status),
    }
    events: list[dict[str, Any]] = []
    imports: list[str] = []
    for tag, content in _lines(folder / "events"):
        if tag == "event":
            events.append(content)
        elif tag == "loader":  # what its workers read comes before its batches
            events += [event for file in sorted(folder.glob(f"events{content}.*")) for _, event in _lines(file)]
        elif tag == "end":
            fields["ending"], fields["steps"] = content
        elif tag == "imports":
            imports = content
        else:
            fields[tag] = content
    return Run(msgspec.convert({**fields, "events": events}, Recording), tuple(imports), status)


def _script_name(command: Sequence[str]) -> str:
    if command[0] == "-m":
        return f"-m {command[1]}"
    script = Path(command[0]).absolute()
    is_in_project = script.is_relative_to(Path.cwd()) and not Path.home().is_relative_to(Path.cwd())
    return script.relative_to(Path.cwd()).as_posix() if is_in_project else script.name


def _lines(path: Path) -> Iterator[Any]:
    """A process that was killed may have left half a line."""
    return map(json.loads, path.read_bytes().split(b"\n")[:-1] if path.exists() else ())
