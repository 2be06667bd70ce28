"""How often `explain` names a planted cause first, and whether it invents one. Every case counts.

    python benchmarks/explanations.py [cpu] [same] [gpu] [-k NAME]

The default is `cpu` and `same`. `-k` keeps the cases whose name contains NAME.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from planted_cpu import CPU_CASES, Planted
from planted_gpu import GPU_CASES
from reporting import COMMAND, print_table, verdict

README = "# A small project\n"
PYTHON_LIMIT_S = 30


class Part(NamedTuple):
    title: str
    cases: Sequence[Planted]
    needed: int


class Attempt(NamedTuple):
    right: bool
    seconds: float
    summary: str


PARTS = {
    "cpu": Part("a planted CPU regression is named first", CPU_CASES, 18),
    "same": Part("identical code gets no cause", CPU_CASES, 20),
    "gpu": Part("a planted GPU regression is named first", GPU_CASES, 9),
}


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def commit(folder: Path, files: dict[str, str]) -> str:
    for path, text in files.items():
        (folder / path).write_text(text)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "-m", "A change")
    return git(folder, "rev-parse", "HEAD")


def attempt(part: str, case: Planted, folder: Path) -> Attempt:
    git(folder, "init", "--quiet")
    base = commit(folder, case.files | {"README.md": README})
    changed = {"README.md": README + "<!-- A comment. -->\n"} if part == "same" else case.head()
    command = [*COMMAND, "explain", "bench/", base, commit(folder, changed), "--format", "json"]
    if part == "gpu":
        command += ["--backend", "cuda"]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        return Attempt(False, seconds, f"exit {done.returncode}\n{done.stdout}{done.stderr}")
    try:
        answer = json.loads(done.stdout)
    except json.JSONDecodeError:
        return Attempt(False, seconds, f"not JSON\n{done.stdout}{done.stderr}")
    explained, rows = answer["outcome"] == "explained", answer["rows"]
    right = not explained if part == "same" else explained and bool(rows) and case.accepts(rows[0])
    summary = answer["summary"]
    if not right:
        first = f"{rows[0]['name']} ({rows[0]['reason']})" if rows else "none"
        summary += f" [{answer['outcome']}; first row: {first}]"
    return Attempt(right, seconds, summary)


def table_row(part: str, cases: Sequence[Planted]) -> list[object]:
    attempts = []
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            done = attempt(part, case, Path(folder))
        attempts.append(done)
        word = "right" if done.right else "WRONG"
        print(f"{part} {case.name}: {word} ({done.seconds:.0f} s) {done.summary}", flush=True)
    title, every_case, needed = PARTS[part]
    right, seconds = sum(each.right for each in attempts), [each.seconds for each in attempts]
    python = [s for s, case in zip(seconds, cases, strict=True) if case.kind in ("Python", "NumPy")]
    whole = len(cases) == len(every_case)
    return [
        title,
        f"{right} of {len(cases)}",
        f"{needed}, {verdict(right >= needed)}" if whole else f"{needed} of {len(every_case)}",
        f"{statistics.median(seconds):.0f}",
        f"{max(seconds):.0f}",
        f"{max(python):.1f}" if python else "",
        f"under {PYTHON_LIMIT_S}, {verdict(max(python) < PYTHON_LIMIT_S)}" if python else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help="cpu, same or gpu")
    parser.add_argument("-k", default="", metavar="NAME", help="only cases with this in their name")
    arguments = parser.parse_intermixed_args()
    if unknown := [part for part in arguments.parts if part not in PARTS]:
        parser.error(f"no part is named {unknown[0]!r}; choose from {', '.join(PARTS)}")
    chosen = {
        part: [case for case in PARTS[part].cases if arguments.k in case.name]
        for part in arguments.parts or ["cpu", "same"]
    }
    if not any(chosen.values()):
        parser.error(f"no case of {' or '.join(chosen)} has {arguments.k!r} in its name")
    for case in (*CPU_CASES, *GPU_CASES):
        case.head()  # a replacement that does not match fails before anything is measured
    print_table(
        ["", "right", "needed", "median s", "longest s", "longest Python or NumPy s", "needed"],
        [table_row(part, cases) for part, cases in chosen.items() if cases],
    )


if __name__ == "__main__":
    main()
