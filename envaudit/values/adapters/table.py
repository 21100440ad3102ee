"""The table of adapters, by the classes that they read. Naming a class imports nothing."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable

from ..parts import Group, Labelled, Numbers, Objects, Part, Unread, Words

Adapter = Callable[[Any], Part]
BATCH = 4096  # Python objects at a time
_PARTS = (Numbers, Words, Objects, Group, Labelled, Unread)
_ADAPTERS: dict[str, Adapter] = {}


def reads(*classes: str) -> Callable[[Adapter], Adapter]:
    """Make a function the adapter of these classes and their subclasses.

    A class goes by its top-level module and its name, as in "pandas.DataFrame".
    """

    def register(adapter: Adapter) -> Adapter:
        _ADAPTERS.update(dict.fromkeys(classes, adapter))
        return adapter

    return register


def read(value: Any) -> Part:
    """Return what the adapter of the value's nearest class makes of it. A part stays as it is."""
    kind: type = type(value)
    if kind in _PARTS:
        part: Part = value
        return part
    return _adapter_for(kind)(value)


@lru_cache(maxsize=1024)
def _adapter_for(kind: type) -> Adapter:
    names = (f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in kind.__mro__)
    return next(_ADAPTERS[name] for name in names if name in _ADAPTERS)
