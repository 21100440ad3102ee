"""How far apart two values are, and whether rounding can account for that.

The overall gap is a relative L2 distance. It can miss two things, so each has a measure of its own:
small elements beside huge ones, and one element among very many.
"""

from __future__ import annotations

import math
from operator import mul, sub
from typing import NamedTuple, Sequence

from .chunks import ROUNDS, Chunk

FAR = 2.0  # the largest gap, that between x and -x; also for values that cannot be subtracted
FEW = 32  # up to this many numbers are compared one by one, and not through projections
HUGE = 16  # in a value with an element above this, the logarithms are compared too

_STANDS_OUT = 16  # times the median difference; the largest in even noise is about 3 times that
_GROSS_SHARE = 0.01  # of the largest element, unless the dtype's limit is more
_GROSS_LOGARITHM = 0.25


class Differences(NamedTuple):
    """Between two lists of numbers or of their projections, scaled so that the norm is the gap."""

    numbers: Sequence[float] = ()
    are_projections: bool = False

    @property
    def spread(self) -> float:
        """The gap that would be left without the few largest differences."""
        sizes = sorted(map(abs, self.numbers)) or [0.0]
        return sizes[(len(sizes) - 1) // 2] * math.sqrt(len(sizes))

    @property
    def lone(self) -> float:
        """The change in one element that stands out from all the others, or else zero."""
        if len(self.numbers) < 2:
            return 0.0
        copies = ROUNDS if self.are_projections else 1  # an element is in one sum of each round
        size = sorted(map(abs, self.numbers))[-copies]
        median = self.spread / math.sqrt(len(self.numbers))
        return size * math.sqrt(copies) if size > _STANDS_OUT * median else 0.0


class Distance(NamedTuple):
    gap: float
    elements: int = 1
    differences: Differences = Differences()  # relative to the value's norm
    peak: float = 1.0  # the largest element, relative to that norm
    logarithms: Differences = Differences()  # their norm is the mean change of an element

    def excess(self, limit: float) -> str:
        """Return what lies beyond rounding: "overall", "small elements", "one element" or "".

        `limit` is the largest overall gap that counts as rounding.
        """
        if not self.gap <= limit:
            return "overall"
        # Where large elements round, cancellation leaves noise in the small ones. Its share of
        # the logarithms is at most about three times the root of the overall gap.
        if norm(self.logarithms.numbers) > max(5 * limit, 6 * math.sqrt(self.gap)):
            return "small elements"
        if self.differences.lone > max(limit, _GROSS_SHARE) * self.peak:
            return "one element"
        gross = max(_GROSS_LOGARITHM, 5 * limit) / math.sqrt(self.elements)
        if self.logarithms.lone > max(gross, 6 * math.sqrt(self.differences.spread)):
            return "one element"
        return ""


def between_numbers(a: Sequence[float], b: Sequence[float]) -> Distance:
    """Return the distance between two lists of the same length."""
    gap = relative_gap(a, b)
    a, b = _finite(a), _finite(b)
    if gap >= FAR or max(map(abs, [*a, *b]), default=0) <= HUGE:
        return Distance(gap)
    scale = math.sqrt(len(a))
    changes = map(sub, Chunk(a).logarithms().tolist(), Chunk(b).logarithms().tolist())
    logarithms = Differences([change / scale for change in changes])
    spread = Differences([gap / scale] * len(a))
    return Distance(gap, len(a), spread, logarithms=logarithms)


def relative_gap(a: Sequence[float], b: Sequence[float]) -> float:
    """Return zero for equal lists and about one for unrelated ones.

    NaN and infinity must sit in the same places.
    """
    are_few = len(a) <= FEW
    if not math.isfinite(sum(a) + sum(b)):
        for x, y in zip(a, b):
            if not (math.isfinite(x) and math.isfinite(y)) and str(x) != str(y):
                return FAR
        a, b = _finite(a), _finite(b)
    return _elementwise_gap(a, b) if are_few else l2_gap(a, b)


def l2_gap(a: Sequence[float], b: Sequence[float]) -> float:
    size = max(norm(a), norm(b))
    return norm(list(map(sub, a, b))) / size if size else 0.0


def norm(numbers: Sequence[float]) -> float:
    """Return the Euclidean norm, also of numbers whose squares a float cannot hold."""
    squares = sum(map(mul, numbers, numbers))
    if 1e-280 < squares < 1e280:
        return math.sqrt(squares)
    peak = max(map(abs, numbers), default=0.0)
    if not 0 < peak < math.inf:
        return float(peak)
    return peak * math.sqrt(sum((number / peak) ** 2 for number in numbers))


def _finite(numbers: Sequence[float]) -> list[float]:
    return [number for number in numbers if math.isfinite(number)]


def _elementwise_gap(a: Sequence[float], b: Sequence[float]) -> float:
    """Judge each element by its own size, or by a floor that forgives cancellation."""
    sizes = [max(abs(x), abs(y)) for x, y in zip(a, b)]
    if not any(sizes):
        return 0.0
    median = sorted(sizes)[(len(sizes) - 1) // 2]
    floor = max(min(max(sizes), 1.0), median)
    gaps = [(x - y) / max(size, floor) for x, y, size in zip(a, b, sizes)]
    return norm(gaps) / math.sqrt(len(gaps))
