"""Follows two recorded runs side by side to their first real divergence.

Training magnifies rounding in jumps, so values are held to account only until it has: through the
first forward pass and the first gradient. Data, the optimiser's settings, modes, generators and the
path taken are held to account throughout.
"""

from typing import NamedTuple

from msgspec.structs import replace

from ..diagnose.results import has_reduced_precision
from ..diagnose.tolerance import RECORDED, RECORDED_IN_16_BITS
from ..findings import Finding, unverified
from ..fingerprint import Fingerprint, Observation, Recording
from ..values.dtypes import is_16_bit_float, is_float
from .events import aligned, are_the_same_act, described, finding_at, is_part_of_the_gradient
from .generators import Generators
from .observations import OTHER_FORMAT, Comparison, compare_observations
from .results import EXACT
from .summaries import Difference, Unmeasured

_JUMP = 10  # a fault shows as a gap this many times the largest before it; rounding grows gently
_SEED = "seed it with torch.manual_seed, random.seed and numpy.random.seed, then record again"


class Divergence(NamedTuple):
    finding: Finding
    event: Observation
    position: int  # how many events of the script's own process lead up to it, and it
    is_other_file: bool = False  # the runs read different files, so no library is to blame


class RunComparison:
    def __init__(self, a: Fingerprint, b: Fingerprint, names: tuple[str, str] = ("A", "B")) -> None:
        assert a.recording and b.recording
        self.a, self.b, self.names = a.recording, b.recording, names
        self.agreeing = 0
        self.growth: Finding | None = None  # the largest rounding
        self.divergence: Divergence | None = None
        self._unmeasured: dict[Unmeasured, list[Observation]] = {}
        self._has_rounded = False
        self._largest_gap = 0.0
        is_reduced = has_reduced_precision(a) or has_reduced_precision(b)
        self._tolerance = RECORDED_IN_16_BITS if is_reduced else RECORDED
        self._generators = Generators(on_other_gpus=_gpus(a) != _gpus(b))
        if _is_from_format_1(self.a) == _is_from_format_1(self.b):
            self._follow()
        elif self.a.events and self.b.events:
            self._unmeasured[OTHER_FORMAT] = list(self.b.events)

    @property
    def doubts(self) -> list[Finding]:
        """A finding for each reason why values could not be compared."""
        doubts = []
        for why, (first, *others) in self._unmeasured.items():
            more = f" and {len(others)} more" if others else ""
            message = f"{described(first)}{more} could not be compared: {why.reason}"
            doubts.append(unverified(self.b.name, message, why.fix))
        if not self.divergence and _has_trained(self.a) != _has_trained(self.b):
            message = "only one of the runs got as far as training"
            doubts.append(unverified(self.b.name, message, "record the other with more --steps"))
        return doubts

    def could_not_compare(self, event: Observation) -> bool:
        """Return whether the values of any event like that one went uncompared."""
        unmeasured = (other for events in self._unmeasured.values() for other in events)
        return any(are_the_same_act(event, other) for other in unmeasured)

    def _follow(self) -> None:
        position = 0
        for a, b in aligned(self.a, self.b):
            event = a or b
            assert event
            if not event.stream:
                position += 1
            if a and b and are_the_same_act(a, b):
                finding = self._other_mode(a, b) or self._other_draws(a, b) or self._values(a, b)
            else:
                finding = self._other_path(a, b)
            if finding:
                is_other_file = bool(a and b and a.source != b.source)
                self.divergence = Divergence(finding, event, position, is_other_file)
                return

    def _other_mode(self, a: Observation, b: Observation) -> Finding | None:
        if a.mode == b.mode:
            return None
        message = f"is in {a.mode} mode on {self.names[0]} and in {b.mode} mode on {self.names[1]}"
        fix = "call model.eval() or model.train() at the same point in both"
        return finding_at(b, "mode", message, fix)

    def _other_draws(self, a: Observation, b: Observation) -> Finding | None:
        parted = self._generators.follow(a, b)
        if self._generators.cannot_agree(a, b):
            message = "draws random numbers, and each kind of device has its own"
            finding = finding_at(b, "generator", f"{message}; nothing later compares")
            return finding.given("on other devices")
        if parted:
            message = (
                f"by here the {parted} generator, seeded alike, has been drawn from differently"
            )
            fix = "look for extra or missing draws before this, such as a validation loop"
            return finding_at(b, "generator", message, fix)
        return None

    def _other_path(self, a: Observation | None, b: Observation | None) -> Finding:
        went_a, went_b = (f"goes on to {described(each)}" if each else "ends" for each in (a, b))
        first, second = self.names
        message = f"the runs take different paths: {first} {went_a}, while {second} {went_b}"
        event = b or a
        assert event
        fix = "look for a branch on the device, a version or the data"
        finding = finding_at(event, "path", message, fix)
        if self._grown_to > self._tolerance.gradient:  # decoding and early stopping go by values
            return finding.given("after rounding has grown")
        return finding

    def _values(self, a: Observation, b: Observation) -> Finding | None:
        """Return the finding if the values differ by more than rounding has had time to."""
        if any(is_16_bit_float(value.dtype) for value in (*a.values.values(), *b.values.values())):
            self._tolerance = RECORDED_IN_16_BITS
        part, difference, unmeasured = self._compare(a, b)
        if difference and difference.impact and not self._may_be_rounding(b, difference):
            message = f"part {part}: {difference.message}" if part else difference.message
            return self._story(a, b, difference._replace(message=message))
        if difference:
            self._note_rounding(b, difference.gap or 0.0)
        if unmeasured:
            self._unmeasured.setdefault(unmeasured, []).append(b)
        else:
            self.agreeing += 1
        return None

    def _compare(self, a: Observation, b: Observation) -> Comparison:
        comparison = compare_observations(a, b, lambda dtype: self._limit(a, dtype))
        # Format 1 could not tell a large gap in a small gradient, and kept its norm for that.
        if a.norm and b.norm and a.is_from_format_1 and not comparison.drifts:
            gap = abs(a.norm - b.norm) / max(a.norm, b.norm)
            if gap > self._tolerance.gradient:
                return Comparison("", Difference("values", f"norm {a.norm:g} → {b.norm:g}", gap))
        return comparison

    def _limit(self, event: Observation, dtype: str) -> float:
        if not is_float(dtype):
            return EXACT
        if event.kind == "layer":
            return max(self._tolerance.layer, _JUMP * self._largest_gap)
        if event.kind == "gradient":
            return self._tolerance.gradient
        if event.kind == "update":
            return self._tolerance.update
        if event.kind == "weights":
            return self._tolerance.data
        # Autocast and TF32 do not reach data or settings, so only their own dtype counts.
        return RECORDED_IN_16_BITS.data if is_16_bit_float(dtype) else RECORDED.data

    def _may_be_rounding(self, event: Observation, difference: Difference) -> bool:
        """Return whether a difference beyond the limit is harmless, or rounding that has grown."""
        if difference.impact == "type" or is_part_of_the_gradient(event):
            return True  # a small part of the gradient may be all rounding
        if not self._has_rounded or difference.impact not in ("values", "range"):
            return False
        if event.kind in ("batch", "optimizer"):
            return False
        are_floats = [is_float(value.dtype) for value in event.values.values()]
        if event.kind == "read":  # perhaps of a checkpoint that the run has just saved
            return event.step > 0 and any(are_floats) and event.call in ("torch.load", "numpy.load")
        if event.step > 0 or event.kind == "update":
            return True
        # Rounding can tip a choice, such as an argmax or a threshold.
        is_a_choice = not all(are_floats) or difference.is_in_one_element
        return is_a_choice and event.kind != "weights"

    def _note_rounding(self, event: Observation, gap: float) -> None:
        self._has_rounded = True
        if event.kind in ("read", "batch", "weights", "layer"):
            self._largest_gap = max(self._largest_gap, gap)
        if gap > self._grown_to and not is_part_of_the_gradient(event):
            finding = finding_at(event, "rounding", f"rounding has grown to {gap:.1e}")
            self.growth = replace(finding, gap=gap)

    @property
    def _grown_to(self) -> float:
        return (self.growth.gap or 0.0) if self.growth else 0.0

    def _story(self, a: Observation, b: Observation, difference: Difference) -> Finding:
        """Return the finding that best explains a real difference."""
        is_other_batch = b.kind == "batch" and difference.impact == "values"
        may_be_random = b.kind == "weights" or b.random or is_other_batch or a.source != b.source
        if may_be_random and self._generators.torch_has_other_seeds:
            message = "differs because the script is not seeded, or is seeded differently"
            return finding_at(b, "unseeded", message, _SEED)
        if a.source != b.source:
            fix = f"sort the folder's listing; if it is shuffled, {_SEED}"
            return finding_at(b, "drift", "reads another file", fix)
        message, fix = difference.message, ""
        if b.kind == "layer":
            message += ", after layers that agree"
        if b.random:
            message += "; it draws random numbers"
        if is_other_batch and not self._generators.python_and_numpy_are_seeded:
            fix = f"if it is augmented at random, {_SEED}"
        event = self._first_part_that_differs(b) if b.kind == "gradient" else b
        finding = finding_at(event, "drift", message, fix)
        return replace(finding, gap=difference.gap, impact=difference.impact)

    def _first_part_that_differs(self, whole: Observation) -> Observation:
        """Return the first module's gradient, going backward, with a real share of the gap."""
        real_share = self._tolerance.gradient * whole.norm / _JUMP
        parts_a, parts_b = (filter(is_part_of_the_gradient, run.events) for run in (self.a, self.b))
        for a, b in zip(parts_a, parts_b, strict=False):
            difference = self._compare(a, b).difference
            if difference is None or not difference.impact:
                continue
            if (difference.gap or 1) * max(a.norm, b.norm) > real_share:
                return b
        return whole


def _is_from_format_1(recording: Recording) -> bool:
    return any(event.is_from_format_1 for event in recording.events)


def _has_trained(recording: Recording) -> bool:
    return any(event.kind in ("gradient", "update") for event in recording.events)


def _gpus(fingerprint: Fingerprint) -> set[str]:
    return set(fingerprint.torch_loaded.devices.values()) if fingerprint.torch_loaded else set()
