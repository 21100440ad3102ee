"""What an operation calls, and which library owns that. No code of the callee's is run."""

from __future__ import annotations

import sys
from functools import lru_cache, partial
from inspect import signature
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from ...common.libraries import LIBRARIES, USER
from .projects import is_in_the_standard_library, is_the_users
from .sites import Site

PYTHON = "python"
_LIBRARY_OF_MODULE = {library.module.split(".")[0]: key for key, library in LIBRARIES.items()}
_FUNCTIONS = (FunctionType, BuiltinFunctionType)
_COMPILED_FUNCTIONS = ("cython_function_or_method", "fused_cython_function", "nb_func")
_MOST_AT_A_SITE = 16
_DESCRIPTIONS = {
    "subscript": "{}.__getitem__",
    "store": "an assignment to {}",
    "iterate": "a loop over {}",
    "item": "an item of {}",
    "operator": "an operator on {}",
    "attribute": "an attribute of {}",
}


class Callee(NamedTuple):
    name: str  # as in "pandas.DataFrame.sum". It holds no name of the user's own
    library: str
    function: Any = None
    is_bound: bool = False  # its first parameter is not among the call's arguments

    @property
    def is_builtin(self) -> bool:
        return self.name.startswith("builtins.") or " builtins." in self.name


OWN = Callee("your own code", USER)
PLAIN = Callee("builtins.", PYTHON)


def callee_at(site: Site, subject: Any) -> Callee:
    """Return what a site calls, given its first operand."""
    kind = type(subject)
    key: Any = kind
    if kind is FunctionType:
        key = subject.__module__, subject.__qualname__
    elif issubclass(kind, (type, ModuleType, partial)) or is_a_function(kind):
        key = id(subject), kind
    elif kind is MethodType:
        key = id(subject.__func__), type(subject.__self__)
    callee: Callee | None = site.callees.get(key)
    if callee is None:
        callee = _resolved(site, subject)
        # A module may load its members late, and an id is reused once its object has gone.
        is_settled = callee.function is not None or not issubclass(kind, ModuleType)
        if is_settled and kind is not partial and len(site.callees) < _MOST_AT_A_SITE:
            site.callees[key] = callee
    return callee


@lru_cache(maxsize=1024)
def library_of(module: str) -> str:
    """Return the key of a module's library: PYTHON, USER, or mostly its top-level name."""
    top = module.partition(".")[0]
    if top in sys.builtin_module_names:
        return PYTHON
    for name in (module, top):
        found = vars(sys.modules[name]) if name in sys.modules else {}
        file = found.get("__file__")
        if name in ("__main__", "__mp_main__"):
            return USER
        if isinstance(file, str):
            if is_in_the_standard_library(file):
                return PYTHON
            return USER if is_the_users(file) else _LIBRARY_OF_MODULE.get(top, top)
    return top if top in sys.modules else USER


def is_a_function(kind: type) -> bool:
    """Cython and nanobind each have a type of their own for that."""
    return kind in _FUNCTIONS or kind.__name__ in _COMPILED_FUNCTIONS


def library_of_type(kind: type) -> str:
    return library_of(_module_of(kind))


def defaults_left_out(site: Site, callee: Callee) -> dict[str, str]:
    """Return the library's default for each parameter that a call leaves out, if it is simple."""
    if type(callee.function) is not FunctionType or callee.library in (PYTHON, USER):
        return {}
    try:
        parameters = list(signature(callee.function).parameters.values())
    except (TypeError, ValueError):
        return {}
    defaults = {}
    for position, parameter in enumerate(parameters[callee.is_bound :]):
        by_position = position < site.positionals and parameter.kind != parameter.KEYWORD_ONLY
        if by_position or parameter.name in site.keywords or parameter.default is parameter.empty:
            continue
        default = parameter.default
        is_simple = type(default) in (bool, int, float, type(None))
        is_a_word = type(default) is str and default.isidentifier()
        defaults[parameter.name] = repr(default) if is_simple or is_a_word else "…"
    return defaults


