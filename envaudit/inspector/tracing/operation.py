"""One operation while it runs: its operands before it, and what it gave or changed after it."""

from __future__ import annotations

from types import FunctionType, MethodType, ModuleType
from typing import Any, Callable, NamedTuple, Sequence
from weakref import ref

from ...common.libraries import USER
from .callees import PLAIN, PYTHON, callee_at, is_a_function, library_of_type
from .looks import CONTAINERS, SCALARS, Look, look_at
from .origins import Known, Origins, Seen
from .passes import Bundle, Track
from .paths import File, file_named_by
from .sites import Site

_STATELESS = ("ufunc", "_ArrayFunctionDispatcher", "method")
_BUILTINS = SCALARS | CONTAINERS | {range, bytes, complex, slice}
_HANDED_ON = ("return", "test", "text", "build")
_REMEMBERED = ("ndarray", "DataFrame", "Series", "Table", "csr_matrix", "Tensor", "Image")
_LOOK_AT_NO_MEMBER = ("builtins.len", "builtins.isinstance", "builtins.enumerate", "builtins.zip")
CODE_LOOK = Look(b"code", b"code", "code")


class Operand(NamedTuple):
    look: Look
    kind: type
    identity: int
    # Gives the value, or None once it has gone. pandas warns by how many references there are.
    get: Callable[[], Any] | None = None
    objects: Sequence[Known] = ()  # found at once, since the value may be gone by the end


class Result(NamedTuple):
    name: str  # of an operand that was changed, or "" for what the operation gave
    value: Any
    look: Look


