"""Identical, rounding or drift, for two summaries of a value."""

import math
from typing import NamedTuple

from ..findings import Impact
from ..fingerprint import Blind, Few, Sketch, Text, Value
from ..inspector.distance import l2_gap, relative_gap
from ..inspector.summary import phase_period

_RESCALED = 2  # a range that grows or shrinks this many times is another range, not other values
_SHOWN = 3


class Difference(NamedTuple):
    impact: Impact  # empty for rounding
    message: str
    gap: float | None = None


def compare(a: Value, b: Value, limit: float) -> Difference | None:
    """None for identical values. Values within `limit` of each other differ by rounding."""
    if a.shape != b.shape:
        return Difference("shape", f"{a.dtype or a.type} {list(a.shape)} → {b.dtype or b.type} {list(b.shape)}")
    content = None if a.digest == b.digest and not isinstance(a, Blind) else _compare_content(a, b, limit)
    if content and content.impact:
        retyped = a.dtype != b.dtype and content.impact != "range"
        return (
            content._replace(message=f"{a.dtype or a.type} → {b.dtype or b.type}, {content.message}")
            if retyped
            else content
        )
    if a.dtype != b.dtype:
        return Difference("dtype", f"{a.dtype or a.type} → {b.dtype or b.type}")
    if a.type != b.type:
        return Difference("type", f"{a.type} → {b.type}, with the same values")
    return content


def _compare_content(a: Value, b: Value, limit: float) -> Difference | None:
    if isinstance(a, Few) and isinstance(b, Few) and len(a.numbers) == len(b.numbers):
        return _compare_few(a, b, limit)
    if isinstance(a, Sketch) and isinstance(b, Sketch):
        return _compare_sketches(a, b, limit)
    if isinstance(a, Blind) and isinstance(b, Blind):
        return _compare_blind(a, b, limit)
    if isinstance(a, Text) and isinstance(b, Text):
        start = max(0, next((i for i, (x, y) in enumerate(zip(a.start, b.start, strict=False)) if x != y), 0) - 12)
        before, after = (("…" if start else "") + text.start[start : start + 44] for text in (a, b))
        return Difference(
            "text" if a.type == "str" else "values", f"{before} → {after}" if before != after else "other content"
        )
    return Difference("values", f"{_brief(a)} → {_brief(b)}")


def _compare_few(a: Few, b: Few, limit: float) -> Difference:
    before, after = [float(x) for x in a.numbers], [float(y) for y in b.numbers]
    gap = relative_gap(before, after)
    if gap <= limit:
        return _rounding(gap)
    changed = [i for i, (x, y) in enumerate(zip(before, after, strict=True)) if relative_gap([x], [y]) > max(limit, 0)]
    changed = changed or list(range(len(before)))
    shown = [", ".join(_number(side.numbers[i]) for i in changed[:_SHOWN]) for side in (a, b)]
    where = (
        ""
        if len(before) == 1
        else f" at {changed[:_SHOWN]}" + (f" and {len(changed) - _SHOWN} more" if len(changed) > _SHOWN else "")
    )
    is_finite = all(math.isfinite(before[i] + after[i]) for i in changed)
    return Difference(
        "values" if is_finite else "non-finite", f"{shown[0]} → {shown[1]}{where}", gap if is_finite else None
    )


def _compare_sketches(a: Sketch, b: Sketch, limit: float) -> Difference:
    if a.non_finite != b.non_finite:
        return _non_finite(a.non_finite, b.non_finite)
    gap = l2_gap(a.projections, b.projections)
    if gap <= limit:
        return _rounding(gap)
    return _rescaled(a, (a.low, a.high), b, (b.low, b.high), gap) or Difference("values", _by(gap), gap)


def _compare_blind(a: Blind, b: Blind, limit: float) -> Difference | None:
    if (a.digest, a.phases) == (b.digest, b.phases):
        return None
    if a.sketch and b.sketch:
        return _compare_sketches(a.sketch, b.sketch, limit)
    if a.non_finite != b.non_finite:
        return _non_finite(a.non_finite, b.non_finite)
    if a.phases and len(a.phases) == len(b.phases):
        turn = max(abs((x - y + 0.5) % 1 - 0.5) for x, y in zip(a.phases, b.phases, strict=True))
        if (gap := turn * phase_period(a.dtype)) <= limit:
            return _rounding(gap)
    return _rescaled(a, a.extent, b, b.extent, None) or Difference("values", "other values")


def _rescaled(
    a: Value, before: tuple[float | str, ...], b: Value, after: tuple[float | str, ...], gap: float | None
) -> Difference | None:
    if len(before) != 2 or len(after) != 2:
        return None
    small, large = sorted(max(abs(float(end)) for end in extent) for extent in (before, after))
    if large < _RESCALED * small or not large:
        return None
    ranges = [f"{value.dtype} {_number(low)}..{_number(high)}" for value, (low, high) in ((a, before), (b, after))]
    return Difference("range", " → ".join(ranges), gap)


def _non_finite(before: str, after: str) -> Difference:
    counts = [text.partition(" at ")[0] or "all finite" for text in (before, after)]
    return Difference("non-finite", " → ".join(counts) if counts[0] != counts[1] else f"{counts[0]}, in other places")


def _rounding(gap: float) -> Difference:
    return Difference("", f"differs by {gap:.1e}" if gap else "differs in its last bits", gap)


def _by(gap: float) -> str:
    return f"differs by {gap:.0%}" if gap >= 0.02 else f"differs by {gap:.1e}" if gap else "differs slightly"


def _number(number: float | str) -> str:
    return f"{number:.6g}" if isinstance(number, float) else str(number)


def _brief(value: Value) -> str:
    if isinstance(value, Few):
        return ", ".join(map(_number, value.numbers[:_SHOWN])) + (", …" if len(value.numbers) > _SHOWN else "")
    return value.start[:44] if isinstance(value, Text) else f"{value.dtype} {value.type}"
