"""Rewrites a module's statements.

Each function and loop holds its body twice: traced, and as it was. A gate picks one of the two for
each pass, so a hot loop costs little more than it did.
"""

from __future__ import annotations

import ast
from contextlib import contextmanager
from typing import Any, Iterator

from .expressions import ExpressionRewriter, Operands, changed, pauses, report
from .sites import Source, names_bound_by

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef)
_ACCESSES = (ast.Attribute, ast.Subscript)
_BLOCKS = ("body", "orelse", "finalbody")
_COMPILERS = ("jit", "njit", "vectorize", "guvectorize", "cfunc", "stencil", "compile")


def rewritten(tree: ast.Module, source: Source) -> ast.Module:
    """Return the traced form of a module. `tree` keeps its meaning."""
    _hoist_declarations(tree)
    traced: ast.Module = changed(tree, body=_Rewriter(source, tree).block(tree.body))
    return ast.fix_missing_locations(traced)


class _Rewriter(ExpressionRewriter):
    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        traced = []
        for statement in statements:
            self.line = statement.lineno
            traced += self.statement(statement)
        return traced

    def statement(self, node: Any) -> list[ast.stmt]:
        if isinstance(node, _SCOPES):
            return [self.definition(node)]
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.Delete)):
            return self.assignment(node)
        if isinstance(node, ast.AugAssign):
            return self.augmented_assignment(node)
        if isinstance(node, ast.Expr):
            return [changed(node, value=self.expression_statement(node.value))]
        if isinstance(node, ast.Return) and node.value:
            return [changed(node, value=self.handed_on("return", node.value))]
        if isinstance(node, ast.Assert):
            return [changed(node, test=self.condition(node.test))]
        if isinstance(node, ast.If):
            return [self.branch(node)]
        if isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            return [self.repetition(node)]
        return [self.compound(node)]

    def definition(self, node: Any) -> Any:
        with self.inside(node.name):
            # A class's namespace may act on any name that it is asked for.
            if isinstance(node, ast.ClassDef):
                body = [self.definition(x) if isinstance(x, _SCOPES) else x for x in node.body]
                return changed(node, body=body)
            head = _head_of(node)
            rest = node.body[len(head) :]
            if not rest or _is_compiled(node):
                return node
            gate = self.gate(rest[0], "function")
            traced = _watched(self.block(rest))
        return changed(node, body=[*head, ast.copy_location(ast.If(gate, traced, rest), rest[0])])

    def assignment(self, node: Any) -> list[ast.stmt]:
        targets = [node.target] if isinstance(node, ast.AnnAssign) else node.targets
        binds = [name for target in targets for name in names_bound_by(target)]
        value = getattr(node, "value", None)
        is_a_store = len(targets) == 1 and isinstance(targets[0], _ACCESSES) and not pauses(node)
        if isinstance(node, ast.AnnAssign) and (value is None or not is_a_store):
            return [changed(node, value=self.value(value, binds=binds))]
        if not is_a_store:
            traced = changed(node, value=self.value(value, binds=binds)) if value else node
            inner = [each for target in targets for each in ast.walk(target)]
            if any(isinstance(each, _ACCESSES) for each in inner):  # as in `a[0], b.c = pair`
                return [traced, _statement(report("forget_looks", node))]
            return [traced]
        site = self.site("store", targets[0])
        site.binds = binds
        operand = Operands(site, self.value)
        target = operand.of_access(targets[0])
        traced = changed(node, target=target, targets=[target], value=operand(value))
        return _between(site.id, traced, None)

    def augmented_assignment(self, node: ast.AugAssign) -> list[ast.stmt]:
        if pauses(node):
            return [node]
        is_a_variable = isinstance(node.target, ast.Name)
        site = self.site("operator", node) if is_a_variable else self.site("store", node.target)
        site.binds = list(names_bound_by(node.target))
        operand = Operands(site, self.value)
        if not is_a_variable:
            site.reads = site.binds
            traced = changed(node, target=operand.of_access(node.target), value=operand(node.value))
            return _between(site.id, traced, None)
        variable = changed(node.target, ctx=ast.Load())
        before = _statement(operand(variable))
        begin, *rest = _between(site.id, changed(node, value=operand(node.value)), variable)
        return [begin, before, *rest]

    def expression_statement(self, node: Any) -> Any:
        binds = []
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            binds = list(names_bound_by(node.func.value))
        return self.value(node, is_discarded=True, binds=binds)

    def branch(self, node: ast.If) -> Any:
        if _explains_a_failed_assert(node):
            return node
        test = self.condition(node.test)
        return changed(node, test=test, body=self.block(node.body), orelse=self.block(node.orelse))

    def repetition(self, node: Any) -> Any:
        if isinstance(node, ast.While):
            test = ast.IfExp(self.gate(node), self.condition(node.test), node.test)
            is_endless = not any(isinstance(each, ast.Name) for each in ast.walk(node.test))
            head, first = {"test": node.test if is_endless else test}, []
        else:
            iterable, item = self.loop(node.target, node.iter)
            head, first = {"iter": iterable}, [_statement(item)]
        either = ast.If(self.gate(node), [*first, *self.block(node.body)], node.body)
        body = [ast.copy_location(either, node)]
        return changed(node, **head, body=body, orelse=self.block(node.orelse))

    def compound(self, node: Any) -> Any:
        """Return a `with`, a `try` or a `match` with its parts traced, or any other as it is."""
        fields: dict[str, Any] = {}
        if hasattr(node, "items"):
            fields["items"] = [self.context(item) for item in node.items]
        if hasattr(node, "subject"):
            fields["subject"] = self.condition(node.subject)
        for name in _BLOCKS:
            if getattr(node, name, None):
                fields[name] = self.block(getattr(node, name))
        for name in ("handlers", "cases"):
            if hasattr(node, name):
                fields[name] = [changed(x, body=self.block(x.body)) for x in getattr(node, name)]
        has_a_lazy_import = any(getattr(each, "is_lazy", False) for each in ast.walk(node))
        if "body" in fields and not has_a_lazy_import:  # which no `try` may hold
            fields["body"] = _watched(fields["body"])
        return changed(node, **fields)

    def context(self, item: ast.withitem) -> Any:
        binds = list(names_bound_by(item.optional_vars)) if item.optional_vars else []
        return changed(item, context_expr=self.value(item.context_expr, binds=binds))

    @contextmanager
    def inside(self, name: str) -> Iterator[None]:
        outer, self.scope = self.scope, f"{self.scope}.{name}"
        yield
        self.scope = outer


