"""The solver, blas and polybench suites on a GPU: their checks, and their speed beside peers.

    python benchmarks/gpu_suites.py

Needs a GPU and a cuda extra. Takes about three minutes.
"""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from reporting import measured_on_gpu, print_table, verdict

import kerneltrend as kt
from collector.backends import open_backend
from collector.suites.polybench import reference
from collector.suites.polybench.definitions import DEFINITIONS, function_name
from collector.suites.polybench.inputs import random_inputs
from collector.suites.solver.problem import Problem
from collector.suites.solver.routines import ROUTINES
from results_db.model.names import parse_pairs

ORDER = 2048
LOOP_KERNELS = (
    *("adi", "fdtd-2d", "heat-3d", "jacobi-1d", "jacobi-2d", "seidel-2d"),
    *("deriche", "durbin", "floyd-warshall", "nussinov"),
)


def context() -> kt.Context:
    return kt.Context(open_backend("cuda", 0), 1, "d", Path())


def checks(folder: Path) -> Any:
    """Returns polybench's results."""
    rows = []
    for suite, options in {
        "solver": ["--precision", "s,d,c,z"],
        "blas": ["--precision", "s,d,c,z"],
        "polybench": ["--precision", "s,d", "--size", "mini,large"],
    }.items():
        frame, wall_s = measured_on_gpu(
            folder, suite, *options, "--rounds", "1", "--budget", "0.05"
        )
        params = frame.params.map(parse_pairs)
        frame["precision"] = [each.get("precision", "") for each in params]
        frame["size"] = [each.get("size") or each["n"] for each in params]
        passed = frame[(frame.status == "ok") & frame.checked.fillna(False)]
        fewest = passed.groupby(["kernel", "precision"])["size"].nunique().min()
        met = len(passed) == len(frame) and fewest >= 2
        rows.append(
            [
                suite,
                frame.kernel.nunique(),
                len(frame),
                len(passed),
                fewest,
                f"{wall_s:.0f}",
                verdict(met),
            ]
        )
    print(frame.processor[0], frame.environment[0], sep="\n")
    print_table(["suite", "kernels", "cases", "passed", "fewest sizes", "wall s", "all pass"], rows)
    return frame


def bare_seconds(name: str) -> float:
    """cuSOLVER called in a plain loop, between events, on the same matrix."""
    import cupy
    from nvmath.bindings import cusolverDn as dn

    n, handle = ORDER, dn.create()
    original = cupy.asfortranarray(
        ROUTINES[name].matrices(Problem(context(), 1, n, n, True, n))[0][0]
    )
    matrix, vector, status = original.copy("F"), cupy.empty(n), cupy.empty(1, "int32")
    a, w, info = matrix.data.ptr, vector.data.ptr, status.data.ptr
    query, extra = {
        "potrf": ((0, n, a, n), ()),
        "geqrf": ((n, n, a, n), (w,)),
        "syevd": ((1, 0, n, a, n, w), ()),
    }[name]
    length = getattr(dn, f"d{name}_buffer_size")(handle, *query)
    work, routine = cupy.empty(length), getattr(dn, f"d{name}")
    events = [(cupy.cuda.Event(), cupy.cuda.Event()) for _ in range(25)]
    for start, stop in events:
        cupy.copyto(matrix, original)
        start.record()
        routine(handle, *query, *extra, work.data.ptr, length, info)
        stop.record()
    cupy.cuda.Device().synchronize()
    return statistics.median(cupy.cuda.get_elapsed_time(*pair) for pair in events[5:]) / 1e3


def solver_overhead(folder: Path) -> None:
    wanted = {"potrf": "", "geqrf": "cols=sq", "syevd": "evect=yes"}
    patterns = [
        word for name, more in wanted.items() for word in ("-k", f"/{name}[ n={ORDER} {more}")
    ]
    frame, _ = measured_on_gpu(folder, "solver", "--size", "medium", *patterns)
    rows = []
    for own in frame.itertuples():
        bare = bare_seconds(own.kernel)
        excess = own.value / bare - 1
        figures = [f"{bare * 1e3:.3f}", f"{own.value * 1e3:.3f}", own.timer]
        rows.append([f"d{own.kernel}", *figures, f"{excess:+.1%}, {verdict(abs(excess) <= 0.02)}"])
    print_table([f"ms at n = {ORDER}", "bare call", "kerneltrend", "timer", "within 2%"], rows)


def plain_seconds(kernel: str) -> float:
    """The best of three calls of the array code, after one that compiles it."""
    ctx, times = context(), []
    dimensions = DEFINITIONS[kernel].at("large")
    for _ in range(4):
        arguments = [
            *([dimensions["t"]] if "t" in dimensions else []),
            *random_inputs(kernel, "large", ctx),
        ]
        ctx.xp.cuda.Device().synchronize()
        start = time.perf_counter()
        getattr(reference, function_name(kernel))(ctx.xp, *arguments)
        ctx.xp.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:])


def loops_against_plain_cupy(frame: Any) -> None:
    large = frame[(frame["size"] == "large") & (frame.precision != "s")].set_index("kernel")
    rows, ratios = [], []
    for kernel in LOOP_KERNELS:
        own, plain = large.value[kernel], plain_seconds(kernel)
        ratios.append(plain / own)
        rows.append([kernel, f"{plain * 1e3:.1f}", f"{own * 1e3:.2f}", f"{plain / own:.1f}×"])
    mean = statistics.geometric_mean(ratios)
    rows.append(
        ["geometric mean", "", "", f"{mean:.1f}×, {verdict(mean >= 10 and min(ratios) >= 1)}"]
    )
    print_table(["ms at large, float64", "plain CuPy", "ours", "speed-up"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        polybench = checks(Path(scratch))
        solver_overhead(Path(scratch))
        loops_against_plain_cupy(polybench)
