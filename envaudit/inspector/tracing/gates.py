"""Thins a very hot loop or function by its count, so that every run traces the same passes."""

from __future__ import annotations

from itertools import chain, repeat
from typing import Callable, Dict

EVERY_PASS = 2048  # up to this many are all traced
_SAMPLES = 64  # after that, this many each time that the count doubles


def _schedule() -> tuple[list[bool], list[int]]:
    """Return a run of traced passes, then one of others, and so on, and the length of each run."""
    lengths = [EVERY_PASS]
    for doubling in range(40):
        # An odd stride does not fall in step with a loop over a power of two.
        lengths += [(EVERY_PASS << doubling) // _SAMPLES, 1] * _SAMPLES
    return [index % 2 == 0 for index in range(len(lengths))], lengths


_IS_TRACED, _LENGTHS = _schedule()


class Gates(Dict[str, Callable[[], bool]]):
    """For each loop and function, a function that says whether to trace its next pass."""

    def __missing__(self, name: str) -> Callable[[], bool]:
        # No Python code runs in these iterators, so they are quick, and safe between threads.
        self[name] = chain.from_iterable(map(repeat, _IS_TRACED, _LENGTHS)).__next__
        return self[name]
