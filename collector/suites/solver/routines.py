"""The table of routines. A new one is a row here, and a function in each backend that has it."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import kerneltrend as kt
from collector.suites import operation_counts
from collector.suites.libraries import require_double_precision
from collector.suites.solver import checks, matrices
from collector.suites.solver.problem import Problem


class Routine(NamedTuple):
    matrices: Callable[[Problem], tuple[Any, Any]]
    errors: Callable[[checks.Part], checks.Errors]
    variants: Mapping[str, Sequence[Any]]
    # None for routines that iterate: they have no fixed count, and report time alone.
    operations: Callable[[int, int], operation_counts.Counts] | None = None
    by_rotations: bool = False  # Jacobi methods, whose rounding errors are larger


_YES_NO = ("yes", "no")
_EIGEN = Routine(matrices.with_known_eigenvalues, checks.eigen, {"evect": _YES_NO})
_SINGULAR = Routine(matrices.with_known_singular_values, checks.singular, {"svect": _YES_NO})
_CHOLESKY = Routine(matrices.positive_definite, checks.cholesky, {}, operation_counts.potrf)
_LU = Routine(matrices.general, checks.lu, {}, operation_counts.getrf)
_COLUMNS = ("sq", 160, 576, 1088, 2176, 4352)

ROUTINES = {
    "syevd": _EIGEN,
    "syevdx": _EIGEN._replace(variants={"range": (20, 60, 100), "evect": _YES_NO}),
    "syevj": _EIGEN._replace(by_rotations=True),
    "syevj_batched": _EIGEN._replace(by_rotations=True),
    "gesvd": _SINGULAR,
    "gesvdj": _SINGULAR._replace(by_rotations=True),
    "gesvdj_batched": _SINGULAR._replace(by_rotations=True),
    "potrf": _CHOLESKY,
    "potrf_batched": _CHOLESKY,
    "geqrf": Routine(matrices.general, checks.qr, {"cols": _COLUMNS}, operation_counts.geqrf),
    "getrf": _LU,
    "getrf_batched": _LU,
}
# Copies of the matrices, in double precision, that making the input or checking may hold at once.
_COPIES = 7


def set_up(name: str, ctx: kt.Context, n: int, **params: Any) -> kt.Work:
    """`n` counts the rows; `cols` the columns, where they differ."""
    routine = ROUTINES[name]
    backend = importlib.import_module(f"collector.suites.solver.on_{ctx.backend}")
    if not hasattr(backend, name):
        raise kt.Skip(f"{backend.LIBRARY} has no {name.removesuffix('_batched')}")
    require_double_precision(ctx)
    problem = Problem(
        ctx,
        batch=params.get("batch", 1),
        m=n,
        n=n if params.get("cols", "sq") == "sq" else params["cols"],
        vectors="yes" in (params.get("evect"), params.get("svect")),
        wanted=max(1, n * params.get("range", 100) // 100),
    )
    elements = problem.batch * problem.m * problem.n
    copies = _COPIES if routine.operations is None or problem.batch == 1 else 2
    wide_bytes = 16 if problem.is_complex else 8
    ctx.require_memory(elements * (copies * wide_bytes + 2 * ctx.dtype.itemsize))
    run = getattr(backend, name)(problem)
    original, spectrum = routine.matrices(problem)
    problem.info.fill(-1)  # a workspace query sets it
    counts = routine.operations and routine.operations(problem.m, problem.n)
    flops = problem.batch * operation_counts.flops(counts, problem.is_complex) if counts else None
    return kt.Work(
        run=run,
        reset=partial(ctx.xp.copyto, problem.a, original),
        check=lambda: checks.verify(
            problem, original, spectrum, routine.errors, routine.by_rotations
        ),
        flops=flops,
    )
