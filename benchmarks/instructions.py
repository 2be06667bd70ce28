"""How often a gate on `instructions` is right while all cores are busy. Every attempt counts.

    python benchmarks/instructions.py [--same 40] [--more 20] [--seed 0]

An attempt is `compare --run --fail-on-regression` in a new project, whose path has a random length.
Its head is either the same code or does 1% more work. Three attempts in four have two Python or
NumPy kernels, and the fourth has a C program.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from reporting import COMMAND, print_table, timed, verdict

# The set-up, and a statement that the kernel repeats 100 times, or 101.
KERNELS = {
    "generator": ("x = 200", "sum(i * i for i in range(x))"),
    "dict": ("x = range(50)", "sorted({str(i): i for i in x}.items())"),
    "objects": ("x = Fraction(3, 7)", "(x + 1) * x / 5"),
    "json": ("x = {'a': list(range(30)), 'b': 'text' * 20}", "json.loads(json.dumps(x))"),
    "copy": ("x = ctx.random(100)", "x.copy()"),
    "axpy": ("x = ctx.random(1000)", "2.5 * x + x"),
    "sort": ("x = ctx.random(500)", "np.sort(x)"),
    "statistics": ("x = ctx.random(100)", "np.mean(x) + x.max()"),
    "matmul": ("x = ctx.random(12, 12)", "x @ x"),
    "solve": ("x = ctx.random(8, 8)", "np.linalg.solve(x, x)"),
}
IMPORTS = "import json\nfrom fractions import Fraction\nimport numpy as np\n"
KERNEL = """
@kt.kernel
def {0}_(ctx):
    {1}
    return kt.Work(run=lambda: library.{0}_(x))
"""
FUNCTION = """
def {0}_(x):
    for _ in range({2}):
        {1}
"""
PROGRAM = """
#include <stdlib.h>
static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
int main(void) {
    static int x[1000];
    for (int turn = 0; turn < %d; ++turn) {
        for (int i = 0; i < 1000; ++i) x[i] = i * 7919 %% 1009;
        qsort(x, 1000, sizeof *x, order);
    }
    return x[0];
}
"""
PROGRAM_SUITE = 'build = "cc -O2 main.c -o {build}/main"\ncommand = "{build}/main"\nresult = "wall"'
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


class Attempt(NamedTuple):
    kernels: list[str]  # none for the program
    has_more: bool
    folder_name: str


def kernel_pairs(chance: random.Random) -> Iterator[list[str]]:
    """Each kernel as often as any other, beside changing neighbours."""
    while True:
        names = chance.sample(list(KERNELS), len(KERNELS))
        yield from (names[at : at + 2] for at in range(0, len(names), 2))


def write_code(root: Path, kernels: list[str], repeats: int) -> None:
    if kernels:
        functions = (FUNCTION.format(name, KERNELS[name][1], repeats) for name in kernels)
        (root / "library.py").write_text(IMPORTS + "".join(functions))
    else:
        (root / "main.c").write_text(PROGRAM % repeats)


def gate(attempt: Attempt) -> tuple[bool, dict[str, float]]:
    """Whether it was right, and each kernel's ratio."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, attempt.folder_name)
        root.mkdir()
        kernels = "".join(KERNEL.format(name, KERNELS[name][0]) for name in attempt.kernels)
        (root / "bench.py").write_text(f"{IMPORTS}import kerneltrend as kt, library\n{kernels}")
        suite = 'path = "bench.py"' if kernels else PROGRAM_SUITE
        (root / "kerneltrend.toml").write_text(f"[suites.program]\n{suite}\n")
        write_code(root, attempt.kernels, 100)
        for words in (["init"], ["add", "."], ["commit", "-m", "Base"]):
            timed([*GIT, *words], root)
        write_code(root, attempt.kernels, 100 + attempt.has_more)
        options = ["--run", "--measure", "instructions", "--fail-on-regression", "--format", "json"]
        done = subprocess.run(
            [*COMMAND, "compare", "HEAD", *options], cwd=root, capture_output=True, text=True
        )
    rows = json.loads(done.stdout)["rows"] if done.stdout else []
    wanted = ["slower" if attempt.has_more else "unchanged"] * (len(attempt.kernels) or 1)
    is_right = done.returncode == attempt.has_more and [row["verdict"] for row in rows] == wanted
    ratios = {row["kernel"].rstrip("_"): row["ratio"] for row in rows if row["ratio"]}
    print(wanted[0], "right" if is_right else f"WRONG {rows} {done.stderr}", ratios, flush=True)
    return is_right, ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--same", type=int, default=40, help="attempts with identical code")
    parser.add_argument("--more", type=int, default=20, help="attempts with 1%% more work")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling under valgrind is slow
    chance, cores, start = random.Random(arguments.seed), os.cpu_count() or 1, time.monotonic()
    attempts, pairs = [], kernel_pairs(chance)
    for has_more, count in ((False, arguments.same), (True, arguments.more)):
        for number in range(count):
            kernels = next(pairs) if number % 4 < 3 else []
            attempts.append(Attempt(kernels, has_more, "p" * chance.randrange(1, 80)))
    with ExitStack() as stack:
        for _ in range(cores):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        with ThreadPoolExecutor(3 * cores) as pool:
            outcomes = list(zip(attempts, pool.map(gate, attempts), strict=True))
        load = os.getloadavg()[0]

    changes = defaultdict(list)
    for attempt, (_, ratios) in outcomes:
        for name, ratio in ratios.items():
            changes[name, attempt.has_more].append(ratio - 1)
    spans = {key: f"{min(x):+.3%} to {max(x):+.3%} ({len(x)})" for key, x in changes.items()}
    print_table(
        ["Kernel", "Identical code", "1% more work"],
        [[x, spans.get((x, False), ""), spans.get((x, True), "")] for x in [*KERNELS, "program"]],
    )
    rows = []
    for title, has_more in (("identical code passes", False), ("1% more work is caught", True)):
        right = [is_right for attempt, (is_right, _) in outcomes if attempt.has_more == has_more]
        rows += [[title, f"{sum(right)} of {len(right)}", verdict(all(right))]] * bool(right)
    print_table(["Gate", "Attempts", "Target"], rows)
    print(f"\nLoad {load:.1f} on {cores} cores; {time.monotonic() - start:.0f} s in all.")


if __name__ == "__main__":
    main()
