"""How two environments differ, apart from what they compute."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

from .. import versions
from ..common.libraries import LIBRARIES, PROBED_PACKAGES
from ..findings import Finding
from ..fingerprint import Fingerprint, Package
from .builds import Build, package_build, python_build, telling_apart

# The widest first, as Linux, macOS and Windows spell them.
_VECTOR_UNITS = {
    "avx512f": "AVX-512",
    "avx2": "AVX2",
    "avx2_0": "AVX2",
    "avx": "AVX",
    "sse4_2": "SSE4.2",
    "sve": "SVE",
    "asimd": "NEON",
    "neon": "NEON",
}
_EXTENSIONS = {"BF16": "bf16", "FP16": "_fp16", "VNNI": "vnni", "AMX": "amx", "SME": "sme"}


class Change(NamedTuple):
    code: str  # version, build, setting or platform
    subject: str
    before: str
    after: str
    is_other_release: bool = False  # it is on both sides, in different versions

    def __str__(self) -> str:
        return f"{self.before} → {self.after}"


class Trait(NamedTuple):
    """What a package, a setting or a part of the platform is on one machine."""

    subject: str
    description: str
    release: str = ""  # a package's version, without its build


class Changes:
    def __init__(self, a: Fingerprint, b: Fingerprint) -> None:
        self.a, self.b = a, b

    @cached_property
    def packages(self) -> dict[str, Change]:
        """With Python among them. A library that changed its name goes by the second side's."""
        earlier_names = {}
        for library in LIBRARIES:
            old, new = self.a.package_of(library), self.b.package_of(library)
            if old != new and old in self.a.packages and new in self.b.packages:
                earlier_names[new] = old
        changes = [self._python()]
        for name in sorted({*self.a.packages, *self.b.packages} - set(earlier_names.values())):
            changes.append(self._package(earlier_names.get(name, name), name))
        return {change.subject: change for change in changes if change}

    @cached_property
    def settings(self) -> list[Change]:
        a, b = self.a.settings, self.b.settings
        if not (self.a.is_partial or self.b.is_partial):
            unset = dict.fromkeys([*a, *b], "unset")
            a, b = unset | a, unset | b
        changes = list(_differing("setting", a, b))
        torch_a, torch_b = self.a.torch_loaded, self.b.torch_loaded
        if torch_a and torch_b:
            changes += _differing("setting", torch_a.settings, torch_b.settings)
        return changes

    @cached_property
    def platform(self) -> list[Change]:
        # Windows does not tell the extensions of an instruction set.
        in_detail = "Windows" not in (self.a.system.os, self.b.system.os)
        sides = (_platform(side, in_detail) for side in (self.a, self.b))
        return list(_differing("platform", *sides))

    @property
    def are_other_platforms(self) -> bool:
        are_known = all(side.system.os and side.system.machine for side in (self.a, self.b))
        return are_known and self.a.platform != self.b.platform

    def comes_with_the_platform(self, change: Change) -> bool:
        """Return whether it is only that each platform has its own wheels, and what they need."""
        if not self.are_other_platforms or change.is_other_release:
            return False
        return change.code == "build" or change.subject in self._required

    @cached_property
    def _required(self) -> set[str]:
        on_both_sides = self.a.packages.keys() & self.b.packages.keys()
        return self.a.required_by(on_both_sides) | self.b.required_by(on_both_sides)

    def findings(self) -> Iterator[Finding]:
        for change in (*self.packages.values(), *self.settings, *self.platform):
            message = f"another build: {change}" if change.code == "build" else str(change)
            facts = (change.before, change.after)
            finding = Finding(change.code, change.subject, message, facts=facts)
            if change.subject in PROBED_PACKAGES and change.subject != "python":
                finding = finding.given("in a probed library")
            if self.comes_with_the_platform(change):
                finding = finding.given("each platform has its own")
            yield finding

    def _python(self) -> Change | None:
        a, b = self.a.python, self.b.python
        if not (a.version and b.version):
            return None
        if versions.differ(a.version, b.version):
            return Change("version", "python", a.version, b.version, is_other_release=True)
        return _build_change("python", a.version, python_build(a), python_build(b))

    def _package(self, old: str, name: str) -> Change | None:
        a, b = self.a.packages.get(old), self.b.packages.get(name)
        if a is None or b is None:
            lacking = self.a if a is None else self.b
            if lacking.is_partial:
                return None
            return Change("version", name, _presence(a), _presence(b))
        if _are_other_releases(a, b):
            return Change("version", name, _presence(a), _presence(b), is_other_release=True)
        is_the_same = old == name and a == b and self.a.files.get(old) == self.b.files.get(name)
        if is_the_same and name != "torch":  # whose build shows in what it has loaded, too
            return None
        builds = package_build(old, a, self.a), package_build(name, b, self.b)
        return _build_change(name, versions.public(b.version), *builds)


