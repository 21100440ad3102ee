"""Starts the recorder in a process: the script's own, a worker, or a Python that it has run."""

from __future__ import annotations

import atexit
import os
import sys
from functools import partial
from typing import Any, Callable

from ...common.tracing import POOL
from ..tracing.loading import Loader
from ..tracing.patching import ImportWatcher, wrap
from ..tracing.pytests import PytestWatcher
from .journal import Journal
from .programs import follow_programs
from .training import TrainingWatcher
from .workers import follow_workers
from .writers import keep_originals


def start(journal: Journal) -> Loader:
    """Watch this process from now on, and return what compiles the user's files for that."""
    imports = ImportWatcher()
    loader = Loader(journal.tracer.log, os.environ.get("ENVAUDIT_KEY", ""))
    journal.tracer.start()
    loader.start()
    keep_originals(imports, journal)
    follow_programs(imports, journal)
    follow_workers(imports, journal, loader)
    tests = PytestWatcher(journal.tracer, loader)
    tests.start(imports)
    journal.may_stop_training = lambda: not tests.is_running
    imports.after("torch", lambda torch: TrainingWatcher(torch, journal))
    atexit.register(journal.close)
    wrap(os, "_exit", partial(_exit, journal))  # which is how a forked worker ends
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: journal.begin_stream(POOL))
    return loader


def run_script(path: str, loader: Loader) -> None:
    """Run a file as `__main__`."""
    folder = os.path.dirname(os.path.realpath(path))
    if sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
    scope = vars(sys.modules["__main__"])
    scope.update(__file__=os.path.abspath(path), __builtins__=sys.modules["builtins"])
    exec(loader.script_code(scope["__file__"]), scope)


def _exit(journal: Journal, original: Callable[[int], Any], status: int) -> None:
    try:
        journal.tracer.scribe.flush()
    finally:
        original(status)
