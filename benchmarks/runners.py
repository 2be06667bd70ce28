"""How well `changes` finds planted steps in whole suites that hosted runners measured.

    python benchmarks/runners.py FOLDER [--seeds FIRST LAST] [--gaps SHARE] [--stretch PART OF]

FOLDER holds panels of real results, as `.csv.gz`: a header, then a row for each run and a column
for each benchmark. The runs are dealt to commits at random, so that no commit changes anything,
in half of the histories with slow runners growing more or less common. Then nine commits slow 1,
3 or 8 series by 5, 10 or 20%. In a further history one commit slows all series by 30%.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import synthetic
from reporting import COMMAND, print_table, timed, timed_with_memory, verdict

from collector.workspace.git import git

Places = set[tuple[int, int]]  # of changes: series and commit
NEAR = 5  # commits between a step and an alarm that finds it
FEWEST_RUNS = 70  # the steps keep about 30 from either end
TARGETS = {"django-2026": (0.93, 0.3), "django-2023": (0.85, 0.8)}  # F1, false alarms


def dealt(panel: np.ndarray, tilt: float, rng: np.random.Generator) -> np.ndarray:
    """With a positive tilt, slow runs tend to come late."""
    slowness = np.median(np.log(panel) - np.log(panel).mean(axis=0), axis=1)
    by_speed = panel[np.argsort(slowness)]
    return by_speed[np.argsort(rng.random(len(panel)) + np.linspace(0, tilt, len(panel)))]


def plant(values: np.ndarray, rng: np.random.Generator) -> Places:
    commits = np.linspace(30, len(values) - 30, 9).round() + rng.integers(-NEAR, NEAR + 1, 9)
    planted = set()
    for at, (count, ratio) in zip(
        rng.permutation(commits).astype(int), product((1, 3, 8), (1.05, 1.1, 1.2)), strict=True
    ):
        chosen = rng.permutation(values.shape[1])[:count]
        values[at:, chosen] *= ratio
        planted |= {(int(series), int(at)) for series in chosen}
    return planted


def blamed(values: np.ndarray, kept: np.ndarray) -> tuple[Places, Places]:
    """The confirmed regressions and improvements that are put down to the code."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "init", "--initial-branch=main")
        commits = synthetic.empty_commits(folder, len(values))
        with (folder / "panel.csv").open("w") as out:
            out.write("commit,machine,suite,kernel,value,unit\n")
            for at, series in np.argwhere(kept):
                out.write(f"{commits[at]},hosted,panel,b{series},{values[at, series]:.6g},s\n")
        timed([*COMMAND, "import", "panel.csv"], folder)
        command = [*COMMAND, "changes", "--threshold", "0", "--format", "json"]
        changes = json.loads(timed_with_memory(command, folder).output)
    worse, better = (
        {
            (int(each["kernel"].removeprefix("b")), commits.index(each["commit"]))
            for each in changes
            if (each["cause"], each["verdict"]) == ("code", kind) and each["state"] != "unconfirmed"
        }
        for kind in ("regression", "improvement")
    )
    return worse, better


def hits(planted: Places, alarms: Places) -> int:
    return sum(
        any((series, at + off) in alarms for off in range(-NEAR, NEAR + 1))
        for series, at in planted
    )


def row(file: Path, seeds: range, gaps: float, part: int, parts: int) -> list[object]:
    panel = np.array_split(np.loadtxt(file, delimiter=",", skiprows=1), parts)[part - 1]
    if len(panel) < FEWEST_RUNS:
        raise SystemExit(
            f"{file}: {len(panel)} runs are too few for the steps; it takes {FEWEST_RUNS}"
        )
    found = steps = alarms = seen = 0
    for rng in map(np.random.default_rng, seeds):
        kept = rng.random(panel.shape) >= gaps
        for tilt in (0, rng.choice([-0.5, 0.5])):
            values = dealt(panel, tilt, rng)
            planted = plant(values, rng)
            worse, better = blamed(values, kept)
            found += hits(planted, worse)
            steps += len(planted)
            alarms += len(worse | better)
        values, at = dealt(panel, 0, rng), round(len(panel) * rng.uniform(1 / 3, 2 / 3))
        values[at:] *= 1.3
        seen += hits({(series, at) for series in range(panel.shape[1])}, blamed(values, kept)[0])
    name, f1 = file.name.removesuffix(".csv.gz"), 2 * found / (steps + alarms)
    false = 1000 * (alarms - found) / (2 * len(seeds) * panel.size * (1 - gaps))
    share = seen / len(seeds) / panel.shape[1]
    least, most = TARGETS.get(name, TARGETS["django-2023"])
    met = verdict(f1 >= least and false <= most and share >= 0.9)
    figures = [f"{f1:.3f}", f"{found / steps:.3f}", f"{false:.2f}", f"{share:.0%}"]
    return [name, *figures, f"{least}, {most} and 90%, {met}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 2), metavar=("FIRST", "LAST"))
    parser.add_argument("--gaps", type=float, default=0, help="the share of results to leave out")
    parser.add_argument(
        "--stretch",
        type=int,
        nargs=2,
        default=(1, 1),
        metavar=("PART", "OF"),
        help="the part of each panel's runs to use: 1 2 is the first half",
    )
    asked = parser.parse_args()
    if not 1 <= asked.stretch[0] <= asked.stretch[1]:
        parser.error("--stretch: PART must be from 1 to OF")
    files = sorted(asked.folder.glob("*.csv.gz"))
    if not files:
        parser.error(f"{asked.folder} holds no .csv.gz")
    seeds = range(asked.seeds[0], asked.seeds[1] + 1)
    print_table(
        ["panel", "F1", "recall", "false alarms per 1,000", "loss in all seen", "targets"],
        [row(file, seeds, asked.gaps, *asked.stretch) for file in files],
    )
