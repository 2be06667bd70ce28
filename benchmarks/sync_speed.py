"""Syncing 2,000 runs of 500 cases, beside `git clone` of the same repository.

python benchmarks/sync_speed.py [SAMPLES]

Each result has three rounds and SAMPLES samples in all (default 30), in whole nanoseconds.
"""

import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from reporting import COMMAND, print_table, timed, timed_with_memory, verdict
from synthetic import empty_commits

from collector.workspace.git import git
from results_db.model.batch import Batch
from results_db.model.records import Case, Machine, Quantity, Result, Run
from results_db.store.writing import add_batches

RUNS, CASES = 2000, 500


def add_runs(store: Path, commits: dict[int, str], samples: int) -> None:
    rng = np.random.default_rng(min(commits))
    levels = np.geomspace(1e3, 1e8, CASES)[:, None]
    cases = [Case("suite", f"kernel{i // 10}", f"backend=cpu;n={i % 10}") for i in range(CASES)]
    runs = []
    for number, commit in commits.items():
        times = np.round(levels * np.exp(rng.normal(0, 0.02, (CASES, samples)))) / 1e9
        results = [
            Result(Quantity(case), value=own[0], spread=rng.random() / 20, flops=1e6, checked=True,
                   timer="perf_counter", calls=1, rounds=tuple(own[:3]), samples=tuple(own))
            for case, own in zip(cases, times.tolist(), strict=True)
        ]  # fmt: skip
        started = datetime(2025, 1, 1) + timedelta(hours=8 * number)
        runs.append((Run(commit, Machine("m"), "numpy=2", started, f"run{number}"), results))
    add_batches(store, [Batch.of(runs)])


def main(folder: Path, samples: int) -> None:
    origin, first, fresh = (folder / name for name in ("origin.git", "first", "fresh"))
    git(folder, "init", "--bare", "--initial-branch=main", str(origin))
    commits = empty_commits(origin, RUNS + 1)
    git(folder, "clone", origin.as_uri(), str(first))
    store = Path(".kerneltrend", "results.duckdb")
    for start in range(0, RUNS, 100):
        add_runs(first / store, {n: commits[n] for n in range(start, start + 100)}, samples)

    sync = [*COMMAND, "sync"]
    steps = [("first push of all runs", timed_with_memory(sync, first), None)]
    clone_s = timed(["git", "clone", origin.as_uri(), folder / "peer"])
    git(folder, "clone", "--single-branch", origin.as_uri(), str(fresh))
    steps.append(("fresh clone, with the fetch", timed_with_memory(sync, fresh), 30))
    add_runs(first / store, {RUNS: commits[RUNS]}, samples)
    steps.append(("push one more run", timed_with_memory(sync, first), 5))
    steps.append(("pull that run", timed_with_memory(sync, fresh), 5))
    print_table(
        ["sync", "s", f"× git clone ({clone_s:.1f} s)", "limit", "it printed"],
        [
            [
                name, f"{used.seconds:.1f}", f"{used.seconds / clone_s:.2f}",
                f"{limit} s, {verdict(used.seconds < limit)}" if limit else "", used.output.strip(),
            ]
            for name, used, limit in steps
        ],
    )  # fmt: skip
    size = int(git(origin, "rev-list", "--objects", "--disk-usage", "kerneltrend-data"))
    print(f"\nThe branch takes {size / 1e6:.0f} MB, with {samples} samples a result.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 30)
