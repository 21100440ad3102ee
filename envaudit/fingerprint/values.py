"""The summary of one value, in four forms. `inspector.summary` writes them, as arrays to keep files small."""

import struct
from binascii import a2b_base64
from typing import Annotated

from msgspec import Meta, Struct

_BASE64 = "[A-Za-z0-9+/]"
# What JSON cannot hold as a number is text: NaN, the infinities, and integers beyond 63 bits.
Number = int | float | Annotated[str, Meta(pattern=r"^(nan|-?inf|-?[0-9]{1,300})\Z")]
Projections = Annotated[str, Meta(pattern=rf"^({_BASE64}{{171}}=|{_BASE64}{{86}}==)\Z")]
_LAYOUTS = {128: "<32f", 64: "<32e"}


class _Summary(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False, tag_field="form"):
    type: str
    dtype: str
    shape: tuple[int, ...]
    digest: str  # of the values, whatever their dtype


class Few(_Summary, frozen=True, tag="few"):
    """Up to 32 numbers, kept whole."""

    numbers: tuple[Number, ...]


class Sketch(_Summary, frozen=True, tag="sketch"):
    """More numbers: their finite range, and 32 random projections that preserve distances."""

    low: Number
    high: Number
    packed: Projections
    non_finite: str = ""

    @property
    def projections(self) -> list[float]:
        raw = a2b_base64(self.packed)
        peak = max(-float(self.low), float(self.high)) or 1.0
        return [peak * projection for projection in struct.unpack(_LAYOUTS[len(raw)], raw)]


class Text(_Summary, frozen=True, tag="text"):
    """Anything but numbers, with the start of its repr."""

    start: str


class Blind(_Summary, frozen=True, tag="blind"):
    """The user's own data: a 16-bit digest and, for floats, the trailing digits of two norms."""

    phases: tuple[float, ...] = ()
    extent: tuple[Number, ...] = ()  # the range, of 128 numbers or more
    non_finite: str = ""
    sketch: Sketch | None = None  # of 128 distinct floats or more


Value = Few | Sketch | Text | Blind
