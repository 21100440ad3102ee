"""Becomes the script: same argv, same `__main__`, same streams."""

from __future__ import annotations

import atexit
import os
import runpy
import sys
from types import ModuleType
from typing import Any

from ..child import die_with_parent
from .elsewhere import watch_another_process
from .journal import Journal, Options
from .patching import ImportWatcher
from .readers import watch_readers
from .subprocesses import keep_originals, prepare
from .training import TrainingWatcher
from .workers import follow_spawned_workers


def main(sources: dict[str, str], options: list[Any], loader: int | None = None) -> None:
    """Run the script. A spawned worker comes here with `loader`, and is only watched."""
    journal = Journal(Options(*options), loader)
    imports = ImportWatcher()
    watch_readers(imports, journal)
    keep_originals(imports, journal)
    follow_spawned_workers(imports, journal)
    if loader is not None:
        imports.after("torch", lambda torch: watch_another_process(torch, journal))
        return
    die_with_parent()
    prepare(journal.options)
    imports.after("torch", lambda torch: TrainingWatcher(torch, journal))
    atexit.register(journal.note_imports)
    _run(journal, sys.argv[2:])


def _run(journal: Journal, command: list[str]) -> None:
    sys.modules["_envaudit_loader"] = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        if command[0] == "-m":
            sys.argv[:] = command[1:]
            sys.path.insert(0, os.getcwd())
            vars(runpy)["_run_module_as_main"](command[1])  # what `python -m` itself calls
        else:
            sys.argv[:] = command
            sys.path.insert(0, os.path.dirname(os.path.realpath(command[0])))
            scope = vars(sys.modules["__main__"])
            scope.update(__file__=os.path.abspath(command[0]), __builtins__=sys.modules["builtins"])
            with open(command[0], "rb") as file:
                code = compile(file.read(), scope["__file__"], "exec", dont_inherit=True)
            exec(code, scope)
    except SystemExit as exit:
        journal.end("failed" if exit.code else "finished")
        raise
    except BaseException as error:
        is_interrupt = isinstance(error, KeyboardInterrupt)
        if is_interrupt:
            journal.end("interrupted")
        else:
            journal.end("failed", f"raised {type(error).__name__}")
        trace = error.__traceback__ and error.__traceback__.tb_next  # without this frame
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        sys.exit(130 if is_interrupt else 1)
    journal.end("finished")
