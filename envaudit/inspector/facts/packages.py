"""Every package: who installed it, which build it is, and where it really imports from."""

from __future__ import annotations

import os
import re
import sys
from hashlib import blake2b
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

from ..libraries import AUDITED_PACKAGES, LIBRARIES
from ..privacy import place
from . import conda
from .distributions import Distribution, find_all, normalise
from .files import list_folder

_TOP_LEVEL = re.compile(r"^([A-Za-z_]\w*)(?:/__init__\.py|\.py|\.[\w.-]*(?:so|pyd)),", re.MULTILINE)


def packages() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    claims: dict[str, tuple[dict[str, Any], set[str]]] = {}
    for name, package in conda.installed(sys.prefix).items():
        channel, folders = conda.details(package)
        record = {"version": package.version, "installer": "conda", "build": package.build, "channel": channel}
        record["conda_name"] = f"{name}={package.version}"
        for folder in folders:
            claims.setdefault(normalise(re.split(r"-\d|\.egg-info", folder)[0]), (record, set()))[1].add(folder)
        # conda's pytorch is known by its metadata as torch, and is listed under that name alone.
        if not folders and name != "python":
            found[conda.key(normalise(name), find_all())] = record
    for name, copies in find_all().items():
        found[name] = _describe(copies, *claims.get(name, ({}, set())))
    return {name: {key: value for key, value in record.items() if value} for name, record in sorted(found.items())}


def _describe(copies: list[Distribution], conda_record: dict[str, Any], conda_folders: set[str]) -> dict[str, Any]:
    # A conda package may leave its metadata behind under a pip install, in the same folder.
    first = min(
        (copy for copy in copies if copy.folder == copies[0].folder),
        key=lambda copy: os.path.basename(copy.metadata) in conda_folders,
    )
    installer, location = _installer(first), place(first.folder)
    modules = _modules(first)
    record: dict[str, Any] = {
        "version": first.version,
        "installer": installer,
        "build": " ".join(sorted(re.findall(r"^Tag: *(\S+)", first.read("WHEEL"), re.MULTILINE))[:1]),
        "location": location,
        "modules": modules if modules != [first.name.replace("-", "_")] else [],
        "imports_from": _imports_from(first, modules, installer),
        "hides": [
            [copy.version, place(copy.folder)]
            for copy in copies
            if copy.version != first.version or copy.folder != first.folder
        ],
    }
    if first.name in ("torchvision", "torchaudio"):
        record["torch_pin"] = "".join(
            re.findall(r"^Requires-Dist: torch ?\(?==([\w.+]+)", first.read("METADATA"), re.MULTILINE)[:1]
        )
    if conda_record and location.startswith("<env>"):
        if os.path.basename(first.metadata) in conda_folders and installer not in ("pip", "uv", "editable"):
            return {**record, **conda_record, "version": first.version}
        record["over_conda"] = "{version} {build}".format(**conda_record)
    if installer not in ("conda", "editable"):
        record["from_source"] = bool(re.search('"(?:vcs|dir)_info"', first.read("direct_url.json")))
    if first.name in AUDITED_PACKAGES and installer != "conda":
        record["digest"] = _shipped_digest(first)
    return record


def _shipped_digest(distribution: Distribution) -> str:
    """Scripts hold the interpreter's path, and installers each write their own metadata and bytecode."""
    own = ("../", "bin/", os.path.basename(distribution.metadata))
    shipped = sorted(
        row for row in distribution.read("RECORD").splitlines() if row[-1:] != "," and not row.startswith(own)
    )
    return blake2b("\n".join(shipped).encode(), digest_size=6).hexdigest() if shipped else ""


def _installer(distribution: Distribution) -> str:
    if distribution.is_editable or distribution.is_from_the_system:
        return "editable" if distribution.is_editable else "system"
    return re.split(r"\W", distribution.read("INSTALLER").strip().lower())[0] or "unknown"


def _modules(distribution: Distribution) -> list[str]:
    """Its top-level modules, the main one first."""
    if distribution.name in AUDITED_PACKAGES:
        return [LIBRARIES[AUDITED_PACKAGES[distribution.name]].module.split(".")[0]]
    own = distribution.name.replace("-", "_")
    if own in list_folder(distribution.folder):
        return [own]
    names = distribution.read("top_level.txt").split() or _TOP_LEVEL.findall(distribution.read("RECORD"))
    public = sorted(
        {name for name in names if name.isidentifier() and not name.startswith(("_", "test", "doc", "example"))}
    )
    return [own] if own in public else public[:4]


def _imports_from(distribution: Distribution, modules: list[str], installer: str) -> str:
    """The folder from which its main module would be imported, if that is not the metadata's folder."""
    if not modules:
        return ""
    # Only an editable install needs the finders that packages add, and those may run anything.
    spec = (
        find_spec(modules[0])
        if installer == "editable" and modules[0] not in sys.modules
        else PathFinder.find_spec(modules[0])
    )
    if not spec or not spec.origin or not spec.has_location:
        return ""
    folder = os.path.dirname(spec.origin)
    folder = os.path.realpath(os.path.dirname(folder) if spec.submodule_search_locations else folder)
    is_backport = "os.py" in list_folder(folder) if folder != distribution.folder else False
    return "" if folder == distribution.folder or is_backport else place(folder)
