"""Follows what two runs did inside torch's models, to their first real divergence.

Values come before bookkeeping: another path, mode or draw is an error only once a value differs.

Training magnifies rounding in jumps, so values are held to account only until it has: through the
first forward pass and the first gradient. Data and the optimiser's settings are held to account
throughout.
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
from .summaries import OTHER_KEY, Difference, Unmeasured

_JUMP = 10  # a fault shows as a gap this many times the largest before it; rounding grows gently
_SEED = "seed it with torch.manual_seed, random.seed and numpy.random.seed, then record again"


class Divergence(NamedTuple):
    finding: Finding
    event: Observation
    events_needed: int  # how many events of the script's own process it takes to show it
    is_other_file: bool = False  # the runs read different files, so no library is to blame


class RunComparison:
    def __init__(self, a: Fingerprint, b: Fingerprint, names: tuple[str, str] = ("A", "B")) -> None:
        assert a.recording and b.recording
        self.a, self.b, self.names = a.recording, b.recording, names
        self.agreeing = 0
        self.growth: Finding | None = None  # the largest rounding
        self.divergence: Divergence | None = None
        self._unmeasured: dict[Unmeasured, list[Observation]] = {}
        self.has_rounded = False
        self.remarks: dict[str, Finding] = {}  # by code, the first of each kind of bookkeeping
        self._inside: Divergence | None = None  # in a model whose own output is still to come
        self._largest_gap = 0.0
        is_reduced = has_reduced_precision(a) or has_reduced_precision(b)
        self._tolerance = RECORDED_IN_16_BITS if is_reduced else RECORDED
        self._generators = Generators(on_other_gpus=_gpus(a) != _gpus(b))
        self._has_other_models = _has_other_models(a, b)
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
            if b and not b.stream:
                position += 1
            if not (a and b):
                self._remark(self._other_path(a, b))
                continue
            self._remark(self._other_mode(a, b))
            self._remark(self._other_draws(a, b))
            if "on other devices" in getattr(self.remarks.get("generator"), "circumstances", ()):
                self.divergence = Divergence(self.remarks.pop("generator"), b, position)
                return
            finding = self._values(a, b)
            if finding and not are_the_same_act(a, b) and not b.is_outermost:
                continue  # they may be two modules that merely look alike
            if (
                finding
                and finding.impact == "shape"
                and b.kind == "layer"
                and self._has_other_models
            ):
                self._remark(replace(finding, code="path"))  # as when only the last logits are kept
                continue
            found = Divergence(finding, b, position, a.source != b.source) if finding else None
            if self._is_settled(found, b):
                return
        self._settle(self._inside)

    def _is_settled(self, found: Divergence | None, b: Observation) -> bool:
        """Take in what a pair of events shows, and return whether the runs have now parted.

        A library may move work from one of its modules to another, so the whole model is the judge.
        """
        is_inside = b.kind == "weights" or (b.kind == "layer" and not b.is_outermost)
        if is_inside and self._has_other_models:
            self._inside = self._inside or found
        elif found:
            self._settle(
                self._inside._replace(events_needed=found.events_needed) if self._inside else found
            )
        elif self._inside and b.is_outermost:
            self._remark(self._inside.finding)
            self._inside = None
        return self.divergence is not None

    def _settle(self, found: Divergence | None) -> None:
        """Make that the divergence, told by the bookkeeping that explains it, if any does."""
        if found is None:
            return
        event = found.event
        is_random = event.random or event.kind in ("weights", "batch")
        for code in ("mode", "generator"):
            explains = code == "mode" or (code == "generator" and is_random)
            if explains and code in self.remarks and found.finding.code == "drift":
                found = found._replace(finding=self.remarks.pop(code))
        self.divergence = found

    def _remark(self, finding: Finding | None) -> None:
        if finding:
            self.remarks.setdefault(finding.code, finding)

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
        event = b or a
        assert event
        message = f"ran only on {self.names[b is not None]}"
        return finding_at(event, "path", message)

    def _values(self, a: Observation, b: Observation) -> Finding | None:
        """Return the finding if the values differ by more than rounding has had time to."""
        if any(is_16_bit_float(value.dtype) for value in (*a.values.values(), *b.values.values())):
            self._tolerance = RECORDED_IN_16_BITS
        if a.kind == "layer" and len(a.values) != len(b.values):
            a, b = _only_the_first_output(a), _only_the_first_output(b)
        part, difference, unmeasured = self._compare(a, b)
        if unmeasured is OTHER_KEY and not are_the_same_act(a, b):
            return None  # a small value's key goes by its module's name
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
        if not self.has_rounded or difference.impact not in ("values", "range"):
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
        self.has_rounded = True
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
        if a.preview != b.preview and a.preview and b.preview:
            message += f": {a.preview} → {b.preview}"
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
        for a, b in aligned(self.a, self.b):
            if not (a and b and is_part_of_the_gradient(b)):
                continue
            difference = self._compare(a, b).difference
            if difference is None or not difference.impact:
                continue
            if (difference.gap or 1) * max(a.norm, b.norm) > real_share:
                return b
        return whole


def _has_other_models(a: Fingerprint, b: Fingerprint) -> bool:
    """Return whether a library that the models' modules come from has another version."""
    assert b.recording
    if not b.recording.trace:  # which would show what the script itself gets from the model
        return False
    for library in {event.library for event in b.recording.events} - {"torch"}:
        before, after = (side.packages.get(side.package_of(library)) for side in (a, b))
        if before and after and before.version != after.version:
            return True
    return False


def _is_from_format_1(recording: Recording) -> bool:
    return any(event.is_from_format_1 for event in recording.events)


def _only_the_first_output(event: Observation) -> Observation:
    """Releases differ in what a module returns beside its result, such as a cache."""
    return replace(event, values=dict(zip([""], event.values.values(), strict=False)))


def _has_trained(recording: Recording) -> bool:
    return any(event.kind in ("gradient", "update") for event in recording.events)


def _gpus(fingerprint: Fingerprint) -> set[str]:
    return set(fingerprint.torch_loaded.devices.values()) if fingerprint.torch_loaded else set()
