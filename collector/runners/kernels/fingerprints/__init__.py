"""The fingerprint of a case's own benchmark code, which is stored as its results' `version`.

A changed fingerprint excuses a regression, so whatever is in doubt is left out of it.
"""

import ast
import hashlib
import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from collector.runners.kernels.fingerprints.set_up import set_up_of
from collector.runners.kernels.fingerprints.simplifying import (
    parameters_of,
    simplified_file,
    simplified_kernel,
)
from collector.runners.kernels.fingerprints.spelling import spelt
from collector.runners.kernels.fingerprints.variables import with_unique_variables, written

_DIGITS = 12


class Fingerprints:
    """Of the cases of one suite file."""

    def __init__(self, file: Path) -> None:
        self._file, self._source = file, file.read_bytes()

    def of(self, set_up: Callable[..., Any], arguments: Mapping[str, Any]) -> str | None:
        """None unless the kernel is a `def` in this file."""
        code = getattr(inspect.unwrap(set_up), "__code__", None)
        if code is None or code.co_filename != str(self._file):
            return None
        if (kernel := self._functions.get((code.co_firstlineno, code.co_name))) is None:
            return None
        body = simplified_kernel(self._module, kernel, arguments)
        text = spelt(set_up_of(self._statements, body), parameters_of(kernel))
        return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]

    @cached_property
    def _module(self) -> ast.Module:
        return with_unique_variables(ast.parse(self._source))

    @cached_property
    def _statements(self) -> list[ast.stmt]:
        return simplified_file(self._module)

    @cached_property
    def _functions(self) -> dict[tuple[int, str], ast.FunctionDef]:
        """By what a code object knows of each: its first line, and its name."""
        return {
            (min([node.lineno, *(x.lineno for x in node.decorator_list)]), written(node.name)): node
            for node in ast.walk(self._module)
            if isinstance(node, ast.FunctionDef)
        }
