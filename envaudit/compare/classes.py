"""Sorts things into classes by comparing each with the first of every class."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def join_class(leaders: list[T], newcomer: T, are_alike: Callable[[T, T], bool]) -> int:
    """Return the number of the first class whose leader is like the newcomer, or of a new one."""
    for number, leader in enumerate(leaders):
        if are_alike(leader, newcomer):
            return number
    leaders.append(newcomer)
    return len(leaders) - 1
