"""A run of numbers that fits in a cache, with the few operations that a summary needs of it.

Each library does the arithmetic on its own arrays, and all give the same answers up to rounding.
"""

from __future__ import annotations

import ctypes
import math
import sys
from array import array
from operator import mul
from typing import Any, NamedTuple, Sequence

from .dtypes import is_8_bit, is_float

LENGTH = 1 << 16
COLUMNS = 127  # prime, so that they do not line up with an array's own
ROUNDS = 4
KEPT = ROUNDS * COLUMNS  # up to this many numbers are kept, and beyond that as many sums
_FLOAT64_DTYPES = ("float64", "complex128", "float128", "object")
_NAN, _PLUS_INFINITY, _MINUS_INFINITY = 1, 2, 3


class NonFinite(NamedTuple):
    nans: int
    infinities: int
    places: Any  # a buffer of int64: four times each position, plus its kind
    rest: Chunk  # the same numbers, with zero for these


class Chunk:
    """Numbers in a Python sequence. The subclasses hold them in a library's flat array."""

    def __init__(self, numbers: Any) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def tolist(self) -> list[Any]:
        return list(self.numbers)

    def every(self, step: int) -> Chunk:
        return type(self)(self.numbers[::step])

    def in_memory(self, dtype: str) -> Chunk:
        """Return the numbers as real ones in main memory. The methods below need that."""
        return self

    def extent(self) -> tuple[Any, Any]:
        """Return the least and the greatest. One of them is not finite if any number is not."""
        if isinstance(self.numbers[0], float) and math.isnan(sum(self.numbers)):
            return math.nan, math.nan
        return min(self.numbers), max(self.numbers)

    def buffer(self, dtype: str) -> Any:
        """Return bytes that are the same for the same numbers in any library."""
        if is_8_bit(dtype):
            return bytes(number & 0xFF for number in self.numbers)
        if is_float(dtype):
            return array("d" if dtype in _FLOAT64_DTYPES else "f", self.numbers)
        try:
            return array("q", self.numbers)
        except OverflowError:
            return repr(self.tolist()).encode()

    def non_finite(self, start: int) -> NonFinite:
        """Find NaN and infinity. `start` is the position of the first number in its value."""
        places, rest, nans = array("q"), self.tolist(), 0
        for index, number in enumerate(self.numbers):
            if math.isfinite(number):
                continue
            if math.isnan(number):
                kind, nans = _NAN, nans + 1
            else:
                kind = _PLUS_INFINITY if number > 0 else _MINUS_INFINITY
            places.append(4 * (start + index) + kind)
            rest[index] = 0.0
        return NonFinite(nans, len(places) - nans, places, Chunk(rest))

    def clipped(self, limit: float) -> Chunk:
        return Chunk([max(-limit, min(number, limit)) for number in self.numbers])

    def logarithms(self) -> Chunk:
        """Return log(1 + |x|) with the sign of x, which leaves small numbers much as they are."""
        return Chunk([math.copysign(math.log1p(abs(number)), number) for number in self.numbers])

    def column_sums(self, skipped: int, weights: bytes) -> list[float]:
        """Lay the numbers in rows of COLUMNS after `skipped` zeros, and add up each column.

        `weights` has a signed byte for each row and round. The sums come round by round.
        """
        cells = [0.0] * skipped + self.tolist()
        columns = [cells[column::COLUMNS] for column in range(COLUMNS)]
        sums: list[float] = []
        for round_ in range(ROUNDS):
            factors = array("b", weights[round_::ROUNDS]).tolist()
            sums += [sum(map(mul, factors, column)) for column in columns]
        return sums


class ByteChunk(Chunk):
    """Unsigned bytes, such as an image's. Python searches and hashes those at the speed of C."""

    def extent(self) -> tuple[Any, Any]:
        least = next(level for level in range(256) if level in self.numbers)
        greatest = next(level for level in reversed(range(256)) if level in self.numbers)
        return least, greatest

    def buffer(self, dtype: str) -> Any:
        return self.numbers


