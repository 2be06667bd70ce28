"""The solver calls in oneMKL, through dpnp, which copies the input and returns new arrays."""

from collections.abc import Callable
from typing import Any

import dpnp
import numpy as np

from collector.suites.libraries import Call
from collector.suites.solver.problem import Problem

LIBRARY = "dpnp"
Outputs = dict[str, Any]


def syevd(p: Problem) -> Call:
    def solve(a: Any) -> Outputs:
        if not p.vectors:
            return {"values": dpnp.linalg.eigvalsh(a)}
        values, vectors = dpnp.linalg.eigh(a)
        return {"values": values, "a": vectors}

    return _call(p, solve)


def gesvd(p: Problem) -> Call:
    def solve(a: Any) -> Outputs:
        if not p.vectors:
            return {"values": dpnp.linalg.svd(a, compute_uv=False)}
        return dict(zip(("u", "values", "v"), dpnp.linalg.svd(a), strict=True))

    return _call(p, solve)


def geqrf(p: Problem) -> Call:
    def solve(a: Any) -> Outputs:
        transposed, tau = dpnp.linalg.qr(a, mode="raw")
        return {"a": transposed.T, "tau": tau}

    return _call(p, solve)


def potrf(p: Problem) -> Call:
    return _call(p, lambda a: {"a": dpnp.linalg.cholesky(a)})


def getrf(p: Problem) -> Call:
    p.first_pivot = 0

    def solve(a: Any) -> Outputs:
        packed, pivots = dpnp.scipy.linalg.lu_factor(a, check_finite=False)
        return {"a": packed, "pivots": pivots}

    return _call(p, solve)


potrf_batched, getrf_batched = potrf, getrf


def _call(p: Problem, solve: Callable[[Any], Outputs]) -> Call:
    """The outputs take the place of the problem's buffers, so that no further copy is timed."""
    is_single = p.batch == 1  # dpnp would give a batch of one to oneMKL's batched routine
    matrices = p.a[0] if is_single else p.a

    def run() -> None:
        for name, output in solve(matrices).items():
            setattr(p, name, output[None] if is_single else output)
        p.info = np.zeros((p.batch, 1), "int32")  # dpnp raises or warns, and returns none

    return run
