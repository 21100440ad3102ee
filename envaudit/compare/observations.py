"""Compares two observations of the same thing, whether a probe or a recorded script made them."""

from collections.abc import Callable
from typing import NamedTuple

from ..findings import IMPACTS
from ..fingerprint import Observation
from .summaries import Difference, Unmeasured, compare

_LONGEST_EXCEPTION = 90
OTHER_FORMAT = Unmeasured(
    "one side is from an earlier envaudit, whose summaries of your data were of another kind",
    "measure that side again; for a lock, run `envaudit lock`",
)


class Comparison(NamedTuple):
    part: str = ""  # the one whose difference matters most
    difference: Difference | None = None  # None if all that could be compared is identical
    unmeasured: Unmeasured | None = None  # why some part could not be compared

    @property
    def drifts(self) -> bool:
        return bool(self.difference and self.difference.impact)


def compare_observations(
    a: Observation, b: Observation, limit: Callable[[str], float]
) -> Comparison:
    """Return how two observations differ. `limit` gives the gap that is rounding in a dtype."""
    if "raised" in (a.status, b.status):
        if (a.status, a.error) == (b.status, b.error):
            return Comparison()
        return Comparison("", Difference("exception", f"{_behaviour(a)} → {_behaviour(b)}"))
    if a.is_from_format_1 != b.is_from_format_1:
        return Comparison(unmeasured=OTHER_FORMAT)
    have_the_same_parts = list(a.values) == list(b.values)
    if not have_the_same_parts and a.is_wholly_read and b.is_wholly_read:
        return Comparison("", Difference("shape", f"{_structure(a)} → {_structure(b)}"))

    differences: dict[str, Difference] = {}
    unmeasured = None if have_the_same_parts else Unmeasured("a part of it was not read")
    for part, before in a.values.items():
        if part in b.values:
            after = b.values[part]
            found = compare(before, after, max(limit(before.dtype), limit(after.dtype)))
            if isinstance(found, Unmeasured):
                unmeasured = found
            elif found:
                differences[part] = found
    if not differences:
        return Comparison(unmeasured=unmeasured)
    part = _worst_part(differences, are_layers=b.kind == "golden")
    return Comparison(part, differences[part], unmeasured)


def _worst_part(differences: dict[str, Difference], are_layers: bool) -> str:
    drifted = [part for part, difference in differences.items() if difference.impact]
    if not drifted:
        return max(differences, key=lambda part: differences[part].gap or 0)
    if are_layers:
        return drifted[0]  # the later ones only follow from it
    return min(drifted, key=lambda part: IMPACTS.index(differences[part].impact))


def _behaviour(observation: Observation) -> str:
    if observation.status == "raised":
        return f"raises {observation.failure}"[:_LONGEST_EXCEPTION]
    return "works"


def _structure(observation: Observation) -> str:
    if len(observation.values) == 1:
        (only,) = observation.values.values()
        return f"{only.dtype} {only.type} {list(only.shape)}".strip()
    return f"{len(observation.values)} parts ({', '.join(list(observation.values)[:5])})"
