"""Follows two recorded runs side by side to their first real divergence.

Training magnifies rounding in jumps, so values are held to account only until it has: through the first forward pass
and the first gradient. Data, modes, generator states and the path taken are held to account throughout.
"""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..diagnose.results import has_reduced_precision
from ..diagnose.tolerance import RECORDED, RECORDED_IN_16_BITS, RecordedTolerance
from ..findings import Finding, Severity
from ..fingerprint import Fingerprint
from ..fingerprint.recording import Event, Recording
from ..inspector.summary import is_float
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
        self.has_rounded = False
        self._largest_gap = 0.0
        self._tolerance: RecordedTolerance = (
            RECORDED_IN_16_BITS if any(map(has_reduced_precision, (a, b))) else RECORDED
        )
        self._states: tuple[dict[str, str], dict[str, str]] = {}, {}
        self._once_agreed: set[str] = set()
        self._other_gpus = _gpus(a) != _gpus(b)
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
        if a.mode != b.mode:
            message = f"is in {a.mode} mode on {self.names[0]} and in {b.mode} mode on {self.names[1]}"
            return _finding("mode", b, message, fix="call model.eval() or model.train() at the same point in both")
        parted = self._parted_generators(a, b)
        if (a.random and a.device != "cpu" and self._other_gpus) or ((a.random or b.random) and a.device != b.device):
            return _finding(
                "generator",
                b,
                "draws random numbers, and each kind of device has its own; nothing later compares",
                "warning",
            )
        if parted:
            message = f"by here the {parted} generator, seeded alike, has been drawn from differently"
            return _finding(
                "generator", b, message, fix="look for extra or missing draws before this, such as a validation loop"
            )
        if any(value.dtype.endswith("float16") for value in (*a.values.values(), *b.values.values())):
            self._tolerance = RECORDED_IN_16_BITS
        difference = self._difference(a, b)
        if difference is None:
            return None
        is_growth = self._is_growth(b, difference)
        self.has_rounded = True
        if b.kind in ("read", "batch", "weights", "layer") and (is_growth or not difference.impact):
            self._largest_gap = max(self._largest_gap, difference.gap or 0.0)
        if difference.impact and not is_growth:
            return self._story(a, b, difference)
        if (
            difference.gap
            and (self.growth is None or difference.gap > (self.growth.gap or 0))
            and (b.kind != "gradient" or not b.name)
        ):
            self.growth = replace(
                _finding("rounding", b, f"rounding has grown to {difference.gap:.1e}", "note"), gap=difference.gap
            )
        return None

    def _difference(self, a: Event, b: Event) -> Difference | None:
        if list(a.values) != list(b.values):
            return Difference("shape", f"{len(a.values)} parts → {len(b.values)}")
        limit = {
            "gradient": self._tolerance.gradient,
            "update": self._tolerance.update,
            "layer": self._tolerance.layer,
        }.get(a.kind, self._tolerance.data)
        limit = max(limit, _JUMP * self._largest_gap) if a.kind == "layer" else limit
        found = [
            (part, difference)
            for part, before in a.values.items()
            if (difference := compare(before, b.values[part], limit if is_float(before.dtype) else -1.0))
        ]
        if a.norm and b.norm and (gap := abs(a.norm - b.norm) / max(a.norm, b.norm)) > limit:
            found.append(("", Difference("values", f"norm {a.norm:g} → {b.norm:g}", gap)))
        found = [(part, Difference("", "") if each.impact == "type" else each) for part, each in found]
        part, worst = max(found, key=lambda item: (bool(item[1].impact), item[1].gap or 0), default=("", None))
        return worst._replace(message=f"part {part}: {worst.message}") if worst and part else worst

    def _is_growth(self, event: Event, difference: Difference) -> bool:
        """Whether a difference in values may be rounding that the run has magnified."""
        if event.kind == "gradient" and event.name:
            return True
        if not self.has_rounded or difference.impact not in ("values", "range", ""):
            return False
        holds_floats = any(is_float(value.dtype) for value in event.values.values())
        if event.kind == "read":  # of a checkpoint that the run has just saved
            return event.step > 0 and holds_floats and event.name in ("torch.load", "numpy.load")
        is_choice = event.kind == "layer" and not all(
            is_float(value.dtype) for value in event.values.values()
        )  # such as an argmax
        return event.kind != "batch" and (event.step > 0 or event.kind == "update" or is_choice)

    def _story(self, a: Event, b: Event, difference: Difference) -> Finding:
        is_random = (
            b.kind == "weights"
            or b.random
            or (b.kind == "batch" and difference.impact == "values")
            or a.source != b.source
        )
        seeds = {states.get("torch", "").partition(":")[0] for states in self._states}
        if is_random and len(seeds) > 1:
            return _finding(
                "unseeded", b, "differs because the script is not seeded, or is seeded differently", fix=_SEED
            )
        if a.source != b.source:
            return _finding(
                "drift", b, "reads another file", fix=f"sort the folder's listing; if it is shuffled, {_SEED}"
            )
        message = difference.message
        if b.kind == "layer":
            message += ", after layers that agree" + ("; it draws random numbers" if b.random else "")
        finding = _finding("drift", self._worst_part(b) if b.kind == "gradient" else b, message)
        is_unseeded = b.kind == "batch" and difference.impact == "values" and {"random", "numpy"} - self._once_agreed
        return replace(
            finding,
            gap=difference.gap,
            impact=difference.impact,
            fix=f"if it is augmented at random, {_SEED}" if is_unseeded else "",
        )

    def _worst_part(self, whole: Event) -> Event:
        """The first module, going backward, whose gradient holds a real share of the difference."""
        parts_a, parts_b = (
            [event for event in run.events if event.kind == "gradient" and event.name] for run in (self.a, self.b)
        )
        for a, b in zip(parts_a, parts_b, strict=False):
            difference = self._difference(a, b)
            if (
                difference
                and difference.impact
                and (difference.gap or 1) * max(a.norm, b.norm) > self._tolerance.gradient * whole.norm / _JUMP
            ):
                return b
        return whole

    def _parted_generators(self, a: Event, b: Event) -> str:
        """A generator that was never seeded differs from the start, which matters only if it changes a value."""
        for states, event in zip(self._states, (a, b), strict=True):
            states.update(event.generators)
        for name in sorted(self._states[0].keys() & self._states[1].keys()):
            before, after = (states[name] for states in self._states)
            is_seeded_alike = name in self._once_agreed or (
                ":" in before and before.partition(":")[0] == after.partition(":")[0]
            )
            if before == after:
                self._once_agreed.add(name)
            elif is_seeded_alike and not (name == "cuda" and self._other_gpus):
                return name
        return ""

    def _parted(self, a: Event | None, b: Event | None) -> Finding:
        went = [
            f"{name} {f'goes on to {described(event)}' if event else 'ends'}"
            for name, event in zip(self.names, (a, b), strict=True)
        ]
        event = b or a
        assert event
        # Decoding and early stopping choose their path by values.
        severity: Severity = "warning" if self.growth and (self.growth.gap or 0) > self._tolerance.gradient else "error"
        return _finding(
            "path",
            event,
            f"the runs take different paths: {', while '.join(went)}",
            severity,
            "look for a branch on the device, a version or the data",
        )


def aligned(a: Recording, b: Recording) -> Iterator[tuple[Event | None, Event | None]]:
    """Each process's events, in step. How far a worker reads ahead is chance, and a stopped run has no end."""
    streams: dict[str, list[Event]] = {}
    for event in reversed(b.events):
        streams.setdefault(event.stream, []).append(event)
    for event in a.events:
        if streams.get(event.stream):
            yield event, streams[event.stream].pop()
        elif not event.stream:
            yield from [(event, None)] if b.ending == "finished" else []
            return
    if streams.get("") and a.ending == "finished":
        yield None, streams[""].pop()


def described(event: Event) -> str:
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
    return Finding(code, severity, subject, message, described(event), layer=layer, fix=fix, step=event.step)


def _gpus(fingerprint: Fingerprint) -> set[str]:
    return set(fingerprint.torch_loaded.devices.values()) if fingerprint.torch_loaded else set()
