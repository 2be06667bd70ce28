"""A copy of a suite's code without checks, annotations, or branches that a case does not take."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from collector.runners.kernels.fingerprints.under_test import CODE
from collector.runners.kernels.fingerprints.variables import (
    is_global,
    last_name,
    variables_in,
    written,
)

_CHECKS = ("expect", "check", "rtol", "atol", "flops", "metrics", "against")
_REMARK = re.compile(r"assert.*|print|warn(ing)?|info|debug|require_memory|importorskip")
_TESTS = (
    *(ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Set, ast.Load),
    *(ast.Compare, ast.cmpop, ast.BoolOp, ast.boolop, ast.UnaryOp, ast.unaryop),
)
_NO_WORK = (
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.AnnAssign),
    *(ast.Assert, ast.Raise, ast.Pass, ast.Delete),
)
_PLAIN = (str, int, float, tuple, type(None))
_UNKNOWN = object()


def simplified_file(module: ast.Module) -> list[ast.stmt]:
    return _Copier(module, {}).block(module.body)


def parameters_of(kernel: ast.FunctionDef) -> dict[str, str]:
    """The name of the parameter in each variable that follows the context."""
    signature = kernel.args
    named = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs][1:]
    return {each.arg: written(each.arg) for each in named}


def simplified_kernel(
    module: ast.Module, kernel: ast.FunctionDef, arguments: Mapping[str, Any]
) -> list[ast.stmt]:
    signature = kernel.args
    positional = [*signature.posonlyargs, *signature.args]
    defaults = [
        *zip(positional[::-1], signature.defaults[::-1], strict=False),
        *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
    ]
    start: list[ast.stmt] = [
        ast.Assign([ast.Name(name.arg, ast.Store())], value)
        for name, value in sorted(defaults, key=lambda pair: pair[0].col_offset)
        if value and written(name.arg) not in arguments
    ]
    assigned = {
        node.id
        for node in ast.walk(kernel)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    given = {
        variable: arguments[name]
        for variable, name in parameters_of(kernel).items()
        if name in arguments and variable not in assigned
    }
    return _Copier(module, given).block([*start, *kernel.body])


class _Copier:
    def __init__(self, module: ast.Module, given: Mapping[str, Any]) -> None:
        self._given = given
        self._tables = {
            target.id: statement.value
            for statement in module.body
            if isinstance(statement, ast.Assign | ast.AnnAssign)
            and isinstance(statement.value, ast.Dict)
            for target in getattr(statement, "targets", None)
            or [getattr(statement, "target", None)]
            if isinstance(target, ast.Name)
        }

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        copies: list[ast.stmt] = []
        for statement in statements:
            if (
                isinstance(statement, ast.If)
                and (test := self._value(statement.test)) is not _UNKNOWN
            ):
                copies += self.block(statement.body if test else statement.orelse)
            elif isinstance(statement, ast.AnnAssign) and statement.value:
                copies.append(self._copy(ast.Assign([statement.target], statement.value)))
            elif isinstance(statement, ast.FunctionDef) and (call := _only_call(statement)):
                name = ast.Name(statement.name, ast.Store())
                copies.append(self._copy(ast.Assign([name], ast.Lambda(statement.args, call))))
            elif not _is_no_work(statement):
                copies.append(self._copy(statement))
            if copies and isinstance(copies[-1], ast.Return):
                break
        return copies

    def _copy(self, node: Any) -> Any:
        if isinstance(node, list):
            is_block = node and isinstance(node[0], ast.stmt)
            return self.block(node) if is_block else [self._copy(each) for each in node]
        if not isinstance(node, ast.AST):
            return node
        if chosen := self._chosen(node):
            return self._copy(chosen)
        fields: dict[str, Any] = {
            name: None if name in ("annotation", "returns") else self._copy(value)
            for name, value in ast.iter_fields(node)
        }
        if isinstance(node, ast.Call):
            is_work = last_name(node) == "Work"
            fields["keywords"] = sorted(
                (
                    each
                    for each in fields["keywords"]
                    if (each.arg in ("run", "reset") if is_work else each.arg not in _CHECKS)
                ),
                key=lambda each: each.arg or "",
            )
        return type(node)(**fields)

    def _chosen(self, node: ast.AST) -> ast.expr | None:
        """The alternative, or the entry of a table, that the case's parameters choose."""
        if isinstance(node, ast.IfExp) and (test := self._value(node.test)) is not _UNKNOWN:
            return node.body if test else node.orelse
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            table = self._tables.get(getattr(node.value, "id", ""), node.value)
            if isinstance(table, ast.Dict) and (wanted := self._value(node.slice)) is not _UNKNOWN:
                for key, entry in zip(table.keys, table.values, strict=True):
                    if key and self._value(key) == wanted:
                        is_code = table is not node.value and isinstance(entry, ast.Lambda)
                        return ast.Name(CODE, ast.Load()) if is_code else entry
        return None

    def _value(self, node: ast.expr) -> Any:
        """Of a comparison of parameters and literals. Nothing else is evaluated."""
        if all(isinstance(each, _TESTS) for each in ast.walk(node)):
            used = variables_in(node)
            if all(isinstance(self._given.get(name, self), _PLAIN) for name in used):
                with suppress(Exception):
                    tree = ast.fix_missing_locations(ast.Expression(node))
                    return eval(compile(tree, "", "eval"), {"__builtins__": {}}, self._given)
        return _UNKNOWN


def _only_call(function: ast.FunctionDef) -> ast.Call | None:
    """Of a nested `def run()` that only says what to call, as a lambda would."""
    body = [each for each in function.body if not _is_no_work(each)]
    is_plain = not (is_global(function.name) or function.decorator_list or function.args.args)
    if is_plain and len(body) == 1 and isinstance(body[0], ast.Return | ast.Expr):
        return body[0].value if isinstance(body[0].value, ast.Call) else None
    return None


def _is_no_work(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        value = statement.value
        return isinstance(value, ast.Constant) or bool(_REMARK.fullmatch(last_name(value)))
    return isinstance(statement, _NO_WORK)
