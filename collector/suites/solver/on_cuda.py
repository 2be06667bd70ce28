"""The solver calls in cuSOLVER and cuBLAS."""

from functools import cache

import kerneltrend as kt
from collector.suites.libraries import Call
from collector.suites.libraries.cuda import cusolver, cusolverDn, solver, workspace
from collector.suites.solver.cupy_routines import geqrf as geqrf
from collector.suites.solver.cupy_routines import gesvd as gesvd
from collector.suites.solver.cupy_routines import getrf as getrf
from collector.suites.solver.cupy_routines import getrf_batched as getrf_batched
from collector.suites.solver.cupy_routines import potrf as potrf
from collector.suites.solver.cupy_routines import potrf_batched as potrf_batched
from collector.suites.solver.cupy_routines import svd_arguments, with_workspace
from collector.suites.solver.problem import Problem

LIBRARY = "cuSOLVER"
_LARGEST_BATCHED_SVD = 32


def syevd(p: Problem) -> Call:
    return with_workspace(p, p.symmetric("syevd"), (_job(p), "lower", p.n, p.a, p.n, p.values))


def syevdx(p: Problem) -> Call:
    name = p.symmetric("syevdx")
    lowest = (_job(p), cusolver.EigRange.I, "lower", p.n, p.a, p.n, 0, 0, 1, p.wanted)
    work = workspace(p.precision, name, *lowest, 0, p.values)
    return solver(p.precision, name, *lowest, p.values, *work, p.info)


def syevj(p: Problem) -> Call:
    arguments = (_job(p), "lower", p.n, p.a, p.n, p.values)
    return with_workspace(p, p.symmetric("syevj"), arguments, _jacobi_settings("syevj"))


def syevj_batched(p: Problem) -> Call:
    arguments = (_job(p), "lower", p.n, p.a, p.n, p.values)
    return with_workspace(
        p, p.symmetric("syevj_batched"), arguments, _jacobi_settings("syevj"), p.batch
    )


def gesvdj(p: Problem) -> Call:
    p.right_vectors_transposed = False
    return with_workspace(p, "gesvdj", (_job(p), 0, *svd_arguments(p)), _jacobi_settings("gesvdj"))


def gesvdj_batched(p: Problem) -> Call:
    if p.n > _LARGEST_BATCHED_SVD:
        raise kt.Skip(f"cuSOLVER's batched gesvdj stops at n = {_LARGEST_BATCHED_SVD}")
    p.right_vectors_transposed = False
    arguments = (_job(p), *svd_arguments(p))
    return with_workspace(p, "gesvdj_batched", arguments, _jacobi_settings("gesvdj"), p.batch)


def _job(p: Problem) -> int:
    return int(cusolver.EigMode.VECTOR if p.vectors else cusolver.EigMode.NOVECTOR)


@cache
def _jacobi_settings(family: str) -> int:
    """The defaults: to machine accuracy, at most 100 sweeps, sorted."""
    return int(getattr(cusolverDn, f"create_{family}_info")())
