"""The gemm, blas and solver suites on a SYCL device: their checks, and GEMM beside bare dpnp.

    python benchmarks/sycl_suites.py [checks] [gemm]

Needs the sycl extra. On two CPU cores it takes about a quarter of an hour, and longer if it has
to wait for other work to end.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from reporting import COMMAND, print_table, timed, verdict

import kerneltrend as kt
from collector.backends import open_backend
from results_db.model.precisions import DTYPE_NAMES

ORDER, TURNS, BARE_CALLS = 4096, 5, 3
MOST_OTHER_WORK = 0.03  # in cores


def measured(folder: Path, suite: str, *arguments: str) -> Any:
    store = Path(tempfile.mkdtemp(dir=folder), "results.duckdb")
    options = ["--backend", "sycl", "--rounds", "1", "--db", store]
    timed([*COMMAND, "run", suite, *options, *arguments], folder, worst_status=1)
    frame = kt.load(store)
    return frame[frame.metric == "time"]


def checks(folder: Path) -> None:
    rows = []
    for suite, half in {"gemm": ",float16", "blas": "", "solver": ""}.items():
        frame = measured(folder, suite, "--precision", f"s,d,c,z{half}", "--budget", "0.02")
        for (status, reason), count in frame.groupby(["status", "reason"]).size().items():
            print(f"{suite}: {count} {status}: {reason}")
        passed = ((frame.status == "ok") & frame.checked.fillna(False)).sum()
        skipped = (frame.status == "skipped").sum()
        met = passed > 0 and passed + skipped == len(frame)
        rows.append([suite, len(frame), passed, skipped, verdict(met)])
    print(frame.processor.iloc[0], frame.environment.iloc[0], sep="\n")
    print_table(["suite", "cases", "passed", "skipped", "all that ran pass"], rows)


def bare_seconds(precision: str) -> float:
    """The product alone, without α or β, by the host's clock."""
    backend = open_backend("sycl", 0)
    a, b, c = (backend.uniform(seed, (ORDER, ORDER), DTYPE_NAMES[precision]) for seed in range(3))
    times = []
    for _ in range(1 + BARE_CALLS):
        start = time.perf_counter()
        backend.xp.matmul(a, b, out=c)
        c.sycl_queue.wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def other_work_seconds() -> float:
    """The machine's processor time so far, less that of this process and its ended children."""
    machine = psutil.cpu_times()
    return machine.user + machine.nice + machine.system - sum(os.times()[:4])


def undisturbed(measure: Callable[[], Any]) -> Any:
    """A turn is repeated if other work ran beside it, whatever its result."""

    def watched(call: Callable[[], Any]) -> tuple[Any, float]:
        before, start = other_work_seconds(), time.perf_counter()
        return call(), (other_work_seconds() - before) / (time.perf_counter() - start)

    while True:
        while watched(lambda: time.sleep(10))[1] > MOST_OTHER_WORK:
            pass
        found, cores = watched(measure)
        print(f"{found}, beside {cores:.2f} cores of other work", flush=True)
        if cores <= MOST_OTHER_WORK:
            return found


def turn(folder: Path, precision: str) -> tuple[float, float]:
    """Seconds of the bare product, and then of the suite's."""
    bare = bare_seconds(precision)
    case = ["--size", "large", "--precision", precision, "-k", f"/gemm[ n={ORDER} trans=nn"]
    (result,) = measured(folder, "gemm", *case).itertuples()
    assert result.checked, result
    return bare, result.value


def gemm(folder: Path) -> None:
    rows = []
    for precision in "sd":
        turns = [undisturbed(partial(turn, folder, precision)) for _ in range(TURNS)]
        bare, own = zip(*turns, strict=True)
        shares = [one / two for one, two in zip(bare, own, strict=True)]
        share = statistics.median(shares)
        rates = [f"{2 * ORDER**3 / statistics.median(each) / 1e9:.1f}" for each in (bare, own)]
        spread = f"{min(shares):.1%} to {max(shares):.1%}"
        rows.append([precision, *rates, f"{share:.1%}", spread, verdict(share >= 0.95)])
    print_table([f"GFLOP/s at n = {ORDER}", "bare dpnp", "suite", "share", "turns", "95%"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (checks, gemm):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(Path(scratch))
