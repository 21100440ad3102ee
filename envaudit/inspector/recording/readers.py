"""Records what the common readers return, with the line of the script that asked."""

from __future__ import annotations

import io
import os
import sys
import threading
import zlib
from collections import Counter
from functools import partial
from typing import Any, Callable

from ...common.privacy import anonymous
from .callers import nearest_caller
from .journal import Journal
from .patching import ImportWatcher, wrap

# Each module's library, and its functions that read.
READERS = {
    "imageio": ("imageio", "imread mimread volread"),
    "imageio.v2": ("imageio", "imread mimread volread"),
    "imageio.v3": ("imageio", "imread"),
    "PIL.Image": ("pillow", "open"),
    "cv2": ("opencv", "imread imdecode"),
    "numpy": ("numpy", "load loadtxt genfromtxt fromfile"),
    "pandas": ("pandas", "read_csv read_table read_json read_parquet read_pickle read_excel"),
    "tifffile": ("tifffile", "imread"),
    "torch.serialization": ("torch", "load"),
}
READS_FROM_ONE_LINE = 16


def watch_readers(imports: ImportWatcher, journal: Journal) -> None:
    """Wrap each reader once the script has imported its module."""
    watcher = _ReadWatcher(journal)

    def patch(module: Any) -> None:
        library, names = READERS[module.__name__]
        owner = "torch" if library == "torch" else module.__name__
        for name in names.split():
            wrap(module, name, partial(watcher.read, library, f"{owner}.{name}"))
        if library == "torch" and hasattr(sys.modules["torch"], "load"):  # imported before us
            vars(sys.modules["torch"])["load"] = module.load

    for module in READERS:
        imports.after(module, patch)


class _ReadWatcher:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.reads: Counter[tuple[str | None, str]] = Counter()
        self.is_reading = False  # one reader often calls another

    def read(
        self, library: str, call: str, original: Callable[..., Any], *arguments: Any, **options: Any
    ) -> Any:
        where = self._line_to_record()
        if where is None:
            return original(*arguments, **options)
        self.is_reading = True
        try:
            result = original(*arguments, **options)
            if where:
                source = next(iter([*arguments, *options.values()]), None)
                with self.journal.guarding(f"{call} at {where}"):
                    self._record(library, call, where, source, result, original)
            return result
        finally:
            self.is_reading = False

    def _line_to_record(self) -> str | None:
        """Return the calling line, "" once that has had its share, or None for another's read."""
        stream = self.journal.stream()
        caller = None if stream is None or self.is_reading else nearest_caller()
        if caller is None:
            return None
        if threading.current_thread() is not threading.main_thread():
            self.journal.leave_out("reads in other threads, which come in no fixed order")
            return None
        where = anonymous(f"{os.path.basename(caller.file)}:{caller.line}")
        self.reads[stream, where] += 1
        if self.reads[stream, where] > READS_FROM_ONE_LINE:
            self.journal.leave_out(f"reads at {where} after the first {READS_FROM_ONE_LINE}")
            return ""
        return where

    def _record(
        self,
        library: str,
        call: str,
        where: str,
        source: Any,
        result: Any,
        read: Callable[..., Any],
    ) -> None:
        name = getattr(source, "name", source)
        file = ""
        if isinstance(name, str):
            file = f"{zlib.crc32(os.fsencode(os.path.basename(name))) & 0xFFFF:04x}"
        if library != "pillow":
            self.journal.observe("read", where, call, result, library=library, source=file)
            return
        # Pillow decodes later, and doing it now would defeat `draft`, so a second image is opened.
        with read(_second_handle(source)) as image:
            self.journal.observe("read", where, call, image, library=library, source=file)


def _second_handle(source: Any) -> Any:
    """Return something that Pillow can open, without moving the position of an open file."""
    if isinstance(source, (str, bytes, os.PathLike)):
        return source
    position = source.tell()
    try:
        source.seek(0)
        return io.BytesIO(source.read())
    finally:
        source.seek(position)
