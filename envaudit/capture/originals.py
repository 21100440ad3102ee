"""Puts back the files that a recorded run changed, from the copies that the recorder made."""

import filecmp
import json
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ..inspector.recording.originals import COPY, NOTE, entry_name
from ..inspector.recording.writers import SQLITE_SUFFIXES

_PREFIX = "envaudit-originals-"
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME")


class Original(NamedTuple):
    path: Path
    inode: int
    entry: Path

    @property
    def copy(self) -> Path:
        return self.entry / COPY


class Originals:
    """A temporary folder for one run's copies."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix=f"{_PREFIX}{os.getpid()}-"))
        self.restored: list[Path] = []
        self.failures: list[str] = []

    def holds(self, path: str) -> bool:
        return (self.folder / entry_name(path)).is_dir()

    def put_back(self) -> None:
        """Undo the run's changes to what was there before it. None of its processes may be left."""
        originals = sorted(self._originals())  # so that a folder comes before its files
        changed = [original for original in originals if self._has_changed(original)]
        in_use = _files_being_written() if changed else set()
        for original in changed:
            is_shared = self._share_with_other_runs(original)
            if str(original.path) not in in_use:
                self._put_back(original)
            elif not is_shared:
                self._fail(original, "another program is writing to it")

    def remove_new_files(self) -> None:
        """Remove what the run has made, so that no later run finds it. Libraries' caches stay."""
        if self.failures:  # a new file may then be an old one under another name
            return
        new = self._new_paths()
        in_use = _files_being_written() if new else set()
        for path in sorted(new, reverse=True):  # so that a folder comes after its files
            if str(path) in in_use or _is_in_a_cache(path):
                continue
            with suppress(OSError):  # a folder may hold what another program has put there
                if path.is_symlink() or path.is_file():
                    path.unlink()
                elif path.is_dir():
                    path.rmdir()

    def _new_paths(self) -> list[Path]:
        """Return each path that the run wrote to, where nothing was before and something is now."""
        new = []
        for entry in filter(Path.is_file, self.folder.iterdir()):
            # Nothing may be there, or the run may have died as it wrote the entry.
            with suppress(OSError, ValueError):
                path, is_a_guess = json.loads(entry.read_bytes())
                # A shell may have moved an old file there, of which there is no other copy.
                is_older = os.lstat(path).st_mtime_ns < entry.stat().st_mtime_ns
                if not (is_a_guess and is_older):
                    new.append(Path(path))
        return new

    def discard(self) -> None:
        """Delete the copies, unless one of them could not be put back."""
        if not self.failures:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _originals(self) -> list[Original]:
        found = []
        for entry in self.folder.iterdir():
            if entry.is_dir() and not entry.suffix:  # a copy that was cut short has a suffix
                path, inode = json.loads((entry / NOTE).read_text())
                found.append(Original(Path(path), inode, entry))
        return found

    def _has_changed(self, original: Original) -> bool:
        path, copy = original.path, original.copy
        if copy.is_symlink() and path.is_symlink():
            return copy.readlink() != path.readlink()
        if copy.is_symlink() or path.is_symlink():
            return True
        if copy.is_dir():
            return not path.is_dir()
        if not path.is_file() or self._new_database_logs(path):
            return True
        return not filecmp.cmp(copy, path, shallow=False)

    def _new_database_logs(self, path: Path) -> list[Path]:
        """Return the logs that the run began beside a SQLite file, whose changes they may hold."""
        logs = [Path(f"{path}{suffix}") for suffix in SQLITE_SUFFIXES]
        were_absent = [log for log in logs if (self.folder / entry_name(str(log))).is_file()]
        return [log for log in were_absent if log.exists()]

    def _put_back(self, original: Original) -> None:
        try:
            for log in self._new_database_logs(original.path):
                log.unlink()
            _restore(original)
        except OSError as error:
            self._fail(original, error.strerror or str(error))
        else:
            self.restored.append(original.path)

    def _fail(self, original: Original, reason: str) -> None:
        message = f"could not put back {original.path}: {reason}; it is kept as {original.copy}"
        self.failures.append(message)

    def _share_with_other_runs(self, original: Original) -> bool:
        """Return whether another recording that still runs has changed this file too.

        One that began later has copied what this run wrote, so it gets the true original instead.
        """
        is_shared = False
        for entry in self.folder.parent.glob(f"{_PREFIX}*/{original.entry.name}"):
            with suppress(OSError):  # that run has just ended, or is another user's
                ours, theirs = (original.entry / NOTE).stat(), (entry / NOTE).stat()
                if (
                    entry == original.entry
                    or theirs.st_uid != ours.st_uid
                    or not _still_runs(entry.parent)
                ):
                    continue
                is_shared = True
                if theirs.st_mtime_ns > ours.st_mtime_ns:
                    shutil.copy2(original.copy, entry / "handed over", follow_symlinks=False)
                    os.replace(entry / "handed over", entry / COPY)
        return is_shared


def _is_in_a_cache(path: Path) -> bool:
    """Return whether a path is where libraries keep their downloads, and not in the project."""
    home, project = Path.home().resolve(), Path.cwd()
    if path.is_relative_to(project) and not home.is_relative_to(project):
        return False
    caches = [os.environ[name] for name in _CACHE_VARIABLES if os.environ.get(name)]
    if any(path.is_relative_to(os.path.realpath(cache)) for cache in caches):
        return True
    inside = path.relative_to(home).as_posix() if path.is_relative_to(home) else ""
    return inside.startswith((".", "Library/", "AppData/", "scikit_learn_data", "nltk_data"))


def _still_runs(folder: Path) -> bool:
    """Return whether the envaudit that made a folder of copies is alive. A killed one leaves it."""
    pid = folder.name.removeprefix(_PREFIX).partition("-")[0]
    return pid.isdecimal() and psutil.pid_exists(int(pid))


def _restore(original: Original) -> None:
    path, copy = original.path, original.copy
    # A file that was changed in place is mended in place, for the sake of its other hard links.
    is_same_file = os.path.lexists(path) and path.lstat().st_ino == original.inode
    can_be_mended = is_same_file and not copy.is_symlink() and not copy.is_dir()
    if path.is_symlink() or (path.is_file() and not can_be_mended):
        path.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    if copy.is_dir() and not copy.is_symlink():
        path.mkdir()
    else:
        shutil.copyfile(copy, path, follow_symlinks=False)
        shutil.copystat(copy, path, follow_symlinks=False)


def _files_being_written() -> set[str]:
    """Return the files that other programs have open for writing. Only Linux tells the mode."""
    paths: set[str] = set()
    if psutil.LINUX:
        for process in psutil.process_iter(["open_files"]):
            files = process.info["open_files"] or ()
            paths.update(file.path for file in files if file.mode != "r")
    return paths
