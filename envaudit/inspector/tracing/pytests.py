"""Traces a run of pytest: its rewritten test modules too, and each test by itself."""

from __future__ import annotations

import ast
from hashlib import blake2b
from typing import Any, Callable

from ...common.privacy import anonymous
from .loading import Loader
from .patching import ImportWatcher, wrap
from .projects import is_the_users
from .tracer import Tracer


class PytestWatcher:
    def __init__(self, tracer: Tracer, loader: Loader) -> None:
        self.tracer, self.loader = tracer, loader
        self.is_running = False
        self._tree: ast.Module | None = None  # the latest whose asserts pytest has rewritten

    def start(self, imports: ImportWatcher) -> None:
        imports.after("_pytest.assertion.rewrite", self._watch_rewriting)
        imports.after("_pytest.runner", lambda runner: wrap(runner, "call_and_report", self._phase))

    def _watch_rewriting(self, rewrite: Any) -> None:
        wrap(rewrite, "rewrite_asserts", self._rewrite_asserts)
        wrap(rewrite, "_rewrite_test", self._rewrite_test)
        wrap(rewrite, "_read_pyc", self._read_pyc)
        wrap(rewrite, "_write_pyc", self._write_pyc)

    def _rewrite_asserts(self, original: Callable[..., None], tree: ast.Module, *rest: Any) -> None:
        original(tree, *rest)
        for node in ast.walk(tree):  # pytest gives some of its nodes a start and no end
            if hasattr(node, "lineno") and getattr(node, "end_lineno", 0) is None:
                vars(node).update(end_lineno=node.lineno, end_col_offset=vars(node)["col_offset"])
        self._tree = tree

    def _rewrite_test(self, original: Callable[..., Any], file: Any, *rest: Any) -> Any:
        status, code = original(file, *rest)
        path = str(file)
        if self._tree and is_the_users(path):
            with open(path, "rb") as stream:
                source = self.loader.source(path, stream.read())
            code = self.loader.compiled(self._tree, source, path)
        return status, code

    def _read_pyc(self, original: Callable[..., Any], file: Any, *rest: Any) -> Any:
        return None if is_the_users(str(file)) else original(file, *rest)

    def _write_pyc(self, original: Callable[..., Any], state: Any, code: Any, *rest: Any) -> Any:
        return False if is_the_users(code.co_filename) else original(state, code, *rest)

    def _phase(
        self, original: Callable[..., Any], item: Any, when: str, *rest: Any, **options: Any
    ) -> Any:
        __tracebackhide__ = True
        name, self.is_running = self._name_of(item.nodeid), True
        if when == "setup":
            self.tracer.begin_test(name)
        report = original(item, when, *rest, **options)
        if when == "call" or not report.passed:
            self.tracer.log.write("outcome", [name, report.outcome])
        return report

    def _name_of(self, test: str) -> str:
        """A test's parameters are values, so they are stored only as a digest."""
        name, _, parameters = anonymous(test).partition("[")
        if not parameters:
            return name
        return f"{name}[#{blake2b(parameters.encode(), digest_size=3).hexdigest()}]"
