"""The solver calls in LAPACK."""

from typing import Any

import numpy as np

from collector.suites.libraries import Call, in_turn
from collector.suites.libraries.cpu import Workspace, lapack
from collector.suites.solver.problem import Problem

LIBRARY = "LAPACK"


def syevd(p: Problem) -> Call:
    types = (p.ctx.dtype, p.real_dtype, "int32") if p.is_complex else (p.ctx.dtype, "int32")
    job = "vectors" if p.vectors else "none"
    arguments = (job, "lower", p.n, p.a, p.n, p.values, *map(Workspace, types), p.info)
    return lapack(p.precision, p.symmetric("syevd"), *arguments)


def gesvd(p: Problem) -> Call:
    job = "all" if p.vectors else "none"
    work: list[Any] = [Workspace(p.ctx.dtype)]
    work += [np.zeros(5 * p.n, p.real_dtype)] if p.is_complex else []
    arguments = (job, job, p.m, p.n, p.a, p.m, p.values, p.u, p.m, p.v, p.n, *work, p.info)
    return lapack(p.precision, "gesvd", *arguments)


def geqrf(p: Problem) -> Call:
    return lapack(p.precision, "geqrf", p.m, p.n, p.a, p.m, p.tau, Workspace(p.ctx.dtype), p.info)


def potrf(p: Problem) -> Call:
    members = zip(p.a, p.info, strict=True)
    calls = [lapack(p.precision, "potrf", "lower", p.n, a, p.n, info) for a, info in members]
    return in_turn(calls)


def getrf(p: Problem) -> Call:
    members = zip(p.a, p.pivots, p.info, strict=True)
    return in_turn([lapack(p.precision, "getrf", p.m, p.n, a, p.m, *rest) for a, *rest in members])


# On a CPU a batch is the same routine, once for each matrix.
potrf_batched, getrf_batched = potrf, getrf
