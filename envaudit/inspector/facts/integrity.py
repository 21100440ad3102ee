"""Hashes each package's installed files, and checks them against what their installer recorded."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import re
import site
import sys
import sysconfig
from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Iterator, NamedTuple

from ...common.names import normalise
from ...common.privacy import encodable
from ..plan import lanes
from . import conda
from .cuda_wheels import WHEEL
from .distributions import Distribution, find_all
from .files import list_folder, read_text

_EXAMPLES = 5
# Headers, bytecode and static archives are no part of what runs, and each installer writes its own
# metadata.
_IGNORED = (".h", ".hpp", ".cuh", ".pyc", ".a")
_IGNORED_FOLDERS = re.compile(r"\.dist-info/|\.egg-info/|/__pycache__/")
# The format asks for base64, and some tools write hex.
_RECORDED_HASH = re.compile(r"sha256=(?:(?P<base64>[\w+/-]{43})=*|(?P<hex>[0-9a-f]{64}))", re.ASCII)
# Images are often stripped of tests and documents, which nothing reads.
_MAY_BE_STRIPPED = re.compile(
    r"/tests/|(?:^|/)share/(?:man|doc|info)/|^(?:man|docs?)/|\.(?:md|rst|js\.map)$"
    r"|(?:^|/)(?:LICEN[CS]E|COPYING|NOTICE|AUTHORS|README|CHANGE(?:S|LOG))(?:\.txt)?$"
)
_COMMAND = re.compile(r"^([\w.-]+?)[\d.]* *=", re.MULTILINE)  # without the version of pip3.11
_SCRIPT_FOLDERS = ("bin/", "Scripts/")


class Recorded(NamedTuple):
    location: str
    sha256: bytes  # empty where only its presence can be checked
    as_shipped: bytes  # differs where conda wrote the environment's path into the file
    path: str  # as the installer lists it

    @property
    def name(self) -> str:
        """Its path from site-packages or, outside that, from the top of the environment."""
        name = self.path.rpartition("site-packages/")[2]
        while name.startswith("../"):
            name = name[3:]
        return name

    @property
    def is_outside(self) -> bool:
        return self.path.startswith("../")


def files() -> dict[str, dict[str, object]]:
    recorded = dict(_conda_packages())
    for name, (first, *others) in find_all().items():
        # Duplicate metadata cannot say whose the files are, an editable's few files only point
        # elsewhere, and conda and the operating system patch theirs after the hashes are taken.
        is_duplicate = any(other.folder == first.folder for other in others)
        is_patched = first.read("INSTALLER").strip() == "conda" or first.is_from_the_system
        if not (is_duplicate or first.is_editable or is_patched):
            recorded[name] = list(_wheel_files(first)) or recorded.get(name, [])
    recorded = {name: listed for name, listed in recorded.items() if listed}
    installed = {file.location for listed in recorded.values() for file in listed}
    # A file that two of NVIDIA's wheels list may be either's. `cuda_wheels` tells whose.
    of_nvidia: set[tuple[str, bytes]] = set()
    for name in filter(WHEEL.fullmatch, recorded):
        of_nvidia.update((file.location, file.sha256) for file in recorded[name])
    verify = partial(_verify, installed=installed, of_nvidia=of_nvidia)
    # The probes run meanwhile, and threads that share a core mostly wait for each other.
    with ThreadPoolExecutor(max(1, lanes() - 1)) as pool:
        return dict(zip(recorded, pool.map(verify, recorded.values())))


def _wheel_files(distribution: Distribution) -> Iterator[Recorded]:
    # `pip install --target` moves the files that belong outside, and still lists where they were.
    sites = [*getattr(site, "getsitepackages", list)(), site.getusersitepackages()]
    has_a_prefix = distribution.folder in map(os.path.realpath, sites)
    commands = set(_COMMAND.findall(distribution.read("entry_points.txt")))
    for path, sha256 in _recorded_hashes(distribution):
        file = Recorded(os.path.join(distribution.folder, path), sha256, sha256, path)
        if not file.is_outside:
            yield file
            continue
        # Out there, wheels overwrite each other's documents, and installers put headers anywhere.
        is_spare = _MAY_BE_STRIPPED.search(file.name) or file.name.lower().startswith("include/")
        if has_a_prefix and not is_spare and not _is_script(file, commands):
            yield file


def _recorded_hashes(distribution: Distribution) -> Iterator[tuple[str, bytes]]:
    """Yield the path and hash of each file that matters in a wheel's RECORD."""
    for row in csv.reader(distribution.read("RECORD").splitlines()):
        if len(row) != 3 or not _matters(row[0]) or row[0].startswith("bin/"):
            continue
        match = _RECORDED_HASH.fullmatch(row[1])
        if match and match["hex"]:
            yield row[0], bytes.fromhex(match["hex"])
        elif match:
            yield row[0], urlsafe_b64decode(match["base64"] + "=")


