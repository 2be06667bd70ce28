"""A project's own asv or pytest-codspeed suite, run by that tool and by kerneltrend in turn.

    python benchmarks/other_suites.py CLONE [--commits N] [--only WORD] [--asv PROGRAM]

The clone is copied and not edited. Both tools start without environments or builds, and keep their
caches of downloads. `--only` keeps the asv benchmarks whose names contain WORD.
"""

import argparse
import json
import os
import subprocess
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from reporting import COMMAND, print_table, timed
from uv import find_uv_bin

import kerneltrend as kt
from results_db.model.names import case_name

BRIEFLY = ["--codspeed", "--codspeed-warmup-time=0.2", "--codspeed-max-time=0.6"]
SERIES = ["kernel", "params", "metric"]


def run(folder: Path, *command: object, worst_status: int = 0) -> float:
    return timed(command, folder, worst_status)


def by_asv(root: Path, program: str, environment: str, span: str, only: str) -> tuple:
    config = min(root.glob("**/asv.conf.json"), key=lambda file: len(file.parts))
    os.environ["HOME"], home = str(root.parent), os.environ["HOME"]  # for asv's file of machines
    os.environ.setdefault("PIP_CACHE_DIR", f"{home}/.cache/pip")
    run(config.parent, program, "machine", "--yes", "--machine", "here")
    python = environment.split("-")[1].removeprefix("py")
    options = ["--machine", "here", "-E", f"virtualenv:{python}", "--bench", only or "."]
    seconds = run(config.parent, program, "run", *options, span, worst_status=2)
    os.environ["HOME"] = home
    (results,) = config.parent.glob("**/here/machine.json")
    run(root, *COMMAND, "import", results.parent, "--db", "theirs.duckdb")
    return seconds, kt.load(root / "theirs.duckdb")


def by_codspeed(root: Path, suite: dict, environment: dict, ours: pd.DataFrame) -> tuple:
    """Its file names no parameters, so its results are matched with ours by their order."""
    uv, python = find_uv_bin(), root.parent / "venv/bin/python"
    wanted = [word for x in environment["requires"] for word in (x.split() if x[0] == "-" else [x])]
    seconds = run(root, uv, "venv", "--python", environment["python"], python.parents[1])
    seconds += run(root, uv, "pip", "install", "-p", python, *wanted, environment["install"])
    seconds += run(root, python, "-Pm", "pytest", suite["path"], "-o", "addopts=", *BRIEFLY)
    (file,) = root.glob(".codspeed/*.json")
    theirs = pd.DataFrame(
        {"kernel": each["uri"].partition("[")[0], "value": each["stats"]["median_ns"] / 1e9}
        for each in json.loads(file.read_text())["benchmarks"]
    )
    listed = subprocess.check_output([*COMMAND, "list"], cwd=root, text=True).splitlines()
    named = {case_name(*row): row[2] for row in ours[["suite", "kernel", "params"]].to_numpy()}
    params = pd.Series([named[name] for name in listed])
    return seconds, theirs.assign(params=params, metric="time", commit=ours.commit[0], status="ok")


def spread(table: pd.DataFrame) -> str:
    """The median series' deviation, from the differences between neighbouring commits."""
    table = table[(table.status == "ok") & (table.metric == "time")].sort_values("place")
    steps = table.groupby(SERIES).value.apply(lambda x: np.log(x).diff().abs().median())
    return f"{steps.median() / 0.954:.2%}" if steps.notna().any() else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("--commits", type=int, default=10)
    parser.add_argument("--only", default="")
    parser.add_argument("--asv", default="asv")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root, span = Path(folder, given.clone.name), f"HEAD~{given.commits}..HEAD"
        cache = subprocess.check_output([find_uv_bin(), "cache", "dir"], text=True).strip()
        os.environ.update(UV_CACHE_DIR=cache, XDG_CACHE_HOME=f"{folder}/cache")
        run(Path(), "git", "clone", given.clone, root)
        init_s = run(root, *COMMAND, "init")
        config = tomllib.loads((root / "kerneltrend.toml").read_text())
        (suite,) = config["suites"].values()
        name = next(iter(suite.get("environments") or config["environments"]))
        chosen = ["-k", f"env={name} {given.only}"]
        our_s = run(root, *COMMAND, "run", "--commits", span, *chosen, worst_status=1)
        site_s = init_s + our_s + run(root, *COMMAND, "build")
        ours = kt.load(root / ".kerneltrend/results.duckdb")
        if suite["kind"] == "asv":
            their_s, theirs = by_asv(root, given.asv, name, span, given.only)
        else:
            their_s, theirs = by_codspeed(root, suite, config["environments"][name], ours)
        line = subprocess.check_output(["git", "rev-list", span], cwd=root, text=True).split()
    ours, theirs = (x.assign(place=x.commit.map(line.index)) for x in (ours, theirs))
    both = ours.merge(theirs, "outer", ["commit", *SERIES], indicator=True)
    is_same = (both._merge == "both") & (both.status_x == both.status_y)
    ratios = (both.value_x / both.value_y).groupby([both[key] for key in SERIES]).median().dropna()
    print(both[~is_same][[*SERIES, "status_x", "status_y"]].head(20).to_string())
    print(ratios.sort_values().round(2).to_string())
    row = {
        "project": given.clone.name,
        "results alike in name and status": f"{is_same.sum()} of {len(both)}",
        "ours over theirs: median (10% to 90%)": "{:.2f} ({:.2f} to {:.2f})".format(
            *ratios.quantile([0.5, 0.1, 0.9])
        ),
        "wall time": f"{our_s:.0f} s, {their_s:.0f} s: {our_s / their_s:.2f}",
        "spread": f"{spread(ours)}, {spread(theirs)}",
        "init to site": f"{site_s:.0f} s",
    }
    print_table(list(row), [list(row.values())])


if __name__ == "__main__":
    main()
