"""Which interpreter to audit, and the command that starts it."""

import os
import shlex
import shutil
import sys

from ..errors import InputError
from ..inspector.child import Spawned

_INSIDE_AN_ENVIRONMENT = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe", "python", "python3")
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml")


def active_python() -> str:
    """What `python` means in the user's shell, or else the environment that envaudit was installed into."""
    is_private = any(os.path.exists(os.path.join(sys.prefix, marker)) for marker in _TOOL_MARKERS)
    own_folder = os.path.dirname(sys.executable)
    # pipx and uvx may put their private environment on PATH.
    is_private = is_private or "archive-v" in os.path.basename(os.path.dirname(sys.prefix))
    path = os.pathsep.join(entry for entry in os.get_exec_path() if not (is_private and entry == own_folder))
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    if not is_private and not activated:
        return sys.executable
    on_path = shutil.which("python", path=path) or shutil.which("python3", path=path)
    virtual = os.environ.get("VIRTUAL_ENV")
    if virtual and os.path.isdir(virtual) and not (is_private and os.path.samefile(virtual, sys.prefix)):
        return find_python(virtual)
    if on_path:
        return on_path
    raise InputError("found no Python to audit; activate an environment or give --python")


def find_python(given: str) -> str:
    """Symbolic links are kept, since following a venv's would leave the venv."""
    path = os.path.expanduser(given)
    candidates = [os.path.join(path, inside) for inside in _INSIDE_AN_ENVIRONMENT] if os.path.isdir(path) else []
    for candidate in [*candidates, path]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise InputError(f"{given}: neither a Python interpreter nor a folder with an environment")


def command(python: str, via: str | None) -> list[str]:
    start = Spawned.python(python)
    if not via:
        return start
    prefix = split_words(via, "--via")
    # ssh joins its arguments for a remote shell; other transports pass them as they are.
    uses_ssh = any(os.path.basename(word) in ("ssh", "ssh.exe") for word in prefix)
    return [*prefix, shlex.join(start)] if uses_ssh else [*prefix, *start]


def split_words(text: str, option: str) -> list[str]:
    """As a shell would, but on Windows a backslash separates folders and escapes nothing."""
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"{option} {text}: {error}") from error
