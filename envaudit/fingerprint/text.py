"""Users' files as text, and replacing a file without ever leaving half of one."""

import json
import os
import re
from itertools import count
from pathlib import Path

from ..errors import InputError

FilePath = str | os.PathLike[str]

_MOST_LINKS = 40  # as many as Linux follows


def read_text(path: FilePath, most_mib: int) -> str:
    """Return a file's text, in UTF-8 or the UTF-16 that PowerShell's `>` writes.

    No-break spaces, which come with text copied from a web page, become spaces.
    """
    try:
        with open(path, "rb") as file:
            raw = file.read((most_mib << 20) + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    if len(raw) > most_mib << 20:
        raise InputError(f"{path}: larger than the limit of {most_mib} MiB; is it the right file?")
    return raw.decode(json.detect_encoding(raw), errors="replace").replace("\xa0", " ")


def unfenced(text: str) -> str:
    """Return what is inside a text's first Markdown fence, or all of it if it has none."""
    fenced = re.search(r"^```\w*[ \t\r]*\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return fenced[1] if fenced else text


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace a file whole. A stream, such as /dev/stdout or a pipe, is written to instead."""
    try:
        descriptor = descriptor_named_by(path)
        if descriptor is not None:
            with open(descriptor, "wb", closefd=False) as stream:
                stream.write(content)
        elif os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(content)
        else:
            _replace(Path(path).resolve(), content)
    except OSError as error:
        raise InputError(
            f"cannot write {path}: {error.strerror}; choose another with -o"
        ) from error


def write_new_file(stem: str, content: bytes) -> str:
    """Write STEM.json, or STEM-2.json and so on if that is taken. Return the name."""
    for number in count(1):
        name = f"{stem}.json" if number == 1 else f"{stem}-{number}.json"
        try:
            Path(name).touch(exist_ok=False)  # which only one of two commands can do
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(
                f"cannot write {name}: {error.strerror}; name a file with -o"
            ) from error
    try:
        write_atomically(name, content)
    except BaseException:
        os.unlink(name)
        raise
    return name


def descriptor_named_by(path: FilePath) -> int | None:
    """Return the descriptor that a path such as /dev/stdout stands for, or None for other paths.

    Opening such a path anew would empty the file that the shell has opened with `>>`.
    """
    link = Path(path)
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".envaudit-{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
