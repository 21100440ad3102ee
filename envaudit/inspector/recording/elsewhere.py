"""Notices a model that runs where the recorder does not follow: another thread or process."""

from __future__ import annotations

from typing import Any

from .journal import Journal, loader_worker


def is_being_compiled(torch: Any) -> bool:
    """Return whether a compiler is tracing the model. It must then see no hook do anything."""
    is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
    return bool(is_compiling() or torch.jit.is_tracing())


def note_model_elsewhere(journal: Journal, module: Any) -> None:
    """Write down that a module with weights has been called out of the recorder's sight."""
    # What a DataLoader's worker computes is seen in its batches.
    if loader_worker() is None and next(module.parameters(), None) is not None:
        place = "thread" if journal.in_main_process else "process"
        journal.leave_out(f"a model that ran in another {place}", is_limit=False)


def watch_another_process(torch: Any, journal: Journal) -> None:
    """In a process that the script has started, look out for the call of a model."""

    def before_module(module: Any, inputs: object) -> None:
        if not is_being_compiled(torch):
            note_model_elsewhere(journal, module)

    torch.nn.modules.module.register_module_forward_pre_hook(before_module)
