"""Gives the original bytecode to whatever reads a function's: numba, torch.compile, cloudpickle.

Python announces each read of `__code__` just before it, which is when the code is put back.
"""

from __future__ import annotations

import ast
import os
import sys
from types import CodeType, FunctionType
from typing import Any, Callable, Iterator

from .expressions import TRACER
from .log import Log
from .projects import is_in_the_standard_library, is_the_users
from .sites import Source

_SIGNATURE_READERS = ("_envaudit", "_pytest", "pluggy", "IPython")  # they look at nothing else


class Originals:
    def __init__(self, log: Log, traced_file: Callable[[str, int], CodeType]) -> None:
        self.log, self.traced_file = log, traced_file
        self._trees: dict[str, ast.Module] = {}  # by the gate of each function in them
        self._modules: dict[tuple[int, str], CodeType] = {}

    def start(self) -> None:
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._hear)

    def remember(self, source: Source, tree: ast.Module) -> None:
        self._trees.update(dict.fromkeys(source.gates, tree))

    def trace_again(self, function: FunctionType) -> None:
        """Give traced code to a function of the user's that has been sent here as bytecode."""
        code = function.__code__
        path = code.co_filename
        if TRACER in code.co_names or not (os.path.isfile(path) and is_the_users(path)):
            return
        twin = _twin(code, self.traced_file(path, os.stat(path).st_mtime_ns))
        if twin and _gate_of(twin):
            function.__code__ = twin

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "object.__getattr__" or arguments[1] != "__code__":
            return
        function, reader = arguments[0], sys._getframe().f_back
        if reader is None or type(function) is not FunctionType:
            return
        module = str(reader.f_globals.get("__name__"))
        if module.startswith(_SIGNATURE_READERS):
            return
        traced = function.__code__
        tree = self._trees.get(_gate_of(traced)) if TRACER in traced.co_names else None
        # `inspect` and its like read it for a signature. `dis` shows it.
        if tree is None or (module != "dis" and is_in_the_standard_library(_file_of(module))):
            return
        original = _twin(traced, self._compiled(tree, traced.co_filename))
        if original:
            function.__code__ = original
            library = module.partition(".")[0] if "-packages" in _file_of(module) else "the script"
            self.log.leave_out(f"the inside of functions whose bytecode {library} has read")

    def _compiled(self, tree: ast.Module, path: str) -> CodeType:
        if (id(tree), path) not in self._modules:
            flags = getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)
            self._modules[id(tree), path] = compile(tree, path, "exec", flags, dont_inherit=True)
        return self._modules[id(tree), path]


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


def _all_in(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _all_in(constant)


def _gate_of(code: CodeType) -> str:
    """Return the name of a traced function's gate, or "" for any other code."""
    if TRACER in code.co_names:
        for constant in code.co_consts[:2]:  # only the docstring comes before it
            is_text = isinstance(constant, str)
            if is_text and constant.startswith("function ") and constant.count(" ") == 1:
                return str(constant)
    return ""


def _twin(code: CodeType, module: CodeType) -> CodeType | None:
    """Return the same function in another compilation of its module."""
    wanted = code.co_name, code.co_firstlineno, code.co_freevars
    for other in _all_in(module):
        if (other.co_name, other.co_firstlineno, other.co_freevars) == wanted:
            return other
    return None
