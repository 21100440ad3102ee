"""Runs a notebook's cells in order, as its kernel would, and leaves the file as it is."""

from __future__ import annotations

import ast
import json
import os
import sys
from importlib.util import find_spec
from typing import Any

from .loading import Loader
from .projects import shown_path
from .sites import Source
from .tracer import Tracer


def run_notebook(path: str, tracer: Tracer, loader: Loader) -> None:
    """Run each code cell, until one raises. Cells count from 1, with those of text."""
    with open(path, encoding="utf-8-sig") as file:
        cells = json.load(file)["cells"]
    shown, folder = shown_path(path), os.path.dirname(os.path.abspath(path))
    os.chdir(folder)
    sys.path.insert(0, folder)
    kernel = _IPython(loader) if find_spec("IPython") else _PlainPython(loader)
    for number, cell in enumerate(cells, start=1):
        if cell["cell_type"] == "code":
            text = "".join(cell["source"])
            kernel.run(text, Source(shown, "__main__", text, loader.passphrase, number))
            tracer.abandon(None)


class _IPython:
    def __init__(self, loader: Loader) -> None:
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        class Shell(InteractiveShell):  # type: ignore[misc]
            def enable_gui(self, gui: object = None) -> None:
                """`%matplotlib` asks for this, and there is no window to serve."""

            def showtraceback(self, *arguments: Any, **options: Any) -> None:
                """The recorder prints it, as for a script."""

        self.loader = loader
        self.shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
        self.shell.ast_transformers.append(self)

    def run(self, text: str, source: Source) -> None:
        self.source = source
        self.shell.run_cell(text, store_history=True).raise_error()

    def visit(self, tree: ast.Module) -> ast.Module:
        """IPython calls this with each cell, and with the code of a magic such as `%time`."""
        return self.loader.traced_tree(tree, self.source)


class _PlainPython:
    def __init__(self, loader: Loader) -> None:
        self.loader = loader

    def run(self, text: str, source: Source) -> None:
        name = f"<cell {source.cell}>"
        try:
            tree = ast.parse(text, name)
        except SyntaxError:
            if any(line.lstrip().startswith(("%", "!")) for line in text.splitlines()):
                sys.exit(f"cell {source.cell} has a magic, which needs IPython in the environment")
            raise
        exec(self.loader.compiled(tree, source, name), vars(sys.modules["__main__"]))
