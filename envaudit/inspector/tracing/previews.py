"""Short texts that show a value, for a recording made with --values."""

from __future__ import annotations

from itertools import islice
from typing import Any

from ...values.parts import Group, Labelled, Numbers, Objects, Part, Words
from .looks import safe_reader

_LONGEST, _ITEMS, _COLUMNS = 300, 6, 40


def preview(value: Any) -> str:
    text = value if type(value) is str else _shown(safe_reader()(value), depth=2)
    return text[:_LONGEST].encode(errors="replace").decode()


def column_names(value: Any) -> list[str]:
    """Return the names of a frame's columns or a dict's keys, or none."""
    part = safe_reader()(value)
    if isinstance(part, Labelled) and isinstance(part.part, Group):
        return [str(name)[:_COLUMNS] for name, _ in islice(part.part.members, 256)]
    return []


def _shown(part: Part, depth: int) -> str:
    if isinstance(part, Labelled):
        return _shown(part.part, depth)
    if isinstance(part, Words):
        return next(iter(part.pieces), "")
    if isinstance(part, Group):
        if not depth:
            return "…"
        members = []
        for name, member in islice(part.members, _ITEMS + 1):
            text = _shown(safe_reader()(member), depth - 1)
            members.append(text if isinstance(name, int) else f"{name}: {text}")
        return _listed(members)
    if isinstance(part, Numbers):
        first = next(iter(part.chunks()), None)
        numbers = type(first)(first.numbers[: _ITEMS + 1]).tolist() if first else []
        items = [f"{each:.6g}" if isinstance(each, float) else str(each) for each in numbers]
    elif isinstance(part, Objects):
        items = [preview(each) for each in next(iter(part.batches), [])[: _ITEMS + 1]]
    else:
        return part.type
    return _listed(items) if part.shape else items[0]


def _listed(items: list[str]) -> str:
    return "[" + ", ".join(items[:_ITEMS]) + (", …]" if len(items) > _ITEMS else "]")
