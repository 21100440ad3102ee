"""Copies each file just before the script first changes it, so that the host can put it back.

Each such path gets one entry in a folder, named by `entry_name`. Where nothing was at the path, the
entry is a file with the path, and whether the write was only guessed. Otherwise it is a folder with
the COPY, and a NOTE of the path and the inode. A device, a pipe or a socket gets no entry.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import threading
from contextlib import suppress
from io import FileIO
from typing import Callable

COPY, NOTE = "copy", "note"
_NOT_FILES = ("/proc/", "/sys/", "/dev/std", "/dev/fd/")


def entry_name(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()


class Originals:
    """The copies in `folder`. If one cannot be made, `give_up` is called with the reason."""

    def __init__(self, folder: str, give_up: Callable[[str], None]) -> None:
        self.folder = folder
        self.give_up = give_up
        self._thread = threading.local()

    def keep(self, given: object, is_removed: bool = False, is_a_guess: bool = False) -> None:
        """Copy what `given` names, if it is a path, before it is written to or removed."""
        if getattr(self._thread, "is_copying", False):
            return
        path = _resolved(given, follow_link=not is_removed)
        # The folder is gone if this process has outlived a run that finished.
        if path is None or not os.path.isdir(self.folder):
            return
        self._thread.is_copying = True
        try:
            self._keep(path, is_removed, is_a_guess)
        except OSError as error:
            self.give_up(f"cannot keep a copy of {path}: {error.strerror}")
        finally:
            self._thread.is_copying = False

    def _keep(self, path: str, with_contents: bool, is_a_guess: bool = False) -> None:
        entry = os.path.join(self.folder, entry_name(path))
        if not os.path.exists(entry):
            with suppress(FileNotFoundError):  # another process has just removed it
                _make_entry(entry, path, is_a_guess)
        was_there_before = os.path.isdir(entry)
        if with_contents and was_there_before and _is_folder(path):
            for name in os.listdir(path):
                self._keep(os.path.join(path, name), with_contents)


def _resolved(given: object, follow_link: bool) -> str | None:
    """Return the one absolute name of a path, or None for what is no file of the user's."""
    if not isinstance(given, (str, bytes, os.PathLike)):
        return None
    try:
        path = os.fsdecode(given).rstrip(os.sep)
        if not path or path.startswith(_NOT_FILES) or f"__pycache__{os.sep}" in path:
            return None
        if follow_link:
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name)
    except (OSError, ValueError):  # nothing can be written there, as the script is about to learn
        return None


def _make_entry(entry: str, path: str, is_a_guess: bool) -> None:
    """Of two workers that race here the first wins, as the second may copy what the first wrote."""
    if not os.path.lexists(path):
        with suppress(FileExistsError), FileIO(entry, "x") as absence:
            absence.write(json.dumps([path, is_a_guess]).encode())
        return
    if not (os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path)):
        return
    draft = f"{entry}.{os.getpid()}.{threading.get_ident()}"
    os.mkdir(draft)
    with open(os.path.join(draft, NOTE), "w") as note:
        json.dump([path, os.lstat(path).st_ino], note)
    if _is_folder(path):
        os.mkdir(os.path.join(draft, COPY))
    else:
        shutil.copy2(path, os.path.join(draft, COPY), follow_symlinks=False)
    try:
        os.rename(draft, entry)
    except OSError:
        if not os.path.exists(entry):
            raise
        shutil.rmtree(draft)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