class Operation:
    callee = PLAIN
    is_over_a_container = False
    is_muting = False  # nothing that runs inside it is traced
    generators: dict[str, list[str]] | None = None  # their states before it
    state: Sequence[int] = ()  # the ids of its receiver's attributes before it
    ancestors: Sequence[tuple[Any, Look]] = ()
    bundle: Bundle | None = None
    within: Operation | None = None  # the library's call that has called the user's code
    model_calls = loose_returns = 0  # how many there had been before it

    def __init__(self, site: Site, track: Track, frame: int) -> None:
        self.site, self.track, self.frame = site, track, frame
        self.operands: list[Operand] = []
        self.libraries: list[str] = []  # of the operands' types
        self.files: list[File] = []
        self.written: list[str] = []
        self.returned: list[int] = []  # the passes in which the user's code gave it a value

    @property
    def is_plain(self) -> bool:
        """Whether no library has a part in it."""
        if self.callee.library == USER or self.site.kind in ("return", "test", "build"):
            return True
        if self.site.kind == "item":  # `zip` and its like may hold a library's iterator
            return self.is_over_a_container
        return self.callee.is_builtin and not self.libraries

    def take(self, position: int, value: Any, seen: Seen, origins: Origins) -> None:
        """Note an operand. The first tells what is called."""
        site, kind = self.site, type(value)
        if position == 0 and site.kind not in _HANDED_ON:
            self.callee = callee_at(site, value)
            self.is_over_a_container = kind in _BUILTINS
        elif site.kind == "operator" and kind.__name__ == "_Environ":  # as after `in`
            self.callee = callee_at(site, value)
        if kind is MethodType:  # which stands for the object that it is bound to
            value, kind = value.__self__, type(value.__self__)
        if kind in SCALARS:
            operand = Operand(look_at(value), kind, 0)
        elif is_code(value) and (position == 0 or kind is not FunctionType):
            operand = Operand(CODE_LOOK, kind, 0)
        else:
            look = self._look(value, seen, position)
            # numpy will not resize an array that there is any other reference to.
            getter = None if site.label == "resize" else _getter(value)
            operand = Operand(look, kind, id(value), getter, origins.objects_in(value, look))
        if position == 0:
            self.operands.insert(0, operand)  # the value of an assignment has come before it
        else:
            self.operands.append(operand)
        if site.kind == "call" and self.has_to_do_with_files():
            file = file_named_by(value)
            if file:
                self.files.append(file)

    def continue_from(self, loop: Operation, returned: list[int]) -> None:
        """Make this the taking of an item in that loop."""
        name = loop.callee.name.replace("a loop over", "an item of")
        self.callee, self.libraries = loop.callee._replace(name=name), loop.libraries
        self.is_over_a_container = loop.is_over_a_container
        self.returned = [*returned, loop.bundle.number] if loop.bundle else returned

    def has_to_do_with_files(self) -> bool:
        return self.callee.library != USER and not self.callee.is_builtin

    def _look(self, value: Any, seen: Seen, position: int) -> Look:
        kind = type(value)
        if kind not in _BUILTINS:
            self.note_library(library_of_type(kind))
        look = seen.get(value) if kind.__name__ in _REMEMBERED else None
        if look is None:
            look = look_at(value, self.is_thorough(position))
            self.track.work += look.work
            self.remember(value, look, seen)
        if position == 0 and self.site.label == "resize":
            seen.release()
        elif position == 0:
            self.ancestors = seen.ancestors(value)
            self.state = state_of(value) if look.is_opaque and self.site.is_method else ()
        return look

    def note_library(self, library: str) -> None:
        if library not in (PYTHON, USER) and library not in self.libraries:
            self.libraries.append(library)

    def is_thorough(self, position: int = -1) -> bool:
        """Return whether to read a long container. Python's own methods need not, and are many."""
        if self.site.kind == "store" and position > 0 and not self.operands:
            return True
        if self.callee.library == USER or self.callee.name in _LOOK_AT_NO_MEMBER:
            return False
        is_a_function = self.site.kind == "call" and not self.site.is_method
        return is_a_function or not self.is_plain

    def remember(self, value: Any, look: Look, seen: Seen, parent: Any = None) -> None:
        """`parent` is the value that this one is a part of, or a way into, as `frame.loc` is."""
        is_worth_it = type(value).__name__ in _REMEMBERED or (parent and look.is_opaque)
        if is_worth_it and may_be_weakly_held(value):
            seen.put(value, look, parent)

    def whole_of(self, result: Any, look: Look) -> Any:
        """Return a weak reference to the array, frame or image that a result is a way into."""
        operands = [each for each in self.operands if isinstance(each.get, ref)]
        if not operands or any(each.identity == id(result) for each in operands):
            return None
        is_an_access = self.site.kind in ("subscript", "attribute")
        if not is_an_access and not (self.site.kind == "call" and look.is_opaque):
            return None
        if operands[0].kind.__name__ in _REMEMBERED:
            return operands[0].get
        return self.ancestors[0][0] if is_an_access and self.ancestors else None

    def may_have_changed_its_operands(self, result: Any) -> bool:
        site = self.site
        if site.kind == "store":
            return True
        if site.kind not in ("call", "operator") or self.callee.library == USER:
            return False
        if result is None or site.is_discarded or "out" in site.keywords or site.label == "pop":
            return True
        return any(operand.identity == id(result) for operand in self.operands)

    def changes(self, seen: Seen) -> list[Result]:
        """Look again, and return each operand that has changed."""
        candidates: list[tuple[str, Any, Look]] = []
        for position, operand in enumerate(self.operands):
            is_written_to = self.site.kind != "store" or position == 0
            if operand.get and is_written_to and not operand.look.is_opaque:
                candidates.append((f"input {position}", operand.get(), operand.look))
        for depth, (alive, look) in enumerate(self.ancestors):
            candidates.append((f"base {depth}", alive(), look))
        found, looks = [], []
        for name, value, before in candidates:
            if value is not None:
                after = look_at(value, self.is_thorough())
                self.track.work += after.work
                looks.append((value, after))
                if (after.token, after.form) != (before.token, before.form):
                    found.append(Result(name, value, after))
        has_gone = any(value is None for _, value, _ in candidates)  # as a view that was written to
        if has_gone or any(type(value) not in CONTAINERS for _, value, _ in found):
            seen.forget()
        for value, after in looks:
            self.remember(value, after, seen)
        return found


def is_code(value: Any) -> bool:
    """Return whether it is a module, a class or a function, none of which is a result."""
    kind = type(value)
    return (
        issubclass(kind, (ModuleType, type)) or is_a_function(kind) or kind.__name__ in _STATELESS
    )


def may_be_weakly_held(value: Any) -> bool:
    """The user's own objects are not, since a weak reference shows in their `__weakref__`."""
    kind = type(value)
    return bool(kind.__weakrefoffset__) and library_of_type(kind) != USER


def _getter(value: Any) -> Callable[[], Any]:
    return ref(value) if may_be_weakly_held(value) else lambda: value


def state_of(value: Any) -> list[int]:
    """Return something that changes when any of an object's attributes is set to another value."""
    try:
        return list(map(id, object.__getattribute__(value, "__dict__").values()))
    except (AttributeError, TypeError):
        return []
