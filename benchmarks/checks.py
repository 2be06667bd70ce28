"""What the checks make of flattering kernels, of honest but awkward ones, and of our own suites.

    python benchmarks/checks.py [cuda]

Needs PyTorch, and for cuda Triton too. Every case counts.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from reporting import COMMAND, print_table, verdict

import kerneltrend as kt

HERE = Path(__file__).parent
BUILT_IN = ["gemm", "blas", "solver", "polybench"]


def outcomes(suites: list[object], backend: str) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, "run", *map(str, suites), "--backend", backend, "--db", "store"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode > 1:
            sys.exit(done.stderr)
        rows = kt.load(Path(folder, "store")).query("metric == 'time'").fillna({"reason": ""})
    found = Counter[str]()
    for row in rows.itertuples():
        outcome = row.status if row.status != "ok" else "checked" if row.checked else "doubtful"
        found[outcome] += 1
        if row.suite not in BUILT_IN or outcome != "checked":
            print(f"{outcome:9}{row.kernel}: {row.reason[:150]}", flush=True)
    return found


if __name__ == "__main__":
    backend = sys.argv[1] if sys.argv[1:] else "cpu"
    kinds, table = ["checked", "doubtful", "wrong", "error", "skipped"], []
    for name, suites, forbidden in (
        ("flattering", [HERE / "flattering_kernels.py"], "checked"),
        ("honest but awkward", [HERE / "awkward_kernels.py"], "wrong"),
        ("built-in", BUILT_IN, "wrong"),
    ):
        found = outcomes(suites, backend)
        is_met = verdict(found.total() >= 20 and not (found[forbidden] or found["error"]))
        table.append([name, *(found[kind] for kind in kinds), f"none {forbidden}, {is_met}"])
    print_table(["cases", *kinds, "needed"], table)
