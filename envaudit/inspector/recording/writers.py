"""Notices that the script is about to change a file, and has the original kept."""

from __future__ import annotations

import builtins
import io
import os
import shutil
import sys
from functools import partial
from typing import Any, Callable, Iterator

from ..tracing.patching import ImportWatcher, wrap
from .journal import Journal, Options
from .named_files import NamedFiles
from .originals import Originals

SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_TRUNC

# Python announces its own writes. These write from C++ or Rust, so each is listed: its module, its
# name there, and the position and the name of the argument that holds the path.
NATIVE_WRITERS = [
    ("torch", "_C.PyTorchFileWriter.__init__", 1, "file_name"),  # under torch.save and torch.export
    ("torch", "_C.ScriptModule.save", 1, "filename"),
    ("torch", "_C.ScriptFunction.save", 1, "filename"),
    ("safetensors", "serialize_file", 1, "filename"),
    ("cv2", "imwrite", 0, "filename"),
    ("pyarrow.csv", "write_csv", 1, "output_file"),
    ("pyarrow.feather", "write_feather", 1, "dest"),
    ("pyarrow.parquet", "ParquetWriter.__init__", 1, "where"),
    ("polars", "DataFrame.write_csv", 1, "file"),
    ("polars", "DataFrame.write_parquet", 1, "file"),
    ("polars", "LazyFrame.sink_csv", 1, "path"),
    ("polars", "LazyFrame.sink_parquet", 1, "path"),
    ("xgboost", "Booster.save_model", 1, "fname"),
    ("lightgbm", "Booster.save_model", 1, "filename"),
]


def keep_originals(imports: ImportWatcher, journal: Journal) -> None:
    """Watch the writes of this process."""
    options = journal.options
    originals = Originals(options.originals, journal.give_up)
    WriteWatcher(originals, options, journal.tracer.note_write).start(imports)
    if options.is_experiment:
        journal.tracer.hear_of_argument = NamedFiles(originals).keep


class WriteWatcher:
    """The file that the recording will replace is kept even if the script only reads it."""

    def __init__(self, originals: Originals, options: Options, tell: Callable[[Any], None]) -> None:
        self.originals, self.tell = originals, tell
        self.destination = options.destination
        self.own_folders = options.folder, options.originals

    def start(self, imports: ImportWatcher) -> None:
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._hear)
        else:
            _imitate_audit_events(self._hear)
        for module, name, position, keyword in NATIVE_WRITERS:
            imports.after(module, partial(self._wrap_writer, name, position, keyword))
        imports.after("h5py", lambda h5py: wrap(h5py.File, "__init__", self._open_hdf5))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if isinstance(path, str) and path.startswith(self.own_folders):
                return
            if flags & _WRITE_FLAGS:
                self.tell(path)
            if flags & _WRITE_FLAGS or self._is_destination(path):
                self.originals.keep(path)
        elif event in ("os.truncate", "os.mkdir"):  # a folder that the run makes is never put back
            self.originals.keep(arguments[0])
        elif event in ("os.remove", "shutil.rmtree"):
            # rmtree goes on to name each file from an open folder, and those have all been kept.
            if arguments[1:] in ((), (None,), (-1,)):
                self.originals.keep(arguments[0], is_removed=True)
        elif event == "os.rename":
            self.originals.keep(arguments[0], is_removed=True)
            self.originals.keep(arguments[1], is_removed=True)
            for arrival in _arrivals(*arguments[:2]):
                self.originals.keep(arrival, is_removed=True)
        elif event in ("os.link", "os.symlink"):
            self.originals.keep(arguments[1], is_removed=True)
        elif event == "sqlite3.connect" and isinstance(arguments[0], (str, os.PathLike)):
            for suffix in ("", *SQLITE_SUFFIXES):
                self.originals.keep(os.fsdecode(arguments[0]) + suffix)

    def _is_destination(self, path: object) -> bool:
        if not self.destination or not isinstance(path, (str, bytes, os.PathLike)):
            return False
        has_its_name = os.fsdecode(path).endswith(os.path.basename(self.destination))
        return has_its_name and os.path.realpath(os.fsdecode(path)) == self.destination

    def _wrap_writer(self, name: str, position: int, keyword: str, module: Any) -> None:
        def write(original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
            self.originals.keep(_argument(arguments, options, position, keyword))
            return original(*arguments, **options)

        *owners, function = name.split(".")
        owner = module
        for attribute in owners:
            owner = getattr(owner, attribute, None)
        wrap(owner, function, write)

    def _open_hdf5(self, original: Callable[..., None], *arguments: Any, **options: Any) -> None:
        if _argument(arguments, options, 2, "mode") not in (None, "r"):
            self.originals.keep(_argument(arguments, options, 1, "name"))
        original(*arguments, **options)


def _arrivals(source: Any, destination: Any) -> Iterator[str]:
    """Yield the new path of everything in a folder that is being renamed."""
    if os.path.isdir(source):
        for folder, folders, files in os.walk(os.fsdecode(source)):
            inside = os.path.relpath(folder, os.fsdecode(source))
            for name in (*folders, *files):
                yield os.path.join(os.fsdecode(destination), inside, name)


def _argument(arguments: tuple[Any, ...], options: dict[str, Any], position: int, name: str) -> Any:
    return arguments[position] if position < len(arguments) else options.get(name)


def _imitate_audit_events(hear: Callable[[str, tuple[Any, ...]], None]) -> None:
    """Python 3.7 has none. A partial, like the built-in it replaces, never becomes a method."""

    def announce(event: str, original: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if event == "open":
            how = _argument(arguments, options, 1, "mode") or options.get("flags", "r")
            if isinstance(how, str):
                how = os.O_WRONLY if set(how) & set("wa+") else os.O_RDONLY
            hear(event, (_argument(arguments, options, 0, "file"), None, how))
        elif event == "shutil.rmtree":
            hear(event, (_argument(arguments, options, 0, "path"),))
        else:
            hear(event, (*arguments, *options.values()))
        return original(*arguments, **options)

    for module, name, event in [
        (builtins, "open", "open"),
        (io, "open", "open"),
        (os, "open", "open"),
        (os, "truncate", "os.truncate"),
        (os, "mkdir", "os.mkdir"),
        (os, "remove", "os.remove"),
        (os, "unlink", "os.remove"),
        (os, "rename", "os.rename"),
        (os, "replace", "os.rename"),
        (shutil, "rmtree", "shutil.rmtree"),
    ]:
        setattr(module, name, partial(announce, event, getattr(module, name)))
