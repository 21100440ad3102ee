"""Copies what a probe imports from the modules beside it into its stand-alone script."""

import ast
from pathlib import Path

from ..inspector import probes


class Helpers(ast.NodeTransformer):
    """Gathers definitions with all that they use, and without their annotations and docstrings."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self._seen: set[tuple[str, str]] = set()

    def add(self, module: str, name: str) -> None:
        """Add what a name means in a module of `probes/`, if it is defined or imported there."""
        if (module, name) in self._seen:
            return
        self._seen.add((module, name))
        source = (Path(probes.__path__[0]) / f"{module}.py").read_text(encoding="utf-8")
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                aliases = [each for each in statement.names if (each.asname or each.name) == name]
                if aliases:
                    statement.names = aliases
                    self.add_import(statement)
            elif _defined_name(statement) == name:
                bare = ast.fix_missing_locations(self.visit(statement))
                for node in ast.walk(bare):
                    if isinstance(node, ast.Name):
                        self.add(module, node.id)
                self.definitions.append(ast.unparse(bare).replace("\n\n", "\n"))

    def add_import(self, statement: ast.Import | ast.ImportFrom) -> None:
        """Keep the import of one name or, if it is from a module of `probes/`, its definition."""
        if isinstance(statement, ast.ImportFrom) and statement.level:
            self.add(statement.module or "", statement.names[0].name)
        else:
            self.imports.add(ast.unparse(statement))

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.Assign:
        assert node.value
        return ast.Assign([node.target], node.value)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        if ast.get_docstring(node):
            node.body = node.body[1:]
        return self.generic_visit(node)


def _defined_name(statement: ast.stmt) -> str | None:
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return getattr(statement, "name", None)
