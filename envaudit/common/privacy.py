"""Keeps names, paths and secrets out of a fingerprint, before anything leaves the target."""

from __future__ import annotations

import os
import re
import site
import sys
from contextlib import suppress
from functools import lru_cache

NAME = "<name>"
_TELLING_LENGTH = 5  # a shorter name occurs inside other words by chance
_LONGEST_READ, _LONGEST_KEPT = 2000, 240
SECRET_NAME = re.compile(r"TOKEN|SECRET|PASS|KEY|AUTH|CRED|COOKIE|SESSION", re.IGNORECASE)
# Most runs have nothing to scrub, so these patterns are compiled only when used.
_URL = r"(?i)\b[a-z][a-z0-9+]*://\S+"
_OPAQUE = (
    r"GPU-[\w-]+|MIG-[\w/-]+|0x[0-9a-fA-F]{6,}|\b(?=[A-Za-z_-]*\d)(?!_Z)[\w-]{24,}"
    r"|[^\s@]+@[^\s@]+|\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?"  # user@host, and an IPv4 address
    r"|(?<![\w:])(?=[0-9a-f:]*::|(?:\w+:){7})[0-9a-f:]{3,}(?![\w:])"  # an IPv6 address
)
# A slash or a backslash, but not in I/O, is/are, and/or or x / 2.
_SEPARATOR = r"(?<!\bI)(?<!\bis)(?<!\band)/(?=\S)|\\(?=\S)"
_LIBRARY_FILE = re.compile(r"[\w.+-]+\.(?:so(?:\.\d+)*|dylib|dll|pyd)\b", re.ASCII)
# A folder's name may hold anything, so nothing tells where a path ends. From there on, only these
# are kept.
_SAFE_AFTER_A_PATH = (
    rf"(?<=[/\\]){_LIBRARY_FILE.pattern}(?![^:]*[/\\])"
    r"|undefined symbol: \w+|version .\w+_[\d.]+. not found|Symbol not found: \w+"
    r"|cannot open shared object file|No such file or directory|Permission denied"
    r"|invalid ELF header|wrong ELF class|file too short|incompatible architecture|out of memory"
)
_USUAL_FOLDERS = ("site-packages", "dist-packages", "src", "lib")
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
    """Return where a path lies without saying whose it is, as in `<env>/lib/python3.11`."""
    path = os.path.realpath(path)
    for root, label in _roots():
        if os.path.normcase(path + os.sep).startswith(os.path.normcase(root + os.sep)):
            inside = path[len(root) :].replace(os.sep, "/")
            is_anyones = label in ("<PYTHONPATH>", "<LD_LIBRARY_PATH>")
            return label + (anonymous(inside) if is_anyones else encodable(inside))
    name = os.path.basename(path)
    if name in _USUAL_FOLDERS or _LIBRARY_FILE.fullmatch(name):
        return f"<elsewhere>/{anonymous(name)}"
    return "<elsewhere>"


def scrub(text: str) -> str:
    """Return free text, such as an error message, without secrets, addresses, paths and names."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= 6:
            text = text.replace(value, "<secret>")
    text = _without_paths(re.sub(_URL, "<url>", text[:_LONGEST_READ]))
    return anonymous(re.sub(_OPAQUE, "<id>", text))[:_LONGEST_KEPT]


def describe(error: BaseException) -> str:
    """Return an exception's type and its first line, scrubbed."""
    return f"{type(error).__name__}: {scrub(first_line(error))}"[:_LONGEST_KEPT]


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def anonymous(text: str) -> str:
    """Return the text with <name> for this user's and this machine's names."""
    for name in _identities():
        pattern = re.escape(name)
        if len(name) < _TELLING_LENGTH:
            pattern = f"(?<![A-Za-z]){pattern}(?![A-Za-z])"
        text = re.sub(pattern, NAME, text, flags=re.IGNORECASE)
    return encodable(text)


def _without_paths(text: str) -> str:
    separator = re.search(_SEPARATOR, text)
    if separator is None:
        return text
    before = re.sub(r"(?:\b[A-Za-z]:|~)$", "", text[: separator.start()])  # without a drive
    # A relative path begins with a folder, whose name may be several words. It goes as far back as
    # a quote or a colon.
    if before[-1:] not in ("", " ", "'", '"', "("):
        opening = re.search(r"""(?<!\w)['"]""", before)
        before = before[: opening.start()] if opening else before[: before.rfind(": ") + 1] + " "
    safe = re.findall(_SAFE_AFTER_A_PATH, text[separator.start() :])
    return ": ".join([before.rstrip("'\"(") + "<path>", *safe]).strip()


def encodable(text: str) -> str:
    """Return text without the lone surrogates of an undecodable path, which JSON cannot hold."""
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=None)
def _identities() -> list[str]:
    """Return the names of this user and this machine, the longest first."""
    users = [os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME")]
    if sys.platform == "win32":
        host = os.environ.get("COMPUTERNAME", "")
    else:
        import pwd

        host = os.uname().nodename
        with suppress(KeyError):  # a container may run as a number with no name
            users.append(pwd.getpwuid(os.getuid()).pw_name)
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
    """Return each folder that has a label, the longest first, so that the most specific wins."""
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
    kept = []
    for root, label in roots.items():
        # A root above the home folder would keep the user's name in the rest of the path.
        is_above_home = home.startswith(root + os.sep) and root + os.sep != home
        if not is_above_home:
            kept.append((root, label))
    return sorted(kept, key=lambda item: -len(item[0]))


def _is_own(entry: str) -> bool:
    return (os.path.realpath(entry) + os.sep).startswith(os.path.realpath(sys.prefix) + os.sep)
