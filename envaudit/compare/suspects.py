"""From the evidence to who may have changed a result: suspicion, which findings keep apart from observation."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache

from msgspec.structs import replace

from ..findings import Suspect
from ..fingerprint import Fingerprint, Result
from ..inspector.libraries import AUDITED_PACKAGES, LIBRARIES
from .facts import RUNTIME, Changes

_MOST = 4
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
        self.drifted_libraries = {probe.partition(".")[0] for probe in drifted}
        self._leads = cache(self._library_leads)

    def suspects(self, probe: str, result: Result, on_accelerator: bool) -> tuple[Suspect, ...]:
        leads = self._leads(probe.partition(".")[0], on_accelerator)
        return _strongest(self._with_witness(probe, result.witness, leads) if result.witness else leads)

    def suspects_among(self, libraries: list[str], on_accelerator: bool) -> tuple[Suspect, ...]:
        return _strongest([lead for library in libraries for lead in self._leads(library, on_accelerator)])

    def only_the_machine_differs(self, probe: str, on_accelerator: bool) -> bool:
        strengths = {strength for strength, _ in self._leads(probe.partition(".")[0], on_accelerator)}
        return bool(strengths & {Strength.SETTING, Strength.HARDWARE}) and min(strengths) > Strength.START_UP_CODE

    def _with_witness(self, probe: str, witness: str, leads: list[Lead]) -> list[Lead]:
        results = [(side.results["cpu"].get(probe), side.results["cpu"].get(witness)) for side in (self.a, self.b)]
        if not all(own and seen and seen.status == "ok" for own, seen in results):
            return leads
        lower = self.b.package_of(witness.partition(".")[0])
        if witness not in self.drifted:
            own = [(rank, suspect) for rank, suspect in leads if rank == Strength.OWN_LIBRARY]
            why = f"{lower} takes the same input alike on both sides"
            return [(rank, Suspect(suspect.name, why, suspect.change)) for rank, suspect in own] or leads
        if all(_digests(own) == _digests(seen) for own, seen in results):
            why = "its own result for the same input changed in the same way"
            return [(Strength.WITNESSED, Suspect(s.name, why, s.change)) for _, s in leads if s.name == lower] + leads
        return leads

    def _library_leads(self, library: str, on_accelerator: bool) -> list[Lead]:
        own = self.b.package_of(library)
        leads = list(self._own_leads(library, own))
        for name in self._imported_by(library) - {own}:
            if change := self._package_change(name):
                leads.append(self._dependency_lead(name, change, "your code" if library == "user" else own, library))
        leads.sort(key=lambda lead: (lead[0], lead[1].name))
        for name, moved in self.changes.packages.items():
            if (
                RUNTIME.match(name)
                and library in LIBRARIES
                and (on_accelerator or not re.search("nvidia|cu|nccl", name))
            ):
                leads.append((Strength.RUNTIME, Suspect(name, f"{own} may compute with it", str(moved))))
        for setting in self.changes.settings:
            if setting.subject in _START_UP_CODE:
                leads.append(
                    (
                        Strength.START_UP_CODE,
                        Suspect(setting.subject, "it runs in every process, and differs", str(setting)),
                    )
                )
            elif setting.subject not in _NOT_NUMERIC and (
                library in ("torch", "user") or not setting.subject.startswith("torch.")
            ):
                leads.append((Strength.SETTING, Suspect(setting.subject, "this setting differs", str(setting))))
        for part in self.changes.platform:
            if on_accelerator or part.subject not in ("gpu", "driver"):
                leads.append((Strength.HARDWARE, Suspect(part.subject, "it differs", str(part))))
        if (self.a.depth == "lock") != (self.b.depth == "lock"):
            leads.append((Strength.HARDWARE, Suspect("the machine", "a lock does not record it, so it may differ")))
        if library != "python" and "python" in self.changes.packages:
            leads.append(
                (
                    Strength.DEPENDENCY,
                    Suspect("python", "the interpreter differs", str(self.changes.packages["python"])),
                )
            )
        return leads

    def _own_leads(self, library: str, own: str) -> Iterator[Lead]:
        if change := self._package_change(own):
            # Each platform has its own wheel, so across platforms another build is no evidence of other code.
            is_port = (
                not self.changes.on_one_platform and getattr(self.changes.packages.get(own), "code", "") == "build"
            )
            yield (
                Strength.HARDWARE if is_port else Strength.OWN_LIBRARY,
                Suspect(own, "the call is its own, and it differs", change),
            )
        before, after = (
            {_file(path) for path in side.libraries[library].native if not path.startswith("<env>")}
            if library in side.libraries
            else set()
            for side in (self.a, self.b)
        )
        for name in sorted(before ^ after)[:1]:
            yield Strength.RUNTIME, Suspect(name, "one side loaded it from outside its environment")

    def _dependency_lead(self, name: str, change: str, own: str, library: str) -> Lead:
        # torch imports numpy, but computes nothing with it.
        if AUDITED_PACKAGES.get(name) in self.drifted_libraries and library != "torch":
            return Strength.DEPENDENCY_DRIFTS, Suspect(name, f"{own} uses it, and its own results changed too", change)
        if (name in self.a.packages) != (name in self.b.packages):
            return Strength.OPTIONAL_PACKAGE, Suspect(
                name, f"{own} uses it when it is there, which is on one side only", change
            )
        return Strength.DEPENDENCY, Suspect(name, f"{own} uses it, and it differs", change)

    def _imported_by(self, library: str) -> set[str]:
        return {name for side in (self.a, self.b) for name in imported_packages(side, library)}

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


def imported_packages(side: Fingerprint, library: str) -> set[str]:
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
    if name in side.files and side.files[name].examples:
        return side.files[name].examples[0]
    return "as installed" if package or not loaded else loaded.version


def _digests(result: Result | None) -> list[str]:
    return [value.digest for value in result.values.values()] if result else []


def _file(path: str) -> str:
    return path.rpartition("/")[2]
