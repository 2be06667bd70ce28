"""The kernels of the `roofline` suite. Their best rates are a machine's roofs."""

import math
import time
from dataclasses import replace
from typing import Any

import kerneltrend as kt
from collector.backends import backend_class
from collector.suites.gemm.work import gemm_work
from collector.suites.libraries import BACKENDS, in_turn, require_double_precision
from collector.system.host import largest_cache
from results_db.model.roofs import TF32

_MOST_BYTES = 1 << 30  # of one vector
_PAUSE_S = 0.05
_HALVES = ("float16", "bfloat16")


def _vectors(ctx: kt.Context) -> tuple[Any, Any]:
    """Two that are together many times the size of any cache."""
    require_double_precision(ctx)
    size = _MOST_BYTES if _is_large(ctx) else min(_MOST_BYTES, max(64 << 20, 3 * largest_cache()))
    ctx.require_memory(5 * size)
    return ctx.random(size // 8), ctx.random(size // 8)


def _is_large(ctx: kt.Context) -> bool:
    """Whether only large problems fill the device. A SYCL device may be the host's processor."""
    if ctx.backend == "sycl":
        return bool(ctx.xp.empty(0).sycl_device.is_gpu)
    return backend_class(ctx.backend).is_gpu


@kt.kernel(backends=BACKENDS)
def copy(ctx: kt.Context) -> kt.Work:
    x, y = _vectors(ctx)
    return kt.Work(
        run=in_turn([lambda: ctx.xp.copyto(y, x)], y), expect=lambda: x, bytes=2 * x.nbytes
    )


@kt.kernel(backends=BACKENDS)
def read(ctx: kt.Context) -> kt.Work:
    """On a CPU it is the one that BLAS spreads over threads."""
    x, y = _vectors(ctx)
    for each in (x, y):
        each += 1  # so that no terms cancel
    return kt.Work(
        run=lambda: ctx.xp.dot(x, y), expect=lambda: (x * y).sum(), rtol=1e-9, bytes=2 * x.nbytes
    )


@kt.kernel(backends=BACKENDS)
def update(ctx: kt.Context) -> kt.Work:
    """In place, so that no cache line is read only to be overwritten."""
    x, y = _vectors(ctx)
    return kt.Work(run=lambda: ctx.xp.add(y, x, out=y), expect=lambda: y + x, bytes=3 * x.nbytes)


def _product(ctx: kt.Context, trans: str = "tn", tf32: bool = False) -> kt.Work:
    order = 8192 if _is_large(ctx) else 512 * round(2 * math.cbrt(ctx.threads))
    shape = dict.fromkeys("mkn", order)
    work = gemm_work("gemm", ctx, trans=trans, alpha=1.0, beta=0.0, tf32=tf32, **shape)
    # Without a pause these run slower on an H100, probably through its power limit.
    if _is_large(ctx) and ctx.precision == "d":
        work = replace(work, reset=lambda: time.sleep(_PAUSE_S))
    return replace(work, bytes=None, rtol=1e-2 if tf32 else None)  # TF32 keeps three digits


kt.kernel(name="product", precision=["s", "d"], backends=BACKENDS)(_product)
# A GPU's library has other kernels for each layout, and none is the best at every precision.
kt.kernel(name="plain_product", precision=["s", "d"], trans="nn", backends=["cuda", "hip"])(
    _product
)
kt.kernel(name="half_product", precision=_HALVES, backends=["cuda", "hip"])(_product)
kt.kernel(name=TF32, precision="s", backends=["cuda"])(lambda ctx: _product(ctx, tf32=True))
