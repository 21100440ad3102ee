"""Pillow's images."""

from __future__ import annotations

from typing import Any, Iterator

from ..chunks import LENGTH, Chunk, chunk_of_buffer
from ..parts import Labelled, Numbers, Part
from .table import reads

_TYPECODES = {"I": "i", "F": "f", "I;16": "H"}  # other modes have a byte for each band


@reads("PIL.Image")
def image(value: Any) -> Part:
    value.load()  # which may still change the size, as for a rotated TIFF
    width, height = value.size
    bands = len(value.getbands())
    rows_at_a_time = max(1, LENGTH // max(1, width * bands))

    def chunks() -> Iterator[Chunk]:
        for top in range(0, height if width else 0, rows_at_a_time):
            strip = value.crop((0, top, width, min(top + rows_at_a_time, height)))
            if value.mode == "1":
                strip = strip.convert("L")
            yield chunk_of_buffer(strip.tobytes(), _TYPECODES.get(value.mode, "B"))

    dtype = "float32" if value.mode == "F" else f"mode {value.mode}"
    shape = (height, width, bands) if bands > 1 else (height, width)
    pixels = Numbers("image", dtype, shape, chunks)
    return Labelled(pixels, value.getpalette()) if value.mode in ("P", "PA") else pixels
