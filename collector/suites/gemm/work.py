"""One GEMM set up on a backend, with its check."""

import importlib
from functools import partial
from typing import Any

import kerneltrend as kt
from collector.suites.gemm.problem import Problem
from collector.suites.libraries import require_double_precision


def gemm_work(kernel: str, ctx: kt.Context, **params: Any) -> kt.Work:
    problem = Problem(**{key: params[key] for key in Problem.__annotations__ if key in params})
    is_complex = ctx.precision in ("c", "z")
    if problem.layout == "interleaved" and is_complex:
        raise kt.Skip("the interleaved layout is defined for real types only")
    calls = importlib.import_module(f"collector.suites.gemm.on_{ctx.backend}")
    if reason := calls.UNSUPPORTED.get(ctx.precision):
        raise kt.Skip(reason)
    require_double_precision(ctx)

    xp, wide = ctx.xp, ctx.xp.dtype("complex128" if is_complex else "float64")
    layouts = problem.layouts()
    # The inputs, and their wide copies while the reference is computed. A batch that shares a
    # matrix may have it copied for each product.
    a_size, b_size, c_size = (max(x.length, x.batch * x.rows * x.columns) for x in layouts)
    ctx.require_memory(
        (a_size + b_size) * (ctx.dtype.itemsize + 2 * wide.itemsize)
        + c_size * (2 * ctx.dtype.itemsize + 3 * wide.itemsize)
    )
    a, b, c = (ctx.random(layout.length) for layout in layouts)

    def expect() -> Any:
        """The whole buffer, so that a write into a gap between matrices counts too."""
        product = xp.matmul(*problem.operands(xp, a.astype(wide), b.astype(wide)))
        product *= problem.alpha
        result = c.astype(wide)
        matrices = layouts[2].view(xp, result)
        matrices *= problem.beta
        matrices += product
        return result

    call = getattr(calls, "gemm_interleaved" if problem.layout == "interleaved" else kernel)
    return kt.Work(
        run=call(problem, a, b, c),
        expect=expect,
        # Unless |β| < 1, repeated calls would drive C to infinity.
        reset=partial(xp.copyto, c, c.copy()) if abs(problem.beta) >= 1 else None,
        flops=problem.flops(is_complex),
        bytes=problem.elements_moved() * ctx.dtype.itemsize,
    )
