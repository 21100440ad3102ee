"""Runs uv and micromamba."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence

from .addresses import without_secrets
from .errors import InputError, InstallError, NoSuchRelease

# People point pip at their mirror and expect other tools to follow.
_PIP_VARIABLES = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_FIND_LINKS": "UV_FIND_LINKS",
}


def uv(*arguments: object, stdin: str = "") -> str:
    from uv import find_uv_bin

    inherited = {ours: os.environ[pips] for pips, ours in _PIP_VARIABLES.items() if pips in os.environ}
    if "UV_FIND_LINKS" in inherited:
        inherited["UV_FIND_LINKS"] = ",".join(inherited["UV_FIND_LINKS"].split())
    return _run([find_uv_bin(), "--quiet", "--color=never", *arguments], stdin, inherited | dict(os.environ))


def micromamba(*arguments: object) -> str:
    program = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if program is None:
        raise InputError("this lock holds conda packages; install micromamba, or export it with --format conda")
    return _run([program, *arguments, "--yes", "--quiet"], "", dict(os.environ))


def checked_word(word: str) -> str:
    """A name, version or build from a file, which must not become an option, a path or a URL on a command line."""
    if not re.fullmatch(r"\w[\w.+!-]*", word, re.ASCII):
        raise InputError(f"{word!r} is not a package's name, version or build")
    return word


def _run(command: Sequence[object], stdin: str, variables: dict[str, str]) -> str:
    done = subprocess.run(
        list(map(str, command)), input=stdin, capture_output=True, encoding="utf-8", errors="replace", env=variables
    )
    if done.returncode:
        words = without_secrets(" ".join((done.stderr or done.stdout).split()))
        raise (NoSuchRelease if "No solution" in words else InstallError)(words[-600:])
    return done.stdout
