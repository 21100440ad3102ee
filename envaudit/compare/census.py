"""Sorts any number of fingerprints into groups that compute alike, one file at a time.

Most of a fleet's bytes repeat. So files are only skimmed, and a result is decoded and compared the first time that its
bytes are seen: time grows with the number of files, and memory with the number of distinct results.
"""

import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
from msgspec import Raw, Struct

from ..diagnose.results import faults_of
from ..errors import InputError
from ..fingerprint import FORMAT, Fingerprint, Result, encode
from ..fingerprint.files import LARGEST_MIB
from ..fingerprint.names import device_type
from ..fingerprint.recording import Recording
from ..fingerprint.text import FilePath
from .classes import join_class
from .facts import traits
from .machines import Machine, Source, loaded
from .recordings import RunComparison
from .results import drifts

Trait = tuple[str, str]  # a subject, and what it is on some machine

_RESULT = msgspec.json.Decoder(Result)
_RESULTS = msgspec.json.Decoder(dict[str, dict[str, Raw]])
_FIELDS = msgspec.json.Decoder(dict[str, Raw])


@dataclass
class Group:
    example: Source
    gpus: frozenset[str]
    shared: set[Trait]  # by all its members
    seen: set[Trait]  # on any of them
    members: list[str] = field(default_factory=list)


class _Facts(Struct):
    fingerprint: Fingerprint  # without packages, so that it is small
    traits: frozenset[Trait]


class Census:
    def __init__(self, machines: Iterable[Machine]) -> None:
        self.unmeasured: dict[str, str] = {}
        self.holders: dict[frozenset[Trait], list[str]] = {}
        self._groups: dict[Hashable, Group] = {}
        self._facts: dict[int, _Facts] = {}
        self._trait_sets: dict[frozenset[Trait], frozenset[Trait]] = {}
        self._signatures: dict[int, Hashable] = {}
        self._usual: dict[str, dict[str, Raw]] = {}  # the first results seen on each type of device
        self._classes: dict[tuple[str, str, int], int] = {}
        self._leaders: dict[tuple[str, str], list[Result]] = {}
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
        return sorted(self._groups.values(), key=lambda group: -len(group.members))

    @property
    def is_uniform(self) -> bool:
        return len(self._signatures) == len(self.holders) == 1

    def _skim(self, name: str, source: Source) -> None:
        try:
            self._add(name, source, encode(source) if isinstance(source, Fingerprint) else _read(source))
        except (msgspec.MsgspecError, OSError, RecursionError, UnicodeError):
            self._add(name, source, encode(loaded(source)))  # the full reader mends it, or says what is wrong

    def _add(self, name: str, source: Source, document: bytes) -> None:
        fields = _FIELDS.decode(document)
        results, recording = fields.pop("results", None), fields.pop("recording", None)
        facts = self._facts_in(fields)
        if results is None:
            self.unmeasured[name] = facts.fingerprint.failure or "it holds no results"
            return
        key = hash(bytes(results))
        if key not in self._signatures:
            self._signatures[key] = self._signature(_RESULTS.decode(results))
        gpus = frozenset(facts.fingerprint.torch_loaded.devices.values() if facts.fingerprint.torch_loaded else ())
        unusable = bool(facts.fingerprint.nvidia and not gpus)
        signature = self._signatures[key], gpus, unusable, recording and self._run_class(facts.fingerprint, recording)
        if signature not in self._groups:
            self._groups[signature] = Group(source, gpus, set(facts.traits), set())
        group = self._groups[signature]
        group.members.append(name)
        group.shared &= facts.traits
        group.seen |= facts.traits
        self.holders.setdefault(facts.traits, []).append(name)

    def _facts_in(self, fields: dict[str, Raw]) -> _Facts:
        document = msgspec.json.encode(fields)
        if (key := hash(document)) not in self._facts:
            whole = msgspec.json.decode(document, type=Fingerprint)
            if whole.envaudit != FORMAT:
                raise msgspec.ValidationError("another format")
            found = frozenset(traits(whole).items())
            small = msgspec.structs.replace(whole, packages={}, files={}, libraries={})
            self._facts[key] = _Facts(small, self._trait_sets.setdefault(found, found))
        return self._facts[key]

    def _signature(self, results: dict[str, dict[str, Raw]]) -> Hashable:
        """Which probes ran, and which of them behave otherwise than where they were first seen. GPUs count by type."""
        return frozenset(mark for device, own in results.items() for mark in self._marks(device_type(device), own))

    def _marks(self, kind: str, own: dict[str, Raw]) -> Iterator[Hashable]:
        usual = self._usual.setdefault(kind, own)
        # Which GPUs a GPU is copied to depends on how many there are.
        yield kind, frozenset(probe for probe in own.keys() ^ usual.keys() if not probe.startswith("torch.copy.to_"))
        for probe, raw in own.items():
            if raw != usual.get(probe) and (number := self._class(kind, probe, raw)):
                yield kind, probe, number

    def _class(self, kind: str, probe: str, raw: Raw) -> int:
        key = kind, probe, hash(bytes(raw))
        if key not in self._classes:
            result, usual = _RESULT.decode(raw), self._usual[kind].get(probe)
            if (kind, probe) not in self._leaders:
                self._leaders[kind, probe] = [_RESULT.decode(usual) if usual else result]
            self._classes[key] = join_class(self._leaders[kind, probe], result, partial(_behave_alike, probe, kind))
        return self._classes[key]

    def _run_class(self, facts: Fingerprint, raw: Raw) -> int:
        run = msgspec.structs.replace(facts, recording=msgspec.json.decode(raw, type=Recording))
        return join_class(self._runs, run, lambda a, b: not RunComparison(a, b).divergence)


def _read(path: FilePath) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall() if 0 < os.fstat(file.fileno()).st_size <= LARGEST_MIB << 20 else b""


def _behave_alike(probe: str, device: str, a: Result, b: Result) -> bool:
    faults_a, faults_b = ([(f.code, f.severity) for f in faults_of(probe, result, device)] for result in (a, b))
    return a.status == b.status and faults_a == faults_b and not drifts(a, b, probe, device)
