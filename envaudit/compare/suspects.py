"""From the evidence to who may have changed a result: suspicion, which findings keep apart from observation."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache

from msgspec.structs import replace

from ..findings import Suspect
from ..fingerprint import Fingerprint, Result
from ..fingerprint.names import library_of
from ..inspector.libraries import AUDITED_PACKAGES, LIBRARIES
from .facts import Changes

_MOST = 4
# Packages that hold native code on which the audited libraries compute.
_RUNTIME = re.compile(
    r"nvidia-(?!ml-py)|cuda|cudnn|libcu|nccl|mkl|lib(?:open)?blas|liblapack|libtorch|onednn|sleef|libjpeg|.*-openmp$|libgomp"
)
_FOR_GPUS = re.compile("nvidia|cu|nccl")
_START_UP_CODE = ("sitecustomize", "usercustomize", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
_NOT_NUMERIC = ("PYTHONPATH", "PYTHONNOUSERSITE")  # what these do shows as a shadowed package


class Strength(IntEnum):
    """Strongest first. Everything up to DEPENDENCY_DRIFTS is a change of software with evidence behind it."""

    WITNESSED = 0
    OWN_LIBRARY = 1
    START_UP_CODE = 2
    DEPENDENCY_DRIFTS = 3
    OPTIONAL_PACKAGE = 4
    RUNTIME = 5
    SETTING = 6
    HARDWARE = 7
    DEPENDENCY = 8


Lead = tuple[Strength, Suspect]


class Evidence:
    """`drifted` holds the ids of the probes whose results differ beyond rounding."""

    def __init__(self, changes: Changes, drifted: set[str]) -> None:
        self.changes = changes
        self.a, self.b = changes.a, changes.b
        self.drifted = drifted
        self.drifted_libraries = {library_of(probe) for probe in drifted}
        self._leads = cache(self._library_leads)

    def suspects(self, probe: str, result: Result, on_accelerator: bool) -> tuple[Suspect, ...]:
        leads = self._leads(library_of(probe), on_accelerator)
        return _strongest(self._with_witness(probe, result.witness, leads) if result.witness else leads)

    def suspects_among(self, libraries: list[str], on_accelerator: bool) -> tuple[Suspect, ...]:
        return _strongest([lead for library in libraries for lead in self._leads(library, on_accelerator)])

    def only_the_machine_differs(self, probe: str, on_accelerator: bool) -> bool:
        strengths = {strength for strength, _ in self._leads(library_of(probe), on_accelerator)}
        return bool(strengths & {Strength.SETTING, Strength.HARDWARE}) and min(strengths) > Strength.START_UP_CODE

    def _with_witness(self, probe: str, witness: str, leads: list[Lead]) -> list[Lead]:
        results = [(side.results["cpu"].get(probe), side.results["cpu"].get(witness)) for side in (self.a, self.b)]
        if not all(own and seen and seen.status == "ok" for own, seen in results):
            return leads
        lower = self.b.package_of(library_of(witness))
        if witness not in self.drifted:
            own = [(rank, suspect) for rank, suspect in leads if rank == Strength.OWN_LIBRARY]
            why = f"{lower} takes the same input alike on both sides"
            return [(rank, Suspect(suspect.name, why, suspect.change)) for rank, suspect in own] or leads
        if all(_digests(own) == _digests(seen) for own, seen in results):
            why = "its own result for the same input changed in the same way"
            return [(Strength.WITNESSED, Suspect(s.name, why, s.change)) for _, s in leads if s.name == lower] + leads
        return leads

    def _library_leads(self, library: str, on_accelerator: bool) -> list[Lead]:
        leads = [*self._own_leads(library), *self._native_leads(library), *self._dependency_leads(library)]
        return [
            *sorted(leads, key=lambda lead: (lead[0], lead[1].name)),
            *self._runtime_leads(library, on_accelerator),
            *self._setting_leads(library),
            *self._machine_leads(library, on_accelerator),
        ]

    def _own_leads(self, library: str) -> Iterator[Lead]:
        own = self.b.package_of(library)
        if change := self._package_change(own):
            # Each platform has its own wheel, so across platforms another build is no evidence of other code.
            is_rebuilt = own in self.changes.packages and self.changes.packages[own].code == "build"
            strength = Strength.HARDWARE if is_rebuilt and not self.changes.on_one_platform else Strength.OWN_LIBRARY
            yield strength, Suspect(own, "the call is its own, and it differs", change)

    def _native_leads(self, library: str) -> Iterator[Lead]:
        if lone := _loaded_from_outside(self.a, library) ^ _loaded_from_outside(self.b, library):
            yield Strength.RUNTIME, Suspect(min(lone), "one side loaded it from outside its environment")

    def _dependency_leads(self, library: str) -> Iterator[Lead]:
        own = self.b.package_of(library)
        for name in (_imported_packages(self.a, library) | _imported_packages(self.b, library)) - {own}:
            if change := self._package_change(name):
                yield self._dependency_lead(name, change, "your code" if library == "user" else own, library)

    def _runtime_leads(self, library: str, on_accelerator: bool) -> Iterator[Lead]:
        for name, change in self.changes.packages.items():
            if library in LIBRARIES and _RUNTIME.match(name) and (on_accelerator or not _FOR_GPUS.search(name)):
                yield Strength.RUNTIME, Suspect(name, f"{self.b.package_of(library)} may compute with it", str(change))

    def _setting_leads(self, library: str) -> Iterator[Lead]:
        for change in self.changes.settings:
            name = change.subject
            if name in _START_UP_CODE:
                yield Strength.START_UP_CODE, Suspect(name, "it runs in every process, and differs", str(change))
            elif "lock" in (self.a.depth, self.b.depth):
                continue  # a lock holds no settings, so every one that is set would seem to differ
            elif name not in _NOT_NUMERIC and (library in ("torch", "user") or not name.startswith("torch.")):
                yield Strength.SETTING, Suspect(name, "this setting differs", str(change))

    def _machine_leads(self, library: str, on_accelerator: bool) -> Iterator[Lead]:
        for change in self.changes.platform:
            if on_accelerator or change.subject not in ("gpu", "driver"):
                yield Strength.HARDWARE, Suspect(change.subject, "it differs", str(change))
        if (self.a.depth == "lock") != (self.b.depth == "lock"):
            yield Strength.HARDWARE, Suspect("the machine", "a lock does not record it, so it may differ")
        if library != "python" and (python := self.changes.packages.get("python")):
            yield Strength.DEPENDENCY, Suspect("python", "the interpreter differs", str(python))

    def _dependency_lead(self, name: str, change: str, own: str, library: str) -> Lead:
        # torch imports numpy, but computes nothing with it.
        if AUDITED_PACKAGES.get(name) in self.drifted_libraries and library != "torch":
            return Strength.DEPENDENCY_DRIFTS, Suspect(name, f"{own} uses it, and its own results changed too", change)
        if (name in self.a.packages) != (name in self.b.packages):
            why = f"{own} uses it when it is there, which is on one side only"
            return Strength.OPTIONAL_PACKAGE, Suspect(name, why, change)
        return Strength.DEPENDENCY, Suspect(name, f"{own} uses it, and it differs", change)

    def _package_change(self, name: str) -> str:
        """Empty unless its version, its build or the code that really runs differs."""
        if name in self.changes.packages:
            return str(self.changes.packages[name])
        states = [_state(side, name) for side in (self.a, self.b)]
        return " → ".join(states) if states[0] != states[1] else ""


def _strongest(leads: list[Lead]) -> tuple[Suspect, ...]:
    best: dict[str, Suspect] = {}
    for strength, suspect in sorted(leads, key=lambda lead: lead[0]):
        best.setdefault(suspect.name, replace(suspect, is_guess=strength > Strength.OPTIONAL_PACKAGE))
    return tuple(best.values())[:_MOST]


def _imported_packages(side: Fingerprint, library: str) -> set[str]:
    modules = set(side.libraries[library].imports) if library in side.libraries else set()
    return {
        name
        for name, package in side.packages.items()
        if modules.intersection(package.modules or [name.replace("-", "_")])
    }


def _state(side: Fingerprint, name: str) -> str:
    package, loaded = side.packages.get(name), side.libraries.get(AUDITED_PACKAGES.get(name, ""))
    if package and package.imports_from:
        return f"imported from {package.imports_from}"
    if name in side.files and side.files[name].hidden_by:
        return f"hidden by {side.files[name].hidden_by[0]}"
    if name in side.files and side.files[name].examples:
        return side.files[name].examples[0]
    return "as installed" if package or not loaded else loaded.version


def _digests(result: Result | None) -> list[str]:
    return [value.digest for value in result.values.values()] if result else []


def _loaded_from_outside(side: Fingerprint, library: str) -> set[str]:
    paths = side.libraries[library].native if library in side.libraries else ()
    return {path.rpartition("/")[2] for path in paths if not path.startswith("<env>")}
