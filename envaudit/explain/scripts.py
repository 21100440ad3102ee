"""Writes a probe as a stand-alone script, from the very statements that the inspector runs."""

import ast
import base64
import pkgutil
import re
import textwrap
from importlib import import_module
from pathlib import Path

from ..inspector import probes
from ..inspector.libraries import LIBRARIES
from ..inspector.probe import Probe, Run, Setup, Target
from ..inspector.probes.image_files import sample

_SAMPLE = re.compile(r'sample\("([^"]+)"\)')
_RELATIVE_IMPORT = re.compile(r"from \.(\w+) import (\w+)")
_PEERS = 16


def catalogue(device: str = "cpu") -> dict[str, tuple[Probe, str]]:
    """Every probe, with its family's set-up."""
    peers = [f"cuda:{index}" for index in range(_PEERS) if device.startswith("cuda") and device != f"cuda:{index}"]
    found = {
        f"{key}.import": (
            Probe(f"{key}.import", f"import {library.module}", Run(library.module)),
            f"import {library.module}",
        )
        for key, library in LIBRARIES.items()
    }
    for family in pkgutil.iter_modules(probes.__path__):
        if family.name.partition("_")[0] in LIBRARIES:
            module = import_module(f"{probes.__name__}.{family.name}")
            found |= {probe.id: (probe, module.SETUP) for probe in module.probes(Target(device, True, peers))}
    return found


def script(probe: Probe, setup: str) -> str:
    if probe.id.endswith(".import"):
        return f"# {probe.id}\n{probe.call}\n"
    runs = {"result": probe.run, **probe.checks}
    statements = Setup(setup).statements("; ".join(run.code for run in runs.values()))
    helpers = _Helpers()
    for module, name in _RELATIVE_IMPORT.findall("\n".join(statements)):
        if name != "sample":
            helpers.add(module, name)
    is_strict = probe.id.startswith("torch.") and probe.kind != "precision" and probe.run.options.get("device") != "cpu"
    if is_strict:
        helpers.add("precision", "use_strict_settings")
    imports = [line for line in statements if line.startswith(("import ", "from ")) and not line.startswith("from .")]
    body, files = _inline_files(_body(runs, Setup(setup)))
    header = sorted(
        {*imports, *helpers.imports, *(["import base64", "from io import BytesIO"] if files else [])},
        key=lambda line: (line.startswith("from"), line),
    )
    blocks = [
        "\n".join([f"# {probe.id}: {probe.call}", *header]),
        *helpers.definitions,
        *files,
        "use_strict_settings(threaded=True)" if is_strict else "",
        body,
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _body(runs: dict[str, Run], setup: Setup) -> str:
    """The call, printed; then again for each thing that it is checked against."""

    def lines(code: str) -> list[str]:
        return [line for line in setup.statements(code) if not line.startswith(("import ", "from "))]

    first, *_ = runs.values()
    *statements, result = lines(first.code)
    if len(runs) == 1:
        arguments = ", ".join(f"{name}={value!r}" for name, value in first.options.items())
        return "\n".join([*statements, f"result = {result}", "print(repr(result))"]).replace(
            "Tensors(**options)", f"Tensors({arguments})"
        )
    functions = {
        code: f"run{index or ''}" for index, code in enumerate(dict.fromkeys(run.code for run in runs.values()))
    }
    blocks = []
    for code, function in functions.items():
        *statements, result = lines(code)
        blocks.append(
            f"def {function}(**options):\n" + textwrap.indent("\n".join([*statements, f"return {result}"]), "    ")
        )
    calls = {label: f"{functions[run.code]}(**{dict(run.options)})" for label, run in runs.items()}
    printing = [f"result = {calls.pop('result')}", "print(repr(result))"]
    printing += [f"print('should equal {label}:', {call})" for label, call in calls.items()]
    return "\n\n".join([*blocks, "\n".join(printing)])


def _inline_files(body: str) -> tuple[str, list[str]]:
    files = []
    for number, name in enumerate(dict.fromkeys(_SAMPLE.findall(body)), 1):
        encoded = textwrap.wrap(base64.b64encode(sample(name).getvalue()).decode(), 100)
        files.append(
            f"FILE{number} = base64.b64decode(  # {name}\n" + "".join(f'    "{line}"\n' for line in encoded) + ")"
        )
        body = body.replace(f'sample("{name}")', f"BytesIO(FILE{number})")
    return body, files


class _Helpers(ast.NodeTransformer):
    """Gathers definitions from the modules of `probes/`, with all that they use, and without annotations."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self._seen: set[tuple[str, str]] = set()

    def add(self, module: str, name: str) -> None:
        if (module, name) in self._seen:
            return
        self._seen.add((module, name))
        for node in ast.parse((Path(probes.__path__[0]) / f"{module}.py").read_text(encoding="utf-8")).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._add_import(node, name)
            elif name == (
                ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", None)
            ):
                bare = self.visit(node)
                for used in [child.id for child in ast.walk(bare) if isinstance(child, ast.Name)]:
                    self.add(module, used)
                self.definitions.append(ast.unparse(ast.fix_missing_locations(bare)).replace("\n\n", "\n"))

    def _add_import(self, node: ast.Import | ast.ImportFrom, name: str) -> None:
        node.names = [alias for alias in node.names if (alias.asname or alias.name) == name]
        if node.names and isinstance(node, ast.ImportFrom) and node.level:
            self.add(node.module or "", name)
        elif node.names:
            self.imports.add(ast.unparse(node))

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.Assign:
        assert node.value
        return ast.Assign([node.target], node.value)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        node.body = node.body[bool(ast.get_docstring(node)) :]
        return self.generic_visit(node)
