"""Laying series that were measured together side by side, a column for each run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.model.records import Case
from results_db.model.trends import Series, Trends
from results_db.stats.noise import Floats, Indices

FEWEST_CASES = 6
FEWEST_RUNS = 12
_FEWEST_KERNELS = 3  # so that two can outvote one that changed
_SAMPLE = 64  # series that the scores are fitted to; more would cost time and add little
_OFTEN = 0.25  # of a series' runs, or of a run's series


@dataclass
class Member:
    number: int  # in Trends.series
    series: Series
    values: Floats
    trunk: int  # its length

    @cached_property
    def trend(self) -> Indices:
        line = self.series.line(self.trunk)
        return line[self.values[line] > 0]

    def logs(self, indices: Indices) -> Floats:
        """Signed so that a slow runner moves every metric the same way."""
        return np.log(self.values[indices]) * (-1 if self.series.higher_is_better else 1)


class Panel(NamedTuple):
    """The columns are the trend's runs in order, the runs that stand apart, and those filled in."""

    logs: Floats
    kernels: Indices  # of each row
    column: Indices  # by turn; -1 for a run that measured too little to tell
    positions: NDArray[np.int32]  # of the trend's runs
    new_environment: NDArray[np.bool_]  # likewise
    bases: Indices  # for each run apart, the trend's run that it is held against
    filled_in: list[Indices]  # the columns of each history measured later in another environment


def measured_together(members: list[Member]) -> Iterator[list[Member]]:
    """Groups that share their runs: the longest series, and all that are often measured with it."""
    members = sorted(members, key=lambda member: -len(member.values))
    places = np.outer([len(member.values) for member in members], np.arange(16)) // 16
    turns = np.array([m.series.turn[at] for m, at in zip(members, places, strict=True)])
    left = np.arange(len(members))
    while len(left) >= FEWEST_CASES and len(members[left[0]].values) >= FEWEST_RUNS:
        joins = np.isin(turns[left], members[left[0]].series.turn).mean(axis=1) >= _OFTEN
        yield [members[at] for at in left[joins]]
        left = left[~joins]


def sample_of(group: list[Member]) -> list[Member]:
    """Series of different cases, times first, from as many kernels as there are."""
    cases: dict[Case, Member] = {}
    for member in sorted(group, key=lambda member: member.series.unit != "s"):
        if member.series.case not in cases and len(member.values) >= FEWEST_RUNS:
            cases[member.series.case] = member
    # Multiples of the golden ratio shuffle without a seed, and spread the choice evenly.
    shuffled = sorted(cases.values(), key=lambda member: member.number * 0.618034 % 1)
    taken: Counter[tuple[str, str]] = Counter()

    def rank(member: Member) -> tuple[int, int]:
        taken[member.series.case[:2]] += 1
        return taken[member.series.case[:2]], -(4 * len(member.values) // len(group[0].values))

    long = (m for m in sorted(shuffled, key=rank) if len(m.trend) >= FEWEST_RUNS)
    return list(islice(long, _SAMPLE))


def arrange_runs(trends: Trends, sample: list[Member]) -> Panel:
    trunk, turns = trends.history.trunk_length, len(trends.runs) + 1
    names = sorted({member.series.case[:2] for member in sample})
    kernels = np.array([names.index(member.series.case[:2]) for member in sample])
    environments = np.unique([each.environment for each in trends.settings], return_inverse=True)[1]
    position, environment, cases, on_trend, excluded = np.zeros((5, turns), np.int32)
    has_kernel = np.zeros((len(names), turns), bool)
    points = [np.flatnonzero(member.values > 0) for member in sample]
    for member, kernel, own in zip(sample, kernels, points, strict=True):
        series, turn = member.series, member.series.turn[own].astype(np.intp)  # indexes faster
        position[turn], excluded[turn] = series.position[own], series.excluded[own]
        environment[turn], has_kernel[kernel, turn] = environments[series.setting[own]], True
        cases[turn] += 1
        on_trend[series.turn[member.trend]] += 1

    runs = np.flatnonzero((has_kernel.sum(0) >= _FEWEST_KERNELS) & (cases >= _OFTEN * len(sample)))
    runs = runs[np.argsort(position[runs], kind="stable")]
    trend = runs[2 * on_trend[runs] > cases[runs]]
    usable = runs[(position[runs] < trunk) & (excluded[runs] == 0)]
    others = np.unique(environment[np.setdiff1d(usable, trend)])
    histories = [usable[environment[usable] == each] for each in others]
    histories = [each for each in histories if len(each) >= FEWEST_RUNS]
    filled_in = np.setdiff1d(np.concatenate([trend, *histories]), trend)
    apart = np.setdiff1d(runs, np.concatenate([trend, filled_in]))
    column = np.full(turns, -1)
    column[np.concatenate([trend, apart, filled_in])] = np.arange(len(runs))

    logs = np.full((len(sample), len(runs) + 1), np.nan)
    for row, member, own in zip(logs, sample, points, strict=True):
        row[column[member.series.turn[own]]] = member.logs(own)
    forks = _forks(trends, position[apart])
    return Panel(
        logs[:, :-1],
        kernels,
        column,
        position[trend],
        np.diff(environment[trend], prepend=environment[trend[:1]]) != 0,
        np.maximum(np.searchsorted(position[trend], forks, side="right") - 1, 0),
        [column[each] for each in histories],
    )


def _forks(trends: Trends, positions: NDArray[np.int32]) -> NDArray[np.int32]:
    """The newest commit of the trunk that each descends from; -1 if there is none."""
    parent, trunk = np.array(trends.history.parent, np.int32), trends.history.trunk_length
    while (positions >= trunk).any():
        positions = np.where(positions >= trunk, parent[positions], positions)
    return positions
