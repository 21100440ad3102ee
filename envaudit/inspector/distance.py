"""The one measure of how far apart two results are."""

from __future__ import annotations

import math
from operator import mul, sub
from typing import Sequence

FAR = 2.0  # the largest relative gap, that between x and -x; also used for results that cannot be subtracted
FEW = 32  # up to this many numbers are kept whole, and compared one by one


def relative_gap(a: Sequence[float], b: Sequence[float]) -> float:
    """Zero for equal values, about one for unrelated ones. NaN and infinity must sit in the same places."""
    if not math.isfinite(sum(a) + sum(b)):
        if any(str(x) != str(y) for x, y in zip(a, b) if not (math.isfinite(x) and math.isfinite(y))):
            return FAR
        few = len(a) <= FEW
        a, b = [x for x in a if math.isfinite(x)], [y for y in b if math.isfinite(y)]
        return _elementwise_gap(a, b) if few else l2_gap(a, b)
    return _elementwise_gap(a, b) if len(a) <= FEW else l2_gap(a, b)


def l2_gap(a: Sequence[float], b: Sequence[float]) -> float:
    size = max(_norm(a), _norm(b))
    return _norm(list(map(sub, a, b))) / size if size else 0.0


def _elementwise_gap(a: Sequence[float], b: Sequence[float]) -> float:
    """Judges each element by its own size, so that a huge one hides no other; the floor forgives cancellation."""
    sizes = [max(abs(x), abs(y)) for x, y in zip(a, b)]
    if not any(sizes):
        return 0.0
    floor = max(min(max(sizes), 1.0), sorted(sizes)[(len(sizes) - 1) // 2])
    return _norm([(x - y) / max(size, floor) for x, y, size in zip(a, b, sizes)]) / math.sqrt(len(sizes))


def _norm(values: Sequence[float]) -> float:
    return math.sqrt(sum(map(mul, values, values)))
