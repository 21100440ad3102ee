"""Shrinks a part to what a comparison needs. The four forms are described by the types in `fingerprint.values`.

It is plain Python, so a fault in an audited library cannot hide itself, and torch is measured without numpy.
"""

from __future__ import annotations

import math
import struct
from array import array
from binascii import b2a_base64
from bisect import bisect_left
from functools import lru_cache
from hashlib import blake2b, shake_128
from operator import itemgetter
from typing import Any

from .distance import FEW
from .parts import Part

ROUNDS, BUCKETS = 4, 8  # each round adds every element, with a random sign, to one of its projections
_LONGEST_TEXT = 160
_EXACT_IN_FLOAT64 = 2**53
_RICH = 4 * ROUNDS * BUCKETS  # with this many distinct numbers, the projections are too few to give them back


def is_float(dtype: str) -> bool:
    return "float" in dtype.lower() or "complex" in dtype or dtype == "object"


def is_wide(dtype: str) -> bool:
    return is_float(dtype) and "float16" not in dtype


def phase_period(dtype: str) -> float:
    """The relative change after which a blinded value's phases repeat: far above rounding, far below its size."""
    return 0.0137 if is_wide(dtype) else 3.7


def summarise(part: Part) -> list[Any]:
    head = [part.type, part.dtype, part.shape]
    if isinstance(part.content, str):
        return ["text", *head, _digest(part.content.encode()), part.content[:_LONGEST_TEXT]]
    finite, non_finite = _without_non_finite(part.content)
    digest = _digest(_value_bytes(finite, part.dtype) + non_finite.encode())
    if len(finite) <= FEW:
        return ["few", *head, digest, [_shorten(number, part.dtype) for number in part.content]]
    low, high = _shorten(min(finite), part.dtype), _shorten(max(finite), part.dtype)
    peak = max(-low, high) or 1
    layout = f"<{ROUNDS * BUCKETS}{'f' if is_wide(part.dtype) else 'e'}"
    packed = struct.pack(layout, *(projection / peak for projection in _project(finite)))
    sketch = ["sketch", *head, digest, low, high, b2a_base64(packed, newline=False).decode()]
    return [*sketch, non_finite] if non_finite else sketch


def blind(part: Part, extent: list[float] | None = None) -> list[Any]:
    """Summarise the user's own data, so that it can be compared but not rebuilt."""
    head = ["blind", part.type, part.dtype, part.shape]
    if isinstance(part.content, str):
        return [*head, _digest(part.content.encode(), size=2)]
    finite, non_finite = _without_non_finite(part.content)
    check = _digest(_value_bytes(finite, part.dtype) + non_finite.encode(), size=2)
    phases = _phases(finite, phase_period(part.dtype)) if is_float(part.dtype) and any(finite) else []
    if extent is None:
        extent = [min(finite), max(finite)] if len(finite) >= _RICH else []
    sketch = summarise(part) if is_float(part.dtype) and len(set(finite)) >= _RICH else None
    return [
        *head,
        check,
        phases,
        [_shorten(number, "float16") for number in extent],
        non_finite.partition(" at ")[0],
        sketch,
    ]


def _phases(values: list[float], period: float) -> list[float]:
    """The trailing digits of two weighted norms. Rounding barely moves them, and the leading digits are not kept."""
    weights = [1 + byte / 32 for byte in shake_128(b"weights").digest(len(values))]
    peak = max(map(abs, values))
    sums = [sum(w * (x / peak + shift) ** 2 for w, x in zip(weights, values)) for shift in (0, 2)]
    return [round((math.log(total) / 2 + math.log(peak)) / period % 1, 5) for total in sums]


def _without_non_finite(values: list[float]) -> tuple[list[float], str]:
    """The values with zero for NaN and infinity, and a description of how many there were and where."""
    if math.isfinite(sum(values)):
        return values, ""
    found = [(index, str(value)) for index, value in enumerate(values) if not math.isfinite(value)]
    nans = sum(text == "nan" for _, text in found)
    where = f"{nans} NaN, {len(found) - nans} infinite at {_digest(repr(found).encode(), size=4)}" if found else ""
    return [value if math.isfinite(value) else 0.0 for value in values], where


def _value_bytes(values: list[float], dtype: str) -> bytes:
    """The same bytes for the same numbers in any dtype, so that a changed dtype is told from changed values."""
    if not is_float(dtype) and values and max(-min(values), max(values)) > _EXACT_IN_FLOAT64:
        return repr(values).encode()
    return array("d", values).tobytes()


def _digest(data: bytes, size: int = 6) -> str:
    return blake2b(data, digest_size=size).hexdigest()


def _shorten(number: float, dtype: str) -> Any:
    """A JSON value with the digits that matter in this dtype."""
    if not isinstance(number, float):
        return int(number) if abs(number) < 2**63 else str(number)
    if not math.isfinite(number):
        return str(number)
    short = float(f"{number:.7g}" if is_wide(dtype) else f"{number:.4g}")
    return int(short) if short.is_integer() and abs(short) < 1e6 else short


def _project(values: list[float]) -> list[float]:
    padded = [*values, 0]
    sums = [sum(pick(padded)) for pick in _pickers(len(values))]
    return [plus - minus for plus, minus in zip(sums[::2], sums[1::2])]


@lru_cache(maxsize=256)
def _pickers(count: int) -> list[Any]:
    groups = _groups(max(1024, 1 << count.bit_length()))
    # The padding is picked twice, because itemgetter needs two items to give a tuple.
    return [itemgetter(-1, -1, *group[: bisect_left(group, count)]) for group in groups]


@lru_cache(maxsize=None)
def _groups(count: int) -> list[list[int]]:
    """The positions that each projection adds, and those that it subtracts. A longer value extends a shorter one's."""
    groups: list[list[int]] = [[] for _ in range(2 * ROUNDS * BUCKETS)]
    for index, draw in enumerate(shake_128(b"projections").digest(ROUNDS * count)):
        groups[index % ROUNDS * 2 * BUCKETS + draw % (2 * BUCKETS)].append(index // ROUNDS)
    return groups


def thumbnail(part: Part) -> str:
    """The number of channels, then each row, with a hex digit for each channel of a pixel, scaled to the range."""
    pixels = part.content
    if isinstance(pixels, str) or len(part.shape) not in (2, 3) or len(pixels) <= FEW or not math.isfinite(sum(pixels)):
        return ""
    height, width, depth = (*part.shape, 1)[:3]
    channels, stride, low = 3 if depth >= 3 else 1, -(-max(height, width) // 8), min(pixels)
    scale = 15 / ((max(pixels) - low) or 1)
    starts = ([(y * width + x) * depth for x in range(0, width, stride)] for y in range(0, height, stride))
    rows = (
        "".join(f"{round((level - low) * scale):x}" for start in row for level in pixels[start : start + channels])
        for row in starts
    )
    return " ".join([str(channels), *rows])