def _resolved(site: Site, subject: Any) -> Callee:
    kind = type(subject)
    if site.kind == "call" and not site.is_method:
        return _of_callable(subject)
    if site.kind in ("call", "attribute"):
        if issubclass(kind, ModuleType):
            return _of_module_member(subject, site.label)
        owner = subject if issubclass(kind, type) else kind
        member = _of_class_member(owner, site.label, is_bound=owner is kind)
        if member:
            return member
        if site.kind == "call":  # a callable that the object holds, such as a model's layer
            held = _attributes(subject)
            held = held.get(site.label, held.get("_modules", {}).get(site.label))
            if callable(held):
                return _of_callable(held)
    base = _nearest_installed(kind) if site.kind in ("iterate", "item", "subscript") else kind
    library = library_of_type(base)
    if library == USER:
        return OWN
    if site.kind == "call":
        return Callee(f"{_name_of(base)}.{site.label}", library)
    return Callee(_DESCRIPTIONS.get(site.kind, "{}").format(_name_of(base)), library)


def _of_callable(function: Any) -> Callee:
    kind = type(function)
    if kind is partial:
        return _of_callable(function.func)._replace(function=None)
    if kind is MethodType:
        return _of_callable(function.__func__)._replace(is_bound=True)
    if is_a_function(kind):
        module = function.__module__ or _module_of(type(getattr(function, "__self__", None)))
        library = library_of(str(module))
        name = f"{str(module).partition('.')[0]}.{function.__qualname__}"
        return OWN if library == USER else Callee(name, library, function)
    if issubclass(kind, type):
        made_by = _of_class_member(function, "__init__", is_bound=True)
        if library_of_type(function) != USER:
            own = Callee(_name_of(function), library_of_type(function), None, True)
            return own._replace(function=made_by and made_by.function)
        is_inherited = made_by and made_by.library != PYTHON
        return made_by if made_by and is_inherited else OWN
    if kind.__name__ == "ufunc":
        return Callee(f"numpy.{function.__name__}", "numpy")
    wrapped = _attributes(function).get("__wrapped__")
    if wrapped is not None and _of_callable(wrapped).library != USER:
        return _of_callable(wrapped)
    called = _of_class_member(kind, "__call__", is_bound=True) or OWN
    return called._replace(name=called.name.replace(".__call__", "()"))


def _of_module_member(module: ModuleType, label: str) -> Callee:
    name, member = str(vars(module).get("__name__")), vars(module).get(label)
    library = library_of(name)
    if library == USER:
        return _of_callable(member) if callable(member) else OWN
    if name in ("posixpath", "ntpath"):
        name = "os.path"
    found = _of_callable(member) if callable(member) else PLAIN._replace(function=member)
    return Callee(f"{name}.{label}", library, found.function or member, found.is_bound)


def _of_class_member(owner: type, label: str, is_bound: bool) -> Callee | None:
    for base in owner.__mro__:
        if label in vars(base):
            library = library_of_type(base)
            if library == USER:
                return OWN
            member = vars(base)[label]
            is_bound = type(member) is classmethod or (
                is_bound and type(member) is not staticmethod
            )
            function = member.__func__ if type(member) in (classmethod, staticmethod) else member
            # A library's class is known by its own name, whichever base has the method.
            named = _nearest_installed(owner)
            if library_of_type(named) != PYTHON:
                library = library_of_type(named)
            return Callee(f"{_name_of(named)}.{label}", library, function, is_bound)
    return None


def _nearest_installed(kind: type) -> type:
    """Return a class or, for one of the user's, its nearest base from a library, if it has one."""
    installed = [base for base in kind.__mro__[:-1] if library_of_type(base) != USER]
    return installed[0] if installed else kind


def _attributes(subject: Any) -> dict[str, Any]:
    try:
        return dict(object.__getattribute__(subject, "__dict__"))
    except (AttributeError, TypeError):
        return {}


def _module_of(kind: type) -> str:
    module = kind.__module__
    return module if isinstance(module, str) else "builtins"


def _name_of(kind: type) -> str:
    return f"{_module_of(kind).partition('.')[0]}.{kind.__name__}"
