"""Binding calls of a GPU's C libraries to CuPy arrays."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import cupy
import numpy as np

from collector.suites.libraries import Call
from results_db.model.precisions import DTYPE_NAMES


def converted(precision: str, words: Mapping[str, Any], arguments: Iterable[Any]) -> list[Any]:
    """Words become the library's constants, and floats become numbers that have an address."""

    def one(argument: Any) -> Any:
        if isinstance(argument, str):
            return words[argument]
        return np.array(argument, DTYPE_NAMES[precision]) if type(argument) is float else argument

    return list(map(one, arguments))


def bound(routine: Callable[..., Any], *arguments: Any, result: Any = None) -> Call:
    """A call with its arrays turned into addresses once, which keeps those arrays alive."""
    addresses = [address(argument) for argument in arguments]

    def run(_alive: object = arguments) -> Any:
        routine(*addresses)
        return result

    return run


def matrix_addresses(buffer: Any, count: int, step: int) -> Any:
    """The device array of pointers that batched routines take; `step` is in elements."""
    return cupy.asarray(buffer.data.ptr + np.arange(count, dtype=np.int64) * step * buffer.itemsize)


def address(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    return argument.data.ptr if isinstance(argument, cupy.ndarray) else argument
