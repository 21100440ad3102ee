"""Takes a value apart, into the parts that hold no others.

Parts are numbered and not named, because keys and column names may be data too.
"""

from __future__ import annotations

from functools import reduce
from operator import mul
from typing import Any, Callable, Iterator, Union

from .parts import Group, Labelled, Numbers, Objects, Part, Unread, Words

MOST_ELEMENTS = 1 << 32
_DEEPEST = 32

Leaf = Union[Numbers, Words, Objects, Unread]
Reader = Callable[[Any], Part]


def leaves(value: Any, read: Reader) -> Iterator[tuple[str, Leaf]]:
    """Yield each leaf under its name. The only leaf of a value is named "". This never raises."""
    return _leaves(value, read, "", [], set())


def failure(kind: str, error: Exception) -> Unread:
    return Unread(kind, f"reading it raised {type(error).__name__}")


def _leaves(
    value: Any, read: Reader, name: str, above: list[int], seen: set[int]
) -> Iterator[tuple[str, Leaf]]:
    """`above` has the ids of the values that hold this one.

    `seen` has those of the objects met inside the outermost object, whose graph may be dense.
    """
    identity = id(value)
    if identity in above or identity in seen:
        yield name, Words("reference", [type(value).__name__])
        return
    if len(above) >= _DEEPEST:
        yield name, Unread(type(value).__name__, f"it lies more than {_DEEPEST} levels deep")
        return
    try:
        yield from _leaves_of_part(read(value), read, name, [*above, identity], seen)
    except Exception as error:
        yield name, failure(type(value).__name__, error)


def _leaves_of_part(
    part: Part, read: Reader, name: str, above: list[int], seen: set[int]
) -> Iterator[tuple[str, Leaf]]:
    prefix = f"{name}." if name else ""
    if isinstance(part, Labelled):
        yield from _leaves_of_part(part.part, read, name, above, seen)
        yield from _leaves(part.labels, read, f"{prefix}labels", above, seen)
    elif isinstance(part, Group):
        if part.is_an_object:
            seen = seen or set()
            seen.add(above[-1])
        for index, (_, member) in enumerate(part.members):
            yield from _leaves(member, read, f"{prefix}{index}", above, seen)
    elif isinstance(part, Numbers) and reduce(mul, part.shape, 1) > MOST_ELEMENTS:
        yield name, Unread(part.type, f"it has more than {MOST_ELEMENTS:,} elements")
    else:
        yield name, part
