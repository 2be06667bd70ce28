"""What kerneltrend itself costs on the CPU: an empty kernel, and answering `--help`.

    python benchmarks/cpu_overhead.py

This file is also the suite.
"""

import statistics
import sys
import tempfile
import timeit
from pathlib import Path

from reporting import COMMAND, print_table, timed, verdict

import kerneltrend as kt


@kt.kernel
def empty(ctx: kt.Context) -> kt.Work:
    return kt.Work(run=lambda: None)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "results.duckdb")
        timed([*COMMAND, "run", Path(__file__).resolve(), "--db", store], Path(scratch))
        own = kt.load(store).iloc[0]
    peer_s = statistics.median(timeit.repeat(lambda: None, number=100_000, repeat=21)) / 100_000
    commands = ([*COMMAND, "--help"], [sys.executable, "-c", "import typer"])
    pairs = [[timed(command) for command in commands] for _ in range(15)]
    help_s, typer_s = map(statistics.median, zip(*pairs, strict=True))
    print(own.processor)
    print_table(
        ["", "kerneltrend", "peer", "ratio", "target"],
        [
            ["empty kernel", f"{own.value * 1e9:.0f} ns", f"`timeit`: {peer_s * 1e9:.0f} ns",
             f"{own.value / peer_s:.2f}", f"under 100 ns, {verdict(own.value < 1e-7)}"],
            ["`--help`", f"{help_s:.2f} s", f"`import typer`: {typer_s:.2f} s",
             f"{help_s / typer_s:.2f}", f"under 0.3 s, {verdict(help_s < 0.3)}"],
        ],
    )  # fmt: skip


if __name__ == "__main__":
    main()