def _statement(expression: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(expression), expression)


def _between(site: str, statement: ast.stmt, result: ast.expr | None) -> list[ast.stmt]:
    """Return a statement that is itself an operation, between the reports of its start and end."""
    begin, end = report("begin", statement, site), report("finish", statement, site, result)
    return [_statement(begin), statement, _statement(end)]


def _watched(block: list[ast.stmt]) -> list[ast.stmt]:
    """Return a block that reports an exception on its way out."""
    place = block[0]
    handler = ast.ExceptHandler(None, None, [_statement(report("raised", place)), ast.Raise()])
    return [ast.copy_location(ast.Try(block, [handler], [], []), place)]


def _head_of(function: Any) -> list[ast.stmt]:
    """Return the docstring and the declarations, which must come first and only once."""
    head = function.body[:1] if ast.get_docstring(function, clean=False) is not None else []
    declarations = [each for each in function.body if isinstance(each, (ast.Global, ast.Nonlocal))]
    return [*head, *declarations]


def _hoist_declarations(scope: Any) -> None:
    """Move each `global` and `nonlocal` to the start of its function, where it means the same."""
    declarations: list[ast.stmt] = []

    def take_from(node: Any) -> None:
        for name in _BLOCKS:
            block = getattr(node, name, [])
            for index, statement in enumerate(block):
                if isinstance(statement, (ast.Global, ast.Nonlocal)):
                    declarations.append(statement)
                    block[index] = ast.copy_location(ast.Pass(), statement)
                elif isinstance(statement, _SCOPES):
                    _hoist_declarations(statement)
                else:
                    take_from(statement)
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            take_from(clause)

    take_from(scope)
    if not isinstance(scope, ast.Module):  # where every name is global anyway
        start = 0 if ast.get_docstring(scope, clean=False) is None else 1
        scope.body[start:start] = declarations


def _is_compiled(function: Any) -> bool:
    """Return whether a decorator hands it to a compiler. `bytecode` catches the other ways."""
    for decorator in function.decorator_list:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        if getattr(callee, "attr", getattr(callee, "id", "")) in _COMPILERS:
            return True
    return False


def _explains_a_failed_assert(node: ast.If) -> bool:
    """Return whether pytest has put the statement here in place of an `assert`."""
    last = node.body[-1]
    if not isinstance(last, ast.Raise):
        return False
    return any(getattr(each, "id", "") == "@pytest_ar" for each in ast.walk(last))
