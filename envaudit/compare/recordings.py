"""Follows two recorded runs side by side to their first real divergence.

Training magnifies rounding in jumps, so values are held to account only until it has: through the first forward pass
and the first gradient. Data, modes, generator states and the path taken are held to account throughout.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..diagnose.results import has_reduced_precision
from ..diagnose.tolerance import RECORDED, RECORDED_IN_16_BITS
from ..findings import Finding, Severity
from ..fingerprint import Fingerprint
from ..fingerprint.recording import Event, Recording
from ..inspector.summary import is_float
from .generators import Generators
from .values import Difference, compare

_JUMP = 10  # a fault shows as a gap this many times the largest before it; rounding grows more gently
_SEED = "seed it with torch.manual_seed, random.seed and numpy.random.seed, then record again"


class Divergence(NamedTuple):
    finding: Finding
    event: Event
    position: int  # how many events of the script's own process lead up to it, and it


class RunComparison:
    def __init__(self, a: Fingerprint, b: Fingerprint, names: tuple[str, str] = ("A", "B")) -> None:
        assert a.recording and b.recording
        self.a, self.b, self.names = a.recording, b.recording, names
        self.compared = 0
        self._has_rounded = False
        self._largest_gap = 0.0
        self._tolerance = RECORDED_IN_16_BITS if any(map(has_reduced_precision, (a, b))) else RECORDED
        self._generators = Generators(on_other_gpus=_gpus(a) != _gpus(b))
        self.growth: Finding | None = None
        self.divergence = self._first_divergence()

    def _first_divergence(self) -> Divergence | None:
        position = 0
        for a, b in aligned(self.a, self.b):
            event = a or b
            assert event
            position += not event.stream
            finding = self._judge(a, b) if a and b and (a.kind, a.name) == (b.kind, b.name) else self._parted(a, b)
            if finding:
                return Divergence(finding, event, position)
            self.compared += 1
        return None

    def _judge(self, a: Event, b: Event) -> Finding | None:
        return self._other_mode(a, b) or self._other_draws(a, b) or self._other_values(a, b)

    def _other_mode(self, a: Event, b: Event) -> Finding | None:
        if a.mode == b.mode:
            return None
        message = f"is in {a.mode} mode on {self.names[0]} and in {b.mode} mode on {self.names[1]}"
        return _finding("mode", b, message, fix="call model.eval() or model.train() at the same point in both")

    def _other_draws(self, a: Event, b: Event) -> Finding | None:
        parted = self._generators.follow(a, b)
        if self._generators.cannot_agree(a, b):
            message = "draws random numbers, and each kind of device has its own; nothing later compares"
            return _finding("generator", b, message, "warning")
        if parted:
            message = f"by here the {parted} generator, seeded alike, has been drawn from differently"
            fix = "look for extra or missing draws before this, such as a validation loop"
            return _finding("generator", b, message, fix=fix)
        return None

    def _other_values(self, a: Event, b: Event) -> Finding | None:
        if any(value.dtype.endswith("float16") for value in (*a.values.values(), *b.values.values())):
            self._tolerance = RECORDED_IN_16_BITS
        difference = self._difference(a, b)
        if difference is None:
            return None
        if difference.impact and not self._is_growth(b, difference):
            return self._story(a, b, difference)
        self._note_rounding(b, difference.gap or 0.0)
        return None

    def _note_rounding(self, event: Event, gap: float) -> None:
        self._has_rounded = True
        if event.kind in ("read", "batch", "weights", "layer"):
            self._largest_gap = max(self._largest_gap, gap)
        if gap > self._grown_to and not _is_part_of_the_gradient(event):
            self.growth = replace(_finding("rounding", event, f"rounding has grown to {gap:.1e}", "note"), gap=gap)

    @property
    def _grown_to(self) -> float:
        return (self.growth and self.growth.gap) or 0.0

    def _limit(self, event: Event) -> float:
        tolerance = self._tolerance
        layer = max(tolerance.layer, _JUMP * self._largest_gap)
        limits = {"gradient": tolerance.gradient, "update": tolerance.update, "layer": layer}
        return limits.get(event.kind, tolerance.data)

    def _difference(self, a: Event, b: Event) -> Difference | None:
        if list(a.values) != list(b.values):
            return Difference("shape", f"{len(a.values)} parts → {len(b.values)}")
        differences = _part_differences(a, b, self._limit(a))
        return max(differences, key=lambda each: (bool(each.impact), each.gap or 0), default=None)

    def _is_growth(self, event: Event, difference: Difference) -> bool:
        """Whether a difference in values may be rounding that the run has magnified."""
        if _is_part_of_the_gradient(event):
            return True
        if not self._has_rounded or difference.impact not in ("values", "range"):
            return False
        are_floats = [is_float(value.dtype) for value in event.values.values()]
        if event.kind == "read":  # of a checkpoint that the run has just saved
            return event.step > 0 and any(are_floats) and event.name in ("torch.load", "numpy.load")
        is_choice = event.kind == "layer" and not all(are_floats)  # such as an argmax
        return event.kind != "batch" and (event.step > 0 or event.kind == "update" or is_choice)

    def _story(self, a: Event, b: Event, difference: Difference) -> Finding:
        is_other_batch = b.kind == "batch" and difference.impact == "values"
        may_be_random = b.kind == "weights" or b.random or is_other_batch or a.source != b.source
        if may_be_random and self._generators.torch_has_other_seeds:
            message = "differs because the script is not seeded, or is seeded differently"
            return _finding("unseeded", b, message, fix=_SEED)
        if a.source != b.source:
            fix = f"sort the folder's listing; if it is shuffled, {_SEED}"
            return _finding("drift", b, "reads another file", fix=fix)
        message = difference.message
        if b.kind == "layer":
            message += ", after layers that agree" + ("; it draws random numbers" if b.random else "")
        may_be_augmented = is_other_batch and not self._generators.python_and_numpy_are_seeded
        fix = f"if it is augmented at random, {_SEED}" if may_be_augmented else ""
        finding = _finding("drift", self._worst_part(b) if b.kind == "gradient" else b, message, fix=fix)
        return replace(finding, gap=difference.gap, impact=difference.impact)

    def _worst_part(self, whole: Event) -> Event:
        """The first module, going backward, whose gradient holds a real share of the difference."""
        real_share = self._tolerance.gradient * whole.norm / _JUMP
        parts_a, parts_b = (filter(_is_part_of_the_gradient, run.events) for run in (self.a, self.b))
        for a, b in zip(parts_a, parts_b, strict=False):
            difference = self._difference(a, b)
            if difference and difference.impact and (difference.gap or 1) * max(a.norm, b.norm) > real_share:
                return b
        return whole

    def _parted(self, a: Event | None, b: Event | None) -> Finding:
        went_a, went_b = (f"goes on to {_described(event)}" if event else "ends" for event in (a, b))
        message = f"the runs take different paths: {self.names[0]} {went_a}, while {self.names[1]} {went_b}"
        event = b or a
        assert event
        # Decoding and early stopping choose their path by values.
        severity: Severity = "warning" if self._grown_to > self._tolerance.gradient else "error"
        return _finding("path", event, message, severity, "look for a branch on the device, a version or the data")


def _part_differences(a: Event, b: Event, limit: float) -> Iterator[Difference]:
    for part, before in a.values.items():
        if difference := compare(before, b.values[part], limit if is_float(before.dtype) else -1.0):
            message = f"part {part}: {difference.message}" if part else difference.message
            yield Difference("", "") if difference.impact == "type" else difference._replace(message=message)
    if a.norm and b.norm and (gap := abs(a.norm - b.norm) / max(a.norm, b.norm)) > limit:
        yield Difference("values", f"norm {a.norm:g} → {b.norm:g}", gap)


def _is_part_of_the_gradient(event: Event) -> bool:
    """Only the whole gradient is judged, since a small part of it may be all rounding."""
    return event.kind == "gradient" and bool(event.name)


def aligned(a: Recording, b: Recording) -> Iterator[tuple[Event | None, Event | None]]:
    """Each process's events, in step. How far a worker reads ahead is chance, and a stopped run has no end."""
    streams: dict[str, list[Event]] = {}
    for event in reversed(b.events):
        streams.setdefault(event.stream, []).append(event)
    for event in a.events:
        if streams.get(event.stream):
            yield event, streams[event.stream].pop()
        elif not event.stream:
            if b.ending == "finished":
                yield event, None
            return
    if streams.get("") and a.ending == "finished":
        yield None, streams[""].pop()


def _described(event: Event) -> str:
    return {
        "read": f"{event.name} at {event.where}",
        "batch": "the DataLoader's batch",
        "weights": f"the initial weights of {event.name}",
        "layer": f"layer {event.name} ({event.where})",
        "gradient": f"the gradient of {event.name}" if event.name else "the gradient",
        "optimizer": f"the settings of {event.name}",
        "update": f"the update by {event.name}",
    }[event.kind]


def _finding(code: str, event: Event, message: str, severity: Severity = "error", fix: str = "") -> Finding:
    subject = event.where if event.kind == "read" else event.name or "gradient"
    layer = event.name if event.kind in ("weights", "layer", "gradient") else ""
    return Finding(code, severity, subject, message, _described(event), layer=layer, fix=fix, step=event.step)


def _gpus(fingerprint: Fingerprint) -> set[str]:
    return set(fingerprint.torch_loaded.devices.values()) if fingerprint.torch_loaded else set()
