"""The recorder's start in a Python that the script has run as a program."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ...common.tracing import POOL
from ..tracing.loading import Loader
from ..tracing.projects import is_the_users
from .journal import Journal, Options
from .programs import hook_folder
from .start import run_script, start


def main(sources: dict[str, str], options: list[Any]) -> None:
    """Start the recorder, and leave the program no sign of the hook."""
    journal = Journal(Options(*options), is_the_script=False)
    hook = hook_folder(journal.options)
    sys.path[:] = [entry for entry in sys.path if entry != hook]
    rest = [entry for entry in os.environ.pop("PYTHONPATH").split(os.pathsep) if entry != hook]
    if rest:
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    is_a_rank = os.environ.get("RANK", "").isdecimal() and sys.argv[:1] != ["-c"]  # or its helper
    journal.begin_stream(f"rank {os.environ['RANK']}" if is_a_rank else POOL)
    _take_over_the_script(start(journal), journal)
    ours = sys.modules.pop("sitecustomize")
    if find_spec("sitecustomize"):  # the environment's own, which the hook hid
        import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


def _take_over_the_script(loader: Loader, journal: Journal) -> None:
    """Python compiles a script by itself, but first announces it. Run it from there instead."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        path = str(arguments[0]) if event == "cpython.run_file" else ""
        if path.endswith(".py") and is_the_users(os.path.abspath(path)):
            try:
                run_script(path, loader)
            except Exception as error:
                journal.tracer.abandon(type(error))
                raise
            sys.exit()

    if hasattr(sys, "addaudithook"):
        hear.__cantrace__ = True  # type: ignore[attr-defined]
        sys.addaudithook(hear)
    elif journal.stream != POOL:
        journal.leave_out("the script of a rank, which needs Python 3.8", is_limit=False)
