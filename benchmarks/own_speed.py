"""The seconds that one command takes on 100,000 results. kerneltrend.toml tracks them.

python benchmarks/own_speed.py help|import|changes|build|export|sync
"""

import sys
import tempfile
from pathlib import Path

from reporting import COMMAND, timed
from synthetic import write_history

ROOT = Path(__file__).resolve().parents[1]  # `python -m` finds this commit's code there


def main(name: str) -> None:
    if name == "help":
        print(min(timed([*COMMAND, "--help"], ROOT) for _ in range(5)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        history = write_history(Path(scratch, "history.csv"), 500, [f"c{n}" for n in range(200)])
        arguments = {
            "import": [history],
            "changes": [],
            "build": ["-o", f"{scratch}/site"],
            "export": ["-o", f"{scratch}/export.csv"],
            "sync": [f"{scratch}/shared"],
        }
        seconds = {
            each: timed([*COMMAND, each, *arguments[each], "--repo", scratch], ROOT)
            for each in dict.fromkeys(["import", name])
        }
    print(seconds[name])


if __name__ == "__main__":
    main(sys.argv[1])
