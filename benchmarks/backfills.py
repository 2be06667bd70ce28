"""How often `changes` is right after a real backfill with the defaults. Every attempt counts.

    python benchmarks/backfills.py [step] [flat] [--attempts 10] [--kernels A,B,C] [--keep FOLDER]

An attempt measures 20 commits and three kernels. Two run at once, as each other's noisy neighbours.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from reporting import COMMAND, print_table, timed, verdict

COMMITS = 20
SMALLEST_PERCENT = 3
SUITE = """
import kerneltrend as kt
import library

@kt.kernel
def python(ctx):
    return kt.Work(run=lambda: library.python(500))

@kt.kernel
def matmul(ctx):
    a, b = ctx.random(96, 96), ctx.random(96, 96)
    return kt.Work(run=lambda: library.matmul(a, b))

@kt.kernel
def sort(ctx):
    x = ctx.random(4000)
    return kt.Work(run=lambda: library.sort(x))

@kt.kernel
def total(ctx):
    x = ctx.random(2_000_000)
    return kt.Work(run=lambda: library.total(x))
"""
# Each function repeats its work, so that two more repeats in ten are a real 20% of more work.
LIBRARY = """
import numpy as np

def python(n):
    for _ in range({python}):
        squares = sum(i * i for i in range(n))
    return squares

def matmul(a, b):
    for _ in range({matmul}):
        product = a @ b
    return product

def sort(x):
    for _ in range({sort}):
        ordered = np.sort(x)
    return ordered

def total(x):
    parts = x.reshape(10, -1)
    return sum(parts[turn % 10].sum() for turn in range({total}))

# {number}
"""
KERNELS = ["python", "matmul", "sort", "total"]  # the last reads 16 MB
PARTS = {
    "step": "a 20% step is the one finding, at its commit",
    "flat": "without a step there is no finding",
}


class Attempt(NamedTuple):
    part: str
    number: int
    kernels: list[str]

    @property
    def kernel(self) -> str:
        return self.kernels[self.number % len(self.kernels)]

    @property
    def guilty(self) -> int:
        """With three commits on either side at least; past the end if there is no step."""
        return (
            random.Random(self.number).randint(3, COMMITS - 3) if self.part == "step" else COMMITS
        )


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def write_history(folder: Path, attempt: Attempt) -> list[str]:
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    (folder / "bench.py").write_text(SUITE)
    (folder / "kerneltrend.toml").write_text('suites.bench.path = "bench.py"')
    for number in range(COMMITS):
        repeats = dict.fromkeys(KERNELS, 10)
        repeats[attempt.kernel] = 12 if number >= attempt.guilty else 10
        (folder / "library.py").write_text(LIBRARY.format(number=number, **repeats))
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "-m", f"Change {number}")
    return git(folder, "rev-list", "--reverse", "main").split()


def judged(folder: Path, attempt: Attempt, hashes: list[str]) -> str:
    answer = subprocess.check_output([*COMMAND, "changes", "--format", "json"], cwd=folder)
    changes = [
        each
        for each in json.loads(answer)
        if each["ratio"] is None or abs(each["ratio"] - 1) >= SMALLEST_PERCENT / 100
    ]
    keys = ("kernel", "kind", "verdict", "cause", "state")
    found = [(hashes.index(each["commit"]), *(each[key] for key in keys)) for each in changes]
    step = (attempt.guilty, attempt.kernel, "step", "regression", "code", "open")
    wanted = [step] if attempt.part == "step" else []
    ratios = [each["ratio"] and round(each["ratio"], 3) for each in changes]
    return "right" if found == wanted else f"wanted {wanted}, found {found} with ratios {ratios}"


def run(attempt: Attempt, root: Path) -> tuple[str, float]:
    folder = root / f"{attempt.part}-{attempt.number}"
    hashes = write_history(folder, attempt)
    chosen = [f"-k/{kernel}[" for kernel in attempt.kernels]
    seconds = timed([*COMMAND, "run", "--commits", "main", *chosen], folder)
    outcome = judged(folder, attempt, hashes)
    print(f"{attempt.part} {attempt.number + 1}: {outcome} ({seconds:.0f} s)", flush=True)
    return outcome, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="step|flat")
    parser.add_argument("--attempts", type=int, default=10, help="of each part")
    parser.add_argument("--kernels", default=",".join(KERNELS[:3]), help=f"among {KERNELS}")
    parser.add_argument("--keep", type=Path, help="a new folder for the projects and their stores")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {' and '.join(PARTS)}")
    kernels = options.kernels.split(",")
    attempts = [
        Attempt(part, number, kernels) for number in range(options.attempts) for part in parts
    ]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        root = options.keep or Path(scratch)
        outcomes = list(pool.map(lambda attempt: run(attempt, root), attempts))
    table = []
    for part in parts:
        own = [found for each, found in zip(attempts, outcomes, strict=True) if each.part == part]
        right = sum(outcome == "right" for outcome, _ in own)
        median_s = statistics.median(seconds for _, seconds in own)
        needed = f"9 in 10, {verdict(10 * right >= 9 * len(own))}"
        table.append([PARTS[part], f"{right} of {len(own)}", f"{median_s:.0f}", needed])
    print_table(["", "right", "median s", "needed"], table)


if __name__ == "__main__":
    main()
