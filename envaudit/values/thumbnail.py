"""A picture of at most 8 by 8 pixels, for the page that shows how each side decodes a file."""

from __future__ import annotations

import math

from .distance import FEW
from .public import Content

_SIDE = 8


def thumbnail(image: Content) -> str:
    """Return the number of channels, then each row, or "" for what is no image.

    A row has a hex digit for each channel of each pixel, scaled to the image's range.
    """
    pixels = image.numbers or []
    if len(image.shape) not in (2, 3) or len(pixels) <= FEW or not math.isfinite(sum(pixels)):
        return ""
    height, width, depth = (*image.shape, 1)[:3]
    channels = 3 if depth >= 3 else 1
    stride = math.ceil(max(height, width) / _SIDE)
    low = min(pixels)
    scale = 15 / ((max(pixels) - low) or 1)
    rows = []
    for y in range(0, height, stride):
        row = ""
        for x in range(0, width, stride):
            start = (y * width + x) * depth
            for level in pixels[start : start + channels]:
                row += f"{round((level - low) * scale):x}"
        rows.append(row)
    return " ".join([str(channels), *rows])
