"""`nodes report`: its speed on 100,000 ranks beside `numpy.loadtxt`, and each method's errors.

python benchmarks/slow_nodes.py [speed | errors]
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from reporting import COMMAND, print_table, timed_with_memory, verdict
from synthetic_cluster import as_timings, iteration_times, write_log

from results_db.verdicts.slow_nodes import Rules, diagnose
from results_db.verdicts.terms import Method

METHODS = ("robust", "mean", "cluster")
PEER = "import numpy, sys; numpy.loadtxt(sys.argv[1], skiprows=3, usecols=range(5, 105))"
TRIALS, SLOW_TRIALS = 2000, 200  # of `robust`, and of the other two
SEED = 20261230
CLUSTERS = {
    "healthy, 1% noise": {},
    "healthy, 4% noise": {"noise": 0.04},
    "healthy, 4% skewed noise": {"noise": 0.04, "skewed": True},
    "healthy, 2% skewed noise": {"noise": 0.02, "skewed": True},
    "healthy, 8% skewed noise": {"noise": 0.08, "skewed": True},
    "one 15% slower, 2% skewed noise": {"slow": {0: 1.15}, "noise": 0.02, "skewed": True},
    "one 20% slower, 4% skewed noise": {"slow": {0: 1.2}, "noise": 0.04, "skewed": True},
    "one 30% slower, 4% skewed noise": {"slow": {0: 1.3}, "noise": 0.04, "skewed": True},
    "one 25% slower, 4% noise": {"slow": {0: 1.25}, "noise": 0.04},
    "one node 10% slower": {"slow": {0: 1.1}},
    "one 20 times and one 15% slower": {"slow": {0: 20, 1: 1.15}},
    "a third 12% slower": {"slow": dict.fromkeys(range(14), 1.12)},
    "a third 30% slower, 3% noise": {"slow": dict.fromkeys(range(14), 1.3), "noise": 0.03},
}


def speed() -> None:
    rng, rows = np.random.default_rng(1), []
    with tempfile.TemporaryDirectory() as scratch:
        times = iteration_times(2000, 50, rng, {7: 1.3, 1234: 2}, iterations=100)
        log = write_log(Path(scratch, "log"), times, 50)
        del times
        peer = timed_with_memory([sys.executable, "-c", PEER, log])
        for method in METHODS:
            used = timed_with_memory(
                [*COMMAND, "nodes", "report", log, "--method", method, "--format", "json"]
            )
            met = verdict(used.seconds < 20 and used.megabytes < 1000)
            found = " ".join(json.loads(used.output)["slow_nodes"][:5])
            figures = f"{used.seconds:.1f}", f"{used.seconds / peer.seconds:.1f}"
            rows.append([method, *figures, f"{used.megabytes:.0f}", met, found])
    titles = ["method", "s", f"× loadtxt ({peer.seconds:.1f} s)", "MB", "20 s, 1 GB", "slow nodes"]
    print_table(titles, rows)


def errors() -> None:
    """How often the slow nodes named are exactly the planted ones, among 42 nodes of 16 ranks."""
    rng, rows = np.random.default_rng(SEED), []
    for name, recipe in CLUSTERS.items():
        planted = {f"node{node}" for node in recipe.get("slow", ())}
        found: dict[str, list[set[str]]] = {method: [] for method in METHODS}
        for trial in range(TRIALS):
            timings = as_timings(iteration_times(42, 16, rng, **recipe), 16)
            for method in METHODS if trial < SLOW_TRIALS else METHODS[:1]:
                nodes = diagnose(timings, Rules(Method(method))).slow_nodes
                found[method].append({node.name for node in nodes})
        right = (np.mean([named == planted for named in each]) for each in found.values())
        missed = np.mean([bool(planted - named) for named in found["robust"]])
        rows.append([name, *(f"{share:.1%}" for share in (*right, missed))])
    print_table(["cluster", *METHODS, "robust misses a planted one"], rows)


if __name__ == "__main__":
    for part in (speed, errors):
        if sys.argv[1:] in ([], [part.__name__]):
            part()
