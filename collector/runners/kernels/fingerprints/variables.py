"""Giving each variable of a file a name of its own, so that later steps need not know scopes.

A variable becomes `NUMBER name`, with its scope's number. Built-ins keep their names. What is
imported keeps only the last name written: `np.linalg.solve` and `solve` are both `solve`.
"""

import ast
import itertools
from collections.abc import Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.Module, ast.Lambda, *DEFINITIONS, *_COMPREHENSIONS)
_Scope = dict[str, str | None]  # None: imported


def with_unique_variables(module: ast.Module) -> ast.Module:
    _Renamer().visit(module)
    return module


def is_variable(name: str) -> bool:
    return " " in name


def is_global(name: str) -> bool:
    return name.startswith("0 ")


def written(name: str) -> str:
    return name.rpartition(" ")[2]


def variables_in(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {name.id for name in names if is_variable(name.id)}


def last_name(node: ast.AST) -> str:
    """Of `a.b.c` or `a.b.c(…)`, it is `c`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else written(getattr(node, "id", ""))


class _Renamer(ast.NodeTransformer):
    def __init__(self) -> None:
        self._scope: _Scope = {}
        self._outside_classes: _Scope = {}  # a method does not see its class's variables
        self._numbers = itertools.count()

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Name | ast.Attribute) and self._is_imported(node):
            return ast.copy_location(ast.Name(last_name(node), ast.Load()), node)
        for field in ("id", "name", "rest", *(["arg"] if isinstance(node, ast.arg) else [])):
            if isinstance(name := getattr(node, field, None), str):
                setattr(node, field, self._scope.get(name) or name)
        if not isinstance(node, _SCOPES):
            return self.generic_visit(node)
        if isinstance(node, ast.Lambda | ast.FunctionDef):  # as in `lambda x=x: …`
            for defaults in (node.args.defaults, node.args.kw_defaults):
                defaults[:] = [each and self.visit(each) for each in defaults]  # type: ignore[misc]
        if isinstance(node, _COMPREHENSIONS):
            node.generators[0].iter = self.visit(node.generators[0].iter)  # type: ignore[assignment]
        outer = self._scope, self._outside_classes
        self._scope = self._outside_classes | _bound_in(node, next(self._numbers))
        if not isinstance(node, ast.ClassDef):
            self._outside_classes = self._scope
        self.generic_visit(node)
        self._scope, self._outside_classes = outer
        return node

    def _is_imported(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and self._scope.get(node.id, "") is None


def _bound_in(scope: ast.AST, number: int) -> _Scope:
    names: set[str] = set()
    imported: set[str] = set()
    outer: set[str] = set()
    for node in _within(scope):
        if isinstance(node, ast.alias):
            imported.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(name := getattr(node, "name", None), str):
            names.add(name)
    own: _Scope = {name: f"{number} {name}" for name in names - outer}
    return own | dict.fromkeys(imported)


def _within(scope: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, _SCOPES):
            yield from _within(child)
