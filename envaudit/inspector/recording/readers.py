"""Records what the common readers return, with the line of the script that asked."""

from __future__ import annotations

import io
import os
import sys
import threading
import zlib
from collections import Counter
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any, Callable

from ..privacy import anonymous
from .journal import Journal
from .patching import ImportWatcher, wrap
from .shrink import summaries

READERS = {
    "imageio": "imread mimread volread",
    "imageio.v2": "imread mimread volread",
    "imageio.v3": "imread",
    "PIL.Image": "open",
    "cv2": "imread imdecode",
    "numpy": "load loadtxt genfromtxt fromfile",
    "pandas": "read_csv read_table read_json read_parquet read_pickle read_excel",
    "tifffile": "imread",
    "torch.serialization": "load",
}
READS_FROM_ONE_LINE = 16


def watch_readers(imports: ImportWatcher, journal: Journal) -> None:
    watcher = _ReadWatcher(journal)

    def patch(module: Any) -> None:
        for name in READERS[module.__name__].split():
            wrap(module, name, partial(watcher.read, f"{module.__name__}.{name}".replace(".serialization", "")))
        if module.__name__ == "torch.serialization" and hasattr(sys.modules["torch"], "load"):  # imported before us
            vars(sys.modules["torch"])["load"] = module.load

    for module in READERS:
        imports.after(module, patch)


class _ReadWatcher:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.reads: Counter[tuple[str | None, str]] = Counter()
        self.is_reading = False

    def read(self, reader: str, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        # Threads read in no fixed order, and one reader often calls another.
        is_plain = threading.current_thread() is threading.main_thread() and not self.is_reading
        stream = self.journal.stream() if is_plain else None
        where = _calling_line(sys._getframe()) if stream is not None else ""
        if not where:
            return original(*arguments, **options)
        self.reads[stream, where] += 1
        self.is_reading = True
        try:
            result = original(*arguments, **options)
            if self.reads[stream, where] <= READS_FROM_ONE_LINE:
                self._record(reader, where, original, next(iter([*arguments, *options.values()]), None), result)
            return result
        finally:
            self.is_reading = False

    def _record(self, reader: str, where: str, original: Callable[..., Any], source: Any, result: Any) -> None:
        with suppress(Exception):
            # Pillow decodes later, and doing it now would defeat `draft`, so a second image is opened.
            result = original(_second_handle(source)) if reader == "PIL.Image.open" else result
            name = getattr(source, "name", source)
            file = f"{zlib.crc32(os.fsencode(os.path.basename(name))) & 0xFFFF:04x}" if isinstance(name, str) else ""
            self.journal.event("read", reader, summaries(result, with_extent=True), where=anonymous(where), source=file)


def _second_handle(source: Any) -> Any:
    if isinstance(source, (str, bytes, os.PathLike)):
        return source
    position = source.tell()
    try:
        source.seek(0)
        return io.BytesIO(source.read())
    finally:
        source.seek(position)


def _calling_line(frame: FrameType | None) -> str:
    """The nearest line of the user's own code; in a worker, where there may be none, the library's."""
    library_line = ""
    while frame:
        file = frame.f_code.co_filename
        line = f"{os.path.basename(file)}:{frame.f_lineno}"
        if file.startswith("<frozen importlib"):
            return ""  # a library reading its own data as it is imported
        if "-packages" in file:
            library_line = library_line or line
        elif not file.startswith(("<", os.path.dirname(os.__file__))):
            return line
        frame = frame.f_back
    return library_line