def traits(side: Fingerprint) -> dict[str, Trait]:
    """Return what each package, setting and part of the platform is, in a few words."""
    facts = _platform(side) | side.settings
    if side.torch_loaded:
        facts |= side.torch_loaded.settings
    found = {subject: Trait(subject, description) for subject, description in facts.items()}
    for name, package in side.packages.items():
        is_edited = name in side.files and side.files[name].damaged
        description = _in_brief(package) + (" edited" if is_edited else "")
        found[name] = Trait(name, description, versions.public(package.version))
    python = side.python
    found["python"] = Trait("python", f"{python.version} {python.build}".strip(), python.version)
    return found


def _presence(package: Package | None) -> str:
    if package is None:
        return "absent"
    return package.version or " or ".join(package.alternatives) or "installed"


def _are_other_releases(a: Package, b: Package) -> bool:
    """A list may have a version for each Python. Any fits an environment; two lists must match."""
    if a.alternatives and b.alternatives:
        return set(a.alternatives) != set(b.alternatives)
    pairs = product(a.alternatives or [a.version], b.alternatives or [b.version])
    return all(versions.differ(first, second) for first, second in pairs)


def _in_brief(package: Package) -> str:
    words = [package.version or " or ".join(package.alternatives)]
    if package.installer == "conda":
        words.append(f"conda build {package.build}")
    elif "none-any" not in package.build:
        words.append(package.build)
    if package.imports_from:
        words.append(f"from {package.imports_from}")
    return " ".join(filter(None, words))


def _build_change(name: str, version: str, a: Build, b: Build) -> Change | None:
    before, after = telling_apart(a, b)
    return Change("build", name, f"{version} {before}", after) if before else None


def _platform(side: Fingerprint, in_detail: bool = True) -> dict[str, str]:
    if side.depth == "lock":
        return {}
    system = side.system
    facts = {
        "os": ", ".join(filter(None, (system.release or system.os, system.libc))),
        "cpu": " ".join(filter(None, (system.machine.replace("AMD64", "x86_64"), system.cpu))),
        "instruction sets": _vector_unit(system.instruction_sets, in_detail),
    }
    if side.nvidia:
        facts["driver"] = side.nvidia.driver
    if side.torch_loaded:
        facts["gpu"] = ", ".join(sorted(set(side.torch_loaded.devices.values()))) or "none"
    return {name: value for name, value in facts.items() if value}


def _vector_unit(instruction_sets: tuple[str, ...], in_detail: bool) -> str:
    """Return the widest set, with the extensions by which libraries choose kernels."""
    known = [name for flag, name in _VECTOR_UNITS.items() if flag in instruction_sets]
    listed = " ".join(instruction_sets).lower()
    extensions = [name for name, sign in _EXTENSIONS.items() if in_detail and sign in listed]
    return "+".join([*known[:1], *extensions]) or listed


def _differing(code: str, a: dict[str, str], b: dict[str, str]) -> Iterator[Change]:
    """An entry that one side lacks is unknown, and differs from nothing."""
    for name in a:
        if name in b and a[name] != b[name]:
            yield Change(code, name, a[name] or "empty", b[name] or "empty")
