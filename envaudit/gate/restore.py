"""Rebuilds a locked environment in a folder."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..errors import CaptureError, InputError, InstallError
from ..fingerprint import Fingerprint, Lock
from ..fingerprint.files import this_platform
from ..installer import checked_word, micromamba, uv
from .export import Addresses, as_pylock
from .lock import lock_there_too
from .restored_folder import MARKER
from .wheels import Wheels, conda_specs, is_conda, python_minor


def require_restorable(lock: Lock, folder: Path, lock_file: Path) -> None:
    """Raise if the lock lacks this platform, or if replacing the folder would stop this command."""
    if this_platform() not in lock.platforms:
        raise CaptureError(lock_there_too(lock, this_platform()))
    for needed in (Path.cwd(), lock_file, Path(sys.prefix)):
        if needed.resolve().is_relative_to(folder):
            message = f"{folder} holds the lock, the working directory or envaudit itself"
            raise InputError(f"{message}; choose another folder")


def rebuild(
    lock: Fingerprint,
    wheels: Wheels,
    folder: Path,
    index_options: Sequence[str],
    channels: Sequence[str],
) -> None:
    """Build the environment in `folder`, which must not exist yet."""
    with tempfile.TemporaryDirectory(prefix="envaudit-") as private_folder:
        _create(lock, folder, channels)
        if wheels.found:
            pylock = Path(private_folder, "pylock.toml")
            pylock.write_text(as_pylock(lock, wheels, addresses=None), encoding="utf-8")
            options = ["--python", folder, "--no-deps", "--requirement", pylock, *index_options]
            uv("pip", "install", *options)
        (folder / MARKER).write_text(as_pylock(lock, wheels, Addresses(folder)), encoding="utf-8")


def _create(lock: Fingerprint, folder: Path, channels: Sequence[str]) -> None:
    """Make an environment with the locked Python, and any conda packages."""
    if is_conda(lock):
        locked_channels, specs = conda_specs(lock)
        options = [f"--channel={name}" for name in channels or locked_channels]
        micromamba("create", "--prefix", folder, "--override-channels", *options, *specs)
        return
    version = checked_word(lock.python.version)
    try:
        uv("venv", "--no-project", "--no-python-downloads", "--python", version, folder)
    except InstallError:  # another patch level is only a warning
        uv("venv", "--no-project", "--python", python_minor(lock), folder)
