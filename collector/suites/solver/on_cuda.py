"""The solver calls in cuSOLVER and cuBLAS."""

from functools import cache
from typing import Any

import cupy

import kerneltrend as kt
from collector.suites.libraries import Call
from collector.suites.libraries.cuda import (
    blas,
    cusolver,
    cusolverDn,
    matrix_addresses,
    solver,
    workspace,
)
from collector.suites.solver.problem import Problem

LIBRARY = "cuSOLVER"
_LARGEST_BATCHED_SVD = 32


def syevd(p: Problem) -> Call:
    return _call(p, p.symmetric("syevd"), (_job(p), "lower", p.n, p.a, p.n, p.values))


def syevdx(p: Problem) -> Call:
    name = p.symmetric("syevdx")
    lowest = (_job(p), cusolver.EigRange.I, "lower", p.n, p.a, p.n, 0, 0, 1, p.wanted)
    work = workspace(p.precision, name, *lowest, 0, p.values)
    return solver(p.precision, name, *lowest, p.values, *work, p.info)


def syevj(p: Problem) -> Call:
    arguments = (_job(p), "lower", p.n, p.a, p.n, p.values)
    return _call(p, p.symmetric("syevj"), arguments, _jacobi_settings("syevj"))


def syevj_batched(p: Problem) -> Call:
    arguments = (_job(p), "lower", p.n, p.a, p.n, p.values)
    return _call(p, p.symmetric("syevj_batched"), arguments, _jacobi_settings("syevj"), p.batch)


def gesvd(p: Problem) -> Call:
    job = ord("A" if p.vectors else "N")
    work = (*workspace(p.precision, "gesvd", p.m, p.n), cupy.empty(5 * p.n, p.real_dtype))
    return solver(p.precision, "gesvd", job, job, *_svd_arguments(p), *work, p.info)


def gesvdj(p: Problem) -> Call:
    p.right_vectors_transposed = False
    return _call(p, "gesvdj", (_job(p), 0, *_svd_arguments(p)), _jacobi_settings("gesvdj"))


def gesvdj_batched(p: Problem) -> Call:
    if p.n > _LARGEST_BATCHED_SVD:
        raise kt.Skip(f"cuSOLVER's batched gesvdj stops at n = {_LARGEST_BATCHED_SVD}")
    p.right_vectors_transposed = False
    arguments = (_job(p), *_svd_arguments(p))
    return _call(p, "gesvdj_batched", arguments, _jacobi_settings("gesvdj"), p.batch)


def potrf(p: Problem) -> Call:
    return _call(p, "potrf", ("lower", p.n, p.a, p.n))


def potrf_batched(p: Problem) -> Call:
    return solver(p.precision, "potrf_batched", "lower", p.n, _addresses(p), p.n, p.info, p.batch)


def geqrf(p: Problem) -> Call:
    work = workspace(p.precision, "geqrf", p.m, p.n, p.a, p.m)
    return solver(p.precision, "geqrf", p.m, p.n, p.a, p.m, p.tau, *work, p.info)


def getrf(p: Problem) -> Call:
    work, _ = workspace(p.precision, "getrf", p.m, p.n, p.a, p.m)
    return solver(p.precision, "getrf", p.m, p.n, p.a, p.m, work, p.pivots, p.info)


def getrf_batched(p: Problem) -> Call:
    return blas(p.precision, "getrf_batched", p.n, _addresses(p), p.n, p.pivots, p.info, p.batch)


def _call(p: Problem, name: str, before: tuple[Any, ...], *after: Any) -> Call:
    """A routine whose workspace query takes all its arguments but the workspace and `info`."""
    work = workspace(p.precision, name, *before, *after)
    return solver(p.precision, name, *before, *work, p.info, *after)


def _job(p: Problem) -> int:
    return int(cusolver.EigMode.VECTOR if p.vectors else cusolver.EigMode.NOVECTOR)


def _svd_arguments(p: Problem) -> tuple[Any, ...]:
    return p.m, p.n, p.a, p.m, p.values, p.u, p.m, p.v, p.n


def _addresses(p: Problem) -> Any:
    return matrix_addresses(p.a, p.batch, p.m * p.n)


@cache
def _jacobi_settings(family: str) -> int:
    """The defaults: to machine accuracy, at most 100 sweeps, sorted."""
    return int(getattr(cusolverDn, f"create_{family}_info")())
