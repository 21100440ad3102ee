"""Ways to finish sooner. A deep snapshot defers nothing, and a test holds a default one to its results."""

from __future__ import annotations

import os
import sys
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any

# Workers share the cores, and OpenMP's default of spinning would starve them.
_POLITE_THREADS = {"OMP_WAIT_POLICY": "passive", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}
_KERNEL_ERRORS = ("RuntimeError", "NotImplementedError")
_META_KERNELS = "torch._meta_registrations"


def share_the_cores(urgent: bool) -> None:
    for name, value in _POLITE_THREADS.items():
        os.environ.setdefault(name, value)
    if not urgent and sys.platform != "win32":
        os.nice(6)


def import_torch_quickly(defer_meta_kernels: bool) -> None:
    """A fifth of torch's import registers kernels for meta tensors, which real kernels can run without.

    It sets up other things on the way, such as `torch.Generator`, so a probe that fails is tried again without this.
    """
    if defer_meta_kernels:
        sys.modules[_META_KERNELS] = _Deferred(_META_KERNELS)
    _hasten_frame_lookup()
    import_module("torch")
    sys.tracebacklimit = 3  # each manual_seed formats the whole stack three times


def may_lack_an_import(result: dict[str, Any]) -> bool:
    """Any exception may, but for a kernel that says it is not implemented and a file that is refused."""
    error = result.get("reason", "").partition(":")[0]
    is_a_refusal = error == "UnpicklingError" or (result.get("status") == "unsupported" and error in _KERNEL_ERRORS)
    return bool(error) and not is_a_refusal


def finish_torch_import() -> bool:
    """Whether there was anything left to do."""
    if not isinstance(sys.modules.get(_META_KERNELS), _Deferred):
        return False
    del sys.modules[_META_KERNELS]
    import_module(_META_KERNELS)
    return True


class _Deferred(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        finish_torch_import()
        return getattr(sys.modules[_META_KERNELS], name)


def _hasten_frame_lookup() -> None:
    """torch asks which module each of hundreds of frames is in, and `inspect` resolves every module's path to tell."""
    import inspect

    def module_of(subject: Any, _filename: str | None = None) -> Any:
        if isinstance(subject, FrameType):
            return sys.modules.get(subject.f_globals.get("__name__", ""))
        return original(subject, _filename)

    original, inspect.getmodule = inspect.getmodule, module_of  # type: ignore[assignment]
