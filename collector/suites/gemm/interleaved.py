"""A GEMM of ours for CuPy, on the layout that no GPU's library has."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy

from collector.suites.gemm.problem import Problem

# A thread for each element of C. Neighbours belong to neighbouring matrices, so loads coalesce.
_interleaved = cupy.ElementwiseKernel(
    "raw T a, raw T b, raw S scalars, int64 batch, int64 m, int64 k,"
    "int64 a_row, int64 a_inner, int64 b_inner, int64 b_column",
    "T c",
    """
    long long matrix = i % batch, row = i / batch % m, column = i / batch / m;
    S sum = 0;
    for (long long inner = 0; inner < k; ++inner)
        sum += S(a[matrix + row * a_row + inner * a_inner])
             * S(b[matrix + inner * b_inner + column * b_column]);
    c = T(scalars[0] * sum + scalars[1] * S(c));
    """,
    "gemm_interleaved",
)


def gemm_interleaved(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    left, right = problem.operands(cupy, a, b)
    steps = [stride // c.itemsize for stride in (*left.strides[1:], *right.strides[1:])]
    sum_type = "float32" if c.itemsize == 2 else c.dtype
    scalars = cupy.array([problem.alpha, problem.beta], sum_type)
    return partial(_interleaved, a, b, scalars, problem.batch, problem.m, problem.k, *steps, c)
