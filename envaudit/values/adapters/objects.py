"""Dataclasses, and any other object whose whole state is in its attributes."""

from __future__ import annotations

import struct
from typing import Any

from ..parts import Group, Labelled, Part, Unread, Words
from .arrays import foreign_array
from .table import reads

_POINTER = struct.calcsize("P")


@reads("builtins.function", "builtins.builtin_function_or_method", "builtins.type")
def named(value: Any) -> Part:
    """A function or a class goes by its name, unless it is made at run time and may hold data."""
    is_bound = not isinstance(getattr(value, "__self__", None), (type(None), type(struct)))
    if is_bound or "<" in value.__qualname__:
        return Unread(type(value).__name__, "it is code")
    return Words(type(value).__name__, [value.__qualname__])


@reads("builtins.object")
def plain_object(value: Any) -> Part:
    """Read the stored attributes. No property, `repr` or other method of the object is run."""
    kind = type(value)
    if hasattr(kind, "__dlpack__") or hasattr(kind, "__array_interface__"):
        return foreign_array(value)
    if hasattr(kind, "__next__"):
        return Unread(kind.__name__, "reading it would use it up")
    slots = _slots(kind)
    attributes = _attributes(value, slots)
    if not attributes or _has_compiled_state(kind, len(slots)):
        return Unread(kind.__name__, "no adapter reads it")
    names = sorted(attributes)
    members = [(name, attributes[name]) for name in names]
    return Labelled(Group(kind.__name__, members, is_an_object=True), [kind.__name__, *names])


def _slots(kind: type) -> dict[str, Any]:
    """Return the descriptor of each name in the `__slots__` of a class and its bases."""
    slots = {}
    for base in kind.__mro__:
        if "__slots__" in vars(base):
            for name, member in vars(base).items():
                if type(member).__name__ == "member_descriptor":
                    slots[name] = member
    return slots


def _attributes(value: Any, slots: dict[str, Any]) -> dict[str, Any]:
    attributes = {}
    if type(value).__dictoffset__:
        attributes.update(object.__getattribute__(value, "__dict__"))
    for name, slot in slots.items():
        try:
            attributes[name] = slot.__get__(value)
        except AttributeError:  # a slot that was never set
            continue
    return attributes


def _has_compiled_state(kind: type, slots: int) -> bool:
    """Return whether instances are larger than their attributes account for, as pickle asks too."""
    pointers = slots + (kind.__dictoffset__ > 0) + (kind.__weakrefoffset__ > 0)
    return kind.__basicsize__ > object.__basicsize__ + pointers * _POINTER or kind.__itemsize__ > 0
