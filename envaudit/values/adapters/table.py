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
    base, adapter = adapter_for(kind)
    part = adapter(value)
    if base.__module__ == "builtins" and base not in (kind, object, type):
        return _with_attributes(part, value)
    return part


@lru_cache(maxsize=1024)
def adapter_for(kind: type) -> tuple[type, Adapter]:
    """Return the nearest base of a class that has an adapter, and that adapter."""
    for base in kind.__mro__:
        library = str(base.__module__).partition(".")[0]
        adapter = _ADAPTERS.get(f"{library}.{base.__name__}")
        if adapter:
            return base, adapter
    raise LookupError("not even `object` has an adapter")


def _with_attributes(part: Part, value: Any) -> Part:
    """A subclass of a dict, a tuple or a string may hold more than its items."""
    stored = vars(value) if type(value).__dictoffset__ else {}
    public = {name: stored[name] for name in stored if not name.startswith("_")}
    if not public:
        return part
    if isinstance(part, Labelled):
        return Labelled(part.part, [part.labels, public])
    return Labelled(part, public)
