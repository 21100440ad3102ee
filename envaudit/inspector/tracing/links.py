"""Links an operation to the passes that its inputs came from, and notes what it has made.

`sources` explain inputs that differ. `through` are passes that may have changed something which
cannot be read, such as a model, and so may explain any result.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Sequence
from weakref import ref

from ...common.libraries import USER
from .callees import PYTHON, library_of_type
from .looks import CONTAINERS, Look
from .operation import Operation, may_be_weakly_held
from .origins import History, Known, Origins, Written, keys_of_objects
from .passes import Bundle
from .paths import checksum, file_at

_ACCESSES = ("subscript", "item", "attribute")
_NUMBER_FORMS = ("int", "bool", "NoneType")  # many passes give the same such value


class Links:
    def __init__(self, origins: Origins, operation: Operation) -> None:
        self.origins, self.operation = origins, operation
        self.sources: list[int] = []
        self.through: list[int] = list(operation.returned)
        self.histories: list[History] = []  # of the objects that it may change
        self.labels: list[bytes] = []  # of what the objects and files among its inputs hold

    def follow_operands(self) -> None:
        origins, operation = self.origins, self.operation
        is_any_unknown = False
        for position, operand in enumerate(operation.operands):
            look = operand.look
            if not look.is_opaque and look.form != "code":
                makers = origins.makers(look)
                self.sources += makers
                # Many passes may give the same small value, so the latest need not be its maker.
                is_any_unknown = is_any_unknown or not makers or not look.parts
            for known in operand.objects:
                is_any_unknown = is_any_unknown or not known.history.latest
                self._follow_object(known, position)
            self._follow_closure(operand.get() if operand.get else None)
        if is_any_unknown:
            self.sources += origins.setters(operation.site.reads)

    def follow_result(self, result: Look) -> None:
        """A value that is merely taken out of another was made by whatever first gave it."""
        operation = self.operation
        if operation.site.kind in _ACCESSES or operation.callee.library == USER:
            makers = self.origins.makers(result)
            if operation.is_plain:
                self.sources += makers
            elif result.form not in _NUMBER_FORMS and operation.site.kind == "item":
                self.through += makers

    def follow_files(self, bundle: Bundle, is_read: bool) -> list[str]:
        """Link the files that this run wrote, note any others, and return those written now."""
        # Libraries also write files that they remove at once, as Python does when it imports.
        written = [path for path in self.operation.written if file_at(path).size >= 0]
        for before in self.operation.files:
            own = self.origins.files.get(before.path)
            if before.path in written or file_at(before.path) != before:
                written.append(before.path)
            elif own:
                self.through.append(own.history.latest)
                bundle.note("written_by", own.by if before.size >= 0 else b"")
            elif is_read and before.size >= 0:
                bundle.note("file", checksum(before))
            if is_read and before.size >= 0 and before.path not in written:
                self.labels.append(os.path.basename(before.path).encode(errors="replace"))
        return written

    def follow_generators(self, bundle: Bundle, after: dict[str, list[str]]) -> bool:
        """Note the global generators that it drew from or seeded, and return whether it did."""
        before = self.operation.generators or {}
        drawn = [name for name in before if after.get(name, before[name]) != before[name]]
        for name in drawn:
            bundle.note("draws_before", ascii(before[name]).encode())
            bundle.note("draws_after", ascii(after[name]).encode())
            self.sources.append(self.origins.generators.get(name, 0))
            self.origins.generators[name] = bundle.number
        return bool(drawn)

    def follow_weights(self, number: int, has_run_a_model: bool) -> bool:
        """Link what runs or trains a torch model. An optimiser changes weights behind its back."""
        torch, operation = sys.modules.get("torch"), self.operation
        if torch is None or operation.site.kind == "attribute" or not hasattr(torch, "optim"):
            return False
        values = (operand.get() for operand in operation.operands if operand.get)
        is_backward = operation.site.label == "backward"
        if not (has_run_a_model or is_backward or any(_has_weights(torch, x) for x in values)):
            return False
        if self.origins.weights:
            self.through.append(self.origins.weights)
        if not operation.callee.is_builtin:
            self.origins.weights = number
        return True

    def note_result(self, value: Any, look: Look, number: int, label: bytes) -> History | None:
        """Remember what has made a result, and return its history if it is an object."""
        origins = self.origins
        if not look.is_opaque:
            origins.note_value(look, number)
        history = None
        for key in keys_of_objects(value, look):
            history = origins.history(key)
            if history and (history.alive or self.operation.is_plain):
                linked = self.sources if key[1] in CONTAINERS else self.through
                linked.append(history.latest)
                history.latest = number
            else:
                history = History(number, label)
                origins.objects.put(key, history)
        if not (look.is_opaque and history):
            return None
        if may_be_weakly_held(value):
            history.alive = ref(value)
        return history

    def note_written(self, paths: Sequence[str], history: History) -> None:
        operation = self.operation
        written = Written(history, f"{operation.site.id} {operation.track.passes}".encode())
        for path in paths:
            earlier = self.origins.files.get(path)
            if earlier:  # it may have been appended to
                self.through.append(earlier.history.latest)
            self.origins.files.put(path, written)
            if os.path.dirname(path) != os.getcwd():
                self.origins.files.put(os.path.dirname(path), written)

    def _follow_object(self, known: Known, position: int) -> None:
        operation, (history, kind, is_read) = self.operation, known
        is_a_container = kind in CONTAINERS
        if operation.callee.library == USER and operation.returned:
            return  # what the user's own function gave is known from the inside
        (self.sources if is_read else self.through).append(history.latest)
        if not history.latest and not is_a_container:
            self.through += self.origins.setters(operation.site.reads)
        self.labels.append(history.label)
        if operation.site.kind == "store":
            may_change_it = position == 0
        elif operation.site.kind not in ("call", "operator") or operation.callee.library == USER:
            may_change_it = False
        elif position == 0:
            may_change_it = not is_a_container or operation.may_have_changed_its_operands(False)
        elif "file" in operation.site.keywords and library_of_type(kind) == PYTHON:
            may_change_it = not is_a_container  # the stream of a `print`
        else:
            only_shows_it = operation.callee.is_builtin or operation.callee.name[:4] == "logg"
            may_change_it = not (is_a_container or only_shows_it)
        if may_change_it:
            self.histories.append(history)

    def _follow_closure(self, value: Any) -> None:
        """A function may be compiled or sent away, with the variables that it uses."""
        if type(value).__name__ == "function" and not self.operation.returned:
            code = value.__code__
            self.through += self.origins.setters((*code.co_freevars, *code.co_names))


def _has_weights(torch: Any, value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, (torch.nn.Parameter, torch.optim.Optimizer)):
        return True
    if not issubclass(kind, torch.nn.Module) or "_modules" not in vars(value):
        return False
    return any(vars(module).get("_parameters") for module in torch.nn.Module.modules(value))
