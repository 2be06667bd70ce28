"""This checkout's speed beside that of an earlier commit of kerneltrend, such as a release.

    python benchmarks/against_commit.py REVISION

Both work on the same synthetic history of 1,000 series × 1,000 commits, in turn.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from reporting import COMMAND, print_table, timed
from synthetic import empty_commits, write_history

from collector.workspace.git import git

ROOT = Path(__file__).resolve().parents[1]
JOBS = [["import", "history.csv"], ["changes"], ["build"], ["--help"]]
TURNS = 5


def main(revision: str, scratch: Path) -> None:
    earlier, project = scratch / "earlier", scratch / "project"
    earlier.mkdir()
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
    git(scratch, "init", "--initial-branch=main", str(project))
    write_history(project / "history.csv", 1000, empty_commits(project, 1000))
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    seconds = {(source, job[0]): [] for source in (earlier, ROOT) for job in JOBS}
    for turn in range(1 + TURNS):  # the first compiles both
        for source in (earlier, ROOT)[:: (-1) ** turn]:
            os.environ["PYTHONPATH"] = str(source)
            for made in (".kerneltrend", "site"):
                shutil.rmtree(project / made, ignore_errors=True)
            for job in JOBS:
                repeats = 10 if job == ["--help"] else 1
                seconds[source, job[0]] += [
                    timed([*COMMAND, *job], project) for _ in range(repeats)
                ]
    rows = []
    for name, *_ in JOBS:
        then, now = (statistics.median(seconds[source, name][1:]) for source in (earlier, ROOT))
        rows.append([name, f"{then:.3g}", f"{now:.3g}", f"{now / then:.2f}"])
    print_table(["command", f"{revision}, s", "this checkout, s", "ratio"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
