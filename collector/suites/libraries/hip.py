"""hipBLAS and rocSOLVER for the built-in suites. CuPy's bindings give them NVIDIA's names."""

from functools import cache
from typing import Any

import cupy
import numpy as np
from cupy.cuda import cublas as cublas
from cupy.cuda import cusolver

from collector.suites.libraries import Call
from collector.suites.libraries.cupy_calls import address, bound, converted
from results_db.model.precisions import DTYPE_NAMES

_WORDS = {
    "none": cublas.CUBLAS_OP_N,
    "transpose": cublas.CUBLAS_OP_T,
    "lower": cublas.CUBLAS_FILL_MODE_LOWER,
    "upper": cublas.CUBLAS_FILL_MODE_UPPER,
}


@cache
def blas_handle(pointer_mode: int = cublas.CUBLAS_POINTER_MODE_HOST) -> int:
    """Not CuPy's own, whose pointer mode it changes."""
    handle = int(cublas.create())
    cublas.setPointerMode(handle, pointer_mode)
    return handle


@cache
def _solver_handle() -> int:
    return int(cusolver.create())


def blas(precision: str, name: str, *arguments: Any) -> Call:
    routine = getattr(cublas, _spelt(precision, name))
    return bound(routine, blas_handle(), *converted(precision, _WORDS, arguments))


def dot(precision: str, x: Any, y: Any) -> Call:
    """Unconjugated. The sum stays on the device: fetching it would stall the stream."""
    routine = getattr(cublas, precision + ("dotu" if precision in "cz" else "dot"))
    total = cupy.full((), np.nan, x.dtype)
    handle = blas_handle(cublas.CUBLAS_POINTER_MODE_DEVICE)
    return bound(routine, handle, len(x), x, 1, y, 1, total, result=total)


def solver(precision: str, name: str, *arguments: Any) -> Call:
    routine = getattr(cusolver, _spelt(precision, name))
    return bound(routine, _solver_handle(), *converted(precision, _WORDS, arguments))


def workspace(precision: str, name: str, *arguments: Any) -> tuple[Any, int]:
    """The work array that a routine asks for, and its length. rocSOLVER keeps its own."""
    query = getattr(cusolver, f"{precision}{name}_bufferSize")
    length = query(_solver_handle(), *map(address, converted(precision, _WORDS, arguments)))
    return cupy.empty(max(length, 1), DTYPE_NAMES[precision]), length


def _spelt(precision: str, name: str) -> str:
    return precision + name.replace("_batched", "Batched")
