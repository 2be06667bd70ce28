"""cuBLAS and cuSOLVER for the built-in suites, through NVIDIA's own bindings."""

from collections.abc import Callable
from functools import cache
from typing import Any

import cupy
import numpy as np

from collector.extras import install_command

try:
    from nvmath import CudaDataType as CudaDataType
    from nvmath.bindings import cublas as cublas
except ImportError as error:
    raise ImportError(
        f"nvmath-python is missing; `{install_command('cuda13')}` installs it (or cuda12)"
    ) from error


@cache
def cublas_handle() -> int:
    """One for the process, on the default stream."""
    return int(cublas.create())


def bound(routine: Callable[..., Any], *arguments: Any, result: Any) -> Callable[[], Any]:
    """A call with its arrays turned into addresses once, which keeps those arrays alive."""
    addresses = [_address(argument) for argument in arguments]

    def run(_alive: object = arguments) -> Any:
        routine(*addresses)
        return result

    return run


def matrix_addresses(buffer: Any, count: int, step: int) -> Any:
    """The device array of pointers that batched routines take; `step` is in elements."""
    return cupy.asarray(buffer.data.ptr + np.arange(count, dtype=np.int64) * step * buffer.itemsize)


def _address(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.ctypes.data
    return argument.data.ptr if isinstance(argument, cupy.ndarray) else argument
