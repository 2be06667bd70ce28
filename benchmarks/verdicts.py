"""How often `compare --run` and `bisect` are right, on real measurements. Every attempt counts.

    python benchmarks/verdicts.py [same] [slower] [bisect] [gpu]

The parts named run at the same time, as each other's noisy neighbours. The default is the first
three, which take ten to thirty minutes. Run `gpu` alone.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from reporting import COMMAND, print_table, verdict

# Each kernel is repeated, so that one more repeat in ten is a real 10% of more work.
SUITE = """
import numpy as np
import kerneltrend as kt
from library import REPEATS

def declare(name, make):
    def set_up(ctx):
        once, turns = make(ctx), range(REPEATS.get(name, 10))
        def run():
            for _ in turns:
                once()
        return kt.Work(run=run)
    kt.kernel(name=name)(set_up)

def call(function, *shapes):
    def make(ctx):
        arrays = [ctx.random(*shape) for shape in shapes]
        return lambda: function(*arrays)
    return make

declare("matmul", call(np.matmul, (96, 96), (96, 96)))
declare("matvec", call(np.matmul, (300, 300), (300,)))
declare("sort", call(np.sort, (4000,)))
declare("fft", call(np.fft.rfft, (4096,)))
declare("exp", call(np.exp, (8000,)))
declare("add", call(np.add, (12000,), (12000,)))
declare("cumsum", call(np.cumsum, (10000,)))
declare("solve", call(np.linalg.solve, (48, 48), (48,)))
declare("convolve", call(np.convolve, (3000,), (32,)))
declare("python", lambda ctx: lambda: sum(i * i for i in range(500)))
"""
KERNELS = ["matmul", "matvec", "sort", "fft", "exp", "add", "cumsum", "solve", "convolve", "python"]


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git("init", "--quiet")
        (folder / "bench.py").write_text(SUITE)
        (folder / "kerneltrend.toml").write_text('suites.bench.path = "bench.py"')

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        return subprocess.check_output(
            ["git", *identity, *arguments], cwd=self.folder, text=True
        ).strip()

    def commit(self, repeats: dict[str, int]) -> str:
        (self.folder / "library.py").write_text(f"REPEATS = {repeats}\n# {time.time_ns()}\n")
        self.git("add", "--all")
        self.git("commit", "--quiet", "-m", "A change")
        return self.git("rev-parse", "HEAD")

    def ask(self, *arguments: str) -> tuple[int, Any]:
        options = [arguments[0], "--format", "json", "--no-explain", *arguments[1:]]
        done = subprocess.run([*COMMAND, *options], cwd=self.folder, capture_output=True, text=True)
        return done.returncode, json.loads(done.stdout or sys.exit(done.stderr))

    def compare(self, base: str, head: str, *options: str) -> tuple[int, Any]:
        return self.ask(
            "compare", base, head, "--run", "--fail-on-regression", "--time-limit", "60", *options
        )


def same(history: History, attempt: int) -> str:
    status, answer = history.compare(history.commit({}), history.commit({}))
    return "right" if status == 0 else f"failed the gate: {answer['rows'][0]}"


def slower(history: History, attempt: int) -> str:
    kernel = KERNELS[attempt % len(KERNELS)]
    _, answer = history.compare(history.commit({}), history.commit({kernel: 11}))
    row = next(row for row in answer["rows"] if row["kernel"] == kernel)
    return "right" if row["verdict"] == "slower" else f"missed: {row}"


def bisect(history: History, attempt: int) -> str:
    kernel, guilty = KERNELS[attempt], random.Random(attempt).randrange(1, 65)
    hashes = [history.commit({kernel: 12} if index >= guilty else {}) for index in range(65)]
    _, answer = history.ask("bisect", f"/{kernel}[", hashes[0], hashes[-1])
    if answer["culprit"] is None:
        return f"named nobody: {answer['summary']}"
    return "right" if answer["culprit"] == hashes[guilty] else "WRONG COMMIT"


def gpu(history: History, attempt: int) -> str:
    orders = [16, 24, 32, 48, 64, 96, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768]
    rows = [f"n,n,{n},{n},{n},1,0" for n in orders] + [f"t,n,{n},{n},{n},1,0" for n in orders[:8]]
    (history.folder / "shapes.csv").write_text("\n".join(rows))
    options = ["--suite", "gemm", "--backend", "cuda", "--", "--params", "shapes.csv"]
    status, answer = history.compare(history.commit({}), history.commit({}), *options)
    short = [row["head"] < 1e-5 for row in answer["rows"] if row["metric"] == "time"]
    print(f"{answer['summary']}; {sum(short)} of {len(short)} under 10 µs", flush=True)
    alarms = [row for row in answer["rows"] if row["verdict"] in ("slower", "faster", "failed")]
    return "right" if status == 0 and not alarms else f"exit {status}: {alarms}"


# What each part shows, its attempts, and how many must be right.
PARTS = {
    same: ("identical code passes the gate", 40, 38),
    slower: ("a 10% slowdown in one of ten cases is caught", 20, 17),
    bisect: ("a 20% slowdown among 64 commits is named", 10, 9),
    gpu: ("identical code over 50 GEMMs raises no alarm", 5, 5),
}


def attempts(name: str) -> list[object]:
    part = globals()[name]
    title, count, needed = PARTS[part]
    outcomes, seconds = [], []
    for attempt in range(count):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            outcomes.append(part(History(Path(folder)), attempt))
            seconds.append(time.perf_counter() - start)
        print(f"{name} {attempt + 1}: {outcomes[-1]} ({seconds[-1]:.0f} s)", flush=True)
    right = outcomes.count("right")
    met = right >= needed and "WRONG COMMIT" not in outcomes
    return [
        title,
        f"{right} of {count}",
        f"{statistics.median(seconds):.0f}",
        f"{needed}, {verdict(met)}",
    ]


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        table = list(pool.map(attempts, sys.argv[1:] or ["same", "slower", "bisect"]))
    print_table(["", "right", "median s", "needed"], table)
