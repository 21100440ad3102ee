"""Every package: who installed it, which build it is, and where it really imports from."""

from __future__ import annotations

import os
import re
import sys
from hashlib import blake2b
from typing import Any

from ..libraries import AUDITED_PACKAGES, LIBRARIES
from ..privacy import place
from . import conda, origins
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
        "hides": [
            [copy.version, place(copy.folder)]
            for copy in copies
            if copy.version != first.version or copy.folder != first.folder
        ],
    }
    record.update(_editable_whereabouts(first, modules) if installer == "editable" else _whereabouts(first, modules))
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


def _whereabouts(distribution: Distribution, modules: list[str]) -> dict[str, Any]:
    """Return the fields that say where an installed package's code really comes from."""
    folder = origins.intruder(distribution, modules)
    return {"imports_from": folder and place(folder)}


def _editable_whereabouts(distribution: Distribution, modules: list[str]) -> dict[str, Any]:
    """Return the fields that say which modules an editable install provides, and from where."""
    found, project = origins.editable_modules(distribution, modules), distribution.source_folder
    project_is_gone = bool(project) and not os.path.isdir(project)
    fields: dict[str, Any] = {"modules": list(found), "source_is_gone": project_is_gone or bool(modules and not found)}
    folder = next(iter(found.values()), distribution.folder)
    if folder != distribution.folder:
        fields["imports_from"] = place(folder)
    if project and origins.is_on_pythonpath(folder, apart_from=project):
        fields["hides"] = [[distribution.version, place(distribution.folder)]]
    return fields
