"""The token by which a waiver names a difference, so that it covers no other.

It is a hash of all that is exact about what was found. For floats it ends in a number that sums
them up, which is compared within rounding so that a waiver holds on a colleague's machine.
Policies hold these tokens, so what goes into one must never change.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..diagnose.tolerance import rounding_limit
from ..findings import Finding
from ..fingerprint import Fingerprint, Observation, Summary
from ..fingerprint.summaries import Blind, Few, Seal, Sealed, Sketch, Text
from ..values.dtypes import is_float


class Token(NamedTuple):
    exact: str
    number: float | None = None
    slack: float = 0.0  # how far rounding may move the number
    in_format_1: str = ""  # the hash that the same difference had then, where it was another

    def __str__(self) -> str:
        return self.exact if self.number is None else f"{self.exact}~{self.number:.6f}"

    def matches(self, accepted: str) -> bool:
        """Return whether a token in a policy names this difference."""
        exact, _, number = accepted.lower().partition("~")
        if not exact or exact not in (self.exact, self.in_format_1):
            return False
        try:
            return abs(float(number or 0) - round(self.number or 0, 6)) <= self.slack
        except ValueError:
            return False


def token_of(finding: Finding, live: Fingerprint) -> Token:
    """Return the token of a finding about `live`."""
    heading = [finding.code, finding.subject, finding.device]
    result = live.result(finding.device, finding.subject)
    if result is not None:
        return _token_of_result(heading, finding, result)
    package, files = live.packages.get(finding.subject), live.files.get(finding.subject)
    installed = [package.version if package else None, files.digest if files else None]
    return Token(
        _hashed([*heading, finding.facts, *installed]),
        in_format_1=_hashed([*heading, finding.message, *installed]),
    )


def _token_of_result(heading: list[str], finding: Finding, result: Observation) -> Token:
    traits: list[object] = [*heading, result.status]
    numbers, slack = [], 0.0
    for name, summary in result.values.items():
        number = _summed_up(summary) if is_float(summary.dtype) else None
        digest = _digest(summary) if number is None else ""
        traits.append([name, summary.dtype, summary.shape, _non_finite(summary), digest])
        if number is not None:
            numbers.append(number)
            slack += 2 * rounding_limit(summary.dtype, finding.device)
    traits.append("" if finding.code == "drift" else finding.layer)
    return Token(_hashed(traits), sum(numbers) if numbers else None, slack)


def _digest(summary: Summary) -> str:
    if isinstance(summary, Sealed):
        return summary.seals[0].digest if summary.seals else ""
    return summary.digest if isinstance(summary, Few | Sketch | Text | Blind) else ""


def _non_finite(summary: Summary) -> object:
    if isinstance(summary, Few):
        return [number if isinstance(number, str) else "" for number in summary.numbers]
    if isinstance(summary, Sealed):
        return [seal.places for seal in summary.seals[:1]]
    if not isinstance(summary, Sketch | Blind) or not summary.non_finite:
        return ""
    found = summary.non_finite
    counts = f"{found.nans} NaN, {found.infinities} infinite"
    return f"{counts} at {found.places}" if found.places else counts


def _summed_up(summary: Summary) -> float | None:
    """Return a number that moves about as much as the floats do, relatively, if there are any."""
    if isinstance(summary, Sealed):
        return _summed_up_seal(summary.seals[0]) if summary.seals else None
    if isinstance(summary, Few):
        numbers = [number for number in summary.numbers if not isinstance(number, str)]
        return _mixed(numbers, min(1.0, max(map(abs, numbers)))) if numbers else None
    if isinstance(summary, Blind):
        if summary.sketch is None:
            turns = [math.sin(2 * math.pi * phase) for phase in summary.phases]
            return sum(turns) * summary.period / (2 * math.pi) if turns else None
        summary = summary.sketch
    if isinstance(summary, Sketch):
        projections = summary.projections
        return _mixed(projections, math.hypot(*projections) / math.sqrt(len(projections)))
    return None


def _mixed(numbers: Sequence[float], scale: float) -> float:
    scale = scale or 1.0
    spread = _weighted_sum([math.asinh(number / scale) for number in numbers])
    return math.log(scale) + spread / math.sqrt(len(numbers))


def _summed_up_seal(seal: Seal) -> float | None:
    """The secret numbers in a seal hide this sum as well."""
    from ..values.seals import DIRECTION_UNIT, LOGARITHM_UNIT, unpacked

    if seal.size is None:
        return None
    direction = _weighted_sum(unpacked(seal.direction)) * DIRECTION_UNIT
    logarithms = _weighted_sum(unpacked(seal.logarithms)) * LOGARITHM_UNIT
    return seal.size + direction + logarithms / 10  # rounding moves those further


def _weighted_sum(numbers: Sequence[float]) -> float:
    return sum(math.sin(position) * number for position, number in enumerate(numbers, 1))


def _hashed(traits: list[object]) -> str:
    return hashlib.sha256(json.dumps(traits).encode()).hexdigest()[:10]
