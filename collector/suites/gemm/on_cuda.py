"""The GEMM calls on the GPU. Each works in place on `c`; the caller keeps the buffers alive."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cupy
import numpy as np

from collector.suites.gemm.problem import Problem
from collector.suites.libraries.cuda import (
    CudaDataType,
    bound,
    cublas,
    cublas_handle,
    matrix_addresses,
)

UNSUPPORTED: dict[str, str] = {}  # precisions, with the reason
# By type of the matrices: cuBLAS's name for it, and the type of α, β and the sums.
_TYPES = {
    "float16": (CudaDataType.CUDA_R_16F, "float32"),
    "bfloat16": (CudaDataType.CUDA_R_16BF, "float32"),
    "float32": (CudaDataType.CUDA_R_32F, "float32"),
    "float64": (CudaDataType.CUDA_R_64F, "float64"),
    "complex64": (CudaDataType.CUDA_C_32F, "complex64"),
    "complex128": (CudaDataType.CUDA_C_64F, "complex128"),
}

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


def gemm(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    return _call(cublas.gemm_ex, problem, (a, b, c), c)


def gemm_batched(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    tables = tuple(
        matrix_addresses(buffer, problem.batch, layout.batch_step)
        for buffer, layout in zip((a, b, c), problem.layouts(), strict=True)
    )
    return _call(cublas.gemm_batched_ex, problem, tables, c, batched=True)


def gemm_batched_strided(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    return _call(cublas.gemm_strided_batched_ex, problem, (a, b, c), c, batched=True, strided=True)


def gemm_interleaved(problem: Problem, a: Any, b: Any, c: Any) -> Callable[[], Any]:
    left, right = problem.operands(cupy, a, b)
    steps = [stride // c.itemsize for stride in (*left.strides[1:], *right.strides[1:])]
    scalars = cupy.array([problem.alpha, problem.beta], _TYPES[c.dtype.name][1])
    return partial(_interleaved, a, b, scalars, problem.batch, problem.m, problem.k, *steps, c)


def _call(
    routine: Callable[..., None],
    problem: Problem,
    matrices: tuple[Any, ...],
    result: Any,
    batched: bool = False,
    strided: bool = False,
) -> Callable[[], Any]:
    data_type, scalar_type = _TYPES[result.dtype.name]
    is_double = scalar_type in ("float64", "complex128")
    compute_type = cublas.ComputeType.COMPUTE_64F if is_double else cublas.ComputeType.COMPUTE_32F
    a, b, c = (
        (matrix, data_type, layout.rows, *([layout.batch_step] if strided else []))
        for matrix, layout in zip(matrices, problem.layouts(), strict=True)
    )
    return bound(
        routine,
        cublas_handle(),
        *(cublas.Operation[letter.upper()] for letter in problem.trans),
        *(problem.m, problem.n, problem.k),
        np.array(problem.alpha, scalar_type),
        *a,
        *b,
        np.array(problem.beta, scalar_type),
        *c,
        *([problem.batch] if batched else []),
        compute_type,
        cublas.GemmAlgo.DEFAULT,
        result=result,
    )
