"""Rewrites an expression so that each operation in it reports to the tracer.

    f(x)   becomes   T.end(T.begin(id), T.operand(id, 0, f)(T.operand(id, 1, x)))

The operation itself still happens in the user's frame and on the user's line, so warnings,
tracebacks and `super()` are as before. The original tree is never changed.
"""

from __future__ import annotations

import ast
from copy import copy
from itertools import count
from typing import Any, Callable, Iterator

from .sites import Site, Source, names_in

TRACER = "__envaudit__"  # a built-in name, so the user's globals stay as they are
_FRAME_READERS = ("super", "locals", "globals", "vars", "dir", "breakpoint")
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PAUSES = (ast.Await, ast.Yield, ast.YieldFrom)
_KINDS = {
    ast.Call: "call",
    ast.BinOp: "operator",
    ast.UnaryOp: "operator",
    ast.Compare: "operator",
    ast.Subscript: "subscript",
    ast.Attribute: "attribute",
    ast.JoinedStr: "text",
}


def changed(node: Any, **fields: Any) -> Any:
    """Return a copy of a node with other fields."""
    duplicate = copy(node)
    vars(duplicate).update(fields)
    return duplicate


def report(method: str, place: ast.AST, *arguments: Any) -> ast.Call:
    """Return a call of one of the tracer's methods. An argument may be a node or a constant."""
    nodes = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    function = ast.Attribute(ast.Name(TRACER, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(function, nodes, []), place)  # type: ignore[arg-type]


class Operands:
    """Numbers the operands of one site. The first is the callee, or what it is a method of."""

    def __init__(self, site: Site, rewrite: Callable[[Any], Any]) -> None:
        self.site, self.rewrite = site, rewrite
        self.positions: Iterator[int] = count()

    def __call__(self, node: Any) -> Any:
        if node is None:
            return None
        if isinstance(node, (ast.Starred, ast.keyword)) or type(node).__name__ == "Index":
            return changed(node, value=self(node.value))
        if isinstance(node, ast.Slice):
            return changed(
                node, lower=self(node.lower), upper=self(node.upper), step=self(node.step)
            )
        if type(node).__name__ == "ExtSlice":
            return changed(node, dims=[self(each) for each in node.dims])
        if isinstance(node, ast.Tuple) and any(isinstance(each, ast.Slice) for each in node.elts):
            return changed(node, elts=[self(each) for each in node.elts])
        self.site.reads = [*self.site.reads, *names_in(node)]
        return report("operand", node, self.site.id, next(self.positions), self.rewrite(node))

    def of_access(self, node: Any) -> Any:
        """Return an attribute or a subscript, with its operands noted."""
        if isinstance(node, ast.Attribute):
            return changed(node, value=self(node.value))
        return changed(node, value=self(node.value), slice=self(node.slice))


class ExpressionRewriter:
    def __init__(self, source: Source, tree: ast.AST) -> None:
        self.source = source
        self.scope = ""
        self.line = 0  # of the statement at hand
        self._lambda_lines = [
            node.lineno for node in ast.walk(tree) if isinstance(node, ast.Lambda)
        ]

    def site(self, kind: str, node: Any) -> Site:
        # In a chain over several lines, a method belongs to the line that has its name.
        named = getattr(node, "func", node)
        is_in_a_chain = isinstance(named, (ast.Attribute, ast.Subscript))
        line = getattr(named, "end_lineno" if is_in_a_chain else "lineno", None) or node.lineno
        return Site(self.source, self.scope, kind, node, max(line, self.line))

    def gate(self, place: ast.AST, kind: str = "loop") -> ast.Call:
        """Return a test of whether to trace this pass. A hot loop mostly runs the original code."""
        name = f"{kind} {self.source.new_id(self.scope, kind)}"
        self.source.gates.append(name)
        gates = ast.Attribute(ast.Name(TRACER, ast.Load()), "gates", ast.Load())
        index = ast.Index(ast.Constant(name))
        gate = ast.Subscript(gates, index, ast.Load())
        return ast.copy_location(ast.Call(gate, [], []), place)

    def value(self, node: Any, **roles: Any) -> Any:
        """Return the traced form of an expression. `roles` are attributes for its `Site`."""
        if node is None or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        if isinstance(node, ast.Lambda):
            return self._lambda(node)
        if isinstance(node, _COMPREHENSIONS):
            return self._comprehension(node, roles)
        if isinstance(node, (ast.Yield, ast.YieldFrom)) and node.value:
            return changed(node, value=self.handed_on("return", node.value))
        if isinstance(node, ast.IfExp):
            body, orelse = self.value(node.body, **roles), self.value(node.orelse, **roles)
            return changed(node, test=self.condition(node.test), body=body, orelse=orelse)
        if _is_an_operation(node):
            site = self.site(_KINDS[type(node)], node)
            vars(site).update(roles)
            return self._reported(site, self._with_operands(node, Operands(site, self.value)))
        return self._with_children(node, roles)

    def condition(self, node: Any) -> Any:
        if isinstance(node, (ast.Name, ast.Attribute)):
            return self.handed_on("test", node, decides=True)
        if isinstance(node, ast.BoolOp):
            return changed(node, values=[self.condition(each) for each in node.values])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return changed(node, operand=self.condition(node.operand))
        return self.value(node, decides=True)

    def handed_on(self, kind: str, node: Any, **roles: Any) -> Any:
        """Return an expression whose value is returned, tested or iterated over."""
        if pauses(node):
            return self.value(node)
        site = self.site(kind, node)
        vars(site).update(roles)
        return self._reported(site, Operands(site, self.value)(node))

    def loop(self, target: Any, iterable: Any) -> tuple[Any, ast.Call]:
        """Return the traced iterable of a loop, and a call that reports each of its items."""
        start, each = self.site("iterate", iterable), self.site("item", iterable)
        each.binds = list(names_in(target))
        item = report("item", target, each.id, start.id, _as_a_value(target))
        if pauses(iterable):
            return self.value(iterable), item
        return self._reported(start, Operands(start, self.value)(iterable)), item

    def _reported(self, site: Site, node: Any) -> ast.Call:
        return report("end", node, report("begin", node, site.id), node)

    def _with_operands(self, node: Any, operand: Operands) -> Any:
        if isinstance(node, ast.Call):
            is_method = isinstance(node.func, ast.Attribute)
            function = operand.of_access(node.func) if is_method else operand(node.func)
            arguments = [operand(each) for each in node.args]
            keywords = [operand(each) for each in node.keywords]
            return changed(node, func=function, args=arguments, keywords=keywords)
        if isinstance(node, ast.BinOp):
            return changed(node, left=operand(node.left), right=operand(node.right))
        if isinstance(node, ast.UnaryOp):
            return changed(node, operand=operand(node.operand))
        if isinstance(node, ast.Compare):
            left = operand(node.left)
            return changed(node, left=left, comparators=[operand(x) for x in node.comparators])
        if isinstance(node, ast.JoinedStr):
            pieces = []
            for piece in node.values:
                if isinstance(piece, ast.FormattedValue):
                    piece = changed(piece, value=operand(piece.value))
                pieces.append(piece)
            return changed(node, values=pieces)
        return operand.of_access(node)

    def _with_children(self, node: Any, roles: dict[str, Any]) -> Any:
        """Return a node that is no operation, such as a tuple, with those inside it traced."""
        fields = {}
        for name, child in ast.iter_fields(node):
            if isinstance(child, list):
                fields[name] = [self.value(x, **roles) if _is_node(x) else x for x in child]
            elif _is_node(child):
                fields[name] = self.value(child, **roles)
        return changed(node, **fields)

    def _lambda(self, node: ast.Lambda) -> Any:
        # The original of a function is found by its name and line, which must then be its own.
        if self._lambda_lines.count(node.lineno) > 1:
            return node
        traced = self.handed_on("return", node.body)
        return changed(node, body=self._either(traced, node.body, "function"))

    def _comprehension(self, node: Any, roles: dict[str, Any]) -> Any:
        if pauses(node) or any(each.is_async for each in node.generators):
            return node
        generators: list[ast.comprehension] = []
        for generator in node.generators:
            iterable, item = self.loop(generator.target, generator.iter)
            if generators:  # it is evaluated for each item of the loop before it
                iterable = self._either(iterable, generator.iter)
            tests = [self._either(self.condition(test), test) for test in generator.ifs]
            noting = self._either(item, ast.Constant(True))
            generators.append(changed(generator, iter=iterable, ifs=[noting, *tests]))
        fields: dict[str, Any] = {"generators": generators}
        for name in ("key", "value") if isinstance(node, ast.DictComp) else ("elt",):
            fields[name] = self._member(getattr(node, name))
        if isinstance(node, ast.GeneratorExp):
            return changed(node, **fields)
        site = self.site("build", node)
        vars(site).update(roles)
        return self._reported(site, changed(node, **fields))

    def _member(self, node: Any) -> Any:
        """Return what a comprehension gives. It may have a star, and `{**x for …}` no value."""
        if node is None:
            return None
        if isinstance(node, ast.Starred):
            return changed(node, value=self._member(node.value))
        return self._either(self.handed_on("return", node), node)

    def _either(self, traced: Any, original: Any, kind: str = "loop") -> ast.IfExp:
        return ast.copy_location(ast.IfExp(self.gate(traced, kind), traced, original), traced)


def pauses(node: ast.AST) -> bool:
    """Return whether other code may run in the middle of it. Operations would then not nest."""
    return any(isinstance(inner, _PAUSES) for inner in ast.walk(node))


def _is_node(child: object) -> bool:
    return isinstance(child, ast.AST)


def _is_an_operation(node: Any) -> bool:
    if type(node) not in _KINDS:
        return False
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return False
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Is, ast.IsNot)):
        return False
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in _FRAME_READERS:
        return False
    is_constant = not any(isinstance(each, (ast.Name, ast.Call)) for each in ast.walk(node))
    return not is_constant and not pauses(node)


def _as_a_value(target: Any) -> ast.expr:
    """Return an expression for what a loop has just put into its variables."""
    if isinstance(target, ast.Name):
        return ast.Name(target.id, ast.Load())
    if isinstance(target, ast.Starred):
        return _as_a_value(target.value)
    if isinstance(target, (ast.Tuple, ast.List)):
        return ast.Tuple([_as_a_value(member) for member in target.elts], ast.Load())
    return ast.Constant(None)
