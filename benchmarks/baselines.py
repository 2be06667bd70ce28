"""What a kernel reads against itself, on a loaded machine. Every run counts.

    python benchmarks/baselines.py [cuda]

On the CPU a spinning process competes for every core. On a GPU two runs share it at a time.
This file is also the suite.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from reporting import COMMAND, print_table, timed, verdict

import kerneltrend as kt

RUNS, NEEDED, TOLERANCE = 20, 19, 0.03
CALLS = {
    "add 1k": (1 << 10, lambda xp, x: x + x),
    "exp 64k": (1 << 16, lambda xp, x: xp.exp(x)),
    "sum 4M": (1 << 22, lambda xp, x: x.sum()),
    "sort 256k": (1 << 18, lambda xp, x: xp.sort(x)),
    "product 512": (1 << 18, lambda xp, x: x.reshape(512, 512) @ x.reshape(512, 512)),
}


@kt.kernel(which=list(CALLS))
def itself(ctx: kt.Context, which: str) -> kt.Work:
    size, call = CALLS[which]
    x = ctx.random(size)
    return kt.Work(run=lambda: call(ctx.xp, x), against={"itself": lambda: call(ctx.xp, x)})


def one_run(which: str, backend: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        options = ["-k", which, "--backend", backend, "--db", "store"]
        timed([*COMMAND, "run", Path(__file__).resolve(), *options], Path(folder))
        return kt.load(Path(folder, "store")).query("metric == 'speedup_vs_itself'").value.item()


def main(backend: str) -> None:
    order = list(CALLS) * (RUNS // len(CALLS))
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0) if backend == "cpu" else ():
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: 0"]))
            stack.callback(spinner.kill)
        with ThreadPoolExecutor(1 if backend == "cpu" else 2) as pool:
            found = list(pool.map(one_run, order, [backend] * RUNS))
    rows = [
        [name, " ".join(f"{x:.3f}" for which, x in zip(order, found, strict=True) if which == name)]
        for name in CALLS
    ]
    within = sum(abs(each - 1) <= TOLERANCE for each in found)
    rows.append(["within 1.00 ± 0.03", f"{within} of {RUNS}, {verdict(within >= NEEDED)}"])
    print_table([f"on {backend}", "speed-up over itself"], rows)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "cpu")
