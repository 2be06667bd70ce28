"""Synthetic series with known changes and awkward noise, for tests and benchmarks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from collector.workspace.git import git

NOISES = ("plain", "spikes", "correlated", "two modes", "rounded")


def noisy(kind: str, levels: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    """Values round the given logs. `sigma` is the noise's standard deviation, spikes aside."""
    count, noise = len(levels), rng.standard_normal(len(levels))
    if kind == "spikes":
        noise += (rng.random(count) < 0.04) * rng.uniform(5, 40, count)
    elif kind == "correlated":
        memory = rng.uniform(0.3, 0.7)
        for i in range(1, count):
            noise[i] = memory * noise[i - 1] + np.sqrt(1 - memory**2) * noise[i]
    elif kind == "two modes":
        share = rng.uniform(0.1, 0.5)
        noise = noise + 6 * (rng.random(count) < share)
        noise /= np.sqrt(1 + 36 * share * (1 - share))
    values = np.exp(levels + sigma * noise)
    tick = sigma * rng.uniform(1, 3)
    return np.round(values / tick) * tick if kind == "rounded" else values


def with_steps(kind: str, rng: np.random.Generator) -> tuple[np.ndarray, list[int]]:
    """No to three steps of 3 to 10 standard deviations, at least 15 points apart."""
    count, sigma = int(rng.integers(80, 400)), np.exp(rng.uniform(np.log(0.003), np.log(0.04)))
    places = np.arange(15, count - 15, 20)
    cuts = sorted(
        int(at + rng.integers(5)) for at in rng.choice(places, rng.integers(4), replace=False)
    )
    levels = np.zeros(count)
    for cut in cuts:
        levels[cut:] += rng.choice([-1, 1]) * sigma * rng.uniform(3, 10)
    return noisy(kind, levels, sigma, rng), cuts


def with_drift(kind: str, rng: np.random.Generator) -> np.ndarray:
    """10 to 30% over 30 points or more, under 0.5 to 3% of noise."""
    count = int(rng.integers(100, 400))
    width = int(rng.integers(30, count))
    ramp = np.clip((np.arange(count) - rng.integers(count - width + 1)) / width, 0, 1)
    return noisy(kind, ramp * np.log(rng.uniform(1.1, 1.3)), rng.uniform(0.005, 0.03), rng)


def f1(outcomes: list[tuple[list[int], list[int]]]) -> float:
    """Over (true cuts, alarms) pairs. An alarm within five points finds a cut."""
    found = sum(
        any(abs(cut - at) <= 5 for at in alarms) for cuts, alarms in outcomes for cut in cuts
    )
    return 2 * found / sum(len(cuts) + len(alarms) for cuts, alarms in outcomes)


def write_history(file: Path, series: int, commits: Sequence[str]) -> Path:
    """A long CSV with 2% of noise. Every tenth series has a step, at one of nine commits."""
    rng = np.random.default_rng(1)
    levels, never = np.exp(rng.uniform(-12, -3, series)), len(commits)
    cuts = np.where(np.arange(series) % 10, never, rng.integers(1, 10, series) * never // 10)
    names = [f"m{i % 2},suite{i // 20 % 5},kernel{i // 20},n={i % 20}" for i in range(series)]
    with file.open("w") as out:
        out.write("commit,machine,suite,kernel,params,value,unit\n")
        for at, commit in enumerate(commits):
            values = levels * np.where(at < cuts, 1, 1.3) * np.exp(rng.normal(0, 0.02, series))
            out.writelines(map(f"{commit},{{}},{{:.6g}},s\n".format, names, values.tolist()))
    return file


def empty_commits(repository: Path, count: int) -> list[str]:
    """A new bare or ordinary repository's history, oldest first."""
    entry = (
        "commit refs/heads/main\ncommitter A <a@example.invalid> {0} +0000\ndata <<E\nChange {0}\nE"
    )
    git(repository, "fast-import", lines_in=map(entry.format, range(1, count + 1)))
    return git(repository, "rev-list", "--reverse", "main").split()
