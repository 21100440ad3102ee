"""The one way to read and compare version numbers."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from packaging.version import Version


def public(version: str) -> str:
    """Return a version without its build's label: 2.13.0+cpu is a build of 2.13.0."""
    return version.partition("+")[0]


def label(version: str) -> str:
    """Return the build's label in a version, or "" if it has none."""
    return version.partition("+")[2]


@lru_cache(maxsize=4096)
def parsed(version: str) -> Version | None:
    """Return a version without its label or a closing `.*`, or None if it follows no standard."""
    from packaging.version import Version  # slow to import, and equal versions never get here

    try:
        return Version(public(version).rstrip(".*"))
    except ValueError:
        return None


def numbers(version: str) -> tuple[int, ...]:
    """Return (2, 13, 0) for 2.13.0rc1, and () for a version that is unknown or cannot be read."""
    found = parsed(version)
    return found.release if found else ()


def differ(a: str, b: str) -> bool:
    """Return whether two versions are known to be of different releases.

    An empty one is unknown, 3.8.* stands for any 3.8, and 0.6 is 0.6.0.
    """
    if not a or not b or public(a) == public(b):
        return False
    if not (parsed(a) and parsed(b)):
        return True
    if "*" in a + b:
        return any(x != y for x, y in zip(numbers(a), numbers(b), strict=False))
    return parsed(a) != parsed(b)
