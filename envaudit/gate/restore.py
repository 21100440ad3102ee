"""Rebuilds a locked environment in a folder."""

import platform
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import CaptureError, InputError, InstallError
from ..fingerprint import Fingerprint
from ..installer import checked_word, micromamba, uv
from .export import Wheels, as_pylock, conda_specs, is_conda, python_minor
from .lock import lock_there_instead, platform_of

# Written into the folder, where it also marks the folder as one that may be replaced.
MARKER = "pylock.envaudit.toml"


def require_restorable(lock: Fingerprint, folder: Path, lock_file: Path) -> None:
    if platform_of(lock) != (here := f"{platform.system()} {platform.machine()}"):
        raise CaptureError(lock_there_instead(lock, here))
    is_empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not is_empty and not (folder / MARKER).is_file():
        raise InputError(f"{folder} exists and was not made by envaudit restore; choose another folder")
    if any(path.resolve().is_relative_to(folder) for path in (Path.cwd(), lock_file, Path(sys.prefix))):
        raise InputError(f"{folder} holds the lock, the working directory or envaudit itself; choose another folder")


def rebuild(
    lock: Fingerprint, wheels: Wheels, folder: Path, index_options: Sequence[str], channels: Sequence[str]
) -> None:
    try:
        with _replacing(folder):
            _create(lock, folder, channels)
            (folder / MARKER).write_text(as_pylock(lock, wheels), encoding="utf-8")
            if wheels.found:
                uv("pip", "install", "--python", folder, "--no-deps", "--requirement", folder / MARKER, *index_options)
    except OSError as error:
        raise InputError(f"cannot restore into {folder}: {error.strerror}") from error


@contextmanager
def _replacing(folder: Path) -> Iterator[None]:
    """An environment holds its own path, so it is built in place, and the earlier one waits aside until that worked."""
    earlier = folder.with_name(f".{folder.name}.envaudit-earlier")
    if (earlier / MARKER).is_file():  # a restore was killed, and `folder` is its unfinished work
        shutil.rmtree(folder, ignore_errors=True)
    elif folder.exists():
        shutil.rmtree(earlier, ignore_errors=True)
        folder.rename(earlier)
    try:
        yield
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if earlier.exists():
            earlier.rename(folder)
        raise
    (earlier / MARKER).unlink(missing_ok=True)
    shutil.rmtree(earlier, ignore_errors=True)


def _create(lock: Fingerprint, folder: Path, channels: Sequence[str]) -> None:
    if is_conda(lock):
        locked_channels, specs = conda_specs(lock)
        micromamba(
            "create",
            "--prefix",
            folder,
            "--override-channels",
            *(f"--channel={name}" for name in channels or locked_channels),
            *specs,
        )
        return
    try:
        uv("venv", "--no-project", "--no-python-downloads", "--python", checked_word(lock.python.version), folder)
    except InstallError:  # another patch level is only a warning
        uv("venv", "--no-project", "--python", python_minor(lock), folder)
