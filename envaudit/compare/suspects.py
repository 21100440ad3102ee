"""Who may have changed a result. This is suspicion, which findings keep apart from observation."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from ..common.libraries import LIBRARIES, PROBED_PACKAGES, USER
from ..findings import Suspect
from ..fingerprint import Fingerprint, Observation
from .facts import Changes

_MOST = 4
# Packages that hold native code on which the probed libraries compute.
_RUNTIME = re.compile(
    r"nvidia-(?!ml-py)|cuda|cudnn|libcu|nccl|mkl|lib(?:open)?blas|liblapack|libtorch|onednn|sleef"
    r"|libjpeg|.*-openmp$|libgomp"
)
_FOR_GPUS = re.compile("nvidia|cu|nccl")
_START_UP_CODE = ("sitecustomize", "usercustomize", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
# The first two show as a shadowed package, and the others only place or wake threads.
_NOT_NUMERIC = re.compile(
    r"PYTHON(PATH|NOUSERSITE)|KMP_(AFFINITY|BLOCKTIME)|OMP_(WAIT_POLICY|PROC_BIND|PLACES)"
)


class Strength(IntEnum):
    """The strongest first. Those after OPTIONAL_PACKAGE are guesses."""

    WITNESSED = 0
    OWN_LIBRARY = 1
    START_UP_CODE = 2
    DEPENDENCY_DRIFTS = 3
    OPTIONAL_PACKAGE = 4
    PLATFORM = 5
    RUNTIME = 6
    SETTING = 7
    HARDWARE = 8
    DEPENDENCY = 9


class Lead(NamedTuple):
    strength: Strength
    suspect: Suspect


class Evidence:
    """What differs between two sides. `drifted` holds the results that differ beyond rounding."""

    def __init__(self, changes: Changes, drifted: list[Observation]) -> None:
        self.changes = changes
        self.a, self.b = changes.a, changes.b
        self.drifted_probes = {observation.where for observation in drifted}
        self.drifted_libraries = {observation.library for observation in drifted}
        self._leads = cache(self._library_leads)
        self.suspects_of_a_call = cache(self._suspects_of_a_call)

    def suspects(self, observation: Observation, on_accelerator: bool) -> tuple[Suspect, ...]:
        """Return who may have changed a probe's result, the likeliest first."""
        leads = self._leads(observation.library, on_accelerator)
        return _strongest(self._with_witness(observation, leads))

    def suspects_among(self, libraries: list[str], on_accelerator: bool) -> tuple[Suspect, ...]:
        """Return who may have changed a value that any of these libraries made."""
        leads = []
        for library in libraries:
            leads += self._leads(library, on_accelerator)
        return _strongest(leads)

    def _suspects_of_a_call(self, libraries: tuple[str, ...]) -> tuple[Suspect, ...]:
        """Return who may have changed a call in the user's code, among all that it can reach.

        `libraries` has the callee's first, and then those of its operands and their makers.
        """
        leads = []
        for position, library in enumerate(libraries):
            own = self.b.package_of(library)
            why = "the call uses a value or an object of its" if position else "the call is its own"
            for strength, suspect in self._own_leads(library):
                is_only_near = library == "python" and position > 0
                strength = Strength.DEPENDENCY if is_only_near else strength
                leads.append(Lead(strength, replace(suspect, why=f"{why}, and it differs")))
            leads += self._required_leads(own)
        for library in libraries or ["python"]:
            reachable = [
                lead for lead in self._leads(library, False) if lead.strength > Strength.OWN_LIBRARY
            ]
            for strength, suspect in reachable:
                if strength in (Strength.DEPENDENCY_DRIFTS, Strength.OPTIONAL_PACKAGE):
                    strength = Strength.OPTIONAL_PACKAGE
                leads.append(Lead(strength, suspect))
        return _strongest(leads)

    def _required_leads(self, package: str) -> list[Lead]:
        """Return the changed packages that one requires, those whose probes drift first."""
        required = [package]
        for side in (self.b, self.a):  # an optional one counts if the run has imported it
            if package in side.packages and side.recording:
                imported = side.packages_with(side.recording.imports)
                required += sorted(
                    imported.intersection(side.packages[package].extras) - {*required}
                )
        for name in required:
            for side in (self.b, self.a):
                needed = side.packages[name].requires if name in side.packages else ()
                required += [each for each in needed if each not in required]
        leads = []
        for name in required[1:]:
            if suspect := self._package_suspect(name, f"{package} uses it, and it differs"):
                is_rebuilt = (
                    name in self.changes.packages and self.changes.packages[name].code == "build"
                )
                has_drifted = PROBED_PACKAGES.get(name) in self.drifted_libraries
                strength = Strength.DEPENDENCY_DRIFTS if has_drifted else Strength.OPTIONAL_PACKAGE
                leads.append(Lead(Strength.RUNTIME if is_rebuilt else strength, suspect))
        return leads

    def only_the_machine_differs_among(self, suspects: tuple[Suspect, ...]) -> bool:
        """Return whether there are only guesses, and the hardware or a setting is among them."""
        changes = (*self.changes.settings, *self.changes.platform)
        of_the_machine = {"platform", *(change.subject for change in changes)}
        are_guesses = all(suspect.is_guess for suspect in suspects)
        return are_guesses and any(suspect.name in of_the_machine for suspect in suspects)

    def hardware_differs(self, on_accelerator: bool) -> bool:
        return any(
            lead.suspect.is_hardware for lead in self._machine_leads("python", on_accelerator)
        )

    def only_the_machine_differs(self, library: str, on_accelerator: bool) -> bool:
        strengths = {lead.strength for lead in self._leads(library, on_accelerator)}
        machine_differs = bool(strengths & {Strength.PLATFORM, Strength.SETTING, Strength.HARDWARE})
        return machine_differs and min(strengths) > Strength.START_UP_CODE

    def _with_witness(self, observation: Observation, leads: list[Lead]) -> list[Lead]:
        """Clear or accuse the library underneath, by what it makes of the same input."""
        changed_alike = True
        for side in (self.a, self.b):
            own = side.result("cpu", observation.where)
            witness = side.result("cpu", observation.witness)
            if own is None or witness is None or witness.status != "ok":
                return leads
            changed_alike = changed_alike and _digests(own) == _digests(witness)
            underneath = self.b.package_of(witness.library)
        if observation.witness not in self.drifted_probes:
            why = f"{underneath} takes the same input alike on both sides"
            own_leads = [lead for lead in leads if lead.strength == Strength.OWN_LIBRARY]
            return [
                Lead(lead.strength, replace(lead.suspect, why=why)) for lead in own_leads
            ] or leads
        for _, suspect in leads:
            if changed_alike and suspect.name == underneath:
                why = "its own result for the same input changed in the same way"
                return [Lead(Strength.WITNESSED, replace(suspect, why=why)), *leads]
        return leads

    def _library_leads(self, library: str, on_accelerator: bool) -> list[Lead]:
        leads = [*self._own_leads(library), *self._dependency_leads(library)]
        leads.sort(key=lambda lead: (lead.strength, lead.suspect.name))
        leads += self._runtime_leads(library, on_accelerator)
        leads += self._setting_leads(library)
        leads += self._machine_leads(library, on_accelerator)
        return leads

    def _own_leads(self, library: str) -> Iterator[Lead]:
        own = self.b.package_of(library)
        if suspect := self._package_suspect(own, "the call is its own, and it differs"):
            yield Lead(Strength.OWN_LIBRARY, suspect)

    def _dependency_leads(self, library: str) -> Iterator[Lead]:
        own = self.b.package_of(library)
        user = "your code" if library == USER else own
        imported = _imported_packages(self.a, library) | _imported_packages(self.b, library)
        for name in imported - {own}:
            # torch imports numpy, but computes nothing with it.
            if PROBED_PACKAGES.get(name) in self.drifted_libraries and library != "torch":
                strength, why = Strength.DEPENDENCY_DRIFTS, "it, and its own results changed too"
            elif (name in self.a.packages) != (name in self.b.packages):
                strength = Strength.OPTIONAL_PACKAGE
                why = "it when it is there, which is on one side only"
            else:
                strength, why = Strength.DEPENDENCY, "it, and it differs"
            if suspect := self._package_suspect(name, f"{user} uses {why}"):
                yield Lead(strength, suspect)

    def _runtime_leads(self, library: str, on_accelerator: bool) -> Iterator[Lead]:
        if self.changes.are_other_platforms:
            return  # each has runtimes of its own
        if lone := _loaded_from_outside(self.a, library) ^ _loaded_from_outside(self.b, library):
            why = "one side loaded it from outside its environment"
            yield Lead(Strength.RUNTIME, Suspect(min(lone), why))
        if library not in LIBRARIES:
            return
        why = f"{self.b.package_of(library)} may compute with it"
        for name in filter(_RUNTIME.match, self.changes.packages):
            suspect = self._package_suspect(name, why)
            if suspect and (on_accelerator or not _FOR_GPUS.search(name)):
                yield Lead(Strength.RUNTIME, suspect)

    def _setting_leads(self, library: str) -> Iterator[Lead]:
        for change in self.changes.settings:
            name = change.subject
            if name in _START_UP_CODE:
                why = "it runs in every process, and differs"
                yield Lead(Strength.START_UP_CODE, Suspect(name, why, str(change)))
            elif "lock" in (self.a.depth, self.b.depth):
                continue  # a lock holds no settings, so every one that is set would seem to differ
            elif (name.startswith("torch.") and library not in ("torch", USER)) or (
                name.startswith("OPENBLAS_") and library == "torch" and self._torch_has_mkl()
            ):
                continue
            elif not _NOT_NUMERIC.fullmatch(name):
                yield Lead(Strength.SETTING, Suspect(name, "this setting differs", str(change)))

    def _machine_leads(self, library: str, on_accelerator: bool) -> Iterator[Lead]:
        implied = []
        if self.changes.are_other_platforms:
            why, change = "each has its own builds", f"{self.a.platform} → {self.b.platform}"
            yield Lead(Strength.PLATFORM, Suspect("platform", why, change))
            implied = ["os", "cpu", "instruction sets"]
        for part in self.changes.platform:
            is_in_use = on_accelerator or part.subject not in ("gpu", "driver")
            if is_in_use and part.subject not in implied:
                yield Lead(Strength.HARDWARE, Suspect(part.subject, "it differs", str(part)))
        if (self.a.depth == "lock") != (self.b.depth == "lock"):
            why = "a lock does not record it, so it may differ"
            yield Lead(Strength.HARDWARE, Suspect("the machine", why))
        python = self._package_suspect("python", "the interpreter differs")
        if library != "python" and python:
            yield Lead(Strength.DEPENDENCY, python)

    def _torch_has_mkl(self) -> bool:
        return all(side.torch_loaded and side.torch_loaded.mkl for side in (self.a, self.b))

    def _package_suspect(self, name: str, why: str) -> Suspect | None:
        """Return None unless the package's version, its build or the code that runs differs."""
        change = self.changes.packages.get(name)
        if change and not self.changes.comes_with_the_platform(change):
            is_release = change.is_other_release and name != "python"
            return Suspect(name, why, str(change), is_release=is_release)
        before, after = _state(self.a, name), _state(self.b, name)
        return Suspect(name, why, f"{before} → {after}") if before != after else None


