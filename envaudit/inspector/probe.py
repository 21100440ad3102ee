"""A probe is a row: an id and the call that a user would type.

Each module of `probes/` has `SETUP`, the statements that define its imports and inputs, and `probes(target)`. A probe
runs just the statements that its call needs, afresh, so a missing submodule or an in-place call affects no other probe,
and those same statements make its stand-alone script.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import product
from types import CodeType
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

_STATEMENT = re.compile(r"^[^\s#].*(?:\n[ )\]}].*)*", re.MULTILINE)
_DEFINED_NAME = re.compile(r"(?:def|class) (\w+)|(\w+) =|(?:from|import) .*?(\w+)$", re.MULTILINE)
_USED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")

FLOAT64, REPEAT = "float64", "a second run"  # two checks that the verdicts know by name


class Target(NamedTuple):
    device: str
    deep: bool
    peers: Sequence[str] = ()  # the other accelerators


class Run(NamedTuple):
    """Statements joined by `; `, the last being the result, and the value of `options` for the set-up to read."""

    code: str
    options: Mapping[str, Any] = {}


class Probe(NamedTuple):
    id: str
    call: str
    run: Run
    kind: str = ""  # see `fingerprint.Kind`
    checks: Mapping[str, Run] = {}  # what the result should equal within rounding, each under a description
    witness: str = ""  # a probe that takes the same input through the library underneath
    repeats: int = 0  # how often it always runs again, where some release is known to disagree with itself

    def header(self) -> dict[str, str]:
        fields = {"call": self.call, "kind": self.kind, "witness": self.witness}
        return {name: value for name, value in fields.items() if value}


def table(prefix: str, rows: str, kind: str = "", **axes: Mapping[str, str]) -> Iterator[Probe]:
    """A probe for each `id call` line and each combination of the `$axis` names in it. An axis maps labels to code."""
    for row in filter(None, rows.splitlines()):
        name, template = row.split(None, 1)
        used = [axis for axis in axes if "$" + axis in template]
        for labels in product(*(axes[axis] for axis in used)):
            call = template
            for axis, label in zip(used, labels):
                call = call.replace("$" + axis, axes[axis][label])
            yield Probe(".".join([prefix, name, *labels]), call, Run(call), kind)


def each(words: str, template: str = "{}") -> dict[str, str]:
    """An axis whose code follows from its labels."""
    return {word.lower(): template.format(word) for word in words.split()}


def rows(words: str, template: str) -> str:
    """Table rows for functions that are all called alike."""
    return "".join(f"{label} {call}\n" for label, call in each(words, template).items())


class Setup:
    def __init__(self, source: str) -> None:
        self._statements: dict[str, str] = {}
        self._needs: dict[str, set[str]] = {}
        self._programs: dict[str, list[CodeType]] = {}
        for statement in _STATEMENT.findall(source):
            defined = _DEFINED_NAME.match(statement)
            assert defined, statement
            name = next(filter(None, defined.groups()))
            self._needs[name] = {name} | self._names_for(statement)
            self._statements[name] = statement

    def _names_for(self, code: str) -> set[str]:
        return {need for name in _USED_NAME.findall(code) for need in self._needs.get(name, ())}

    def statements(self, code: str) -> list[str]:
        """All that `code` needs, in order, followed by its own statements."""
        needed = self._names_for(code)
        return [statement for name, statement in self._statements.items() if name in needed] + code.split("; ")

    def evaluate(self, run: Run) -> Any:
        scope = {"__name__": "probe", "__package__": f"{__package__}.probes", "options": run.options}
        if run.code not in self._programs:
            *statements, result = self.statements(run.code)
            self._programs[run.code] = [*(_compiled(each, "exec") for each in statements), _compiled(result, "eval")]
        return [eval(code, scope) for code in self._programs[run.code]][-1]


@lru_cache(maxsize=None)
def _compiled(source: str, mode: str) -> CodeType:
    code: CodeType = compile(source, "<probe>", mode, dont_inherit=True)
    return code
