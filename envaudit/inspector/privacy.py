"""Keeps names, paths and secrets out of a fingerprint, before anything leaves the target."""

from __future__ import annotations

import os
import re
import site
import sys
from functools import lru_cache

SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|KEY|AUTH|CRED|COOKIE|SESSION", re.IGNORECASE)
_URL = re.compile(r"\b[a-z][a-z0-9+]*://\S+", re.IGNORECASE)
_PATH = re.compile(r"""(?<![\w.>])(?:[A-Za-z]:|~|\\)?[/\\](?:[^/\\'":,()\n]+[/\\])+[^\s/\\'":,()]*""")
_OPAQUE = re.compile(
    r"GPU-[\w-]+|MIG-[\w/-]+|0x[0-9a-fA-F]{6,}|\b(?=[A-Za-z_-]*\d)(?!_Z)[\w-]{24,}|\b\d+(?:\.\d+){3}:\d+"
)
_SYSTEM_FOLDERS = (
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/local/cuda",
    "/lib",
    "/lib64",
    "/opt/rocm",
    "/System",
)


@lru_cache(maxsize=None)
def place(path: str) -> str:
    """Say where a path lies without saying whose it is, as in `<env>/lib/python3.11/site-packages`."""
    path = os.path.realpath(path)
    for root, label in _roots():
        if os.path.normcase(path + os.sep).startswith(os.path.normcase(root + os.sep)):
            return encodable(label + path[len(root) :].replace(os.sep, "/"))
    return _anonymous("<elsewhere>/" + os.path.basename(path))


def scrub(text: str) -> str:
    """For free text, such as an error message."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= 6:
            text = text.replace(value, "<secret>")
    text = _URL.sub("<url>", text)
    text = _PATH.sub(lambda match: "<path>/" + re.split(r"[/\\]", match.group())[-1], text)
    return _anonymous(_OPAQUE.sub("<id>", text))[:240]


def describe(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return scrub(f"{type(error).__name__}: {first_line}")


def _anonymous(text: str) -> str:
    for name in _identities():
        text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "<name>", text, flags=re.IGNORECASE)
    return encodable(text)


def encodable(text: str) -> str:
    return text.encode(errors="replace").decode()  # undecodable paths hold lone surrogates, which JSON cannot


@lru_cache(maxsize=None)
def _identities() -> list[str]:
    host = os.environ.get("COMPUTERNAME", "") if sys.platform == "win32" else os.uname().nodename
    users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME")]
    names = {
        host,
        host.partition(".")[0],
        os.environ.get("HOSTNAME", ""),
        os.path.basename(os.path.expanduser("~")),
        *users,
    }
    return sorted((name for name in names if len(name) > 1), key=len, reverse=True)


@lru_cache(maxsize=None)
def _roots() -> list[tuple[str, str]]:
    """Longest first, so that the most specific place wins."""
    # In a container the environment itself may be /usr/local.
    roots = {folder: folder for folder in _SYSTEM_FOLDERS if not _is_own(folder)}
    for variable in ("LD_LIBRARY_PATH", "PYTHONPATH"):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            if not _is_own(entry):
                roots.setdefault(os.path.realpath(entry), f"<{variable}>")
    roots[os.path.realpath(site.getusersitepackages())] = "<user-site>"
    roots[os.path.realpath(sys.base_prefix)] = "<python>"
    roots[os.path.realpath(sys.prefix)] = "<env>"
    home = os.path.realpath(os.path.expanduser("~")) + os.sep
    # A root above the home folder would keep the user's name in the rest of the path.
    return sorted(
        ((root, label) for root, label in roots.items() if not home.startswith(root + os.sep) or root + os.sep == home),
        key=lambda item: -len(item[0]),
    )


def _is_own(entry: str) -> bool:
    return (os.path.realpath(entry) + os.sep).startswith(os.path.realpath(sys.prefix) + os.sep)
