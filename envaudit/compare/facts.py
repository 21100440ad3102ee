"""How two environments differ, apart from what they compute."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ..findings import Finding, Severity
from ..fingerprint import Fingerprint, Package
from ..inspector.libraries import AUDITED_PACKAGES, LIBRARIES

# Packages that hold native code on which the audited libraries compute.
RUNTIME = re.compile(
    r"nvidia-(?!ml-py)|cuda|cudnn|libcu|nccl|mkl|lib(?:open)?blas|liblapack|libtorch|onednn|sleef|libjpeg|.*-openmp$|libgomp"
)
_BLAS_NAMES = {"open": "OpenBLAS", "generic": "generic BLAS", "accelerate": "Accelerate"}


class Change(NamedTuple):
    code: str  # version, build, setting or platform
    subject: str
    before: str
    after: str

    def __str__(self) -> str:
        return f"{self.before} → {self.after}"


class Changes:
    def __init__(self, a: Fingerprint, b: Fingerprint) -> None:
        self.a, self.b = a, b

    @cached_property
    def packages(self) -> dict[str, Change]:
        """Python counts as one. A library installed under two names, as OpenCV can be, goes by the second side's."""
        renamed = {self.b.package_of(key): self.a.package_of(key) for key in LIBRARIES}
        renamed = {
            new: old for new, old in renamed.items() if new != old and new in self.b.packages and old in self.a.packages
        }
        names = sorted({*self.a.packages, *self.b.packages} - set(renamed.values()))
        changes = [self._python(), *(self._package(renamed.get(name, name), name) for name in names)]
        return {change.subject: change for change in changes if change}

    @cached_property
    def settings(self) -> list[Change]:
        is_partial = self.a.is_partial or self.b.is_partial
        changes = list(_differing("setting", self.a.settings, self.b.settings, absent="" if is_partial else "unset"))
        if self.a.torch_loaded and self.b.torch_loaded:
            changes += _differing("setting", self.a.torch_loaded.settings, self.b.torch_loaded.settings)
        return changes

    @cached_property
    def platform(self) -> list[Change]:
        return list(_differing("platform", _platform(self.a), _platform(self.b)))

    @property
    def on_one_platform(self) -> bool:
        return (self.a.system.os, self.a.system.machine) == (self.b.system.os, self.b.system.machine)

    def findings(self) -> Iterator[Finding]:
        for change in (*self.packages.values(), *self.settings, *self.platform):
            is_rebuilt = change.code == "build" and change.subject in AUDITED_PACKAGES and change.subject != "python"
            severity: Severity = "warning" if is_rebuilt else "note"
            yield Finding(
                change.code,
                severity,
                change.subject,
                ("another build: " if change.code == "build" else "") + str(change),
            )

    def _python(self) -> Change | None:
        a, b = self.a.python, self.b.python
        if not (a.version and b.version):
            return None
        if _are_other_versions(a.version, b.version):
            return Change("version", "python", a.version, b.version)
        builds = [
            {"abi": side.abi, "builder": side.build or side.compiler, "implementation": side.implementation}
            for side in (a, b)
        ]
        return _build_change("python", a.version, *builds)

    def _package(self, old: str, name: str) -> Change | None:
        a, b = self.a.packages.get(old), self.b.packages.get(name)
        if a is None or b is None:
            if (self.a if a is None else self.b).is_partial:
                return None
            return Change(
                "version",
                name,
                (a.version or "installed") if a else "absent",
                (b.version or "installed") if b else "absent",
            )
        if _are_other_versions(a.version, b.version):
            return Change("version", name, a.version, b.version)
        if a == b and name != "torch" and old == name and self.a.files.get(old) == self.b.files.get(name):
            return None
        return _build_change(name, public(b.version), _build_traits(old, a, self.a), _build_traits(name, b, self.b))


def public(version: str) -> str:
    """2.13.0+cpu and 2.13.0 are two builds of one version."""
    return version.partition("+")[0]


