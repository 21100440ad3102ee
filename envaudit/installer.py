"""Runs uv and micromamba."""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Sequence

from .addresses import without_secrets
from .errors import InputError, InstallError, NoSuchRelease

_FINDING_UV = threading.Lock()  # it asks sysconfig, whose first use is not safe in threads
# People point pip at their mirror and expect other tools to follow.
_PIP_VARIABLES = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
}


def uv(*arguments: object, stdin: str = "", **variables: str) -> str:
    """Run uv and return its output. Raise InstallError if it fails."""
    from uv import find_uv_bin

    inherited = {}
    for pips, uvs in _PIP_VARIABLES.items():
        if pips in os.environ:
            inherited[uvs] = os.environ[pips]
    if "UV_FIND_LINKS" in inherited:
        inherited["UV_FIND_LINKS"] = ",".join(inherited["UV_FIND_LINKS"].split())
    with _FINDING_UV:
        program = find_uv_bin()
    command = [program, "--quiet", "--color=never", *arguments]
    return _run(command, stdin, inherited | variables | dict(os.environ))


def micromamba(*arguments: object) -> str:
    """Run micromamba, or else mamba or conda, and return its output."""
    program = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if program is None:
        raise InputError(
            "this lock holds conda packages; install micromamba, or export it with --format conda"
        )
    return _run([program, *arguments, "--yes", "--quiet"], "", dict(os.environ))


def checked_word(word: str) -> str:
    """Return a name, version or build from a file. Raise if it could be an option, path or URL."""
    if not re.fullmatch(r"\w[\w.+!-]*", word, re.ASCII):
        raise InputError(
            f"{word!r} is not a package's name, version or build; mend the file that has it"
        )
    return word


def _run(command: Sequence[object], stdin: str, variables: dict[str, str]) -> str:
    done = subprocess.run(
        list(map(str, command)),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=variables,
    )
    if not done.returncode:
        return done.stdout
    words = without_secrets(" ".join((done.stderr or done.stdout).split()))
    if not words:
        program = os.path.basename(str(command[0]))
        raise InstallError(
            f"{program} failed with status {done.returncode}, and said nothing; "
            "see whether it runs by itself"
        )
    if "No solution" in words:
        raise NoSuchRelease(words[-600:])
    raise InstallError(words[-600:])
