"""The operations in one file of the user's, each with an id that is the same on any Python."""

from __future__ import annotations

import ast
from collections import Counter
from hashlib import blake2b
from typing import Any, Iterator, Sequence

from ...common.names import place_in_source
from ...common.privacy import anonymous
from ...values.seals import Key

OPERATIONS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript)
SITES: dict[str, Site] = {}  # of this process, by id


class Source:
    """A file, or a notebook's cell.

    `file` is shown in reports. `name` identifies it, and does not depend on where the project is.
    """

    def __init__(self, file: str, name: str, text: str, passphrase: str, cell: int = 0) -> None:
        self.file, self.name, self.cell = anonymous(file), name, cell
        self.key = Key.of_code(text, passphrase)
        self.text_digest = self.key.digest_of_lines(text)
        self.gates: list[str] = []
        self.lines: set[int] = set()  # those that have an operation
        self._counts: Counter[str] = Counter()

    def new_id(self, *label: str) -> str:
        """Return an id for the next thing with that label. An edit elsewhere does not change it."""
        # An id has no key. One byte of each word tells most apart, and is too little to guess it.
        hints = [
            blake2b(word.encode(errors="replace"), digest_size=1).hexdigest() for word in label
        ]
        text = " ".join((self.name, str(self.cell), *hints))
        self._counts[text] += 1
        return blake2b(f"{text} {self._counts[text]}".encode(), digest_size=6).hexdigest()


class Site:
    """One operation in the source."""

    def __init__(self, source: Source, scope: str, kind: str, node: ast.AST, line: int) -> None:
        self.source, self.kind, self.line = source, kind, line
        self.label = _label(node)
        self.id = source.new_id(scope, kind, "" if "@" in self.label else self.label)
        self.is_method = isinstance(getattr(node, "func", None), ast.Attribute)
        self.keywords = [each.arg for each in getattr(node, "keywords", ())]
        self.positionals = len(node.args) if isinstance(node, ast.Call) else 0
        self.reads: Sequence[str] = ()  # the variables that its operands are made of
        self.binds: Sequence[str] = ()  # those that get its result, or that it changes
        self.is_discarded = False  # it is a statement, so it is there for what it changes
        self.decides = False  # a branch goes by it
        self.callees: dict[Any, Any] = {}
        source.lines.add(line)
        SITES[self.id] = self

    @property
    def place(self) -> str:
        return place_in_source(self.source.file, self.source.cell, self.line)


def names_in(node: ast.AST) -> Iterator[str]:
    """Yield the variables and attributes in an expression, apart from those in an operation."""
    if isinstance(node, ast.Name):
        yield node.id
    elif isinstance(node, ast.Attribute):
        yield node.attr
    elif not isinstance(node, (*OPERATIONS, ast.Lambda)):
        for child in ast.iter_child_nodes(node):
            yield from names_in(child)


def names_bound_by(target: ast.AST) -> Iterator[str]:
    """Yield the variables that an assignment's target sets, or changes a member of."""
    if isinstance(target, ast.Subscript):
        yield from names_bound_by(target.value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        for member in target.elts:
            yield from names_bound_by(member)
    else:
        yield from names_in(target)


def _label(node: ast.AST) -> str:
    """Return the name of the function, the attribute, the key or the operator. It is not stored."""
    if isinstance(node, ast.Call):
        return next(names_in(node.func), "")
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Subscript):
        index = node.slice
        if type(index).__name__ == "Index":  # before Python 3.9
            index = vars(index)["value"]
        key = vars(index).get("value", vars(index).get("s"))
        return key if isinstance(key, str) else ""
    if isinstance(node, (ast.BinOp, ast.UnaryOp, ast.AugAssign)):
        return type(node.op).__name__
    if isinstance(node, ast.Compare):
        return type(node.ops[0]).__name__
    return ""
