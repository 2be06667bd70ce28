"""What the benchmark scripts share: running kerneltrend as a user does, and printing tables."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

COMMAND = [sys.executable, "-m", "kerneltrend"]


def timed(command: Sequence[object], folder: Path | None = None) -> float:
    """The wall time of a command, which must succeed."""
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print()
    for row in (titles, ["---"] * len(titles), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