def _is_script(file: Recorded, commands: set[str]) -> bool:
    """Return whether an installer wrote the interpreter's path into the file."""
    if not file.name.startswith(_SCRIPT_FOLDERS):
        return False
    command = re.sub(r"[\d.]*(?:\.exe)?$", "", os.path.basename(file.name))
    if command in commands or file.name.endswith(".py"):
        return True
    with suppress(OSError), open(file.location, "rb") as stream:
        return stream.read(2) == b"#!"
    return False


def _conda_packages() -> Iterator[tuple[str, list[Recorded]]]:
    names = {
        os.path.basename(copy.metadata): name
        for name, copies in find_all().items()
        for copy in copies
    }
    for name, package in conda.installed(sys.prefix).items():
        known_as = [
            names[folder] for folder in conda.details(package).metadata_folders if folder in names
        ]
        yield (
            min(known_as, default=conda.key(normalise(name), find_all())),
            list(_conda_files(package)),
        )


def _conda_files(package: conda.CondaPackage) -> Iterator[Recorded]:
    """Yield the files by conda's own hashes, since it patches binaries after RECORD is written."""
    # The paths of a noarch package may start here.
    above_site = os.path.dirname(sysconfig.get_path("purelib"))
    record = json.loads(read_text(package.record) or "{}")
    for entry in record.get("paths_data", {}).get("paths", []):
        path, shipped = entry["_path"], entry.get("sha256")
        installed = entry.get("sha256_in_prefix") or (
            None if entry.get("prefix_placeholder") else shipped
        )
        if "python-scripts/" in path or not _matters(path):
            continue
        location = os.path.join(
            above_site if path.startswith("site-packages/") else sys.prefix, path
        )
        if entry.get("path_type") == "hardlink" and shipped and installed:
            yield Recorded(location, bytes.fromhex(installed), bytes.fromhex(shipped), path)
        elif entry.get("path_type") in ("hardlink", "softlink"):
            yield Recorded(location, b"", b"", path)


def _matters(path: str) -> bool:
    return not path.endswith(_IGNORED) and not _IGNORED_FOLDERS.search(path)


def _verify(
    listed: list[Recorded], installed: set[str], of_nvidia: set[tuple[str, bytes]]
) -> dict[str, object]:
    """Return one package's `fingerprint.Files`. `installed` holds every package's files."""
    inside: list[bytes] = []
    outside: list[bytes] = []
    faults = []
    for file in listed:
        found = _sha256(file.location) if file.sha256 else b""
        is_missing = not found if file.sha256 else not os.path.lexists(file.location)
        is_intact = bool(_MAY_BE_STRIPPED.search(file.name)) if is_missing else found == file.sha256
        is_intact = is_intact or (file.location, found) in of_nvidia
        if not is_intact:
            faults.append(f"{encodable(file.name)} is {'missing' if is_missing else 'edited'}")
        if file.sha256:
            content = file.name.encode(errors="replace") + (file.as_shipped if is_intact else found)
            (outside if file.is_outside else inside).append(content)
    return {
        "digest": _digest(inside),
        "outside": _digest(outside) if outside else "",
        "damaged": len(faults),
        "examples": faults[:_EXAMPLES],
        "hidden_by": [encodable(stray) for stray in _strays_that_hide(listed, installed)][
            :_EXAMPLES
        ],
    }


def _digest(contents: list[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(contents))).hexdigest()[:32]


def _strays_that_hide(listed: list[Recorded], installed: set[str]) -> Iterator[str]:
    """Yield the files that no package installed, and that Python imports in place of one listed."""
    for file in listed:
        folder, name = os.path.split(file.location)
        module = name.partition(".")[0]
        if name[len(module) :] not in (".py", *EXTENSION_SUFFIXES):
            continue
        entries = _entries(folder)
        rivals = [f"{module}/__init__.py"] if module in entries else []
        if name.endswith(".py"):
            rivals += [
                module + suffix for suffix in EXTENSION_SUFFIXES if module + suffix in entries
            ]
        for rival in rivals:
            location = file.location[: -len(name)] + rival  # with its slashes as they are listed
            if location not in installed and os.path.isfile(location):
                yield file.name[: -len(name)] + rival


@lru_cache(maxsize=None)
def _entries(folder: str) -> frozenset[str]:
    return frozenset(list_folder(folder))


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
