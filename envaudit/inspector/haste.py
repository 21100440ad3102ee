"""Ways to finish sooner that change no result."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import FrameType
from typing import Any

# Workers share the cores, and OpenMP's default of spinning would starve them.
_POLITE_THREADS = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}


def share_the_cores(urgent: bool) -> None:
    for name, value in _POLITE_THREADS.items():
        os.environ.setdefault(name, value)
    if not urgent and sys.platform != "win32":
        os.nice(3)


def import_quickly(module: str) -> None:
    """torch asks which module each of a hundred frames is in, and `inspect` answers by resolving every module's path."""
    import inspect

    def module_of(subject: Any, _filename: str | None = None) -> Any:
        if isinstance(subject, FrameType):
            return sys.modules.get(subject.f_globals.get("__name__", ""))
        return original(subject, _filename)

    original, inspect.getmodule = inspect.getmodule, module_of  # type: ignore[assignment]
    try:
        import_module(module)
    finally:
        inspect.getmodule = original
