"""Summaries of the user's own data, which cover every element and give none away.

A value is first reduced, which is the costly step. Its summary can then be sealed with any key.
"""

from __future__ import annotations

import sys
from contextlib import nullcontext, suppress
from hashlib import blake2b
from typing import Any, Iterable, NamedTuple, Sequence, Union

from . import adapters
from .adapters.plain import EXACT_TYPES
from .chunks import KEPT, LENGTH, Chunk
from .distance import FEW, norm
from .dtypes import is_8_bit, is_float
from .leaves import Leaf, Reader, failure, leaves
from .parts import Numbers, Objects, Unread, Words
from .seals import NO_KEY, Key, seal_of_bytes, seal_of_floats
from .totals import Totals, is_guessable, totals_of

MOST_PARTS = 256  # the others are summarised together, as "rest"
_FEWEST_WITH_A_RANGE = 128
_TEXT_SAMPLE = 4096
_MISSING = ("NAType", "NaTType")  # pandas has these beside None and NaN


class Reduced(NamedTuple):
    """All that a summary needs of one part: the totals of its numbers, or else a digest."""

    name: str
    type: str
    dtype: str
    shape: Sequence[int]
    totals: Totals | None = None
    digest: bytes = b""
    is_guessable: bool = True

    def summary(self, key: Key) -> list[Any]:
        key = key.for_label(self.name or "0")  # another release may return it first in a tuple
        if self.totals:
            return summary_of_totals(self.type, self.shape, self.totals, key)
        keys = [key] if self.is_guessable else [key, NO_KEY]
        seals = [seal_of_bytes(self.digest, each) for each in keys]
        return ["sealed", self.type, self.dtype, list(self.shape), seals]


class NotReduced(NamedTuple):
    name: str
    part: Unread

    def summary(self, key: Key) -> list[Any]:
        return ["unread", self.part.type, "", [], self.part.reason]


Reduction = Union[Reduced, NotReduced]


def summarise(value: Any, key: Key) -> dict[str, list[Any]]:
    """Return the summary of each part of a value, by name. The only part of a value is named "".

    It never raises: a part that cannot be read gets a summary that says so.
    """
    return {part.name: part.summary(key) for part in reduced(value)}


def reduced(value: Any, read: Reader = adapters.read) -> list[Reduction]:
    """Return each part of a value, reduced. `read` says what a value or a member holds."""
    parts: list[Reduction] = []
    rest = None
    with _quiet_arithmetic():
        for index, (name, leaf) in enumerate(leaves(value, read)):
            if index >= MOST_PARTS:
                rest = rest or _Pool(Reduced("rest", "", "", ()), read)
                rest.add(name, leaf)
                continue
            try:
                parts += _reduced_leaf(name, leaf, read)
            except Exception as error:
                parts.append(NotReduced(name, failure(leaf.type, error)))
        if rest:
            parts += rest.parts()
    return parts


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


def _reduced_leaf(name: str, leaf: Leaf, read: Reader) -> list[Reduction]:
    if isinstance(leaf, Numbers):
        return [Reduced(name, leaf.type, leaf.dtype, leaf.shape, totals_of(leaf))]
    if isinstance(leaf, Unread):
        return [NotReduced(name, leaf)]
    if isinstance(leaf, Objects):
        pool = _Pool(Reduced(name, leaf.type, leaf.dtype, leaf.shape), read)
        pool.add_objects(leaf)
    else:
        pool = _Pool(Reduced(name, leaf.type, "", ()), read)
        pool.add_text(leaf.pieces)
    return pool.parts()


class _Pool:
    """Takes any number of parts: totals for each dtype of floats, and one digest of all else."""

    def __init__(self, head: Reduced, read: Reader) -> None:
        self._head, self._read = head, read
        self._digest = blake2b()
        self._sample = b""
        self._floats: dict[str, Totals] = {}
        self._waiting: dict[str, list[float]] = {}  # floats that have not yet filled a chunk
        self._unread: Unread | None = None

    def add(self, name: str, leaf: Leaf) -> None:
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
            self._unread = failure(leaf.type, error)

    def add_text(self, pieces: Iterable[str]) -> None:
        for piece in pieces:
            data = piece.encode(errors="backslashreplace") + b"\0"
            self._digest.update(data)
            self._sample += data[: _TEXT_SAMPLE - len(self._sample)]

    def add_objects(self, objects: Objects) -> None:
        for batch in objects.batches:
            with suppress(TypeError):  # unless all are text, which is the most common
                self.add_text(["\0".join(batch)])
                continue
            kinds = set(map(type, batch))
            if not kinds <= EXACT_TYPES:  # how a library marks a gap is a matter of form
                batch = [None if _is_missing(item) else item for item in batch]
                kinds = set(map(type, batch))
            if kinds <= EXACT_TYPES:
                self.add_text([ascii(batch)])
            elif kinds <= {float, *EXACT_TYPES}:
                self._add_floats("float64", [item for item in batch if type(item) is float])
                self.add_text([ascii([... if type(item) is float else item for item in batch])])
            else:
                for item in batch:
                    for name, leaf in leaves(item, self._read):
                        self.add(name, leaf)

    def parts(self) -> list[Reduction]:
        digest, may_be_guessed = self._digest.digest(), is_guessable(self._sample)
        parts: list[Reduction] = [self._head._replace(digest=digest, is_guessable=may_be_guessed)]
        prefix = f"{self._head.name}." if self._head.name else ""
        for dtype in sorted({*self._floats, *self._waiting}):
            totals = self._flushed(dtype)
            parts.append(Reduced(prefix + dtype, "list", dtype, [totals.count], totals))
        if self._unread:
            parts.append(NotReduced(f"{prefix}unread", self._unread))
        return parts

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


def _is_missing(item: Any) -> bool:
    return item != item if type(item) is float else type(item).__name__ in _MISSING