def traits(side: Fingerprint) -> dict[str, str]:
    """What each package, setting and part of the platform is, in a few words."""
    found = {name: _in_brief(package) for name, package in side.packages.items()}
    found |= {name: f"{found.get(name, '')} edited" for name, files in side.files.items() if files.damaged}
    found["python"] = f"{side.python.version} {side.python.build}".strip()
    return _platform(side) | side.settings | (side.torch_loaded.settings if side.torch_loaded else {}) | found


def _in_brief(package: Package) -> str:
    build = (
        f"conda build {package.build}"
        if package.installer == "conda"
        else ""
        if "none-any" in package.build
        else package.build
    )
    return " ".join(filter(None, (package.version, build, package.imports_from and f"from {package.imports_from}")))


def _are_other_versions(a: str, b: str) -> bool:
    """In a pasted file a version can be unknown, or a pattern such as 3.8.*, and 0.6 is 0.6.0."""
    if not a or not b or a == b:
        return False
    if "*" in a + b:
        first, second = (public(version).rstrip(".*").split(".") for version in (a, b))
        return any(x != y for x, y in zip(first, second, strict=False))
    return re.sub(r"(\.0)+$", "", public(a)) != re.sub(r"(\.0)+$", "", public(b))


def _build_traits(name: str, package: Package, side: Fingerprint) -> dict[str, str]:
    """What tells builds apart. pip and uv install the same wheel, so they do not."""
    source = {"pip": "pip wheel", "uv": "pip wheel", "poetry": "pip wheel", "unknown": ""}.get(
        package.installer, package.installer
    )
    found = {"name": name, "source": source, "channel": package.channel}
    found["label"] = (
        f"+{package.version.partition('+')[2]}"
        if "+" in package.version
        else ""
        if side.is_partial
        else "no local label"
    )
    found["build"] = package.build
    if name == "torch" and side.torch_built:
        built = side.torch_built
        found["accelerator"] = f"CUDA {built.cuda}" if built.cuda else f"ROCm {built.hip}" if built.hip else "no CUDA"
    if name == "torch" and side.torch_loaded:
        loaded = side.torch_loaded
        found["blas"] = (
            f"MKL {loaded.mkl.partition('-')[0]}" if loaded.mkl else _BLAS_NAMES.get(loaded.blas, loaded.blas)
        )
        found["cudnn"] = loaded.cudnn_loaded and f"cuDNN {loaded.cudnn_loaded}"
    files = side.files.get(name)
    found["files"] = f"files {files.digest[:8]}" if files and not files.damaged else ""
    return {**found, "contents": package.digest and f"contents {package.digest}"}


def _build_change(name: str, version: str, a: dict[str, str], b: dict[str, str]) -> Change | None:
    differing = [trait for trait in a if a[trait] and b.get(trait) and a[trait] != b[trait]]
    implied = ("contents", "files", "label", "build") if "source" in differing else ("contents", "files")
    telling = [trait for trait in differing if trait not in implied] or differing[:1]
    if not differing:
        return None
    return Change(
        "build",
        name,
        f"{version} " + ", ".join(a[trait] for trait in telling),
        ", ".join(b[trait] for trait in telling),
    )


def _platform(side: Fingerprint) -> dict[str, str]:
    if side.depth == "lock":
        return {}
    system, nvidia, torch = side.system, side.nvidia, side.torch_loaded
    facts = {
        "os": ", ".join(filter(None, (system.release or system.os, system.libc))),
        "cpu": " ".join(filter(None, (system.machine, system.cpu))),
        "instruction sets": " ".join(system.instruction_sets),
        "driver": nvidia.driver if nvidia else "",
        "gpu": ", ".join(sorted(set(torch.devices.values()))) or "none" if torch else "",
    }
    return {name: value for name, value in facts.items() if value}


def _differing(code: str, a: dict[str, str], b: dict[str, str], absent: str = "") -> Iterator[Change]:
    """Without a word for `absent`, a missing entry is unknown and differs from nothing."""
    for name in {**a, **b} if absent else (name for name in a if name in b):
        if a.get(name) != b.get(name):
            yield Change(code, name, a.get(name, absent) or "empty", b.get(name, absent) or "empty")
