"""Paths differ between any two machines, so a path is never compared. What is read from it is."""

from __future__ import annotations

import os
import re
import sys
import zlib
from functools import lru_cache
from io import FileIO
from os import stat
from os.path import isabs
from stat import S_ISREG
from typing import Any, NamedTuple

A_PLACE = "a path"
_LONGEST = 4096
_PIECE, _MOST_PIECES = 1 << 20, 1024
_FILE_NAME = re.compile(r"[\w~-]*([/\\.][A-Za-z_.][\w.-]*|/\d\w*\.\w+)+/?")
_DEVICE = re.compile(r"(cpu|cuda|mps|xpu)(:\d+)?")


def _folders() -> list[str]:
    temporary = [os.environ.get(name, "") for name in ("TMPDIR", "TEMP", "TMP")]
    folders = [*temporary, "/tmp/", os.getcwd(), os.path.expanduser("~"), sys.prefix]
    return [folder for folder in folders if len(folder) > len("/tmp")]


def _given_paths() -> set[str]:
    """Return the words of the command line that look like paths, whether or not they exist yet."""
    words = [word.rpartition("=")[2] for word in sys.argv]
    return {word for word in words if _FILE_NAME.fullmatch(word) or os.path.exists(word)}


_FOLDERS = "|".join(map(re.escape, _folders()))
_MENTION = re.compile(rf"""(?:{_FOLDERS}|(?<![\w./:])(?P<top>/[\w.-]+))[^\s,;:|=()\[\]{{}}'"]*""")
_GIVEN = _given_paths()


def without_places(text: str) -> str:
    """Return text with A_PLACE for each path of this machine's in it, or for a device's name."""
    if len(text) > _LONGEST:
        return text
    if text in _GIVEN or _DEVICE.fullmatch(text):
        return A_PLACE
    if os.sep not in text:
        return text
    if " " in text and isabs(text) and file_at(text).modified >= 0:
        return A_PLACE
    return _MENTION.sub(_unless_it_only_looks_like_a_path, text)


def _unless_it_only_looks_like_a_path(mention: re.Match[str]) -> str:
    is_a_path = not mention["top"] or _is_a_top_folder(mention["top"])
    return A_PLACE if is_a_path else mention[0]


@lru_cache(maxsize=64)
def _is_a_top_folder(path: str) -> bool:
    return os.path.isdir(path)


class File(NamedTuple):
    """A file or a folder that an operation names, as it is at one moment."""

    path: str
    size: int = -1  # for one that is absent, or no regular file
    modified: int = -1


def file_named_by(value: Any) -> File | None:
    """Return the file that an operand may name."""
    is_a_path = type(value).__module__ in ("pathlib", "pathlib._local")
    if is_a_path or (type(value) is str and 0 < len(value) < 260 and "\n" not in value):
        return file_at(os.path.abspath(str(value)))
    return None


def file_at(path: str) -> File:
    try:
        status = stat(path)
    except (OSError, ValueError):
        return File(path)
    return File(path, status.st_size if S_ISREG(status.st_mode) else -1, status.st_mtime_ns)


@lru_cache(maxsize=256)
def checksum(file: File) -> bytes:
    """Return the size of a regular file, and a checksum of its first gigabyte."""
    total = 0
    try:
        with FileIO(file.path) as stream:
            for _ in range(min(_MOST_PIECES, file.size // _PIECE + 1)):
                total = zlib.crc32(stream.read(_PIECE), total)
    except OSError:
        return b"unreadable"
    return b"%d %d" % (file.size, total)
