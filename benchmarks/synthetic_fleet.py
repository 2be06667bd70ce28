"""Whole suites measured on a fleet of runners, as trends in memory, for tests and benchmarks."""

from collections.abc import Sequence

import numpy as np

from results_db.model.decisions import Decisions
from results_db.model.history import History
from results_db.model.records import Case, Commit, Machine
from results_db.model.trends import RunSummary, Series, Setting, Trends

MACHINE = Machine("ci")


def on_runners(
    kinds: np.ndarray, width: int, rng: np.random.Generator, noise: float = 0.01
) -> np.ndarray:
    """Times by run and series. Kind 0 is the fastest; the others slow each series differently."""
    slowdowns = rng.uniform(0.05, 0.4, (kinds.max() + 1, width))
    slowdowns[0] = 0
    load = np.outer(rng.normal(0, 0.02, len(kinds)), rng.uniform(0.5, 1.5, width))
    own = rng.normal(0, noise, load.shape) * rng.uniform(0.6, 1.4, width)
    return np.exp(rng.uniform(-9, -3, width) + slowdowns[kinds] + load + own)


def as_trends(
    values: np.ndarray, kernels: Sequence[int] | None = None, forks: Sequence[int] = ()
) -> Trends:
    """`values` are by commit and series, with NaN for gaps. The last commits branch off `forks`."""
    count, width = values.shape
    trunk = count - len(forks)
    commits = [Commit(f"{at:040x}") for at in range(count)]
    history = History(commits, [*range(-1, trunk - 1), *forks], trunk, [], {})
    series = []
    for number, column in enumerate(values.T):
        at = np.flatnonzero(np.isfinite(column)).astype(np.int32)
        unknown, zeros = np.broadcast_to(np.nan, len(at)), np.zeros(len(at), np.uint8)
        case = Case("s", f"k{number if kernels is None else kernels[number]}", f"n={number}")
        series.append(
            Series(
                *(case, "time", "s", False, MACHINE, None, at, column[at], at + 1, unknown),
                *(zeros, zeros.astype(np.int32), zeros == 0, zeros == 1, zeros == 1),
                *(*[unknown] * 6, at + 1, {}),
            )
        )
    runs = [
        RunSummary(c.hash, MACHINE, "", None, "", False, True, "s", None, width, 0, c.hash)
        for c in commits
    ]
    return Trends(
        history,
        series,
        [Setting("", "", "")],
        runs,
        Decisions(),
        None,
        {},
        np.arange(count + 1),
        set(),
        {},
    )
