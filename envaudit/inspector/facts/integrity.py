"""Checks installed files against the hashes that their installer recorded."""

from __future__ import annotations

import csv
import hashlib
import json
import os
import sys
from base64 import urlsafe_b64decode
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from ..privacy import scrub
from . import conda
from .distributions import Distribution, find_all
from .files import read_text

_EXAMPLES = 5
_SOURCE_SUFFIXES = (".py", ".so", ".pyd", ".dll", ".dylib")


class Recorded(NamedTuple):
    root: str
    path: str
    sha256: bytes


def damaged() -> dict[str, dict[str, object]]:
    """For each package with edited or missing files: how many, and the first few."""
    files = dict(_conda_files())
    for name, (first, *others) in find_all().items():
        # Duplicate metadata cannot say which copy the files belong to, and is reported as shadowing.
        if first.read("INSTALLER").strip() != "conda" and all(other.folder != first.folder for other in others):
            files[name] = list(_wheel_files(first)) or files.get(name, [])
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        faults = dict(zip(files, pool.map(_faults, files.values())))
    return {name: {"count": len(found), "examples": found[:_EXAMPLES]} for name, found in faults.items() if found}


def _wheel_files(distribution: Distribution) -> Iterator[Recorded]:
    for row in csv.reader(distribution.read("RECORD").splitlines()):
        # Installers rewrite scripts, and images are often slimmed of bytecode.
        if len(row) == 3 and row[1].startswith("sha256=") and _matters(row[0]) and not row[0].startswith(("..", "bin/")):
            yield Recorded(distribution.folder, row[0], urlsafe_b64decode(row[1][len("sha256=") :] + "=="))


def _conda_files() -> Iterator[tuple[str, list[Recorded]]]:
    """conda patches binaries after it builds a wheel, so its own hashes hold where RECORD's do not."""
    names = {os.path.basename(copy.metadata): name for name, copies in find_all().items() for copy in copies}
    for name, package in conda.installed(sys.prefix).items():
        paths = json.loads(read_text(package.record) or "{}").get("paths_data", {}).get("paths", [])
        files = [
            Recorded(sys.prefix, entry["_path"], bytes.fromhex(entry.get("sha256_in_prefix") or entry["sha256"]))
            for entry in paths
            if entry.get("path_type") == "hardlink" and _matters(entry["_path"])
            if entry.get("sha256_in_prefix") or (entry.get("sha256") and not entry.get("prefix_placeholder"))
        ]
        known_as = [names[folder] for folder in conda.details(package).metadata_folders if folder in names]
        yield min(known_as, default=name), files


def _matters(path: str) -> bool:
    """Code only: headers, tests' data and docs change no result, and are often stripped from images."""
    return (path.endswith(_SOURCE_SUFFIXES) or ".so." in path) and "/tests/" not in path


def _faults(files: list[Recorded]) -> list[str]:
    states = ((file, _state(file)) for file in files)
    return [f"{scrub(file.path.rpartition('site-packages/')[2])} is {state}" for file, state in states if state]


def _state(file: Recorded) -> str:
    digest = hashlib.sha256()
    try:
        with open(os.path.join(file.root, file.path), "rb", buffering=0) as stream:
            for chunk in iter(lambda: stream.read(1 << 20), b""):
                digest.update(chunk)
    except FileNotFoundError:
        return "missing"
    except OSError:
        return "unreadable"
    return "" if digest.digest() == file.sha256 else "edited"
