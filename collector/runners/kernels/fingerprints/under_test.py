"""Telling the code under test, where a suite file holds any, from the code that sets it up."""

import ast
import copy
import re
from collections.abc import Iterator, Mapping, Sequence

from collector.runners.kernels.fingerprints.variables import (
    DEFINITIONS,
    is_global,
    is_variable,
    last_name,
    variables_in,
)

CODE = "<code>"  # the name that stands for all of it
Definitions = Mapping[str, Sequence[ast.stmt]]  # the statements that give each variable its value
_OPTION = re.compile(r"(\w|[.,:/<-]|->|>)*")  # "float32", "ij,jk->ik"; other text may be source


def code_under_test(used: Sequence[ast.AST], definitions: Definitions) -> set[str]:
    """The variables in `used` that hold code which the timed call may run, and all that it calls.

    So a function counts as set-up only if it is plain, and the set-up does nothing but call it.
    """
    nodes = [node for each in used for node in _outside_definitions(each)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    lambdas = [node for node in nodes if isinstance(node, ast.Lambda)]
    callees = {id(call.func) for call in calls}
    passed = {n.id for n in nodes if isinstance(n, ast.Name) and id(n) not in callees}
    handed_on = _reached(passed | variables_in(*lambdas), definitions, through=DEFINITIONS)
    found = {
        name
        for name in handed_on | variables_in(*used)
        for each in definitions.get(name, ())
        if isinstance(each, DEFINITIONS) and (name in handed_on or not _is_plain(each))
    }
    timed = {_root(each.value) for call in calls for each in call.keywords if each.arg == "run"}
    for name in timed | {_root(call.func) for call in calls}:
        values = [each.value for each in definitions.get(name, ()) if isinstance(each, ast.Assign)]
        # These two only bind the inputs to the code.
        binds = any(
            last_name(value) == "partial"
            or (name in timed and not is_global(name) and isinstance(value, ast.Lambda))
            for value in values
        )
        if not binds and any(_holds_code(value, definitions) for value in values):
            found.add(name)
    return found | {
        name
        for name in _reached(found, definitions, through=DEFINITIONS)
        if any(isinstance(each, DEFINITIONS) for each in definitions.get(name, ()))
    }


def inputs_of(code: ast.stmt, definitions: Definitions) -> set[str]:
    """The set-up's own variables that a piece of the code under test works on."""
    local = {name for name in variables_in(code) if not is_global(name)}
    if isinstance(code, DEFINITIONS):
        return local
    # What builds the code takes its tuning as well, which is a plain number or more code.
    return {
        name
        for name in local
        for each in definitions.get(name, ())
        if not _only_names_things(each) and not _holds_code(each, definitions)
    }


def without_code(statement: ast.AST) -> tuple[ast.AST, set[str]]:
    """A copy without the code under test that has no name, and the variables which that reads."""
    remover = _CodeRemover()
    return remover.visit(copy.deepcopy(statement)), remover.captured


class _CodeRemover(ast.NodeTransformer):
    def __init__(self) -> None:
        self.captured: set[str] = set()
        self._timed: list[ast.AST] = []  # lambdas in these places say what to time

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Lambda) and node not in self._timed:
            self.captured |= {name for name in variables_in(node) if not is_global(name)}
            return ast.Name(CODE, ast.Load())
        if _is_source(node):
            return ast.Name(CODE, ast.Load())
        if isinstance(node, ast.Assign):
            self._timed.append(node.value)
        elif isinstance(node, ast.Call):
            self._timed += [each.value for each in node.keywords if each.arg in ("run", "reset")]
            self._without_launch(node)
        return self.generic_visit(node)

    @staticmethod
    def _without_launch(call: ast.Call) -> None:
        """A GPU kernel's grid, block and options tune it, and are no part of the problem."""
        if isinstance(call.func, ast.Subscript) and is_variable(_root(call.func)):
            call.func, call.keywords = call.func.value, []
        elif is_variable(_root(call.func)) and list(map(type, call.args[2:])) == [ast.Tuple]:
            call.args, call.keywords = call.args[2:], []


def _is_source(node: ast.AST) -> bool:
    """Whether this is text that may be a program, or is put together from such text."""
    if isinstance(node, ast.Constant):
        text = node.value.decode("latin-1") if isinstance(node.value, bytes) else node.value
        return isinstance(text, str) and not _OPTION.fullmatch(text)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mod):
        return _is_source(node.left) or _is_source(node.right)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return _is_source(node.func.value)
    return isinstance(node, ast.JoinedStr)


def _is_plain(definition: ast.stmt) -> bool:
    return isinstance(definition, ast.FunctionDef) and all(
        last_name(each) in ("cache", "lru_cache") for each in definition.decorator_list
    )


def _holds_code(value: ast.AST, definitions: Definitions) -> bool:
    names = _reached(variables_in(value), definitions, through=(ast.stmt,))
    made_from = [value, *(each for name in names for each in definitions.get(name, ()))]
    nodes = [node for each in made_from for node in ast.walk(each)]
    callees = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    return any(
        _is_source(node)
        or isinstance(node, ast.Lambda | ast.ClassDef)
        or (
            isinstance(node, ast.Name)
            and id(node) not in callees
            and any(isinstance(each, DEFINITIONS) for each in definitions.get(node.id, ()))
        )
        for node in nodes
    )


def _reached(names: set[str], definitions: Definitions, through: tuple[type, ...]) -> set[str]:
    reached, due = set(names), list(names)
    while due:
        for each in definitions.get(due.pop(), ()):
            # A table of functions, or another name for one, leads on to them.
            if isinstance(each, through) or _only_names_things(each):
                due += (new := variables_in(each) - reached)
                reached |= new
    return reached


def _only_names_things(statement: ast.stmt) -> bool:
    value = getattr(statement, "value", None)
    return isinstance(value, ast.Lambda | ast.Name) or not any(
        isinstance(node, ast.Call) for node in ast.walk(statement)
    )


def _root(callee: ast.expr) -> str:
    while isinstance(callee, ast.Subscript):
        callee = callee.value
    return callee.id if isinstance(callee, ast.Name) else ""


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, DEFINITIONS):
            yield from _outside_definitions(child)