def _strongest(leads: list[Lead]) -> tuple[Suspect, ...]:
    best: dict[str, Suspect] = {}
    for strength, suspect in sorted(leads, key=lambda lead: lead.strength):
        is_guess = strength > Strength.OPTIONAL_PACKAGE
        best.setdefault(suspect.name, replace(suspect, is_guess=is_guess))
    return tuple(best.values())[:_MOST]


def _imported_packages(side: Fingerprint, library: str) -> set[str]:
    modules = side.libraries[library].imports if library in side.libraries else ()
    if library == USER and side.recording:
        modules += side.recording.imports
    return side.packages_with(modules)


def _state(side: Fingerprint, name: str) -> str:
    """Return which code runs under a package's name, in a few words."""
    package, files = side.packages.get(name), side.files.get(name)
    if package and package.imports_from:
        return f"imported from {package.imports_from}"
    if files and files.hidden_by:
        return f"hidden by {files.hidden_by[0]}"
    if files and files.examples:
        return files.examples[0]
    loaded = side.libraries.get(PROBED_PACKAGES.get(name, ""))
    return loaded.version if loaded and not package else "as installed"


def _digests(observation: Observation) -> list[str]:
    return [getattr(summary, "digest", "") for summary in observation.values.values()]


def _loaded_from_outside(side: Fingerprint, library: str) -> set[str]:
    paths = side.libraries[library].native if library in side.libraries else ()
    return {path.rpartition("/")[2] for path in paths if not path.startswith("<env>")}
