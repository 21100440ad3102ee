"""Rebuilds a locked environment in a folder."""

import platform
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..errors import CaptureError, InputError, InstallError
from ..fingerprint import Fingerprint
from ..installer import checked_word, micromamba, uv
from .export import Addresses, as_pylock
from .lock import lock_there_instead, platform_of
from .restored_folder import MARKER
from .wheels import Wheels, conda_specs, is_conda, python_minor


def require_restorable(lock: Fingerprint, folder: Path, lock_file: Path) -> None:
    """Raise if the lock is for another platform, or if replacing the folder would stop this command."""
    if platform_of(lock) != (here := f"{platform.system()} {platform.machine()}"):
        raise CaptureError(lock_there_instead(lock, here))
    if any(path.resolve().is_relative_to(folder) for path in (Path.cwd(), lock_file, Path(sys.prefix))):
        raise InputError(f"{folder} holds the lock, the working directory or envaudit itself; choose another folder")


def rebuild(
    lock: Fingerprint, wheels: Wheels, folder: Path, index_options: Sequence[str], channels: Sequence[str]
) -> None:
    """Build the environment in `folder`, which must not exist yet."""
    with tempfile.TemporaryDirectory(prefix="envaudit-") as private_folder:
        _create(lock, folder, channels)
        if wheels.found:
            pylock = Path(private_folder, "pylock.toml")
            pylock.write_text(as_pylock(lock, wheels, addresses=None), encoding="utf-8")
            uv("pip", "install", "--python", folder, "--no-deps", "--requirement", pylock, *index_options)
        (folder / MARKER).write_text(as_pylock(lock, wheels, Addresses(folder)), encoding="utf-8")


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
