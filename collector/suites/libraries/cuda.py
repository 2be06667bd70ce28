"""cuBLAS and cuSOLVER for the built-in suites, through NVIDIA's own bindings."""

from functools import cache
from typing import Any

import cupy
import numpy as np

import kerneltrend as kt
from collector.suites.libraries import Call
from collector.suites.libraries.cupy_calls import address, bound, converted
from collector.system.installation import install_command
from results_db.model.precisions import DTYPE_NAMES

try:
    from nvmath import CudaDataType as CudaDataType
    from nvmath.bindings import cublas as cublas
    from nvmath.bindings import cusolver as cusolver
    from nvmath.bindings import cusolverDn as cusolverDn
except ImportError as error:
    raise ImportError(
        f"nvmath-python is missing; `{install_command('cuda13')}` installs it "
        "(or cuda12, if CuPy is for CUDA 12)"
    ) from error

_WORDS = {
    "none": cublas.Operation.N,
    "transpose": cublas.Operation.T,
    "lower": cublas.FillMode.LOWER,
    "upper": cublas.FillMode.UPPER,
    "left": cublas.SideMode.LEFT,
    "right": cublas.SideMode.RIGHT,
    "unit": cublas.DiagType.UNIT,
    "non-unit": cublas.DiagType.NON_UNIT,
}


@cache
def cublas_handle(pointer_mode: int = cublas.PointerMode.HOST) -> int:
    """One for the process, on the default stream."""
    handle = int(cublas.create())
    cublas.set_pointer_mode(handle, pointer_mode)
    return handle


@cache
def cusolver_handle() -> int:
    return int(cusolverDn.create())


def blas(precision: str, name: str, *arguments: Any) -> Call:
    if name == "trmm":  # cuBLAS writes to a third matrix, which may be the second
        arguments += arguments[-2:]
    return bound(
        getattr(cublas, precision + name), cublas_handle(), *converted(precision, _WORDS, arguments)
    )


def dot(precision: str, x: Any, y: Any) -> Call:
    """Unconjugated. The sum stays on the device: fetching it would stall the stream."""
    routine = getattr(cublas, precision + ("dotu" if precision in "cz" else "dot"))
    total = cupy.full((), np.nan, x.dtype)
    handle = cublas_handle(cublas.PointerMode.DEVICE)
    return bound(routine, handle, len(x), x, 1, y, 1, total, result=total)


def solver(precision: str, name: str, *arguments: Any) -> Call:
    return bound(
        getattr(cusolverDn, precision + name),
        cusolver_handle(),
        *converted(precision, _WORDS, arguments),
    )


def workspace(precision: str, name: str, *arguments: Any) -> tuple[Any, int]:
    """The work array that a cuSOLVER routine asks for, and its length."""
    query = getattr(cusolverDn, f"{precision}{name}_buffer_size")
    try:
        length = query(cusolver_handle(), *map(address, converted(precision, _WORDS, arguments)))
    except cusolver.cuSOLVERError as error:
        if error.status not in (cusolver.Status.NOT_SUPPORTED, cusolver.Status.INVALID_VALUE):
            raise
        raise kt.Skip(f"cuSOLVER's {name} does not take this size: {error}") from error
    if length < 0:
        raise kt.Skip(f"cuSOLVER's {name} needs more workspace than its 32-bit length can state")
    return cupy.empty(max(length, 1), DTYPE_NAMES[precision]), length
