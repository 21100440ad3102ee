"""Random projections: 32 sums of a list's numbers that keep the distance between two lists.

Each of four rounds adds every number, with a random sign, to one of that round's eight sums.
Released files hold these sums, so the signs must never change.
"""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from hashlib import shake_128
from itertools import islice
from operator import itemgetter
from typing import Any, Sequence

from .chunks import ROUNDS

BUCKETS = 8
COUNT = ROUNDS * BUCKETS
_GROUP_OF_DRAW = bytes(draw % (2 * BUCKETS) for draw in range(256))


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
    draws = shake_128(b"projections").digest(ROUNDS * length).translate(_GROUP_OF_DRAW)
    groups = []
    for round_ in range(ROUNDS):
        group_of = draws[round_::ROUNDS]  # by position
        # Sorting and cutting is faster than a loop over positions, and keeps each group in order.
        positions = iter(sorted(range(length), key=group_of.__getitem__))
        for group in range(2 * BUCKETS):
            groups.append(list(islice(positions, group_of.count(group))))
    return groups
