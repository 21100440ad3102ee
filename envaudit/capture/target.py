"""Which interpreter to audit, and the command that starts it."""

import os
import shlex
import shutil
import sys

from ..errors import InputError
from ..inspector.child import Spawned

_INSIDE_AN_ENVIRONMENT = (
    "bin/python",
    "bin/python3",
    "Scripts/python.exe",
    "python.exe",
    "python",
    "python3",
)
_PROJECTS_OWN = ".venv/pyvenv.cfg"  # which users of uv and Poetry seldom activate
_TOOL_MARKERS = ("pipx_metadata.json", "uv-receipt.toml")


def active_python() -> str:
    """Return what `python` means in the user's shell, or else the one envaudit is installed for."""
    is_a_tool = _is_installed_as_a_tool()
    virtual = os.environ.get("VIRTUAL_ENV")
    if not (is_a_tool or virtual or os.environ.get("CONDA_PREFIX")):
        return sys.executable
    if virtual and os.path.isdir(virtual):
        is_the_tools_own = is_a_tool and os.path.samefile(virtual, sys.prefix)
        if not is_the_tools_own:
            return find_python(virtual)
    if is_a_tool and not os.environ.get("CONDA_PREFIX") and os.path.isfile(_PROJECTS_OWN):
        return find_python(os.path.dirname(_PROJECTS_OWN))
    folders = os.get_exec_path()
    if is_a_tool:  # pipx and uvx may put its private environment on PATH
        folders = [folder for folder in folders if folder != os.path.dirname(sys.executable)]
    for name in ("python", "python3"):
        if found := shutil.which(name, path=os.pathsep.join(folders)):
            return found
    raise InputError("found no Python to audit; activate an environment or give --python")


def find_python(given: str) -> str:
    """Return the interpreter that a path, a name or an environment's folder stands for.

    Symbolic links are kept, since following a venv's would leave the venv.
    """
    path = os.path.expanduser(given)
    for candidate in [*(os.path.join(path, inside) for inside in _INSIDE_AN_ENVIRONMENT), path]:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise InputError(
        f"{given}: neither a Python interpreter nor a folder with an environment; "
        "name one such as .venv"
    )


def _is_installed_as_a_tool() -> bool:
    """Return whether envaudit has a private environment, as under pipx, `uv tool` or uvx."""
    is_in_uvs_cache = "archive-v" in os.path.basename(os.path.dirname(sys.prefix))
    markers = (os.path.join(sys.prefix, marker) for marker in _TOOL_MARKERS)
    return is_in_uvs_cache or any(map(os.path.exists, markers))


def command(python: str, via: str | None) -> list[str]:
    """Return the command that starts an inspector, perhaps through another command."""
    start = Spawned.python(python)
    if not via:
        return start
    prefix = split_words(via, "--via")
    # ssh joins its arguments for a remote shell; other transports pass them as they are.
    uses_ssh = any(os.path.basename(word) in ("ssh", "ssh.exe") for word in prefix)
    return [*prefix, shlex.join(start)] if uses_ssh else [*prefix, *start]


def split_words(text: str, option: str) -> list[str]:
    """Split an option's value as a shell would, but keep the backslashes of a Windows path."""
    try:
        return shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"{option} {text}: {error}; quote it as for a shell") from error
