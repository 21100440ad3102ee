"""Follows the script into the workers of `multiprocessing`, joblib and `torch.multiprocessing`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Callable

from ...common.tracing import POOL
from ..tracing.patching import ImportWatcher, wrap
from .journal import Journal, Options

if TYPE_CHECKING:
    from ..tracing.loading import Loader

# loky starts its workers with Popen on Windows, and they then have the recorder already.
_BOOTSTRAP = """
import sys
if "_envaudit" not in sys.modules:
    with open(path) as stream: exec(eval(stream.readline()))
"""
_PICKLERS = ("cloudpickle.cloudpickle", "joblib.externals.cloudpickle.cloudpickle")


class _RunsWhenUnpickled:
    """Has a spawned worker start the recorder before it imports the script."""

    def __init__(self, options: Options) -> None:
        self.scope = {"path": os.path.join(options.folder, "payload"), "entry": "recording.workers"}

    def __reduce__(self) -> tuple[Callable[..., None], tuple[str, dict[str, Any]]]:
        return exec, (_BOOTSTRAP, self.scope)


def main(sources: dict[str, str], options: list[Any]) -> None:
    """Start the recorder in a spawned worker. A fork inherits it."""
    from .start import start

    journal = Journal(Options(*options), is_the_script=False)
    journal.begin_stream(POOL)
    start(journal)


def follow_workers(imports: ImportWatcher, journal: Journal, loader: Loader) -> None:
    def prepare(original: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        return {**original(*arguments), "envaudit": _RunsWhenUnpickled(journal.options)}

    def run_as_a_rank(original: Callable[..., None], function: Any, rank: int, *rest: Any) -> None:
        journal.begin_stream(f"rank {rank}")
        original(function, rank, *rest)

    def unpickle_function(original: Callable[..., None], function: Any, state: Any) -> None:
        original(function, state)
        if journal.stream == POOL:
            with journal.guarding("a function that was sent to a worker"):
                if function.__module__ == "__main__":
                    loader.script = loader.script or function.__code__.co_filename
                loader.originals.trace_again(function)

    for module in ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn"):
        imports.after(module, lambda spawn: wrap(spawn, "get_preparation_data", prepare))
    for module in _PICKLERS:
        imports.after(module, lambda own: wrap(own, "_function_setstate", unpickle_function))
    imports.after("torch.multiprocessing.spawn", lambda spawn: wrap(spawn, "_wrap", run_as_a_rank))
