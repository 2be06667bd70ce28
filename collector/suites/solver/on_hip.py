"""The solver calls in rocSOLVER.

CuPy reaches neither its syevd nor its Jacobi methods. Under some of their names it runs others.
"""

import numpy as np

from collector.suites.libraries import Call
from collector.suites.solver import cupy_routines
from collector.suites.solver.cupy_routines import gesvd as gesvd
from collector.suites.solver.cupy_routines import getrf as getrf
from collector.suites.solver.cupy_routines import getrf_batched as getrf_batched
from collector.suites.solver.cupy_routines import potrf as potrf
from collector.suites.solver.cupy_routines import potrf_batched as potrf_batched
from collector.suites.solver.problem import Problem

LIBRARY = "CuPy's ROCm build"


def geqrf(p: Problem) -> Call:
    factorise = cupy_routines.geqrf(p)

    def run() -> None:
        factorise()
        p.info = np.zeros((1, 1), "int32")  # rocSOLVER's geqrf writes none

    return run
