"""Says where wheels come from, in a file or a message for others, keeping only what is safe.

An index may carry its token in the user name, the query or any part of the path, and nothing tells
a token from a name. So a part of a path is kept only if it is a word that indexes are known to use.
"""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from packaging.utils import canonicalize_name

from .common.privacy import anonymous

HIDDEN = "PRIVATE"  # stands for a part that is not known to be safe
_KNOWN_WORD = re.compile(
    r"\+?simple|\+f|api|artifactory|dists?|downloads?|files|index(\.html)?|links|mirror|nightly"
    r"|packages|pypi(-(all|local|proxy|public|remote|virtual))?|public|python|repo(sitory)?|root"
    r"|test|web|wheels?|whl|cpu|xpu|cu\d{2,3}|rocm[\d.]{3,6}|torch_stable\.html|v\d|"
)
# The folders that PyPI and its mirrors make of a file's hash.
_HASH_FOLDERS = re.compile(r"/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}(?=/[^/]+$)")
_URL = re.compile(r"\b[a-z][a-z0-9+]*://[^\s`]+", re.IGNORECASE)
_HOST = re.compile(r"(\[[0-9a-f:]+\]|[\w.-]+)(:\d+)?", re.IGNORECASE)


def public_url(url: str, keep_path: bool = False) -> str:
    """Return a URL without its credentials, its query, and what else is not known to be safe."""
    scheme, _, rest = url.partition("://")
    authority, slash, path = rest.partition("/")
    host = authority.rpartition("@")[2]  # a user's name may hold an @ too
    path = slash + re.split(r"[?#]", path)[0]
    if "@" in path or (host and not _HOST.fullmatch(host)):  # as when a password holds a slash
        return f"{scheme}://{HIDDEN}"
    return f"{scheme}://{host}{path if keep_path else _public_path(path)}"


def without_secrets(text: str) -> str:
    """Return an installer's message with each URL in it made public."""
    return _URL.sub(lambda url: public_url(url[0]), text)


def local_path(address: str) -> Path | None:
    """Return the path that a file's name or a file: URL stands for, or None for any other URL."""
    if address.startswith("file:"):
        return Path(url2pathname(urlsplit(address).path))
    return None if "://" in address else Path(address)


def public_location(path: Path, start: Path, keep_path: bool = False) -> str:
    """Return the way to a file or folder from `start`, or HIDDEN if that would say whose it is."""
    path, start = Path(os.path.abspath(path)), Path(os.path.abspath(start))
    is_nearby = len(path.parts) > 1 and path.parts[:2] == start.parts[:2]
    way = Path(os.path.relpath(path, start)) if is_nearby else path
    if keep_path:
        return way.as_posix()
    folder = way.parent if way.suffix == ".whl" else way
    is_in_project = path.is_relative_to(start) or path.is_relative_to(Path.cwd())
    names = set(folder.parts) - {"..", "opt", "srv", folder.anchor}
    is_plain = all(map(_KNOWN_WORD.fullmatch, names))
    if is_plain or (is_in_project and anonymous(str(folder)) == str(folder)):
        return way.as_posix()
    return f"{HIDDEN}/{way.name}" if way.suffix == ".whl" else HIDDEN


def _public_path(path: str) -> str:
    hashed = _HASH_FOLDERS.search(path)
    if hashed:
        return _public_path(path[: hashed.start()]) + path[hashed.start() :]
    parts = path.split("/")
    # An index may file a wheel under its name and its version.
    own = set()
    if parts[-1].endswith(".whl"):
        own = {parts[-1], *map(canonicalize_name, unquote(parts[-1]).split("-")[:2])}
    kept = []
    for part in parts:
        is_its_own = part in own or canonicalize_name(unquote(part)) in own
        kept.append(part if is_its_own or _KNOWN_WORD.fullmatch(part) else HIDDEN)
    return "/".join(kept)
