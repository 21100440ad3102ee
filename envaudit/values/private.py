"""Summaries of the user's own data, which cover every element and give none away.

Parts are numbered and not named, because keys and column names may be data too.
"""

from __future__ import annotations

import sys
from contextlib import nullcontext
from functools import reduce
from hashlib import blake2b
from operator import mul
from typing import Any, Iterable, Iterator, Union

from .adapters import read
from .adapters.plain import EXACT_TYPES
from .chunks import LENGTH, Chunk
from .distance import FEW, norm
from .dtypes import is_8_bit, is_float
from .parts import Group, Labelled, Numbers, Objects, Part, Unread, Words
from .seals import NO_KEY, Key, seal_of_bytes, seal_of_floats
from .totals import KEPT, Totals, is_guessable, totals_of

MOST_PARTS = 256  # the others are summarised together, as "rest"
MOST_ELEMENTS = 1 << 32
_DEEPEST = 32
_FEWEST_WITH_A_RANGE = 128
_TEXT_SAMPLE = 4096

Leaf = Union[Numbers, Words, Objects, Unread]


def summarise(value: Any, key: Key) -> dict[str, list[Any]]:
    """Return the summary of each part of a value, by name. The only part of a value is named "".

    It never raises: a part that cannot be read gets a summary that says so.
    """
    summaries: dict[str, list[Any]] = {}
    rest = _Pool("rest", "", "", ())
    with _quiet_arithmetic():
        for index, (name, leaf) in enumerate(_leaves(value, "", [], set())):
            if index >= MOST_PARTS:
                rest.add(name, leaf)
                continue
            try:
                summaries.update(_summaries_of_leaf(name, leaf, key))
            except Exception as error:
                summaries[name] = _unread(_failure(leaf.type, error))
        if rest.has_members:
            summaries.update(rest.summaries(key))
    return summaries


def summary_of_totals(kind: str, shape: Iterable[int], totals: Totals, key: Key) -> list[Any]:
    """Return the stored form of some numbers."""
    keys = [key] if totals.is_guessable else [key, NO_KEY]
    if not is_float(totals.dtype):
        seals = [seal_of_bytes(totals.exact_bytes(), each) for each in keys]
        return ["sealed", kind, totals.dtype, list(shape), seals, _range(totals)]
    seals = [seal_of_floats(totals, each) for each in keys]
    size = norm(totals.sums.image())
    peak = float(f"{totals.peak / size:.0e}") if size and totals.count > FEW else 1.0
    counts = [totals.nans, totals.infinities]
    return ["sealed", kind, totals.dtype, list(shape), seals, _range(totals), counts, peak]


def _leaves(value: Any, name: str, above: list[int], seen: set[int]) -> Iterator[tuple[str, Leaf]]:
    """Yield the parts that hold no others. `above` has the ids of the values that hold this one.

    `seen` has those of the objects met inside the outermost object, whose graph may be dense.
    """
    if id(value) in above or id(value) in seen:
        yield name, Words("reference", [type(value).__name__])
        return
    if len(above) >= _DEEPEST:
        yield name, Unread(type(value).__name__, f"it lies more than {_DEEPEST} levels deep")
        return
    try:
        yield from _leaves_of_part(read(value), name, [*above, id(value)], seen)
    except Exception as error:
        yield name, _failure(type(value).__name__, error)


def _leaves_of_part(
    part: Part, name: str, above: list[int], seen: set[int]
) -> Iterator[tuple[str, Leaf]]:
    prefix = f"{name}." if name else ""
    if isinstance(part, Labelled):
        yield from _leaves_of_part(part.part, name, above, seen)
        yield from _leaves(part.labels, f"{prefix}labels", above, seen)
    elif isinstance(part, Group):
        if part.is_an_object:
            seen = seen or set()
            seen.add(above[-1])
        for index, (_, member) in enumerate(part.members):
            yield from _leaves(member, f"{prefix}{index}", above, seen)
    elif isinstance(part, Numbers) and reduce(mul, part.shape, 1) > MOST_ELEMENTS:
        yield name, Unread(part.type, f"it has more than {MOST_ELEMENTS:,} elements")
    else:
        yield name, part


def _summaries_of_leaf(name: str, leaf: Leaf, key: Key) -> dict[str, list[Any]]:
    if isinstance(leaf, Numbers):
        totals = totals_of(leaf)
        return {name: summary_of_totals(leaf.type, leaf.shape, totals, key.for_label(name))}
    if isinstance(leaf, Unread):
        return {name: _unread(leaf)}
    if isinstance(leaf, Objects):
        pool = _Pool(name, leaf.type, leaf.dtype, leaf.shape)
        pool.add_objects(leaf)
    else:
        pool = _Pool(name, leaf.type, "", ())
        pool.add_text(leaf.pieces)
    return pool.summaries(key)


