"""Seeded random inputs.

PolyBench's own would let wrong kernels pass: two are fixed points of their stencils, one makes
every correlation 1, and several are too ill-conditioned for single precision. No kernel's
speed depends on its values.
"""

import math
from typing import Any

import kerneltrend as kt
from collector.suites.polybench.definitions import DEFINITIONS


def random_inputs(kernel: str, size: str, ctx: kt.Context) -> list[Any]:
    first, *others = (ctx.random(*shape) for shape in DEFINITIONS[kernel].shapes(size))
    root = math.sqrt(len(first))
    if kernel == "correlation":
        first[:, 1] *= 0.05  # a column whose deviation is under the kernel's floor
    elif kernel in ("cholesky", "gramschmidt", "lu", "ludcmp", "trisolv"):
        # The random part's norm is under 1, so no pivot comes near zero.
        first = (first + first.T) / (5 * root) if kernel == "cholesky" else first / (2 * root)
        first += ctx.xp.eye(*first.shape, dtype=ctx.dtype)
    elif kernel in ("syrk", "syr2k"):
        others[-1] *= root / 3  # as large as the products, since half of it stays in the output
    elif kernel == "durbin":
        first /= 8 * root  # which keeps the Toeplitz matrix positive definite
    elif kernel == "floyd-warshall":
        first = ((first + 1) * 5000).astype("int32") + 1
    elif kernel == "nussinov":
        first = ((first + 1) * 2).astype("int32")
    return [first, *others]
