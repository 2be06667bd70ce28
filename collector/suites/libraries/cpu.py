"""SciPy's BLAS and LAPACK, called directly: its Python wrappers allocate workspace on each call."""

import ctypes
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.linalg import cython_blas, cython_lapack, get_blas_funcs

from collector.suites.libraries import Call
from results_db.model.precisions import DTYPE_NAMES

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Workspace:
    """A LAPACK work array and its length. A query to the routine gives the length to allocate."""

    def __init__(self, dtype: Any) -> None:
        self.array = np.zeros(1, dtype)
        self.length = np.array(-1, np.int32)

    def allocate(self) -> None:
        # Single precision may round a large length down.
        self.length[...] = int(self.array[0].real * (1 + 1e-6)) + 1
        self.array = np.zeros(self.length, self.array.dtype)


def blas(precision: str, name: str, *arguments: Any) -> Call:
    pointers = [_pointer(precision, argument) for argument in arguments]
    return partial(_routine(precision + name), *pointers)


def dot(precision: str, x: Any, y: Any) -> Call:
    """Unconjugated. Through SciPy's wrapper, since ctypes cannot return a complex number."""
    return partial(get_blas_funcs("dotu" if precision in "cz" else "dot", dtype=x.dtype), x, y)


def lapack(precision: str, name: str, *arguments: Any) -> Call:
    def bind() -> Call:
        spelt_out = [(x.array, x.length) if isinstance(x, Workspace) else (x,) for x in arguments]
        return blas(precision, name, *(each for group in spelt_out for each in group))

    if workspaces := [each for each in arguments if isinstance(each, Workspace)]:
        bind()()
        for workspace in workspaces:
            workspace.allocate()
    return bind()


@cache
def _routine(name: str) -> Any:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    return ctypes.CFUNCTYPE(None)(_capsule_pointer(capsule, _capsule_name(capsule)))


def _pointer(precision: str, argument: Any) -> Any:
    """Fortran takes everything by address. NumPy's pointers keep their arrays alive."""
    if isinstance(argument, str):
        return ctypes.c_char_p(argument[0].upper().encode())
    if not isinstance(argument, np.ndarray):
        dtype = "int32" if isinstance(argument, int) else DTYPE_NAMES[precision]
        argument = np.array(argument, dtype)
    return argument.ctypes.data_as(ctypes.c_void_p)
