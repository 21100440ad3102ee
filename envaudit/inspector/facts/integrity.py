"""Hashes each package's installed files, and checks them against what their installer recorded."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import re
import sys
import sysconfig
from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from ..privacy import encodable
from . import conda
from .distributions import Distribution, find_all, normalise
from .files import read_text

_EXAMPLES = 5
_CODE = (".py", ".so", ".pyd", ".dll", ".dylib")
# Headers, bytecode and static archives are no part of what runs, and installers each write their own metadata.
_IGNORED = (".h", ".hpp", ".cuh", ".pyc", ".a")
_IGNORED_FOLDERS = re.compile(r"\.dist-info/|\.egg-info/|/__pycache__/")
# The format asks for base64, and some tools write hex.
_RECORDED_HASH = re.compile(r"sha256=(?:(?P<base64>[\w+/-]{43})=*|(?P<hex>[0-9a-f]{64}))", re.ASCII)


class Recorded(NamedTuple):
    location: str
    sha256: bytes
    as_shipped: bytes  # differs where conda wrote the environment's path into the file
    path: str  # as the installer lists it


def files() -> dict[str, dict[str, object]]:
    recorded = dict(_conda_packages())
    for name, (first, *others) in find_all().items():
        # Duplicate metadata cannot say whose the files are, an editable's few files only point elsewhere, and
        # conda and the operating system patch theirs after the hashes are taken.
        is_duplicate = any(other.folder == first.folder for other in others)
        is_patched = first.read("INSTALLER").strip() == "conda" or first.is_from_the_system
        if not (is_duplicate or first.is_editable or is_patched):
            recorded[name] = list(_wheel_files(first)) or recorded.get(name, [])
    recorded = {name: listed for name, listed in recorded.items() if listed}
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return dict(zip(recorded, pool.map(_verify, recorded.values())))


def _wheel_files(distribution: Distribution) -> Iterator[Recorded]:
    for path, recorded, _ in (row for row in csv.reader(distribution.read("RECORD").splitlines()) if len(row) == 3):
        is_script = path.startswith(("..", "bin/"))  # which holds the interpreter's path
        match = _RECORDED_HASH.fullmatch(recorded)
        if match and not is_script and _matters(path):
            sha256 = bytes.fromhex(match["hex"]) if match["hex"] else urlsafe_b64decode(match["base64"] + "=")
            yield Recorded(os.path.join(distribution.folder, path), sha256, sha256, path)


def _conda_packages() -> Iterator[tuple[str, list[Recorded]]]:
    names = {os.path.basename(copy.metadata): name for name, copies in find_all().items() for copy in copies}
    for name, package in conda.installed(sys.prefix).items():
        known_as = [names[folder] for folder in conda.details(package).metadata_folders if folder in names]
        yield min(known_as, default=conda.key(normalise(name), find_all())), list(_conda_files(package))


def _conda_files(package: conda.CondaPackage) -> Iterator[Recorded]:
    """conda patches binaries after it builds a wheel, so its own hashes hold where RECORD's do not."""
    above_site = os.path.dirname(sysconfig.get_path("purelib"))  # the paths of a noarch package may start here
    for entry in json.loads(read_text(package.record) or "{}").get("paths_data", {}).get("paths", []):
        path, shipped = entry["_path"], entry.get("sha256")
        installed = entry.get("sha256_in_prefix") or (None if entry.get("prefix_placeholder") else shipped)
        is_plain = entry.get("path_type") == "hardlink" and "python-scripts/" not in path
        if shipped and installed and is_plain and _matters(path):
            root = above_site if path.startswith("site-packages/") else sys.prefix
            yield Recorded(os.path.join(root, path), bytes.fromhex(installed), bytes.fromhex(shipped), path)


def _matters(path: str) -> bool:
    return not path.endswith(_IGNORED) and not _IGNORED_FOLDERS.search(path)


def _verify(listed: list[Recorded]) -> dict[str, object]:
    contents, faults = [], []
    for file in listed:
        name, found = file.path.rpartition("site-packages/")[2], _sha256(file.location)
        # Images are often stripped of tests, docs and data that nothing reads.
        is_spare = not found and ("/tests/" in name or not (name.endswith(_CODE) or ".so." in name))
        is_intact = found == file.sha256 or is_spare
        contents.append(name.encode(errors="replace") + (file.as_shipped if is_intact else found))
        faults += [] if is_intact else [f"{encodable(name)} is {'edited' if found else 'missing'}"]
    digest = hashlib.sha256(b"".join(sorted(contents))).hexdigest()[:32]
    return {"digest": digest, "damaged": len(faults), "examples": faults[:_EXAMPLES]}


def _sha256(path: str) -> bytes:
    """Empty for a file that cannot be read."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as stream:
            for chunk in iter(lambda: stream.read(1 << 18), b""):
                digest.update(chunk)
    except OSError:
        return b""
    return digest.digest()
