"""Sorts any number of fingerprints into groups that compute alike, one file at a time.

Most of a fleet's bytes repeat. So files are only skimmed, and a result is decoded and compared the
first time that its bytes are seen. Time grows with the number of files, and memory with the number
of distinct results.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from ..common.names import device_type
from ..diagnose.results import faults_of, is_unrepeatable
from ..errors import InputError
from ..findings import Finding
from ..fingerprint import FORMAT, Fingerprint, Observation, Recording, encode
from ..fingerprint.files import LARGEST_MIB
from ..fingerprint.text import FilePath
from .classes import join_class
from .facts import Trait, traits
from .machines import Machine, Source, loaded
from .results import compare_results
from .runs import Runs

_OBSERVATION = msgspec.json.Decoder(Observation)
_RESULTS = msgspec.json.Decoder(dict[str, dict[str, Raw]])
_FIELDS = msgspec.json.Decoder(dict[str, Raw])


@dataclass
class Group:
    example: Source
    gpus: frozenset[str]
    shared: set[Trait]  # by all its members
    seen: set[Trait]  # on any of them
    members: list[str] = field(default_factory=list)


class _Facts(NamedTuple):
    fingerprint: Fingerprint  # without packages, so that it is small
    traits: frozenset[Trait]


class Grouping:
    def __init__(self, machines: Iterable[Machine]) -> None:
        self.unmeasured: dict[str, str] = {}  # why, by machine
        self.machines_with: dict[frozenset[Trait], list[str]] = {}
        self._groups: dict[Hashable, Group] = {}
        self._facts: dict[int, _Facts] = {}  # by the hash of their bytes
        self._trait_sets: dict[frozenset[Trait], frozenset[Trait]] = {}  # one copy of each
        self._signatures: dict[int, Hashable] = {}  # by the hash of a file's results
        self._usual: dict[str, dict[str, Raw]] = {}  # the first results seen, by type of device
        self._classes: dict[tuple[str, str, int], int] = {}
        self._leaders: dict[tuple[str, str], list[Observation]] = {}
        self._runs: list[Fingerprint] = []
        for name, source, is_from_a_folder in machines:
            try:
                self._skim(name, source)
            except InputError as error:
                if not is_from_a_folder:
                    raise
                self.unmeasured[name] = str(error).removeprefix(f"{source}: ")

    @property
    def groups(self) -> list[Group]:
        """The largest first."""
        return sorted(self._groups.values(), key=lambda group: -len(group.members))

    @property
    def is_uniform(self) -> bool:
        """Whether every machine has the very same results and facts."""
        return len(self._signatures) == len(self.machines_with) == 1

    def _skim(self, name: str, source: Source) -> None:
        try:
            document = encode(source) if isinstance(source, Fingerprint) else _read(source)
            self._add(name, source, document)
        except (msgspec.MsgspecError, OSError, RecursionError, UnicodeError):
            # The full reader mends or migrates it, or says what is wrong.
            self._add(name, source, encode(loaded(source)))

    def _add(self, name: str, source: Source, document: bytes) -> None:
        fields = _FIELDS.decode(document)
        results, recording = fields.pop("results", None), fields.pop("recording", None)
        facts, own_traits = self._facts_in(fields)
        if results is None:
            self.unmeasured[name] = facts.failure or "it holds no results"
            return
        key = hash(bytes(results))
        if key not in self._signatures:
            self._signatures[key] = self._signature(_RESULTS.decode(results))
        gpus = frozenset(facts.torch_loaded.devices.values() if facts.torch_loaded else ())
        has_unusable_gpus = bool(facts.nvidia and not gpus)
        run_class = self._run_class(facts, recording) if recording else None
        signature = self._signatures[key], gpus, has_unusable_gpus, run_class
        if signature not in self._groups:
            self._groups[signature] = Group(source, gpus, set(own_traits), set())
        group = self._groups[signature]
        group.members.append(name)
        group.shared &= own_traits
        group.seen |= own_traits
        self.machines_with.setdefault(own_traits, []).append(name)

    def _facts_in(self, fields: dict[str, Raw]) -> _Facts:
        document = msgspec.json.encode(fields)
        key = hash(document)
        if key not in self._facts:
            whole = msgspec.json.decode(document, type=Fingerprint)
            if whole.envaudit != FORMAT:
                raise msgspec.ValidationError("another format")
            found = frozenset(traits(whole).values())
            small = replace(whole, packages={}, files={}, libraries={})
            self._facts[key] = _Facts(small, self._trait_sets.setdefault(found, found))
        return self._facts[key]

    def _signature(self, results: dict[str, dict[str, Raw]]) -> Hashable:
        """Return what sets these results apart from the first ones seen. GPUs count by type."""
        marks: set[Hashable] = set()
        for device, own in results.items():
            marks.update(self._marks(device_type(device), own))
        return frozenset(marks)

    def _marks(self, kind: str, own: dict[str, Raw]) -> Iterator[Hashable]:
        usual = self._usual.setdefault(kind, own)
        on_one_side = set()
        for probe in own.keys() ^ usual.keys():
            # Which GPUs a GPU is copied to depends on how many there are.
            if _OBSERVATION.decode(own.get(probe) or usual[probe]).topic != "peer copy":
                on_one_side.add(probe)
        yield kind, frozenset(on_one_side)
        for probe, raw in own.items():
            if raw != usual.get(probe) and (number := self._class(kind, probe, raw)):
                yield kind, probe, number

    def _class(self, kind: str, probe: str, raw: Raw) -> int:
        """Return a number that results which behave alike share. The usual one has 0."""
        key = kind, probe, hash(bytes(raw))

        def decoded(raw: Raw) -> Observation:
            return replace(_OBSERVATION.decode(raw), where=probe, device=kind)

        if key not in self._classes:
            if (kind, probe) not in self._leaders:
                self._leaders[kind, probe] = [decoded(self._usual[kind].get(probe, raw))]
            self._classes[key] = join_class(self._leaders[kind, probe], decoded(raw), _behave_alike)
        return self._classes[key]

    def _run_class(self, facts: Fingerprint, raw: Raw) -> int:
        run = replace(facts, recording=msgspec.json.decode(raw, type=Recording))
        return join_class(self._runs, run, _run_alike)


def _read(path: FilePath) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall() if 0 < os.fstat(file.fileno()).st_size <= LARGEST_MIB << 20 else b""


# Only a group's first member is examined, so the others must have no fault or doubt that it lacks.


def _behave_alike(leader: Observation, other: Observation) -> bool:
    faults = [[(each.code, each.severity) for each in faults_of(side)] for side in (leader, other)]
    if leader.status != other.status or faults[0] != faults[1]:
        return False
    if is_unrepeatable(leader):
        return True
    comparison = compare_results(leader, other)
    if comparison.drifts:
        return False
    return comparison.unmeasured is None or not leader.is_wholly_read


def _run_alike(leader: Fingerprint, other: Fingerprint) -> bool:
    runs = Runs.of(leader, other)
    if set(runs.a.omissions) != set(runs.b.omissions) or runs.a.is_empty != runs.b.is_empty:
        return False
    findings = runs.findings()
    if any(finding.severity == "error" for finding in findings):
        return False
    return not _leave_doubt(findings) or _leave_doubt(Runs.of(leader, leader).findings())


def _leave_doubt(findings: list[Finding]) -> bool:
    return any("leaves doubt" in finding.circumstances for finding in findings)
