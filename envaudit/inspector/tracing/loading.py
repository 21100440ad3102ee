"""Has the user's own files traced, however Python comes to compile them. Nothing is cached."""

from __future__ import annotations

import ast
import os
import runpy
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from io import FileIO
from types import CodeType
from typing import Any, Callable

from .bytecode import Originals
from .log import Log
from .patching import wrap
from .projects import is_the_users, module_path, shown_path
from .rewriting import rewritten
from .sites import Source


class Loader:
    def __init__(self, log: Log, passphrase: str) -> None:
        self.log, self.passphrase = log, passphrase
        self.originals = Originals(log, self.traced_file)
        self.script = ""  # the path of the file that runs as `__main__`
        self.traced_file = lru_cache(maxsize=None)(self.traced_file)  # type: ignore[method-assign]

    def start(self) -> None:
        wrap(SourceFileLoader, "get_code", self._get_code)
        wrap(runpy, "_get_code_from_file", self._get_code_from_file)
        self.originals.start()

    def script_code(self, path: str) -> CodeType:
        """Return the code of the file that is to run as `__main__`."""
        self.script = path
        return self.traced_file(path, os.stat(path).st_mtime_ns)

    def traced_file(self, path: str, modified: int) -> CodeType:
        """Return a file's code. `modified` is there so that an edited file is compiled anew."""
        with FileIO(path) as file:
            content = file.read()
        return self.compiled(ast.parse(content, path), self.source(path, content), path)

    def source(self, path: str, content: bytes) -> Source:
        name = "__main__" if path == self.script else module_path(path)
        return Source(shown_path(path), name, decode_source(content), self.passphrase)

    def compiled(self, tree: ast.Module, source: Source, path: str) -> CodeType:
        """Return a module's traced code or, if Python cannot compile that, its original code."""
        try:
            return compile(self.traced_tree(tree, source), path, "exec", dont_inherit=True)
        except (RecursionError, SyntaxError, ValueError) as error:
            failure = type(error).__name__
        code = compile(tree, path, "exec", dont_inherit=True)  # which raises if it is at fault
        self.log.leave_out(f"{source.file}, where tracing raised {failure}", is_limit=False)
        return code

    def traced_tree(self, tree: ast.Module, source: Source) -> ast.Module:
        traced = rewritten(tree, source)
        self.originals.remember(source, tree)
        self.log.note_source(source)
        return traced

    def _get_code(self, original: Callable[..., Any], loader: Any, name: str) -> Any:
        path = loader.path
        if name.startswith("_envaudit") or not path.endswith(".py") or not is_the_users(path):
            return original(loader, name)
        if type(loader).source_to_code is not SourceFileLoader.source_to_code:
            self.log.leave_out(f"{shown_path(path)}, which {type(loader).__name__} rewrites")
            return original(loader, name)
        return self.traced_file(path, os.stat(path).st_mtime_ns)

    def _get_code_from_file(self, original: Callable[..., Any], *arguments: Any) -> Any:
        """This is how a spawned worker gets the script, and how `runpy.run_path` gets any file."""
        found = original(*arguments)
        # Its place among the arguments depends on the Python.
        files = [os.path.abspath(each) for each in arguments if str(each).endswith(".py")]
        if not files or not is_the_users(files[0]):
            return found
        path = files[0]
        self.script = self.script or path
        code = self.traced_file(path, os.stat(path).st_mtime_ns)
        return (code, *found[1:]) if isinstance(found, tuple) else code
