"""The statements from which a kernel's `Work` is made, and no others."""

import ast
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from collector.runners.kernels.fingerprints.under_test import (
    CODE,
    code_under_test,
    inputs_of,
    without_code,
)
from collector.runners.kernels.fingerprints.variables import DEFINITIONS, is_global, variables_in

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


class SetUp(NamedTuple):
    kernel: list[ast.AST]
    taken: list[tuple[set[str], ast.AST]]  # the file's statements, with the variables that they set
    under_test: set[str]


def set_up_of(module: list[ast.stmt], kernel: list[ast.stmt]) -> SetUp:
    under_test = {CODE}
    while True:
        needs = _Needs(module, kernel, under_test)
        found = code_under_test(list(needs.kept.values()), needs.definitions)
        if found <= under_test:
            taken = [
                ({name for step in _steps([each]) for name in _changed(step.node)}, each)
                for each in needs.pruned(module)
            ]
            return SetUp(needs.pruned(kernel), taken, under_test)
        under_test |= found


class _Step(NamedTuple):
    """A statement without its blocks, and the steps that control it."""

    node: Any
    within: tuple[Any, ...]


class _Needs:
    """Works back from what the kernel returns to all that this depends on."""

    def __init__(
        self, module: list[ast.stmt], kernel: list[ast.stmt], under_test: set[str]
    ) -> None:
        self.kept: dict[int, Any] = {}  # by the identity of the statement that each stands for
        self.definitions: dict[str, list[ast.stmt]] = {}
        self._under_test = under_test
        self._needed: set[str] = set()
        self._open: list[tuple[set[str], _Step]] = []
        self._learn(module, in_function=False)
        self._learn(kernel, in_function=True)
        while due := [each for each in self._open if each[0] & self._needed]:
            self._open = [each for each in self._open if not each[0] & self._needed]
            for _, step in due:
                self._keep(step)

    def pruned(self, block: list[Any]) -> list[ast.AST]:
        statements: list[ast.AST] = []
        for node in block:
            if id(node) in self.kept:
                blocks = {name: self.pruned(getattr(node, name)) for name in _blocks_of(node)}
                statements.append(_replaced(self.kept[id(node)], blocks))
        return statements

    def _learn(self, block: list[ast.stmt], in_function: bool) -> None:
        steps = list(_steps(block))
        for step in steps:
            changed = _changed(step.node)
            self._open.append((changed, step))
            for name in changed:
                self.definitions.setdefault(name, []).append(step.node)
        for step in steps if in_function else ():
            if _ends_or_configures(step.node):
                self._keep(step)

    def _keep(self, step: _Step) -> None:
        if not isinstance(step.node, ast.Expr) and _changed(step.node) & self._under_test:
            self._needed |= inputs_of(step.node, self.definitions)
            return
        for node in (*step.within, step.node):
            if id(node) not in self.kept:
                head, captured = without_code(_head(node))
                self.kept[id(node)] = head
                self._needed |= variables_in(head) | captured
                if isinstance(node, ast.FunctionDef):
                    self._needed |= {
                        each.arg for each in ast.walk(head) if isinstance(each, ast.arg)
                    }
                    self._learn(node.body, in_function=True)


def _steps(block: list[Any], within: tuple[Any, ...] = ()) -> Iterator[_Step]:
    for node in block:
        yield _Step(node, within)
        if not isinstance(node, DEFINITIONS):
            for name in _blocks_of(node):
                yield from _steps(getattr(node, name), (*within, node))


def _blocks_of(node: ast.AST) -> list[str]:
    return [name for name in _BLOCKS if hasattr(node, name)]


def _head(node: ast.AST) -> ast.AST:
    return _replaced(node, {name: [] for name in _blocks_of(node)})


def _replaced(node: ast.AST, fields: dict[str, Any]) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _changed(node: Any) -> set[str]:
    """The variables that a statement sets, or may change in place."""
    if isinstance(node, DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        outputs = [each.value for each in call.keywords if each.arg == "out"]
        # A generator serves many arrays, so `rng.shuffle(x)` changes only x.
        is_method = isinstance(call.func, ast.Attribute) and call.func.attr != "shuffle"
        return _owners(outputs) or _owners([call.func] * is_method) or _owners(call.args[:1])
    stored = [each for each in ast.walk(_head(node)) if _is_stored(each)]
    return _owners(stored)


def _is_stored(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def _owners(places: list[Any]) -> set[str]:
    owners = set()
    for place in places:
        while isinstance(place, ast.Attribute | ast.Subscript | ast.Starred):
            place = place.value
        if isinstance(place, ast.Name):
            owners |= variables_in(place)
    return owners


def _ends_or_configures(node: ast.AST) -> bool:
    """Whether a function needs this statement though it changes none of its variables."""
    if isinstance(node, ast.Expr):
        yields = isinstance(node.value, ast.Yield | ast.YieldFrom)
        return yields or all(map(is_global, _changed(node)))
    return isinstance(node, ast.Return | ast.Break | ast.Continue)
