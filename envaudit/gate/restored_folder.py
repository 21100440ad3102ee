"""The folder that `restore` builds in, and how it is replaced so that nothing in it is lost."""

import csv
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from ..findings import listing

MARKER = "pylock.envaudit.toml"  # lists the wheels, and marks the folder as one that restore made
_ALSO_MADE = ".envaudit-made"  # lists the files that restore made and no package claims
# What uv and micromamba put at the top of an environment.
_TOP_LEVEL = re.compile(
    r"bin|etc|include|lib(32|64|exec|s)?|man|sbin|share|ssl|var"
    r"|conda-meta|compiler_compat|.*-conda\w*-linux-gnu"
    r"|DLLs|Lib|Library|Scripts|Tools|[\w.-]+\.(dll|exe|pdb)"
    r"|pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG"
)
_SITE_FOLDER = re.compile(r"[Ll]ib(/(python|pypy)[\d.t]+)?(/site-packages)?")
_EMPTY_VENV = re.compile(
    r"(bin|Scripts)/((de)?activate(_this)?(\.\w+)?|py(thon|doc)[\w.]*)"
    r"|.*/site-packages/_virtualenv\.(py|pth)|lib64|pyvenv\.cfg|\.gitignore|\.lock|CACHEDIR\.TAG"
)


@contextmanager
def taking_turns(folder: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """Hold the folder against other restores, and first tidy up after one that was killed."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        turn = FileLock(_beside(folder, "turn"))
        try:
            turn.acquire(blocking=False)
        except Timeout:
            tell(f"waiting for another restore into {folder}")
            turn.acquire()
        try:
            _undo(folder)
            _carry_over(folder)
            yield
        finally:
            turn.release()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"cannot restore into {folder}: {error.strerror}; choose another folder"
        ) from error


def holds_an_environment(folder: Path) -> bool:
    return (folder / MARKER).is_file()


def require_replaceable(folder: Path) -> None:
    """Raise InputError unless the folder is new, empty, or made by restore."""
    is_empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_empty and not holds_an_environment(folder):
        message = f"{folder} exists and was not made by envaudit restore"
        raise InputError(f"{message}; choose another folder")


@contextmanager
def replacing(folder: Path, tell: Callable[[str], None]) -> Iterator[None]:
    """Let an environment be built in `folder`. The earlier one waits aside until that has worked.

    It is built in place, because an environment holds its own path. The user's files then move in.
    """
    folder.mkdir(exist_ok=True)
    folder.rename(_beside(folder, "earlier"))
    try:
        yield
        (folder / _ALSO_MADE).write_text(json.dumps(list(_made_and_unclaimed(folder))))
        _beside(folder, "earlier").rename(_beside(folder, "replaced"))  # the point of no return
    except BaseException:
        _undo(folder)
        raise
    if kept := _carry_over(folder):
        tell(f"kept what restore did not make: {listing(kept)}")


def _made_and_unclaimed(folder: Path) -> Iterator[str]:
    """Yield what the installer has just made and no package lists.

    A folder ends in a slash, which claims the folder and nothing that is saved there later.
    """
    for stray in _strays(folder):
        if not _TOP_LEVEL.fullmatch(stray.partition("/")[0]):
            continue
        if (folder / stray).is_symlink():
            yield stray
            continue
        for path in (folder / stray, *(folder / stray).rglob("*")):
            name = path.relative_to(folder).as_posix()
            yield f"{name}/" if path.is_dir() and not path.is_symlink() else name


def _beside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.envaudit-{role}")


def _carry_over(folder: Path) -> list[str]:
    """Move the user's files out of the replaced environment, delete it, and return their names."""
    replaced, rubbish = _beside(folder, "replaced"), _beside(folder, "rubbish")
    kept = []
    if replaced.is_dir():
        for path in _strays(replaced):
            kept.append(_move(replaced / path, folder / path).relative_to(folder).as_posix())
        shutil.rmtree(rubbish, ignore_errors=True)
        replaced.rename(rubbish)  # half deleted, its packages' files would look like the user's
    shutil.rmtree(rubbish, ignore_errors=True)
    return kept


def _undo(folder: Path) -> None:
    """Put the earlier environment back over an unfinished one, keeping what was saved since."""
    earlier = _beside(folder, "earlier")
    if not earlier.is_dir():
        return
    if folder.exists():
        for entry in folder.iterdir():
            if not _TOP_LEVEL.fullmatch(entry.name) and entry.name not in (MARKER, _ALSO_MADE):
                _move(entry, earlier / entry.name)
        shutil.rmtree(folder)
    if any(earlier.iterdir()):
        earlier.rename(folder)
    else:
        earlier.rmdir()


def _move(source: Path, target: Path) -> Path:
    """Move a file or a folder without replacing anything, and return where it went."""
    while os.path.lexists(target):
        target = target.with_name(f"{target.name}.kept")
    target.parent.mkdir(parents=True, exist_ok=True)
    return source.rename(target)


def _strays(folder: Path) -> list[str]:
    """Return the files and whole folders that neither restore nor an installed package made."""
    claimed = {MARKER, _ALSO_MADE, *_claimed_files(folder)}
    shared_folders = {"bin", "Scripts"}
    for path in claimed:
        while (path := path.rpartition("/")[0]) and path not in shared_folders:
            shared_folders.add(path)

    def strays_in(inside: str) -> Iterator[str]:
        for entry in os.scandir(folder / inside):
            path = inside + entry.name
            is_a_folder = entry.is_dir(follow_symlinks=False)
            if entry.name == "__pycache__" or entry.name.endswith(".dist-info"):
                continue
            if is_a_folder and (path in shared_folders or _SITE_FOLDER.fullmatch(path)):
                yield from strays_in(f"{path}/")
            elif path not in claimed and not _EMPTY_VENV.fullmatch(path):
                yield path

    return sorted(strays_in(""))


def _claimed_files(folder: Path) -> Iterator[str]:
    if (folder / _ALSO_MADE).is_file():
        yield from json.loads((folder / _ALSO_MADE).read_text())
    for site in [*folder.glob("lib/*/site-packages"), *folder.glob("Lib/site-packages")]:
        inside = site.relative_to(folder)
        for record in site.glob("*.dist-info/RECORD"):
            for row in csv.reader(
                record.read_text(encoding="utf-8", errors="replace").splitlines()
            ):
                if row:
                    yield os.path.normpath(inside / row[0]).replace(os.sep, "/")
    for file in folder.glob("conda-meta/*"):
        yield f"conda-meta/{file.name}"
        if file.suffix == ".json":
            yield from json.loads(file.read_bytes()).get("files", [])
