"""The stored summary of one part of a value. Each is a JSON array, to keep files small."""

import struct
from binascii import a2b_base64
from typing import Annotated

from msgspec import Meta, Struct

_BASE64 = "[A-Za-z0-9+/]"
# What JSON cannot hold as a number is text: NaN, the infinities, and integers beyond 63 bits.
Number = int | float | Annotated[str, Meta(pattern=r"^(nan|-?inf|-?[0-9]{1,300})\Z")]
# 32 projections, in float32 or in float16.
Projections = Annotated[str, Meta(pattern=rf"^({_BASE64}{{171}}=|{_BASE64}{{86}}==)\Z")]
Coordinates = Annotated[
    str, Meta(pattern=rf"^({_BASE64}{{4}}){{0,43}}({_BASE64}{{2}}==|{_BASE64}{{3}}=)?\Z")
]
_LAYOUTS = {128: "<32f", 64: "<32e"}


class _Array(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    pass


class NonFinite(_Array, frozen=True):
    nans: int = 0
    infinities: int = 0
    places: str = ""  # a digest of where they are

    def __str__(self) -> str:
        if not (self.nans or self.infinities):
            return "all finite"
        return f"{self.nans} NaN, {self.infinities} infinite"


class _Summary(_Array, frozen=True, tag_field="form"):
    type: str
    dtype: str
    shape: tuple[int, ...]


class Few(_Summary, frozen=True, tag="few"):
    """Up to 32 numbers, kept whole."""

    digest: str  # of the values, whatever their dtype
    numbers: tuple[Number, ...]


class Sketch(_Summary, frozen=True, tag="sketch"):
    """More numbers: their finite range, and 32 random projections that keep distances."""

    digest: str
    low: Number
    high: Number
    packed: Projections  # relative to the peak
    non_finite: NonFinite | None = None
    packed_logarithms: Projections | None = None  # if there are huge floats

    @property
    def peak(self) -> float:
        return max(-float(self.low), float(self.high)) or 1.0

    @property
    def projections(self) -> list[float]:
        peak = self.peak
        return [peak * projection for projection in _unpacked(self.packed)]

    @property
    def logarithms(self) -> tuple[float, ...]:
        """The projections of the numbers' logarithms, in which a huge one hides no other."""
        return _unpacked(self.packed_logarithms) if self.packed_logarithms else ()


class Text(_Summary, frozen=True, tag="text"):
    """Anything but numbers, with the start of its text."""

    digest: str
    start: str


class Seal(_Array, frozen=True):
    """A value under one key. `values.seals` says how it is made and compared."""

    key: str  # tells whether two seals have the same key, and nothing else of it
    digest: str
    places: str = ""  # of NaN and infinity
    size: float | None = None  # this and the rest are for floats
    direction: Coordinates = ""
    logarithms: Coordinates = ""


class Sealed(_Summary, frozen=True, tag="sealed"):
    """The user's own data. One seal is under the key of the code that made it.

    A value with too much in it to be guessed has a second seal, under a key that everybody has.
    """

    seals: tuple[Seal, ...]
    extent: tuple[Number, ...] = ()  # the range of 128 numbers or more, to two digits
    non_finite: NonFinite | None = None
    peak: float = 1.0  # the largest element as a share of the norm, to one digit


class Unread(_Summary, frozen=True, tag="unread"):
    """A value that could not be measured, and so equals nothing."""

    reason: str


class Blind(_Summary, frozen=True, tag="blind"):
    """The user's own data in format 1. It compares only with another of its kind."""

    digest: str  # of 16 bits
    phases: tuple[float, ...] = ()  # the trailing digits of two norms
    extent: tuple[Number, ...] = ()
    non_finite: NonFinite | None = None
    sketch: Sketch | None = None  # of 128 distinct floats or more

    @property
    def period(self) -> float:
        """The relative change after which the phases repeat."""
        return 3.7 if "float16" in self.dtype else 0.0137


Summary = Few | Sketch | Text | Sealed | Unread | Blind


def _unpacked(projections: str) -> tuple[float, ...]:
    raw = a2b_base64(projections)
    return struct.unpack(_LAYOUTS[len(raw)], raw)
