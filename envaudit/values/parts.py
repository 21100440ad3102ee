"""What an adapter makes of a value. Contents come as they are asked for, so no part is a copy."""

from __future__ import annotations

from typing import Any, Callable, Iterable, NamedTuple, Sequence, Union

from .chunks import Chunk


class Numbers(NamedTuple):
    """Numbers of one dtype, in row order. `chunks` may be called more than once."""

    type: str
    dtype: str
    shape: Sequence[int]
    chunks: Callable[[], Iterable[Chunk]]


class Words(NamedTuple):
    """A value that its text gives exactly, such as a string or a date."""

    type: str
    pieces: Iterable[str]


class Objects(NamedTuple):
    """An array of Python objects, in lists of moderate length."""

    type: str
    dtype: str
    shape: Sequence[int]
    batches: Iterable[list[Any]]


class Group(NamedTuple):
    """A value that holds others, each under a name."""

    type: str
    members: Iterable[tuple[object, Any]]
    is_an_object: bool = False  # as opposed to a container; objects often refer to each other


class Labelled(NamedTuple):
    """A part with labels that are data too: a dict's keys, a frame's axes, an image's palette."""

    part: Part
    labels: Any


class Unread(NamedTuple):
    """A value that cannot be measured. `reason` never quotes it."""

    type: str
    reason: str


Part = Union[Numbers, Words, Objects, Group, Labelled, Unread]
