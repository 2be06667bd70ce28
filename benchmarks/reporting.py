"""What the benchmark scripts share: running kerneltrend as a user does, and printing tables."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import kerneltrend as kt

COMMAND = [sys.executable, "-m", "kerneltrend"]


def timed(command: Sequence[object], folder: Path | None = None, worst_status: int = 0) -> float:
    """The wall time of a command."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if not 0 <= done.returncode <= worst_status:
        sys.exit(f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def timed_with_memory(command: Sequence[object], folder: Path | None = None) -> Usage:
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), cwd=folder, stdout=subprocess.PIPE, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return Usage(time.perf_counter() - start, usage.ru_maxrss / 1000, output)


def measured_on_gpu(folder: Path, suite: object, *arguments: object) -> tuple[Any, float]:
    """The results of `kerneltrend run` in a store of their own, and its wall time."""
    store = Path(tempfile.mkdtemp(dir=folder), "results.duckdb")
    command = [*COMMAND, "run", suite, "--backend", "cuda", "--db", store, *arguments]
    wall_s = timed(command, folder, worst_status=1)
    frame = kt.load(store)
    for row in frame[frame.reason.notna()].itertuples():
        print(row.status, row.kernel, row.params, row.reason)
    return frame[frame.metric == "time"], wall_s


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print()
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
