"""Has a spawned worker start the recorder before it imports the script. A fork inherits it."""

from __future__ import annotations

import os
from typing import Any, Callable

from .journal import Journal
from .patching import ImportWatcher, wrap

_BOOTSTRAP = "with open(path) as stream: exec(eval(stream.readline()))"


class _RunsWhenUnpickled:
    def __init__(self, journal: Journal) -> None:
        path = os.path.join(journal.options.folder, "payload")
        self.scope = {"path": path, "extra_arguments": [journal.loader]}

    def __reduce__(self) -> tuple[Callable[..., None], tuple[str, dict[str, Any]]]:
        return exec, (_BOOTSTRAP, self.scope)


def follow_spawned_workers(imports: ImportWatcher, journal: Journal) -> None:
    def prepare(original: Callable[..., dict[str, Any]], *arguments: Any) -> dict[str, Any]:
        return {**original(*arguments), "envaudit": _RunsWhenUnpickled(journal)}

    for module in ("multiprocessing.spawn", "joblib.externals.loky.backend.spawn"):
        imports.after(module, lambda spawn: wrap(spawn, "get_preparation_data", prepare))
