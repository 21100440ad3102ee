"""Whether two summaries are identical, differ by rounding or by more, or cannot be compared."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..findings import Impact
from ..fingerprint.summaries import (
    Blind,
    Few,
    NonFinite,
    Number,
    Seal,
    Sealed,
    Sketch,
    Summary,
    Text,
    Unread,
)
from ..values.chunks import KEPT, ROUNDS, working_dtype
from ..values.distance import Differences, Distance, between_numbers, l2_gap, norm, relative_gap
from ..values.dtypes import is_float

_RESCALED = 2  # a range that grows or shrinks this many times is another range
_SHOWN_NUMBERS, _SHOWN_CHARACTERS, _SHOWN_BEFORE_A_CHANGE = 3, 44, 12


class Difference(NamedTuple):
    impact: Impact  # empty for rounding
    message: str
    gap: float | None = None
    is_in_one_element: bool = False


class Unmeasured(NamedTuple):
    reason: str
    fix: str = ""


OTHER_KEY = Unmeasured(
    "the code differs, or ENVAUDIT_KEY does, and small values compare only under the same",
    "measure both sides with the same code and key",
)


def compare(a: Summary, b: Summary, limit: float) -> Difference | Unmeasured | None:
    """Return None for identical parts. Floats within `limit` of each other differ by rounding."""
    for side in (a, b):
        if isinstance(side, Unread):
            return Unmeasured(f"the {side.type} was not read: {side.reason}")
    names = f"{a.dtype or a.type} → {b.dtype or b.type}"
    if a.shape != b.shape:
        return Difference("shape", f"{_form(a)} → {_form(b)}")
    content = _compare_content(a, b, limit)
    if isinstance(content, Difference) and content.impact:
        if a.dtype != b.dtype and content.impact != "range":  # a range names both dtypes itself
            return content._replace(message=f"{names}, {content.message}")
        return content
    if a.dtype != b.dtype:
        return Difference("dtype", names)
    if a.type != b.type and not isinstance(content, Unmeasured):
        return Difference("type", f"{a.type} → {b.type}, with the same values")
    return content


def _compare_content(a: Summary, b: Summary, limit: float) -> Difference | Unmeasured | None:
    if isinstance(a, Sealed) and isinstance(b, Sealed):
        return _compare_sealed(a, b, limit)
    if isinstance(a, Blind) and isinstance(b, Blind):
        return _compare_blind(a, b, limit)
    if isinstance(a, Few | Sketch | Text) and isinstance(b, Few | Sketch | Text):
        if a.digest == b.digest:
            return None
        if isinstance(a, Few) and isinstance(b, Few) and len(a.numbers) == len(b.numbers):
            return _compare_few(a, b, limit)
        if isinstance(a, Sketch) and isinstance(b, Sketch):
            return _compare_sketches(a, b, limit)
        if isinstance(a, Text) and isinstance(b, Text):
            return _compare_texts(a, b)
    return Difference("values", f"{_in_brief(a)} → {_in_brief(b)}")


def _compare_few(a: Few, b: Few, limit: float) -> Difference:
    before, after = list(map(float, a.numbers)), list(map(float, b.numbers))
    distance = between_numbers(before, after)
    if not _excess(a, distance, limit):
        return _rounding(distance.gap)
    positions = range(len(before))
    changed = [i for i in positions if relative_gap([before[i]], [after[i]]) > max(limit, 0)]
    changed = changed or list(positions)
    shown = changed[:_SHOWN_NUMBERS]
    message = " → ".join(_listed([side.numbers[i] for i in shown]) for side in (a, b))
    if len(before) > 1:
        message += f" at {shown}"
    if len(changed) > len(shown):
        message += f" and {len(changed) - len(shown)} more"
    if all(math.isfinite(before[i] + after[i]) for i in changed):
        return Difference("values", message, distance.gap)
    return Difference("non-finite", message)


def _compare_sketches(a: Sketch, b: Sketch, limit: float) -> Difference:
    if a.non_finite != b.non_finite:
        return _non_finite(a.non_finite, b.non_finite)
    before, after = a.projections, b.projections
    size = max(norm(before), norm(after)) or 1.0  # the value's own norm, times the root of ROUNDS
    count = max(1, math.prod(a.shape))
    distance = Distance(
        l2_gap(before, after),
        count,
        _differences(before, after, size),
        max(a.peak, b.peak) * math.sqrt(ROUNDS) / size,
        _differences(a.logarithms, b.logarithms, math.sqrt(ROUNDS * count)),
    )
    return _judged(a, b, distance, limit)


def _differences(before: Sequence[float], after: Sequence[float], unit: float) -> Differences:
    changes = [(x - y) / unit for x, y in zip(before, after, strict=False)]
    return Differences(changes, are_projections=True)


def _compare_texts(a: Text, b: Text) -> Difference:
    impact: Impact = "text" if a.type == "str" else "values"
    if a.start == b.start:
        return Difference(impact, "other content")
    pairs = enumerate(zip(a.start, b.start, strict=False))
    first_change = next((index for index, (x, y) in pairs if x != y), 0)
    start = max(0, first_change - _SHOWN_BEFORE_A_CHANGE)
    before, after = (text.start[start : start + _SHOWN_CHARACTERS] for text in (a, b))
    return Difference(impact, f"…{before} → …{after}" if start else f"{before} → {after}")


def _compare_sealed(a: Sealed, b: Sealed, limit: float) -> Difference | Unmeasured | None:
    from ..values.seals import between_seals

    if (a.non_finite or NonFinite()) != (b.non_finite or NonFinite()):
        return _non_finite(a.non_finite, b.non_finite)
    seals = _under_one_key(a, b)
    if seals is None:
        return _rescaled(a, b, gap=None) or OTHER_KEY
    first, second = seals
    if first.digest == second.digest:
        return None
    if first.places != second.places:
        return _non_finite(a.non_finite, b.non_finite)
    if first.size is None or second.size is None:
        # The digests of many numbers may differ with the dtype alone, which `compare` reports.
        are_stored_alike = working_dtype(a.dtype) == working_dtype(b.dtype)
        is_telling = are_stored_alike or math.prod(a.shape) <= KEPT
        otherwise = Difference("values", "other values") if is_telling else None
        return _rescaled(a, b, gap=None) or otherwise
    distance = between_seals(
        (first.size, second.size),
        (first.direction, second.direction),
        (first.logarithms, second.logarithms),
        count=max(1, math.prod(a.shape)) * (2 if "complex" in a.dtype else 1),
        peak=max(a.peak, b.peak),
    )
    return _judged(a, b, distance, limit)


def _under_one_key(a: Sealed, b: Sealed) -> tuple[Seal, Seal] | None:
    for first in a.seals:
        for second in b.seals:
            if first.key == second.key:
                return first, second
    return None


def _compare_blind(a: Blind, b: Blind, limit: float) -> Difference | None:
    if (a.digest, a.phases) == (b.digest, b.phases):
        return None
    if a.non_finite != b.non_finite:
        return _non_finite(a.non_finite, b.non_finite)
    if a.sketch and b.sketch:
        if a.sketch.non_finite != b.sketch.non_finite:
            return _non_finite(a.non_finite, b.non_finite)
        gap = l2_gap(a.sketch.projections, b.sketch.projections)
        return _judged(a.sketch, b.sketch, Distance(gap), limit)
    if a.phases and len(a.phases) == len(b.phases):
        turns = [abs((x - y + 0.5) % 1 - 0.5) for x, y in zip(a.phases, b.phases, strict=True)]
        if (gap := max(turns) * a.period) <= limit:
            return _rounding(gap)
    return _rescaled(a, b, gap=None) or Difference("values", "other values")


def _excess(summary: Summary, distance: Distance, limit: float) -> str:
    """Integers go by the overall gap alone, as when a policy lets pixels differ a little."""
    return (distance if is_float(summary.dtype) else Distance(distance.gap)).excess(limit)


def _judged(a: Sketch | Sealed, b: Sketch | Sealed, distance: Distance, limit: float) -> Difference:
    gap, excess = distance.gap, _excess(a, distance, limit)
    if not excess:
        return _rounding(gap)
    if excess == "one element":
        return Difference("values", "a few elements differ entirely", gap, is_in_one_element=True)
    if excess == "small elements":
        small_gap = norm(distance.logarithms.numbers)
        return Difference("values", "the small elements beside the huge ones differ", small_gap)
    if gap >= 0.02:
        message = f"differs by {gap:.0%}"
    else:
        message = f"differs by {gap:.1e}" if gap else "differs slightly"
    return _rescaled(a, b, gap) or Difference("values", message, gap)


def _rescaled(
    a: Sketch | Sealed | Blind, b: Sketch | Sealed | Blind, gap: float | None
) -> Difference | None:
    """Return a difference in range, if both ranges are known and one is much the larger."""
    extents = [
        (each.low, each.high) if isinstance(each, Sketch) else each.extent for each in (a, b)
    ]
    if any(len(extent) != 2 for extent in extents):
        return None
    small, large = sorted(max(abs(float(end)) for end in extent) for extent in extents)
    if large < _RESCALED * small or not large:
        return None
    before, after = ("..".join(map(_number, extent)) for extent in extents)
    return Difference("range", f"{a.dtype} {before} → {b.dtype} {after}", gap)


def _non_finite(a: NonFinite | None, b: NonFinite | None) -> Difference:
    before, after = str(a or NonFinite()), str(b or NonFinite())
    if before == after:
        return Difference("non-finite", f"{before}, in other places")
    return Difference("non-finite", f"{before} → {after}")


def _rounding(gap: float) -> Difference:
    return Difference("", f"differs by {gap:.1e}" if gap else "differs in its last bits", gap)


def _form(summary: Summary) -> str:
    return f"{summary.dtype or summary.type} {list(summary.shape)}"


def _number(number: Number) -> str:
    return f"{number:.6g}" if isinstance(number, float) else str(number)


def _listed(numbers: Sequence[Number]) -> str:
    return ", ".join(map(_number, numbers))


def _in_brief(summary: Summary) -> str:
    if isinstance(summary, Few):
        more = ", …" if len(summary.numbers) > _SHOWN_NUMBERS else ""
        return _listed(summary.numbers[:_SHOWN_NUMBERS]) + more
    if isinstance(summary, Text):
        return summary.start[:_SHOWN_CHARACTERS]
    return f"{summary.dtype} {summary.type}"