class NumpyChunk(Chunk):
    def tolist(self) -> list[Any]:
        return _real_numbers(self.numbers.tolist())

    def in_memory(self, dtype: str) -> Chunk:
        numpy = sys.modules["numpy"]
        numbers = self.numbers
        if numbers.dtype.kind == "c":
            numbers = numpy.stack([numbers.real, numbers.imag], axis=1).reshape(-1)
        working = dtype if dtype == "uint64" else working_dtype(dtype)
        return NumpyChunk(numpy.ascontiguousarray(numbers, working))

    def extent(self) -> tuple[Any, Any]:
        return self.numbers.min().item(), self.numbers.max().item()

    def buffer(self, dtype: str) -> Any:
        return self.numbers

    def non_finite(self, start: int) -> NonFinite:
        numpy = sys.modules["numpy"]
        positions = numpy.flatnonzero(~numpy.isfinite(self.numbers)).astype("int64")
        found = self.numbers[positions]
        kinds = _NAN + (found > 0) + 2 * (found < 0)
        nans = int(numpy.isnan(found).sum())
        rest = self.numbers.copy()
        rest[positions] = 0
        return NonFinite(nans, len(found) - nans, 4 * (start + positions) + kinds, NumpyChunk(rest))

    def clipped(self, limit: float) -> Chunk:
        return NumpyChunk(self.numbers.clip(-limit, limit))

    def logarithms(self) -> Chunk:
        numpy = sys.modules["numpy"]
        sizes = numpy.log(abs(self.numbers) + 1)  # as good as log1p here, and much faster
        return NumpyChunk(numpy.copysign(sizes, self.numbers, out=sizes))

    def column_sums(self, skipped: int, weights: bytes) -> list[float]:
        numpy = sys.modules["numpy"]
        factors = numpy.frombuffer(weights, "int8").reshape(-1, ROUNDS).astype("float64")
        cells = numpy.empty(len(factors) * COLUMNS)
        end = skipped + len(self)
        cells[:skipped], cells[skipped:end], cells[end:] = 0, self.numbers, 0
        return list((factors.T @ cells.reshape(-1, COLUMNS)).reshape(-1).tolist())


class TorchChunk(Chunk):
    """Sums are taken in float64 on the CPU, which no autocast or TF32 setting reaches."""

    def tolist(self) -> list[Any]:
        return _real_numbers(self.numbers.tolist())

    def in_memory(self, dtype: str) -> Chunk:
        torch = sys.modules["torch"]
        numbers = self.numbers.cpu()
        if numbers.is_complex():
            numbers = torch.stack([numbers.real, numbers.imag], dim=1).reshape(-1)
        elif hasattr(numbers, "resolve_neg"):  # the imaginary part of a conjugate is a lazy view
            numbers = numbers.resolve_neg()
        return TorchChunk(numbers.to(getattr(torch, working_dtype(dtype))).contiguous())

    def extent(self) -> tuple[Any, Any]:
        return self.numbers.min().item(), self.numbers.max().item()

    def buffer(self, dtype: str) -> Any:
        return _bytes_of(self.numbers)

    def non_finite(self, start: int) -> NonFinite:
        is_odd = ~self.numbers.isfinite()
        positions, found = is_odd.nonzero().reshape(-1), self.numbers[is_odd]
        kinds = _NAN + (found > 0).long() + 2 * (found < 0).long()
        nans = int(found.isnan().sum())
        places = _bytes_of(4 * (start + positions) + kinds)
        rest = TorchChunk(self.numbers.masked_fill(is_odd, 0))
        return NonFinite(nans, len(found) - nans, places, rest)

    def clipped(self, limit: float) -> Chunk:
        return TorchChunk(self.numbers.clamp(-limit, limit))

    def logarithms(self) -> Chunk:
        return TorchChunk(self.numbers.abs().log1p_().mul_(self.numbers.sign()))

    def column_sums(self, skipped: int, weights: bytes) -> list[float]:
        torch = sys.modules["torch"]
        factors = self.numbers.new_empty(len(weights), dtype=torch.int8)
        ctypes.memmove(_bytes_of(factors), weights, len(weights))
        factors = factors.reshape(-1, ROUNDS).double()
        cells = factors.new_empty(len(factors) * COLUMNS)
        end = skipped + len(self)
        cells[:skipped], cells[skipped:end], cells[end:] = 0, self.numbers, 0
        return list((factors.t() @ cells.reshape(-1, COLUMNS)).reshape(-1).tolist())


def chunk_of_buffer(data: bytes, typecode: str) -> Chunk:
    """Return the numbers in `data`, whose type is a code of the `array` module."""
    if typecode == "B":
        return ByteChunk(data)
    if "numpy" in sys.modules:
        return NumpyChunk(sys.modules["numpy"].frombuffer(data, typecode))
    return Chunk(array(typecode, data))


def working_dtype(dtype: str) -> str:
    """Return the dtype, common to all libraries, that holds numbers of `dtype` exactly."""
    if is_float(dtype):
        return "float64" if dtype in _FLOAT64_DTYPES else "float32"
    if is_8_bit(dtype):
        return "int8" if dtype == "int8" else "uint8"
    return "int64"


def _real_numbers(numbers: Sequence[Any]) -> list[Any]:
    if numbers and isinstance(numbers[0], complex):
        return [part for number in numbers for part in (number.real, number.imag)]
    return list(numbers)


def _bytes_of(tensor: Any) -> Any:
    """Return a view of a contiguous CPU tensor's memory. torch offers none without numpy."""
    if not tensor.data_ptr():
        raise ValueError("the tensor has no memory")
    size = tensor.numel() * tensor.element_size()
    view: Any = (ctypes.c_char * size).from_address(tensor.data_ptr())
    view.owner = tensor  # which must outlive the view
    return view
