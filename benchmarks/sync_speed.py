"""Syncing 2,000 runs, beside `git clone` of the same repository.

python benchmarks/sync_speed.py [CASES]

A run has CASES results (default 500), each with three rounds and 30 samples in whole nanoseconds.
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

RUNS, SAMPLES = 2000, 30
STORE = Path(".kerneltrend", "results.duckdb")


def add_runs(store: Path, commits: dict[int, str], count: int) -> None:
    rng = np.random.default_rng(min(commits))
    levels = np.geomspace(1e3, 1e8, count)[:, None]
    cases = [Case("suite", f"kernel{i // 10}", f"backend=cpu;n={i % 10}") for i in range(count)]
    runs = []
    for number, commit in commits.items():
        times = np.round(levels * np.exp(rng.normal(0, 0.02, (count, SAMPLES)))) / 1e9
        results = [
            Result(Quantity(case), value=own[0], spread=rng.random() / 20, flops=1e6, checked=True,
                   timer="perf_counter", calls=1, rounds=tuple(own[:3]), samples=tuple(own))
            for case, own in zip(cases, times.tolist(), strict=True)
        ]  # fmt: skip
        started = datetime(2025, 1, 1) + timedelta(hours=8 * number)
        runs.append((Run(commit, Machine("m"), "numpy=2", started, f"run{number}"), results))
    add_batches(store, [Batch.of(runs)])


def bytes_for_a_jobs_push(origin: Path, commit: str, cases: int) -> tuple[int, float]:
    """All that the server sends to `sync` in a fresh clone of the source, and the seconds."""
    job, sent = origin.with_name("job"), origin.with_name("sent")
    git(origin, "config", "uploadpack.allowFilter", "true")  # as on GitHub
    git(origin.parent, "clone", "--single-branch", origin.as_uri(), str(job))
    git(job, "config", "protocol.ext.allow", "always")
    git(job, "remote", "set-url", "origin", f"ext::sh -c %S% {origin}% |% tee% -a% {sent}")
    add_runs(job / STORE, {RUNS + 1: commit}, cases)
    used = timed_with_memory([*COMMAND, "sync", "--only", "push"], job)
    assert "pushed 1" in used.output
    return sent.stat().st_size, used.seconds


def main(folder: Path, cases: int) -> None:
    origin, first, fresh = (folder / name for name in ("origin.git", "first", "fresh"))
    git(folder, "init", "--bare", "--initial-branch=main", str(origin))
    commits = empty_commits(origin, RUNS + 1)
    git(folder, "clone", origin.as_uri(), str(first))
    for start in range(0, RUNS, 100):
        add_runs(first / STORE, {n: commits[n] for n in range(start, start + 100)}, cases)

    sync = [*COMMAND, "sync"]
    steps = [("first push of all runs", timed_with_memory(sync, first), None)]
    clone_s = timed(["git", "clone", origin.as_uri(), folder / "peer"])
    git(folder, "clone", "--single-branch", origin.as_uri(), str(fresh))
    steps.append(("fresh clone, with the fetch", timed_with_memory(sync, fresh), 30))
    add_runs(first / STORE, {RUNS: commits[RUNS]}, cases)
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
    fetched, seconds = bytes_for_a_jobs_push(origin, commits[RUNS], cases)
    print(
        f"\nThe branch takes {size / 1e6:.1f} MB, with {cases} results a run. To push one, a fresh "
        f"job takes {seconds:.1f} s and fetches {fetched / 1e3:.0f} kB: {fetched / size:.2%}, "
        f"against a limit of 5%, {verdict(fetched < size / 20)}."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 500)
