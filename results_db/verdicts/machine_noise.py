"""Taking out of every series what the machine did to whole runs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.model.records import Machine
from results_db.stats.detection import Floor
from results_db.stats.noise import Floats
from results_db.stats.run_scores import lasting_changes, run_scores
from results_db.stats.shared_noise import learn_factors, own_loadings
from results_db.store.trends import Series, Trends

Indices = NDArray[np.intp]
_FEWEST_KERNELS = 3  # so that two can outvote one that changed
_FEWEST_CASES = 6
_FEWEST_RUNS = 12
_SAMPLE = 64  # series that the scores are fitted to; more would cost time and add little
_SMALLEST_MOVE = 0.03  # of a series with its runners; less is no news
# What a correction leaves behind, as seen on hosted runners:
_WANDER = 0.15  # of its spread, as runners of one kind come and go,
_MOST_WANDER = 1.5  # but no more than this times the noise that is left;
_MISFIT = 0.1  # and this share of any change in its mean
_BROAD = 0.3  # of the series must move for the runners to have changed


class MachineStep(NamedTuple):
    """The runners changed for good."""

    machine: Machine
    previous: int  # the positions of the commits either side
    position: int
    moved: list[tuple[Series, float, float]]  # with the raw level before and after


class Correction(NamedTuple):
    raw: Floats
    adjusted: Floats
    position: NDArray[np.int32]
    spread: float  # of what was taken out, as a log
    doubts: dict[int, float]  # by position: the standard error that it adds to a step there

    def floor(self, line: Indices) -> Floor:
        """The largest step that a slightly wrong correction could leave along a line."""

        def smallest(before: slice, after: slice, noise: float) -> float:
            old, new = (self._taken_out(line[side]) for side in (before, after))
            near = self.position[line[max(before.stop - 2, 0) : after.start + 2]]
            doubt = max((d for at, d in self.doubts.items() if near[0] < at <= near[-1]), default=0)
            wander = min(_WANDER * self.spread, _MOST_WANDER * noise)
            return wander + _MISFIT * abs(new - old) + 2 * doubt

        return smallest

    def _taken_out(self, indices: Indices) -> float:
        indices = indices[self.raw[indices] > 0]
        return float(np.log(self.raw[indices] / self.adjusted[indices]).sum()) / max(
            len(indices), 1
        )


class _Member(NamedTuple):
    number: int  # in Trends.series
    series: Series
    values: Floats

    def trend(self, trunk: int) -> Indices:
        line = self.series.line(trunk)
        return line[self.values[line] > 0]

    def logs(self, indices: Indices) -> Floats:
        """Signed so that a slow runner moves every metric the same way."""
        return np.log(self.values[indices]) * (-1 if self.series.higher_is_better else 1)


def take_out_machine(
    trends: Trends, values: Sequence[Floats]
) -> tuple[dict[int, Correction], list[MachineStep]]:
    """The corrections, by index in `trends.series`, for the series that gain from one."""
    by_machine = defaultdict(list)
    for number, (series, own) in enumerate(zip(trends.series, values, strict=True)):
        if _is_noisy(series, own):
            by_machine[series.machine].append(_Member(number, series, own))
    corrections: dict[int, Correction] = {}
    steps: list[MachineStep] = []
    for members in by_machine.values():
        for group in _measured_together(members):
            own, changes = _corrected(trends, group)
            corrections |= own
            steps += changes
    return corrections, steps


def _is_noisy(series: Series, values: Floats) -> bool:
    """A count repeats its value, and what goes below zero has no proportions."""
    repeats = np.count_nonzero(values[1:] == values[:-1])
    return 2 * repeats < np.count_nonzero(values > 0) - 1 and not (values < 0).any()


def _measured_together(members: list[_Member]) -> Iterator[list[_Member]]:
    """Groups that share their runs: the longest series, and all that are often measured with it."""
    members = sorted(members, key=lambda member: -len(member.values))
    turns = np.array([m.series.turn[np.arange(16) * len(m.values) // 16] for m in members])
    left = np.arange(len(members))
    while len(left) >= _FEWEST_CASES:
        joins = np.isin(turns[left], members[left[0]].series.turn).mean(axis=1) >= 0.25
        yield [members[at] for at in left[joins]]
        left = left[~joins]


def _sample(group: list[_Member], trunk: int) -> list[_Member]:
    """Long series of different cases, from as many kernels as there are, evenly spaced."""
    cases = {}
    for member in sorted(group, key=lambda member: member.series.unit != "s"):
        if member.series.case not in cases and len(member.trend(trunk)) >= _FEWEST_RUNS:
            cases[member.series.case] = member
    # Multiples of the golden ratio shuffle without a seed, and keep neighbours apart.
    spaced = [m for _, m in sorted((at * 0.618034 % 1, m) for at, m in enumerate(cases.values()))]
    taken: Counter[tuple[str, str]] = Counter()
    ranks = []
    for member in spaced:
        taken[member.series.case[:2]] += 1
        is_short = 2 * len(member.values) < len(group[0].values)
        ranks.append((is_short, taken[member.series.case[:2]]))
    return [spaced[at] for at in sorted(range(len(spaced)), key=ranks.__getitem__)[:_SAMPLE]]


class _Panel(NamedTuple):
    """The sample's runs: first the trend's, in order, then those that stand apart."""

    logs: Floats
    kernels: Indices
    column: Indices  # by turn; -1 for a run that measured too little to tell
    positions: NDArray[np.int32]  # of the trend's runs
    bases: Indices  # for each of the others, the trend's run that it is judged against
    new_environment: NDArray[np.bool_]


def _panel(trends: Trends, sample: list[_Member]) -> _Panel:
    trunk, turns = trends.history.trunk_length, len(trends.runs) + 1
    names = sorted({member.series.case[:2] for member in sample})
    kernels = np.array([names.index(member.series.case[:2]) for member in sample])
    position, setting = np.zeros(turns, np.int32), np.zeros(turns, np.int32)
    cases, on_trend = np.zeros(turns, int), np.zeros(turns, int)
    has_kernel = np.zeros((len(names), turns), bool)
    points = [np.flatnonzero(member.values > 0) for member in sample]
    for member, kernel, own in zip(sample, kernels, points, strict=True):
        turn = member.series.turn[own]
        position[turn], setting[turn] = member.series.position[own], member.series.setting[own]
        cases[turn] += 1
        has_kernel[kernel, turn] = True
        on_trend[member.series.turn[member.trend(trunk)]] += 1
    enough = (has_kernel.sum(axis=0) >= _FEWEST_KERNELS) & (cases >= len(sample) / 4)
    trend = np.flatnonzero(enough & (2 * on_trend > cases))
    trend = trend[np.argsort(position[trend], kind="stable")]
    apart = np.flatnonzero(enough & (2 * on_trend <= cases))
    column = np.full(turns, -1)
    column[np.concatenate([trend, apart])] = np.arange(len(trend) + len(apart))
    logs = np.full((len(sample), len(trend) + len(apart) + 1), np.nan)
    for row, member, own in zip(logs, sample, points, strict=True):
        row[column[member.series.turn[own]]] = member.logs(own)
    forks = position[apart]
    parent = np.array(trends.history.parent)
    while (forks >= trunk).any():
        forks = np.where(forks >= trunk, parent[forks], forks)
    bases = np.maximum(np.searchsorted(position[trend], forks, side="right") - 1, 0)
    environments = np.array([trends.settings[at].environment for at in setting[trend]], object)
    is_new = environments != np.roll(environments, 1)
    return _Panel(logs[:, :-1], kernels, column, position[trend], bases, is_new)


def _corrected(
    trends: Trends, group: list[_Member]
) -> tuple[dict[int, Correction], list[MachineStep]]:
    trunk = trends.history.trunk_length
    sample = _sample(group, trunk)
    if len(sample) < _FEWEST_CASES:
        return {}, []
    panel = _panel(trends, sample)
    count = len(panel.positions)
    factors = learn_factors(panel.logs[:, :count], panel.kernels) if count >= _FEWEST_RUNS else None
    if factors is None:
        return {}, []
    scores, doubts = run_scores(panel.logs, factors, panel.bases, panel.new_environment)
    padded = np.vstack([scores, np.zeros(scores.shape[1])])  # column -1 takes nothing out
    covariance = np.atleast_2d(np.cov(scores[:count].T))
    corrections = {}
    for member in group:
        columns, line = panel.column[member.series.turn], member.trend(trunk)
        line = line[columns[line] >= 0]
        if len(line) < 2:
            continue
        loadings = own_loadings(member.logs(line), padded[columns[line]], factors)
        if loadings is not None:
            sign = 1 if member.series.higher_is_better else -1
            corrections[member.number] = Correction(
                member.values,
                member.values * np.exp(padded @ (sign * loadings))[columns],
                member.series.position,
                math.sqrt(loadings @ covariance @ loadings),
                {
                    int(panel.positions[at]): math.sqrt(max(loadings @ doubt @ loadings, 0))
                    for at, doubt in doubts.items()
                },
            )
    if not corrections:
        return {}, []
    corrected = [(m, corrections[m.number].adjusted) for m in group if m.number in corrections]
    steps = (
        _machine_step(corrected, trunk, panel, *each) for each in lasting_changes(scores[:count])
    )
    return corrections, [step for step in steps if len(step.moved) >= _BROAD * len(group)]


def _machine_step(
    corrected: list[tuple[_Member, Floats]], trunk: int, panel: _Panel, before: slice, after: slice
) -> MachineStep:
    """Raw levels are geometric means here: a median would show only the commonest kind."""
    moved = []
    for member, adjusted in corrected:
        line = member.trend(trunk)
        columns = panel.column[member.series.turn[line]]
        sides = [line[(columns >= side.start) & (columns < side.stop)] for side in (before, after)]
        if all(map(len, sides)):
            old, new = (np.log(member.values[side]).mean() for side in sides)
            own = np.log(adjusted[sides[1]]).mean() - np.log(adjusted[sides[0]]).mean()
            if abs(new - old - own) >= _SMALLEST_MOVE:
                moved.append((member.series, math.exp(old), math.exp(new)))
    previous, position = panel.positions[[before.stop - 1, after.start]].tolist()
    return MachineStep(corrected[0][0].series.machine, previous, position, moved)
