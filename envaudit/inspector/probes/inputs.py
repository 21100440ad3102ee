"""Fixed inputs from a generator of our own, never from the library under test."""

from __future__ import annotations

import struct
from functools import lru_cache
from hashlib import shake_128


def random_bytes(count: int, seed: int = 0) -> bytes:
    return shake_128(b"input %d" % seed).digest(count)


def noise(count: int, seed: int = 0) -> list[float]:
    """Uniform in [-1, 1), using all of float32's digits and no more."""
    return [
        (word >> 7) / 2**24 for word in struct.unpack(f"<{count}i", random_bytes(4 * count, seed))
    ]


@lru_cache(maxsize=None)
def texture(height: int, width: int, channels: int = 1) -> bytes:
    """Ramps with grain: decoders and filters that agree on flat or on random images can still differ on this."""
    grain = iter(random_bytes(height * width * channels))
    cells = ((y, x, c) for y in range(height) for x in range(width) for c in range(channels))
    return bytes(
        (x * (9 + 4 * c) + y * (13 - 5 * c) + 70 * c + next(grain) // 3) % 256 for y, x, c in cells
    )
