"""Random projections: 32 sums of a list's numbers that keep the distance between two lists.

Each of four rounds adds every number, with a random sign, to one of that round's eight sums.
Released files hold these sums, so the signs must never change.
"""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from hashlib import shake_128
from operator import itemgetter
from typing import Any, Sequence

from .chunks import ROUNDS

BUCKETS = 8
COUNT = ROUNDS * BUCKETS


def project(numbers: Sequence[float]) -> list[float]:
    """Return the COUNT projections, round by round."""
    padded = [*numbers, 0]
    sums = [sum(pick(padded)) for pick in _pickers(len(numbers))]
    return [added - subtracted for added, subtracted in zip(sums[::2], sums[1::2])]


@lru_cache(maxsize=256)
def _pickers(length: int) -> list[Any]:
    groups = _groups(max(1024, 1 << length.bit_length()))
    # The padding is picked twice, because itemgetter needs two items to give a tuple.
    return [itemgetter(-1, -1, *group[: bisect_left(group, length)]) for group in groups]


@lru_cache(maxsize=None)
def _groups(length: int) -> list[list[int]]:
    """Return the positions that each projection adds, each followed by those that it subtracts."""
    groups: list[list[int]] = [[] for _ in range(2 * COUNT)]
    for index, draw in enumerate(shake_128(b"projections").digest(ROUNDS * length)):
        position, round_ = divmod(index, ROUNDS)
        groups[round_ * 2 * BUCKETS + draw % (2 * BUCKETS)].append(position)
    return groups
