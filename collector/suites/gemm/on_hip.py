"""The GEMM calls in hipBLAS. Each works in place on `c`; the caller keeps the buffers alive."""

from typing import Any

import cupy
import numpy as np

import kerneltrend as kt
from collector.suites.gemm.interleaved import gemm_interleaved as gemm_interleaved
from collector.suites.gemm.problem import Problem
from collector.suites.libraries import Call
from collector.suites.libraries.cupy_calls import bound, matrix_addresses
from collector.suites.libraries.hip import blas_handle, cublas
from results_db.model.precisions import precision_name

UNSUPPORTED = {"bfloat16": "CuPy's ROCm build does not pass bfloat16 to hipBLAS"}


def gemm(problem: Problem, a: Any, b: Any, c: Any) -> Call:
    return _call("gemm", problem, (a, b, c), c)


def gemm_batched(problem: Problem, a: Any, b: Any, c: Any) -> Call:
    if c.dtype == np.float16:
        raise kt.Skip("CuPy has no float16 GEMM for an array of pointers")
    tables = tuple(
        matrix_addresses(buffer, problem.batch, layout.batch_step)
        for buffer, layout in zip((a, b, c), problem.layouts(), strict=True)
    )
    return _call("gemmBatched", problem, tables, c)


def gemm_batched_strided(problem: Problem, a: Any, b: Any, c: Any) -> Call:
    return _call("gemmStridedBatched", problem, (a, b, c), c)


def _call(name: str, problem: Problem, matrices: tuple[Any, ...], result: Any) -> Call:
    """Half precision has only the `Ex` routines, which also take the types; sums are float32."""
    runtime, is_half = cupy.cuda.runtime, result.dtype == np.float16
    routine = getattr(cublas, f"{name}Ex" if is_half else precision_name(result.dtype) + name)
    scalar_type = "float32" if is_half else result.dtype
    data_type = [runtime.CUDA_R_16F] if is_half else []
    a, b, c = (
        (matrix, *data_type, layout.rows, *([layout.batch_step] if "Strided" in name else []))
        for matrix, layout in zip(matrices, problem.layouts(), strict=True)
    )
    return bound(
        routine,
        blas_handle(),
        *(getattr(cublas, f"CUBLAS_OP_{letter.upper()}") for letter in problem.trans),
        *(problem.m, problem.n, problem.k),
        np.array(problem.alpha, scalar_type),
        *a,
        *b,
        np.array(problem.beta, scalar_type),
        *c,
        *([problem.batch] if "Batched" in name else []),
        *([runtime.CUDA_R_32F, cublas.CUBLAS_GEMM_DEFAULT] if is_half else []),
        result=result,
    )
