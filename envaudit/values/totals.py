"""Reduces any amount of numbers, chunk by chunk, in constant memory."""

from __future__ import annotations

import math
import zlib
from array import array
from functools import lru_cache
from hashlib import shake_128
from operator import add
from typing import Any, Iterable

from .chunks import COLUMNS, KEPT, ROUNDS, Chunk
from .distance import FEW, HUGE
from .dtypes import is_float
from .parts import Numbers
from .projections import BUCKETS, project
from .public import value_bytes

UNGUESSABLE_BYTES = 512  # what 128 unrelated floats compress to
_SAMPLE = 1024
_LARGEST_ADDED = 1e280
_ROWS_IN_A_BLOCK = 4096
# No weight is near zero, so that no element goes unseen.
_WEIGHTS = bytes((43 + byte // 2 * 84 // 127) * (-1) ** byte % 256 for byte in range(256))
_WEIGHT_RMS = 88.0


class Sums:
    """A linear image of floats: the floats themselves while they are few, and then KEPT sums."""

    def __init__(self) -> None:
        self.count = 0
        self.numbers: list[float] = []

    def add(self, chunk: Chunk) -> None:
        if self.count + len(chunk) <= KEPT:
            self.numbers += chunk.tolist()
        else:
            if self.count <= KEPT:
                self.numbers = _column_sums(Chunk(self.numbers), start=0)
            self.numbers = list(map(add, self.numbers, _column_sums(chunk, self.count)))
        self.count += len(chunk)

    def image(self) -> list[float]:
        """Return numbers with about the norm of the floats, and the same distances."""
        if self.count <= KEPT:
            return self.numbers
        scale = _WEIGHT_RMS * math.sqrt(ROUNDS)
        return [total / scale for total in self.numbers]

    def coordinates(self) -> list[float]:
        """Return at most 32 numbers with about the same distances as the floats."""
        image = self.image()
        if self.count <= FEW:
            return image
        if self.count <= KEPT:
            return [projection / math.sqrt(ROUNDS) for projection in project(image)]
        # Each round has sums of its own, so that an element still reaches one projection of each.
        coordinates = []
        for round_ in range(ROUNDS):
            projections = project(image[round_ * COLUMNS : (round_ + 1) * COLUMNS])
            coordinates += projections[round_ * BUCKETS : (round_ + 1) * BUCKETS]
        return coordinates


class Totals:
    """All that a summary needs to know of some numbers of one dtype."""

    def __init__(self, dtype: str, with_logarithms: bool = False) -> None:
        self.dtype = dtype
        self.count = 0
        self.low, self.high = math.inf, -math.inf  # of the finite ones
        self.nans = self.infinities = 0
        self.places = 0  # a checksum of where those are
        self.sums = Sums()
        self.logarithms = Sums() if with_logarithms else None
        self._checksum = 0
        self._first: list[float] = []
        self._unjudged: list[Any] = []  # a sample of the latest chunk. Most are never asked about
        self._is_guessable = True

    @property
    def is_guessable(self) -> bool:
        if self._unjudged:
            numbers, self._unjudged = self._unjudged, []
            sample = (
                array("f", numbers).tobytes() if is_float(self.dtype) else repr(numbers).encode()
            )
            self._is_guessable = is_guessable(sample)
        return self._is_guessable

    @property
    def peak(self) -> float:
        return min(max(-self.low, self.high, 0), _LARGEST_ADDED)

    @property
    def has_huge_floats(self) -> bool:
        return is_float(self.dtype) and self.count > 1 and self.peak > HUGE

    def exact_bytes(self) -> bytes:
        """Return bytes that differ whenever any number does."""
        if self.count <= KEPT:
            return value_bytes(self._first, self.dtype) + b"%d" % self.places
        return b"%d %d %d" % (self.count, self._checksum, self.places)

    def add_all(self, chunks: Iterable[Chunk]) -> Totals:
        for chunk in chunks:
            self.add(chunk)
        return self

    def add(self, chunk: Chunk) -> None:
        if not len(chunk):
            return
        chunk = chunk.in_memory(self.dtype)
        low, high = chunk.extent()
        if is_float(self.dtype) and not (math.isfinite(low) and math.isfinite(high)):
            chunk = self._without_non_finite(chunk)
            low, high = chunk.extent()
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.count += len(chunk)
        self._checksum = zlib.crc32(chunk.buffer(self.dtype), self._checksum)
        if self.count <= KEPT:
            self._first += chunk.tolist()
        if self.is_guessable and len(chunk) >= UNGUESSABLE_BYTES // 4:
            self._unjudged = chunk.every(len(chunk) // _SAMPLE | 1).tolist()
        if is_float(self.dtype):
            self.sums.add(chunk.clipped(_LARGEST_ADDED) if self.peak >= _LARGEST_ADDED else chunk)
            if self.logarithms:
                self.logarithms.add(chunk.logarithms())

    def _without_non_finite(self, chunk: Chunk) -> Chunk:
        found = chunk.non_finite(self.count)
        self.nans += found.nans
        self.infinities += found.infinities
        self.places = zlib.crc32(found.places, self.places)
        return found.rest


def totals_of(part: Numbers) -> Totals:
    """Reduce a part. Logarithms are slow and few values need them, so those start again."""
    totals = Totals(part.dtype)
    for chunk in part.chunks():
        totals.add(chunk)
        if totals.has_huge_floats:
            return Totals(part.dtype, with_logarithms=True).add_all(part.chunks())
    return totals


def is_guessable(sample: bytes) -> bool:
    """Return whether data is so simple that a digest or 32 projections might give it away."""
    return len(sample) < UNGUESSABLE_BYTES or len(zlib.compress(sample, 1)) < UNGUESSABLE_BYTES


def _column_sums(chunk: Chunk, start: int) -> list[float]:
    """Return the sums that a chunk adds, when its first number has that position in its value."""
    if not len(chunk):
        return [0.0] * KEPT
    first_row, skipped = divmod(start, COLUMNS)
    rows = math.ceil((skipped + len(chunk)) / COLUMNS)
    first_block, offset = divmod(first_row, _ROWS_IN_A_BLOCK)
    blocks = range(first_block, (first_row + rows) // _ROWS_IN_A_BLOCK + 1)
    weights = b"".join(map(_weights_of_block, blocks))
    return chunk.column_sums(skipped, weights[offset * ROUNDS : (offset + rows) * ROUNDS])


@lru_cache(maxsize=64)
def _weights_of_block(block: int) -> bytes:
    return shake_128(b"rows %d" % block).digest(ROUNDS * _ROWS_IN_A_BLOCK).translate(_WEIGHTS)
