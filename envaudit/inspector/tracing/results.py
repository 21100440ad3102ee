"""What an operation gave or changed, and how much of that is kept for a finding to show."""

from __future__ import annotations

from collections import UserDict
from typing import Any

from ...common.libraries import USER
from ...common.tracing import A_RECORD, AN_OBJECT, NOTHING
from .callees import library_of_type
from .excuses import role_of
from .looks import SCALARS, Look, look_at, parts_of
from .operation import CODE_LOOK, Operation, Result, is_code, state_of
from .origins import Seen
from .passes import Bundle
from .previews import column_names, preview

_MOST_PARTS, _MOST_PARTS_AFTER_THE_FIRST_PASS = 40, 4  # more are folded, as several passes are


def results_of(operation: Operation, value: Any, seen: Seen) -> list[Result]:
    """Return what an operation gave, which has no name, and then each operand that it changed."""
    site, operands = operation.site, operation.operands
    if site.kind == "iterate":
        return []
    if site.kind in ("return", "test"):
        return [Result("", value, operands[0].look)] if operands else []
    if role_of(operation.callee.name) == "output":
        return [Result(f"input {n}", None, each.look) for n, each in enumerate(operands) if n]
    changes = []
    if not operation.is_plain and operation.may_have_changed_its_operands(value):
        changes = operation.changes(seen)
    if value is None and (changes or site.is_discarded or site.kind == "store"):
        return changes
    for index, change in enumerate(changes):
        if change.value is value:
            del changes[index]
            return [Result("", value, change.look), *changes]
    return [Result("", value, _look_at_result(operation, value, seen)), *changes]


def _look_at_result(operation: Operation, value: Any, seen: Seen) -> Look:
    if type(value) in SCALARS:
        return look_at(value)
    if is_code(value) and type(value).__name__ != "function":
        return CODE_LOOK
    look = seen.get(value) if operation.is_plain else None
    if look is None:
        look = look_at(value, operation.is_thorough())
        operation.track.work += look.work
        operation.remember(value, look, seen, operation.whole_of(value, look))
    return look


def is_bookkeeping(operation: Operation, value: Any) -> bool:
    """Return whether an attribute is only a way to reach something, and computes nothing."""
    if operation.callee.library == USER or not operation.operands:
        return True
    return is_code(value) or operation.callee.name.startswith("sys.std")


def has_changed_its_receiver(operation: Operation, results: list[Result]) -> bool:
    """Return whether a method has changed an object that cannot be read, as `fit` does."""
    receiver = operation.operands[0]
    if operation.is_plain or not receiver.look.is_opaque or not receiver.get:
        return False
    given, owner = results[0].value if results else None, receiver.get()
    if given is None or given is owner:
        return True
    return operation.site.is_method and owner is not None and operation.state != state_of(owner)


def keep(operation: Operation, bundle: Bundle, results: list[Result], shows_values: bool) -> None:
    """Put into a bundle what a finding would show of these results."""
    role = role_of(operation.callee.name)
    if not results:
        bundle.fields["shape"] = NOTHING
    if not results or role == "output":
        return
    _, value, look = results[0]
    if look.is_opaque:
        bundle.fields["shape"] = AN_OBJECT
        return
    if shows_values and role != "a variable":
        bundle.show(lambda: preview(value))
        if not bundle.first and not operation.is_plain:
            bundle.fields["columns"] = column_names(value)
    if operation.is_plain or bundle.count > 1:
        return
    bundle.fields["shape"] = _shape_of(value, look)
    if bundle.size == 1:
        parts = []
        for result in results:
            for part in parts_of(result.value, result.look):
                parts.append((".".join(filter(None, (result.name, part.name))), part))
        most = _MOST_PARTS_AFTER_THE_FIRST_PASS if bundle.first else _MOST_PARTS
        bundle.parts = parts if len(parts) <= most else []


def _shape_of(value: Any, look: Look) -> str:
    """Return a value's kind and size in a few words, which hold nothing of its content."""
    if look is CODE_LOOK:
        return AN_OBJECT
    kind = type(value)
    if kind.__name__ in ("DataFrame", "Table"):
        return "{} rows × {} columns".format(*value.shape)
    if kind.__name__ == "Series":
        return f"{len(value)} rows"
    if issubclass(kind, list):
        return f"a list of {list.__len__(value)}"
    if kind is tuple:
        return f"a tuple of {len(value)}"
    if issubclass(kind, (dict, tuple, UserDict)) or kind.__name__ == "Namespace":
        return A_RECORD
    is_told_by_its_summary = kind in SCALARS or kind.__module__ in ("numpy", "torch")
    return "" if is_told_by_its_summary or library_of_type(kind) == USER else kind.__name__
