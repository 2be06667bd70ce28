"""Importing a million results, beside DuckDB's own `read_csv`.

    python benchmarks/import_speed.py FOLDER

FOLDER holds one history three ways: `results.csv`, `asv-results/` and the git repository `repo/`.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from reporting import COMMAND, print_table, timed_with_memory, verdict

# It prints its own time, so that starting Python is charged to us and not to it.
PEER = """
import duckdb, sys, time
start = time.perf_counter()
with duckdb.connect(sys.argv[1]) as db:
    db.execute("SET enable_progress_bar = false")
    db.execute("CREATE TABLE t AS FROM read_csv(?)", [sys.argv[2]])
print(time.perf_counter() - start)
"""


def main(folder: Path) -> None:
    peer, ours = [], {"results.csv": [], "asv-results": []}
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-c", PEER, f"{scratch}/peer.duckdb", folder / "results.csv"]
            peer.append(float(timed_with_memory(command).output))
            for name, runs in ours.items():
                store = f"{scratch}/{name}.duckdb"
                runs.append(
                    timed_with_memory(
                        [
                            *COMMAND,
                            "import",
                            folder / name,
                            "--db",
                            store,
                            "--repo",
                            folder / "repo",
                        ]
                    )
                )
    peer_s, rows = statistics.median(peer), []
    for name, limit_s in (("results.csv", 3 * peer_s + 2), ("asv-results", 20)):
        seconds = statistics.median(run.seconds for run in ours[name])
        megabytes = max(run.megabytes for run in ours[name])
        met = seconds <= limit_s and megabytes < 1000
        rows.append(
            [
                name,
                f"{seconds:.2f}",
                f"{seconds / peer_s:.1f}",
                f"{megabytes:.0f}",
                f"{limit_s:.2f} s, {verdict(met)}",
            ]
        )
    print(ours["results.csv"][0].output.strip())
    print_table(["import of", "s", f"× read_csv ({peer_s:.2f} s)", "peak MB", "limit"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
