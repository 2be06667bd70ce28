"""oneMKL's BLAS for the built-in suites, as far as dpnp reaches it."""

from functools import partial
from typing import Any

import dpnp

import kerneltrend as kt
from collector.suites.libraries import Call, in_turn


def blas(precision: str, name: str, *arguments: Any) -> Call:
    if name != "gemm":
        raise kt.Skip(f"dpnp does not reach oneMKL's {name}")
    trans_a, trans_b, _, _, _, alpha, a, lda, b, ldb, beta, c, ldc = arguments
    left, right = _matrix(a, lda, trans_a), _matrix(b, ldb, trans_b)
    return in_turn(gemm_steps(alpha, left, right, beta, _matrix(c, ldc, "none")))


def dot(precision: str, x: Any, y: Any) -> Call:
    """Unconjugated. The sum stays on the device: fetching it would stall the queue."""
    return partial(dpnp.dot, x, y, out=dpnp.full((), dpnp.nan, dtype=x.dtype))


def gemm_steps(alpha: complex, left: Any, right: Any, beta: complex, c: Any) -> list[Call]:
    """dpnp's product takes no α or β, so each that matters costs a further pass over C.

    It is the transpose that is computed, since dpnp writes its product by rows.
    """
    target = c.mT
    # In half precision, oneMKL on a CPU overwrites the gaps between a batch's matrices.
    is_direct = beta == 0 and (target.flags.c_contiguous or c.dtype != "float16")
    product = target if is_direct else dpnp.empty(target.shape, dtype=c.dtype)
    steps: list[Call] = [partial(dpnp.matmul, right.mT, left.mT, out=product)]
    steps += _scaling(product, alpha)
    if not is_direct:
        steps += [*_scaling(target, beta), partial(dpnp.add, target, product, out=target)]
    return steps


def _scaling(array: Any, factor: complex) -> list[Call]:
    on_device = dpnp.asarray(factor, dtype=array.dtype)
    return [] if factor == 1 else [partial(dpnp.multiply, array, on_device, out=array)]


def _matrix(buffer: Any, rows: int, operation: str) -> Any:
    transposed = buffer.reshape(-1, rows)
    return transposed if operation == "transpose" else transposed.T
