"""The GEMM calls on the CPU. Each works in place on `c`, and copies nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs

from collector.suites.gemm.problem import Problem

UNSUPPORTED = {name: f"BLAS on the CPU has no {name} GEMM" for name in ("float16", "bfloat16")}


def gemm(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    """One BLAS call for each matrix: SciPy has no batched one."""
    routine = get_blas_funcs("gemm", dtype=c.dtype)
    trans_a, trans_b = map("ntc".index, problem.trans)
    views = (each.view(np, data) for each, data in zip(problem.layouts(), (a, b, c), strict=True))
    calls = [
        (problem.alpha, one_a, one_b, problem.beta, one_c, trans_a, trans_b, True)
        for one_a, one_b, one_c in zip(*views, strict=True)
    ]

    def run() -> Any:
        for arguments in calls:
            routine(*arguments)
        return c

    return run


gemm_batched = gemm_batched_strided = gemm


def gemm_interleaved(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    left, right = problem.operands(np, a, b)
    product = np.empty_like(c)
    matrices = problem.layouts()[2].view(np, product)

    def run() -> Any:
        np.einsum("bik,bkj->bij", left, right, out=matrices)
        np.multiply(product, problem.alpha, out=product)
        np.multiply(c, problem.beta, out=c)
        return np.add(c, product, out=c)

    return run
