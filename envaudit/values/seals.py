"""Hides a value from whoever lacks a key, and still lets two hidden values be compared without it.

A value's floats become a size, a direction, and perhaps logarithms. Each is stored with a secret
number added. The same key and label give the same secret numbers, which cancel in a difference.
One file alone is then as good as random, and two files show only how their values relate.
"""

from __future__ import annotations

import math
import struct
from binascii import a2b_base64, b2a_base64
from hashlib import blake2b, shake_128
from typing import Any, Sequence

from .distance import FAR, FEW, Differences, Distance, norm
from .totals import Totals

_WORDS = 1 << 32
# Coordinates are stored as whole numbers of these units, modulo _WORDS.
DIRECTION_UNIT, LOGARITHM_UNIT = 2.0**-29, 2.0**-19
_LARGEST_PAD = 1e6  # of a size, which is the logarithm of a norm


class Key:
    def __init__(self, secret: bytes) -> None:
        self._secret = blake2b(secret, digest_size=32).digest()

    @classmethod
    def of_code(cls, source: str, passphrase: str) -> Key:
        """Return the key of source text, whatever its line endings, blank and comment lines."""
        lines = [line.rstrip() for line in source.lstrip("\ufeff").splitlines()]
        code = [line for line in lines if line and not line.lstrip().startswith("#")]
        return cls(ascii([passphrase, code]).encode())

    def for_label(self, *label: object) -> Key:
        """Return a key that tells nothing about this one, or about that of any other label."""
        return Key(self._secret + ascii(label).encode())

    def digest(self, data: bytes, size: int = 6) -> str:
        return blake2b(data, key=self._secret, digest_size=size).hexdigest()

    def digest_of_lines(self, text: str) -> str:
        """Return a digest that tells whether a file still has the same text on the same lines."""
        return self.digest(ascii(text.lstrip("\ufeff").splitlines()).encode())

    def words(self, purpose: bytes, count: int) -> tuple[int, ...]:
        """Return secret whole numbers below 2**32."""
        return struct.unpack(f"<{count}I", shake_128(self._secret + purpose).digest(4 * count))


NO_KEY = Key(b"")  # for a value with so much in it that its summary cannot give it away


def seal_of_bytes(data: bytes, key: Key) -> list[Any]:
    """Return the fields of `fingerprint.summaries.Seal` for a value that must be equal exactly."""
    return [key.digest(b"the key", size=4), key.digest(b"the value " + data)]


def seal_of_floats(totals: Totals, key: Key) -> list[Any]:
    """Return the fields of `fingerprint.summaries.Seal` for floats."""
    places = key.digest(b"places %d" % totals.places, size=4) if totals.places else ""
    seal = [*seal_of_bytes(totals.exact_bytes(), key), places]
    size = norm(totals.sums.image())
    if not size:  # zeros get other secrets, or they would show the value on the other side
        key, size = key.for_label("zeros"), 1.0
    (pad,) = key.words(b"size", 1)
    seal.append(round(math.log(size) + pad / _WORDS * _LARGEST_PAD, 9))
    direction = [number / size for number in totals.sums.coordinates()]
    seal.append(_hidden(direction, DIRECTION_UNIT, key.for_label("direction")))
    if totals.logarithms and totals.has_huge_floats:
        scale = math.sqrt(totals.count)
        logarithms = [number / scale for number in totals.logarithms.coordinates()]
        seal.append(_hidden(logarithms, LOGARITHM_UNIT, key.for_label("logarithms")))
    return seal


def between_seals(
    sizes: tuple[float, float],
    directions: tuple[str, str],
    logarithms: tuple[str, str],
    count: int,
    peak: float,
) -> Distance:
    """Return the distance between two values that were sealed with one key."""
    ratio = math.exp(-abs(sizes[0] - sizes[1]))  # of the smaller norm to the larger
    turn = Differences(_differences(*directions, DIRECTION_UNIT), count > FEW)
    gap = math.sqrt((1 - ratio) ** 2 + ratio * norm(turn.numbers) ** 2)
    small = Differences(_differences(*logarithms, LOGARITHM_UNIT), count > FEW)
    return Distance(min(gap, FAR), count, turn, peak, small)


def unpacked(hidden: str) -> tuple[int, ...]:
    raw = a2b_base64(hidden)
    return struct.unpack(f"<{len(raw) // 4}I", raw[: len(raw) // 4 * 4])


def _hidden(coordinates: Sequence[float], unit: float, key: Key) -> str:
    count = len(coordinates)
    words = []
    for number, pad, draw in zip(coordinates, key.words(b"pad", count), key.words(b"blur", count)):
        # With exact differences of both kinds, two files could be solved for a value's digits.
        blur = 0.75 + 0.5 * draw / _WORDS
        words.append((round(number * blur / unit) + pad) % _WORDS)
    return b2a_base64(struct.pack(f"<{count}I", *words), newline=False).decode()


def _differences(a: str, b: str, unit: float) -> list[float]:
    half = _WORDS // 2
    return [((x - y + half) % _WORDS - half) * unit for x, y in zip(unpacked(a), unpacked(b))]
