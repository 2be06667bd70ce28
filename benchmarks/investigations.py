"""Whether one `investigate` names, explains and dismisses rightly, on real measurements.

    python benchmarks/investigations.py [FIRST_SEED [TRIES]]

Each try has 200 commits, of which every tenth is measured. Three kernels get slower, each at a
random commit. Other processes keep its core busy while the newest 40 commits are measured, which
puts a false step into a program's wall time. Every try counts. Each core runs one at a time, in
about two minutes.
"""

import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from reporting import COMMAND, print_table, timed, verdict

from collector.workspace.git import git, git_bytes

COMMITS, EVERY, BUSY = 200, 10, 40
CONFIG = """
rounds = 1
budget = 0.1

[suites.bench]
path = "bench.py"

[suites.tool]
command = "awk 'BEGIN { for (i = 0; i < 1000000; i++) sum += i }'"
result = "wall"
"""
SUITE = """
import kerneltrend as kt
import library

def declare(name):
    def set_up(ctx):
        x = ctx.random(20_000)
        return kt.Work(run=lambda: getattr(library, name)(x))
    kt.kernel(name=name)(set_up)

for name in ("spectrum", "ranks", "tally", "untouched"):
    declare(name)
"""
# Each kernel spends half its time in a function of its own, which a planted commit makes dearer.
LIBRARY = """# Revision {revision}
import numpy as np

def transform(x):
    for _ in range({transform}):
        np.fft.rfft(x[:2048])

def order(x):
    for _ in range({order}):
        np.sort(x[:4000])

def count(x):
    for _ in range({count}):
        sum(i * i for i in range(500))

def prepare(x):
    for _ in range(4):
        np.cumsum(x)

def spectrum(x):
    prepare(x)
    transform(x)

def ranks(x):
    prepare(x)
    order(x)

def tally(x):
    prepare(x)
    count(x)

def untouched(x):
    prepare(x)
"""
FUNCTIONS = {"spectrum": "transform", "ranks": "order", "tally": "count"}


class Planted(NamedTuple):
    at: int
    repeats: int  # from there on, in place of 20


def write_history(folder: Path, planted: dict[str, Planted]) -> list[str]:
    stream = ""
    for at in range(COMMITS):
        repeats = {FUNCTIONS[k]: p.repeats if at >= p.at else 20 for k, p in planted.items()}
        library = LIBRARY.format(revision=at, **repeats)
        files = {"kerneltrend.toml": CONFIG, "bench.py": SUITE, "library.py": library}
        stream += f"commit refs/heads/main\ncommitter A <a@b.invalid> {1_700_000_000 + at} +0000\n"
        stream += f"data <<END\nChange {at}\nEND\n"
        stream += "".join(f"M 644 inline {n}\ndata <<END\n{t}\nEND\n" for n, t in files.items())
    git(folder, "init", "--quiet", "--initial-branch=main")
    git_bytes(folder, ["fast-import", "--quiet"], stream.encode())
    git(folder, "reset", "--hard")
    return git(folder, "rev-list", "--reverse", "main").split()


@contextmanager
def busy_spell() -> Iterator[None]:
    spin = [sys.executable, "-c", "while True: pass"]
    # Each in a session of its own, or Linux would give them one share of the core between them.
    count = 2 * len(os.sched_getaffinity(0))
    others = [subprocess.Popen(spin, start_new_session=True) for _ in range(count)]
    try:
        yield
    finally:
        for each in others:
            each.kill()
            each.wait()


def answer(folder: Path, *arguments: str) -> Any:
    command = [*COMMAND, *arguments, "--format", "json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def one_try(folder: Path, seed: int) -> list[Any]:
    chance = random.Random(seed)
    planted = {k: Planted(chance.randrange(30, 170), chance.randint(30, 40)) for k in FUNCTIONS}
    hashes = write_history(folder, planted)
    run, calm = [*COMMAND, "run", "--every", EVERY, "--commits"], hashes[-1 - BUSY]
    timed([*run, calm], folder)
    with busy_spell():
        timed([*run, f"{calm}..main"], folder)
    false_steps = [
        each
        for each in answer(folder, "changes")
        if each["verdict"] == "regression" and each["kernel"] == "tool" and not each["minor"]
    ]

    started = time.monotonic()
    findings = answer(folder, "investigate")["findings"]
    seconds, changes = time.monotonic() - started, answer(folder, "changes")
    truth = {(kernel, hashes[each.at]) for kernel, each in planted.items()}
    named = {(x["kernel"], x["commit"]) for x in changes if x["bisected"]}
    named |= {(x["kernel"], x["culprit"]) for x in findings if x["culprit"]}
    explained = {
        x["culprit"]
        for x in findings
        if (why := x["explanation"]) and why["outcome"] == "explained"
        if why["rows"][0]["name"] == FUNCTIONS.get(why["kernel"])
    }
    still_open = [x for x in findings if x["outcome"] not in ("culprit", "dismissed")]
    is_dismissed = any(x["kernel"] == "tool" and x["dismissal"] for x in changes)
    right, wrong = len(named & truth), len(named - truth)
    told = sum(commit in explained for _, commit in truth)
    is_whole = right == told == 3 and is_dismissed and not (wrong or still_open)
    sizes = sorted(x["ratio"] for x in changes if x["bisected"])
    if not is_whole:
        print(
            planted,
            json.dumps(
                [{**x, "explanation": (x["explanation"] or {}).get("summary")} for x in findings],
                indent=1,
            ),
            file=sys.stderr,
        )
    return [
        seed, " ".join(f"{each - 1:+.0%}" for each in sizes), right, told,
        "none arose" if not false_steps else "yes" if is_dismissed else "no",
        wrong, len(still_open), f"{seconds:.0f} s", is_whole,
    ]  # fmt: skip


def keep_to_one_core(free: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {free.get()})


def try_in_scratch(seed: int) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        return one_try(Path(scratch), seed)


if __name__ == "__main__":
    first, tries = (int(each) for each in [*sys.argv[1:], *["0", "10"][len(sys.argv) - 1 :]])
    cores = multiprocessing.Queue()
    for core in (allowed := os.sched_getaffinity(0)):
        cores.put(core)
    with multiprocessing.Pool(len(allowed), keep_to_one_core, [cores]) as pool:
        rows = pool.map(try_in_scratch, range(first, first + tries), chunksize=1)
    titles = ["seed", "sizes", "named", "explained", "false step dismissed", "wrong commits"]
    print_table([*titles, "left open", "time", "all right"], rows)
    whole, wrong = sum(row[-1] for row in rows), sum(row[5] for row in rows)
    is_met = whole >= 0.9 * tries and not wrong
    print(f"\n{whole} of {tries} tries all right, {wrong} wrong commits: {verdict(is_met)}")
