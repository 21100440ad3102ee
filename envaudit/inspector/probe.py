"""A probe is a row of a table: an id, and the call that a user would type.

Each module of `probes/` has `probes(target)` and `SETUP`, the statements that define its imports
and inputs. A probe runs just the statements that its call needs, afresh, so a missing submodule or
an in-place call affects no other probe. The same statements make its stand-alone script.
"""

from __future__ import annotations

import ast
from itertools import product
from types import CodeType
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

_IMAGE_READERS = ("imread", "open", "imdecode")


class Target(NamedTuple):
    device: str
    deep: bool
    peers: Sequence[str] = ()  # the other accelerators


class Run(NamedTuple):
    """Code whose last statement is the result, and the `options` that the set-up reads."""

    code: str
    options: Mapping[str, Any] = {}


class Probe(NamedTuple):
    id: str
    call: str
    run: Run
    kind: str = ""  # `fingerprint.Observation` explains this, `witness`, `topic` and `dtype`
    checks: Mapping[str, Run] = {}  # what the result should equal within rounding, by description
    witness: str = ""
    repeats: int = 0  # for a call that some release is known to answer at random
    topic: str = ""
    dtype: str = ""
    row: str = ""  # the probes of one row share inputs and references
    labels: Sequence[str] = ()  # its place on each axis

    def fields(self) -> dict[str, str]:
        """Return the fields of its observation that are known before it runs."""
        names = ("call", "kind", "topic", "dtype", "witness")
        return {name: getattr(self, name) for name in names if getattr(self, name)}


def table(
    prefix: str, rows: str, kind: str = "", topic: str = "", **axes: Mapping[str, str]
) -> Iterator[Probe]:
    """Yield a probe for each `name call` line, and each combination of the `$axis` names in it.

    An axis maps a label, which ends the probe's id, to the code that takes the axis's place.
    """
    for row in filter(None, rows.splitlines()):
        name, template = row.split(None, 1)
        used = [axis for axis in axes if "$" + axis in template]
        for labels in product(*(axes[axis] for axis in used)):
            call = template
            for axis, label in zip(used, labels):
                call = call.replace("$" + axis, axes[axis][label])
            yield Probe(
                ".".join([prefix, name, *labels]),
                call,
                Run(call),
                kind,
                topic="image file" if name in _IMAGE_READERS else topic,
                row=f"{prefix}.{name}",
                labels=labels,
            )


def each(words: str, template: str = "{}") -> dict[str, str]:
    """Return an axis with a label for each word, whose code is the word put into the template."""
    return {word.lower(): template.format(word) for word in words.split()}


def rows(words: str, template: str) -> str:
    """Return a table's rows for functions that are all called alike."""
    return "".join(f"{label} {call}\n" for label, call in each(words, template).items())


class Setup:
    """A module's `SETUP`: top-level statements that each define one name."""

    def __init__(self, source: str) -> None:
        self.definitions: dict[str, ast.stmt] = {}
        self._needs: dict[str, set[str]] = {}  # the names that each one needs, itself included
        self._compiled: dict[str, CodeType] = {}
        self._programs: dict[str, list[CodeType]] = {}
        for statement in ast.parse(source).body:
            name = _defined_name(statement)
            self._needs[name] = {name, *self.names_for(statement)}
            self.definitions[name] = statement

    def names_for(self, code: ast.AST) -> list[str]:
        """Return the defined names that some code needs, in the order of their definitions."""
        needed: set[str] = set()
        for node in ast.walk(code):
            if type(node) is ast.Name and node.id in self._needs:
                needed |= self._needs[node.id]
        return [name for name in self.definitions if name in needed]

    def evaluate(self, run: Run) -> Any:
        """Run the definitions that the code needs and then the code, and return its result."""
        if run.code not in self._programs:
            self._programs[run.code] = self._program(run.code)
        package = f"{__package__}.probes"
        scope = {"__name__": "probe", "__package__": package, "options": run.options}
        for code in self._programs[run.code]:
            result = eval(code, scope)
        return result

    def _program(self, code: str) -> list[CodeType]:
        tree = ast.parse(code)
        program = []
        for name in self.names_for(tree):
            if name not in self._compiled:
                self._compiled[name] = _compile_statements([self.definitions[name]])
            program.append(self._compiled[name])
        *statements, last = tree.body
        if statements:
            program.append(_compile_statements(statements))
        assert isinstance(last, ast.Expr), code
        return [*program, compile(ast.Expression(last.value), "<probe>", "eval", dont_inherit=True)]


def _compile_statements(statements: list[ast.stmt]) -> CodeType:
    module = ast.Module(body=statements, type_ignores=[])
    return compile(module, "<probe>", "exec", dont_inherit=True)


def _defined_name(statement: ast.stmt) -> str:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        (alias,) = statement.names
        return alias.asname or alias.name
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return statement.name
    assert isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
    return statement.targets[0].id
