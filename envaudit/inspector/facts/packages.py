"""Every package: who installed it, which build it is, and where it really imports from."""

from __future__ import annotations

import os
import re
import sys
from hashlib import blake2b
from typing import Any, NamedTuple

from ...common.libraries import LIBRARIES, PROBED_PACKAGES
from ...common.names import normalise
from ...common.privacy import place
from . import conda, origins
from .cuda_wheels import overwritten_libraries
from .distributions import Distribution, find_all
from .files import list_folder

_TOP_LEVEL = re.compile(r"^([A-Za-z_]\w*)(?:/__init__\.py|\.py|\.[\w.-]*(?:so|pyd)),", re.MULTILINE)
_WHEEL_TAG = re.compile(r"^Tag: *(\S+)", re.MULTILINE)
_TORCH_PIN = re.compile(r"^Requires-Dist: torch ?\(?==([\w.+]+)", re.MULTILINE)


class _CondaClaim(NamedTuple):
    """What conda says of a Python package."""

    fields: dict[str, Any]
    metadata_folders: set[str]


def packages() -> dict[str, dict[str, Any]]:
    """Return the fields of `fingerprint.Package` for each package, by its PyPI name."""
    found: dict[str, dict[str, Any]] = {}
    claims: dict[str, _CondaClaim] = {}
    for name, package in conda.installed(sys.prefix).items():
        channel, folders = conda.details(package)
        fields = {
            "version": package.version,
            "installer": "conda",
            "build": package.build,
            "channel": channel,
            "conda_name": f"{name}={package.version}",
        }
        # conda's pytorch is known by its metadata as torch, and is listed under that name alone.
        for folder in folders:
            pypi_name = normalise(re.split(r"-\d|\.egg-info", folder)[0])
            claims.setdefault(pypi_name, _CondaClaim(fields, set())).metadata_folders.add(folder)
        if not folders and name != "python":
            found[conda.key(normalise(name), find_all())] = fields
    for name, copies in find_all().items():
        found[name] = _describe(copies, claims.get(name, _CondaClaim({}, set())))
    for name, libraries in overwritten_libraries().items():
        found[name]["overwritten"] = libraries
    return {name: _without_empty_fields(found[name]) for name in sorted(found)}


def _without_empty_fields(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def _describe(copies: list[Distribution], claim: _CondaClaim) -> dict[str, Any]:
    def is_condas(copy: Distribution) -> bool:
        return os.path.basename(copy.metadata) in claim.metadata_folders

    # A conda package may leave its metadata behind under a pip install, in the same folder.
    first = min((copy for copy in copies if copy.folder == copies[0].folder), key=is_condas)
    installer, location, modules = _installer(first), place(first.folder), _modules(first)
    others = [
        each for each in copies if (each.version, each.folder) != (first.version, first.folder)
    ]
    fields: dict[str, Any] = {
        "version": first.version,
        "installer": installer,
        "build": min(_WHEEL_TAG.findall(first.read("WHEEL")), default=""),
        "location": location,
        "hides": [[copy.version, place(copy.folder)] for copy in others],
        "requires": first.requires,
        "extras": [name for name in first.extras if name in find_all()],
    }
    if modules != [first.name.replace("-", "_")]:
        fields["modules"] = modules
    if installer == "editable":
        fields.update(_editable_whereabouts(first, modules))
    else:
        intruder = origins.intruder(first, modules)
        fields["imports_from"] = intruder and place(intruder)
    if first.name in ("torchvision", "torchaudio"):
        pin = _TORCH_PIN.search(first.read("METADATA"))
        fields["torch_pin"] = pin and pin.group(1)

    if claim.fields and location.startswith("<env>"):
        if is_condas(first) and installer not in ("pip", "uv", "editable"):
            return {**fields, **claim.fields, "version": first.version}
        fields["over_conda"] = "{version} {build}".format(**claim.fields)
    if installer not in ("conda", "editable"):
        fields["from_source"] = bool(re.search('"(?:vcs|dir)_info"', first.read("direct_url.json")))
    if first.name in PROBED_PACKAGES and installer != "conda":
        fields["digest"] = _shipped_digest(first)
    return fields


def _shipped_digest(distribution: Distribution) -> str:
    """Return a digest of the hashes that a wheel came with, or "" if it lists none."""
    # Scripts hold the interpreter's path, and installers each write their own metadata.
    installers_own = ("../", "bin/", os.path.basename(distribution.metadata))
    shipped = []
    for row in distribution.read("RECORD").splitlines():
        has_a_hash = not row.endswith(",")
        if has_a_hash and not row.startswith(installers_own):
            shipped.append(row)
    if not shipped:
        return ""
    return blake2b("\n".join(sorted(shipped)).encode(), digest_size=6).hexdigest()


def _installer(distribution: Distribution) -> str:
    if distribution.is_editable:
        return "editable"
    if distribution.is_from_the_system:
        return "system"
    return re.split(r"\W", distribution.read("INSTALLER").strip().lower())[0] or "unknown"


def _modules(distribution: Distribution) -> list[str]:
    """Return its top-level modules, the main one first."""
    if distribution.name in PROBED_PACKAGES:
        return [LIBRARIES[PROBED_PACKAGES[distribution.name]].module.split(".")[0]]
    own = distribution.name.replace("-", "_")
    if own in list_folder(distribution.folder):
        return [own]
    names = distribution.read("top_level.txt").split()
    public = set()
    for name in names or _TOP_LEVEL.findall(distribution.read("RECORD")):
        if name.isidentifier() and not name.startswith(("_", "test", "doc", "example")):
            public.add(name)
    return [own] if own in public else sorted(public)[:4]


def _editable_whereabouts(distribution: Distribution, modules: list[str]) -> dict[str, Any]:
    """Return the fields that say which modules an editable install provides, and from where."""
    found, project = origins.editable_modules(distribution, modules), distribution.source_folder
    project_is_gone = bool(project) and not os.path.isdir(project)
    modules_are_gone = bool(modules) and not found
    fields = {"modules": list(found), "source_is_gone": project_is_gone or modules_are_gone}
    folder = next(iter(found.values()), distribution.folder)
    if folder != distribution.folder:
        fields["imports_from"] = place(folder)
    if project and origins.is_on_pythonpath(folder, apart_from=project):
        fields["hides"] = [[distribution.version, place(distribution.folder)]]
    return fields
