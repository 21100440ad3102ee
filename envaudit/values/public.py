"""Summaries of what envaudit's own probes return. `fingerprint.summaries` describes each form.

The arithmetic is plain Python, so that a fault in an audited library cannot hide itself.
"""

from __future__ import annotations

import math
import struct
from array import array
from binascii import b2a_base64
from hashlib import blake2b
from typing import Any, Iterator, NamedTuple, Sequence

from .adapters import read
from .chunks import Chunk
from .distance import FAR, FEW, HUGE, relative_gap
from .dtypes import PYTHON_DTYPES, is_16_bit_float, is_float
from .parts import Group, Labelled, Numbers, Objects, Part, Unread, Words
from .projections import project

_LONGEST_TEXT = 160
_EXACT_IN_FLOAT64 = 2**53


class Content(NamedTuple):
    """One part of a result, read whole."""

    type: str
    dtype: str
    shape: Sequence[int]
    numbers: list[Any] | None = None
    text: str = ""
    why_unread: str = ""


def contents(result: Any) -> dict[str, Content]:
    """Return each part of a probe's result, by name. The only part of a result is named ""."""
    if type(result) is tuple and result:  # a row of several calls, each of which a finding may name
        result = Group("tuple", enumerate(result))
    return dict(_named_contents(read(result), ""))


def summarise(content: Content) -> list[Any]:
    """Return the summary of a part, as it is stored."""
    head = [content.type, content.dtype, content.shape]
    if content.why_unread:
        return ["unread", *head, content.why_unread]
    if content.numbers is None:
        return ["text", *head, _digest(content.text.encode()), content.text[:_LONGEST_TEXT]]
    dtype = content.dtype
    finite, non_finite = _without_non_finite(content.numbers)
    where = "{} NaN, {} infinite at {}".format(*non_finite) if non_finite else ""
    digest = _digest(value_bytes(finite, dtype) + where.encode())
    if len(finite) <= FEW:
        return ["few", *head, digest, [_shortened(number, dtype) for number in content.numbers]]

    low, high = _shortened(min(finite), dtype), _shortened(max(finite), dtype)
    peak = max(-float(low), float(high)) or 1
    code = "f" if is_float(dtype) and not is_16_bit_float(dtype) else "e"
    projections = _packed([projection / peak for projection in project(finite)], code)
    sketch = ["sketch", *head, digest, low, high, projections]
    if is_float(dtype) and peak > HUGE:
        return [*sketch, non_finite, _packed(project(Chunk(finite).logarithms().tolist()), "f")]
    return [*sketch, non_finite] if non_finite else sketch


def gap_between(a: Content, b: Content | None) -> float:
    """Return the relative gap between two parts that one process has computed."""
    if b is None or a.shape != b.shape or a.text != b.text:
        return FAR
    if a.numbers == b.numbers:
        return 0.0
    if a.numbers is None or b.numbers is None:
        return FAR
    return relative_gap(a.numbers, b.numbers)


def value_bytes(numbers: list[Any], dtype: str) -> bytes:
    """Return bytes that are the same for the same numbers in any dtype."""
    if not is_float(dtype) and numbers and max(-min(numbers), max(numbers)) > _EXACT_IN_FLOAT64:
        return repr(numbers).encode()
    return array("d", numbers).tobytes()


def _named_contents(part: Part, name: str) -> Iterator[tuple[str, Content]]:
    prefix = f"{name}." if name else ""
    if isinstance(part, Labelled):
        yield from _named_contents(part.part, name)
        if isinstance(part.part, Group) and part.part.type == "frame":
            axes = [[str(label) for label in _items(axis)] for axis in part.labels]
            yield f"{prefix}axes", Content("list", "", (), text=ascii(axes))
    elif isinstance(part, Group):
        for key, member in part.members:
            yield from _named_contents(read(member), f"{prefix}{key}")
    elif isinstance(part, Words):
        yield name, Content(part.type, "", (), text="".join(part.pieces))
    elif isinstance(part, Unread):
        yield name, Content(part.type, "", (), why_unread=part.reason)
    else:
        items = _items(part)
        if isinstance(part, Numbers) or all(type(item) in PYTHON_DTYPES for item in items):
            yield name, Content(part.type, part.dtype, part.shape, items)
        else:
            text = ascii([str(item) for item in items])
            yield name, Content(part.type, part.dtype, part.shape, text=text)


def _items(part: Numbers | Objects) -> list[Any]:
    items: list[Any] = []
    if isinstance(part, Numbers):
        for chunk in part.chunks():
            items += chunk.tolist()
    else:
        for batch in part.batches:
            items += batch
    return items


def _without_non_finite(numbers: list[Any]) -> tuple[list[Any], list[Any] | None]:
    """Return the numbers with zero for NaN and infinity, and the counts and places of those."""
    if math.isfinite(sum(numbers)):
        return numbers, None
    found = [(index, str(x)) for index, x in enumerate(numbers) if not math.isfinite(x)]
    if not found:  # only the sum overflowed
        return numbers, None
    nans = sum(text == "nan" for _, text in found)
    places = _digest(repr(found).encode(), size=4)
    finite = [number if math.isfinite(number) else 0.0 for number in numbers]
    return finite, [nans, len(found) - nans, places]


def _digest(data: bytes, size: int = 6) -> str:
    return blake2b(data, digest_size=size).hexdigest()


def _packed(numbers: list[float], code: str) -> str:
    return b2a_base64(struct.pack(f"<{len(numbers)}{code}", *numbers), newline=False).decode()


def _shortened(number: Any, dtype: str) -> Any:
    """Return a JSON value with the digits that matter in this dtype."""
    if not isinstance(number, float):
        return int(number) if abs(number) < 2**63 else str(number)
    if not math.isfinite(number):
        return str(number)
    digits = 7 if is_float(dtype) and not is_16_bit_float(dtype) else 4
    short = float(f"{number:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e6 else short
