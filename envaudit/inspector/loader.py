"""The first code that a target runs: it reads the inspector's sources and starts them.

This file must parse on Python 2 so that it can refuse politely, hence its type comments.
"""

import sys

if sys.version_info < (3, 7):  # noqa: UP036
    version = sys.version.split()[0]
    sys.exit("envaudit needs Python 3.7 or later in the target, and this is " + version)

PACKAGE = "_envaudit"

# `-c` puts the working directory first, where a stray numpy.py would be audited in place of numpy.
sys.path[:] = [entry for entry in sys.path if entry]


def is_third_party(folder):
    # type: (str) -> bool
    return not folder.startswith(sys.base_prefix) or folder.endswith("-packages")


class StandardLibraryFirst:
    """Keeps a json.py on PYTHONPATH out of the inspector's own imports."""

    def __enter__(self):
        # type: () -> None
        self.path = sys.path[:]
        sys.path.sort(key=is_third_party)

    def __exit__(self, *error):
        # type: (*object) -> None
        sys.path[:] = self.path


with StandardLibraryFirst():
    import json
    import os
    from importlib import import_module
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import CodeType  # noqa: F401

# The bootstrap opens the stream: stdin or, since a recorded script keeps that for itself, a file.
message = json.loads(globals()["stream"].readline())
sources = message["sources"]


def code_of(file):
    # type: (str) -> CodeType
    """Return a module's code. On the host's own machine it comes from Python's bytecode cache."""
    if PACKAGE in sources and sources[file]:
        path = file.replace(PACKAGE, sources[PACKAGE], 1)
        cached = os.path.exists(path) and SourceFileLoader(file, path).get_code(file)
        if cached:
            return cached
    return compile(sources[file], "<" + file + ">", "exec")


class Importer:
    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> ModuleSpec | None
        stem = name.replace(".", "/")
        for file in (stem + ".py", stem + "/__init__.py"):
            if file in sources:
                is_package = file.endswith("__init__.py")
                return ModuleSpec(name, self, origin=file, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec):
        # type: (ModuleSpec) -> None
        return None

    def exec_module(self, module):
        # type: (object) -> None
        file = vars(module)["__spec__"].origin
        with StandardLibraryFirst():
            exec(code_of(file), vars(module))


sys.meta_path.insert(0, Importer())
entry = globals().get("entry", message["entry"])
import_module(PACKAGE + ".inspector." + entry).main(sources, *message["arguments"])
