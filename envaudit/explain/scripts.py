"""Writes a probe as a stand-alone script, from the very statements that the inspector runs."""

import ast
import base64
import pkgutil
import textwrap
from importlib import import_module
from typing import NamedTuple

from ..common.libraries import LIBRARIES
from ..common.names import device_type
from ..inspector import probes
from ..inspector.probe import Probe, Run, Setup, Target
from ..inspector.probes.image_files import sample
from .helpers import Helpers

_MOST_GPUS = 16


class Entry(NamedTuple):
    probe: Probe
    library: str
    setup: str  # the SETUP of its module


def catalogue(device: str = "cpu") -> dict[str, Entry]:
    """Return every probe that may run on a device, by its id."""
    found = {}
    for key, library in LIBRARIES.items():
        statement = f"import {library.module}"
        probe = Probe(f"{key}.import", statement, Run(statement), kind="import")
        found[probe.id] = Entry(probe, key, "")
    peers = []
    if device_type(device) == "cuda":
        peers = [f"cuda:{index}" for index in range(_MOST_GPUS) if device != f"cuda:{index}"]
    for family in pkgutil.iter_modules(probes.__path__):
        key = family.name.partition("_")[0]
        if key in LIBRARIES:
            module = import_module(f"{probes.__name__}.{family.name}")
            for probe in module.probes(Target(device, deep=True, peers=peers)):
                found[probe.id] = Entry(probe, key, module.SETUP)
    return found


def script(probe: Probe, library: str, setup: str) -> str:
    """Return a script that prints a probe's result, and each thing that it should equal."""
    if probe.kind == "import":
        return f"# {probe.id}\n{probe.call}\n"
    writer = _Writer(Setup(setup))
    body = writer.with_checks(probe) if probe.checks else writer.alone(probe.run)
    is_on_an_accelerator = library == "torch" and probe.run.options.get("device") != "cpu"
    if is_on_an_accelerator and probe.kind != "precision":
        writer.helpers.add("precision", "use_strict_settings")
        usual = ", deterministic=False" if probe.topic == "usual kernel" else ""
        body = f"use_strict_settings(threaded=True{usual})\n\n{body}"
    imports = sorted(writer.helpers.imports, key=lambda line: (line.startswith("from"), line))
    header = "\n".join([f"# {probe.id}: {probe.call}", *imports])
    return "\n\n".join([header, *writer.helpers.definitions, *writer.files(), body]) + "\n"


class _Writer(ast.NodeTransformer):
    """Writes runs as source text, and gathers the imports, helpers and files that they need."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.helpers = Helpers()
        self._files: list[str] = []

    def alone(self, run: Run) -> str:
        *statements, result = self._lines(run.code)
        if any("**options" in statement for statement in statements):
            statements.insert(0, f"options = {dict(run.options)}")
        return "\n".join([*statements, f"result = {result}", "print(repr(result))"])

    def with_checks(self, probe: Probe) -> str:
        """Return a function for each different code, and a call of one for each run."""
        functions: dict[str, str] = {}
        blocks = []
        for run in (probe.run, *probe.checks.values()):
            if run.code not in functions:
                functions[run.code] = f"run{len(functions) or ''}"
                *statements, result = self._lines(run.code)
                body = textwrap.indent("\n".join([*statements, f"return {result}"]), "    ")
                blocks.append(f"def {functions[run.code]}(**options):\n{body}")

        def call(run: Run) -> str:
            return f"{functions[run.code]}(**{dict(run.options)})"

        lines = [f"result = {call(probe.run)}", "print(repr(result))"]
        for against, run in probe.checks.items():
            lines.append(f"print('should equal {against}:', {call(run)})")
        return "\n\n".join([*blocks, "\n".join(lines)])

    def files(self) -> list[str]:
        """Return a statement that defines the bytes of each sample file."""
        statements = []
        for number, name in enumerate(self._files, 1):
            encoded = base64.b64encode(sample(name).getvalue()).decode()
            lines = "".join(f'    "{line}"\n' for line in textwrap.wrap(encoded, 92))
            statements.append(f"FILE{number} = base64.b64decode(  # {name}\n{lines})")
        return statements

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Put a file's bytes in the place of `sample(name)`."""
        if not (isinstance(node.func, ast.Name) and node.func.id == "sample"):
            return self.generic_visit(node)
        name = ast.literal_eval(node.args[0])
        if name not in self._files:
            self._files.append(name)
        self.helpers.imports |= {"import base64", "from io import BytesIO"}
        return ast.parse(f"BytesIO(FILE{self._files.index(name) + 1})", mode="eval").body

    def _lines(self, code: str) -> list[str]:
        """Return the statements that some code needs, but for imports, and then its own."""
        tree = ast.parse(code)
        needed = [self.setup.definitions[name] for name in self.setup.names_for(tree)]
        lines = []
        for statement in (*needed, *tree.body):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                if statement.names[0].name != "sample":
                    self.helpers.add_import(statement)
            else:
                lines.append(ast.unparse(self.visit(statement)))
        return lines
