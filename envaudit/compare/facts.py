"""How two environments differ, apart from what they compute."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from ..findings import Finding, Severity
from ..fingerprint import Fingerprint, Package
from ..fingerprint.names import public
from ..inspector.libraries import AUDITED_PACKAGES, LIBRARIES
from .builds import Build, package_build, python_build, telling_apart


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
            message = f"another build: {change}" if change.code == "build" else str(change)
            yield Finding(change.code, severity, change.subject, message)

    def _python(self) -> Change | None:
        a, b = self.a.python, self.b.python
        if not (a.version and b.version):
            return None
        if _are_other_versions(a.version, b.version):
            return Change("version", "python", a.version, b.version)
        return _build_change("python", a.version, python_build(a), python_build(b))

    def _package(self, old: str, name: str) -> Change | None:
        a, b = self.a.packages.get(old), self.b.packages.get(name)
        if a is None or b is None:
            if (self.a if a is None else self.b).is_partial:
                return None
            return Change("version", name, _presence(a), _presence(b))
        if _are_other_releases(a, b):
            return Change("version", name, _presence(a), _presence(b))
        if a == b and name != "torch" and old == name and self.a.files.get(old) == self.b.files.get(name):
            return None
        return _build_change(name, public(b.version), package_build(old, a, self.a), package_build(name, b, self.b))


def traits(side: Fingerprint) -> dict[str, str]:
    """What each package, setting and part of the platform is, in a few words."""
    found = {name: _in_brief(package) for name, package in side.packages.items()}
    found |= {name: f"{found.get(name, '')} edited" for name, files in side.files.items() if files.damaged}
    found["python"] = f"{side.python.version} {side.python.build}".strip()
    return _platform(side) | side.settings | (side.torch_loaded.settings if side.torch_loaded else {}) | found


def _presence(package: Package | None) -> str:
    if package is None:
        return "absent"
    return package.version or " or ".join(package.alternatives) or "installed"


def _are_other_releases(a: Package, b: Package) -> bool:
    """A list may give a version for each Python. Any of those fits an environment, and two lists must match."""
    if a.alternatives and b.alternatives:
        return set(a.alternatives) != set(b.alternatives)
    pairs = product(a.alternatives or [a.version], b.alternatives or [b.version])
    return all(_are_other_versions(first, second) for first, second in pairs)


def _in_brief(package: Package) -> str:
    wheel_tag = "" if "none-any" in package.build else package.build
    build = f"conda build {package.build}" if package.installer == "conda" else wheel_tag
    version = package.version or " or ".join(package.alternatives)
    return " ".join(filter(None, (version, build, package.imports_from and f"from {package.imports_from}")))


def _are_other_versions(a: str, b: str) -> bool:
    """In a pasted file a version can be unknown, or a pattern such as 3.8.*, and 0.6 is 0.6.0."""
    if not a or not b or a == b:
        return False
    if "*" in a + b:
        first, second = (public(version).rstrip(".*").split(".") for version in (a, b))
        return any(x != y for x, y in zip(first, second, strict=False))
    return re.sub(r"(\.0)+$", "", public(a)) != re.sub(r"(\.0)+$", "", public(b))


def _build_change(name: str, version: str, a: Build, b: Build) -> Change | None:
    before, after = telling_apart(a, b)
    return Change("build", name, f"{version} {before}", after) if before else None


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
