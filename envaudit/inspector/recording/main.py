"""Becomes the script: same argv, same `__main__`, same streams."""

from __future__ import annotations

import os
import runpy
import sys
from types import ModuleType
from typing import Any

from ..child import die_with_parent
from ..tracing.loading import Loader
from ..tracing.notebooks import run_notebook
from .journal import Journal, Options
from .programs import prepare
from .start import run_script, start


def main(sources: dict[str, str], options: list[Any]) -> None:
    journal = Journal(Options(*options), is_the_script=True)
    die_with_parent()
    prepare(journal.options)
    loader = start(journal)
    sys.modules["_envaudit_loader"] = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        _run(sys.argv[2:], journal, loader)
    except SystemExit as exit:
        journal.tracer.abandon(None)
        if journal.is_the_script:  # a fork of it comes here too
            journal.end("failed" if exit.code else "finished")
        raise
    except BaseException as error:
        _fail(journal, error)
    if journal.is_the_script:
        journal.end("finished")


def _run(command: list[str], journal: Journal, loader: Loader) -> None:
    if command[0] == "-m":
        sys.argv[:] = command[1:]
        sys.path.insert(0, os.getcwd())
        vars(runpy)["_run_module_as_main"](command[1])  # what `python -m` itself calls
    elif command[0].lower().endswith(".ipynb"):
        sys.argv[:] = command
        run_notebook(command[0], journal.tracer, loader)
    else:
        sys.argv[:] = command
        run_script(command[0], loader)


def _fail(journal: Journal, error: BaseException) -> None:
    is_interrupt = isinstance(error, KeyboardInterrupt)
    journal.tracer.abandon(None if is_interrupt else type(error))
    if journal.is_the_script and is_interrupt:
        journal.end("interrupted")
    elif journal.is_the_script:
        journal.end("failed", f"raised {type(error).__name__}")
    trace = error.__traceback__
    while trace and str(trace.tb_frame.f_globals.get("__name__")).startswith("_envaudit"):
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
    sys.exit(130 if is_interrupt else 1)