class _Pool:
    """Takes any number of parts: totals for each dtype of floats, and one digest of all else."""

    def __init__(self, name: str, kind: str, dtype: str, shape: Iterable[int]) -> None:
        self.name = name
        self.head = [kind, dtype, list(shape)]
        self.has_members = False
        self._digest = blake2b()
        self._sample = b""
        self._floats: dict[str, Totals] = {}
        self._waiting: dict[str, list[float]] = {}  # floats that have not yet filled a chunk
        self._unread: Unread | None = None

    def add(self, name: str, leaf: Leaf) -> None:
        self.has_members = True
        try:
            if isinstance(leaf, Unread):
                self._unread = leaf
            elif isinstance(leaf, Words):
                self.add_text([name, leaf.type])
                self.add_text(leaf.pieces)
            else:
                self.add_text([name, leaf.dtype, str(tuple(leaf.shape))])
                if isinstance(leaf, Objects):
                    self.add_objects(leaf)
                else:
                    self._add_numbers(leaf)
        except Exception as error:
            self._unread = _failure(leaf.type, error)

    def add_text(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            data = piece.encode(errors="backslashreplace") + b"\0"
            self._digest.update(data)
            self._sample += data[: _TEXT_SAMPLE - len(self._sample)]

    def add_objects(self, objects: Objects) -> None:
        for batch in objects.batches:
            kinds = set(map(type, batch))
            if kinds <= EXACT_TYPES:
                self.add_text([ascii(batch)])
            elif kinds <= {float, *EXACT_TYPES}:  # as in a column with gaps
                self._add_floats("float64", [item for item in batch if type(item) is float])
                self.add_text([ascii([... if type(item) is float else item for item in batch])])
            else:
                for item in batch:
                    for name, leaf in _leaves(item, "", [], set()):
                        self.add(name, leaf)

    def summaries(self, key: Key) -> dict[str, list[Any]]:
        keys = [key.for_label(self.name)]
        if not is_guessable(self._sample):
            keys.append(NO_KEY)
        seals = [seal_of_bytes(self._digest.digest(), each) for each in keys]
        summaries = {self.name: ["sealed", *self.head, seals]}
        prefix = f"{self.name}." if self.name else ""
        for dtype in sorted({*self._floats, *self._waiting}):
            totals, name = self._flushed(dtype), prefix + dtype
            summaries[name] = summary_of_totals("list", [totals.count], totals, key.for_label(name))
        if self._unread:
            summaries[f"{prefix}unread"] = _unread(self._unread)
        return summaries

    def _add_numbers(self, numbers: Numbers) -> None:
        dtype = numbers.dtype
        for chunk in numbers.chunks():
            if not is_float(dtype):
                self._digest.update(chunk.in_memory(dtype).buffer(dtype))
            elif len(chunk) <= KEPT:
                self._add_floats(dtype, chunk.tolist())
            else:
                self._flushed(dtype).add(chunk)

    def _add_floats(self, dtype: str, floats: list[float]) -> None:
        waiting = self._waiting.setdefault(dtype, [])
        waiting += floats
        if len(waiting) >= LENGTH:
            self._flushed(dtype)

    def _flushed(self, dtype: str) -> Totals:
        if dtype not in self._floats:
            self._floats[dtype] = Totals(dtype, with_logarithms=True)
        self._floats[dtype].add(Chunk(self._waiting.pop(dtype, [])))
        return self._floats[dtype]


def _quiet_arithmetic() -> Any:
    """The script may have asked numpy to raise on underflow."""
    errstate = getattr(sys.modules.get("numpy"), "errstate", None)
    return errstate(all="ignore") if errstate else nullcontext()


def _range(totals: Totals) -> list[Any]:
    """Return the least and the greatest of many numbers: to two digits, unless they are bytes."""
    if totals.count < _FEWEST_WITH_A_RANGE:
        return []
    if is_8_bit(totals.dtype):
        return [int(totals.low), int(totals.high)]
    ends = [max(-1e300, min(end, 1e300)) for end in (totals.low, totals.high)]
    rounded = [float(f"{end:.2g}") for end in ends]
    return [int(end) if end.is_integer() and abs(end) < 1e6 else end for end in rounded]


def _failure(kind: str, error: Exception) -> Unread:
    return Unread(kind, f"reading it raised {type(error).__name__}")


def _unread(part: Unread) -> list[Any]:
    return ["unread", part.type, "", [], part.reason]
