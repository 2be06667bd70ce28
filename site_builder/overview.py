"""Every point beside the one before it, arranged so that each page can take its slice."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from results_db.model.forge import pages_prefix
from results_db.model.trends import STATUSES, Series
from results_db.verdicts.judging import Verdicts
from results_db.verdicts.terms import Cause, Kind
from site_builder.addresses import kernel_id, machine_labels, series_page

FAILED = np.array([status.failed for status in STATUSES])
_COLUMNS = {
    "series": "i4",
    "index": "i4",  # within its series
    "position": "i4",
    "status": "u1",
    "value": "f8",
    "base": "i4",  # the index of the point that it is compared with, or -1
    "base_position": "i4",
    "step": "f4",  # from that point, with the machine taken out, as a log; positive is worse
    "same_setting": "?",
    "stands": "?",  # it is what counts for its commit: no later run there replaces it
}
Points = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Kernel:
    id: str
    suite: str
    name: str
    series: list[int]


class Overview:
    def __init__(self, verdicts: Verdicts) -> None:
        self.verdicts, trends = verdicts, verdicts.trends
        self.trends, self.history, self.series = trends, trends.history, trends.series
        self.machines = machine_labels({run.machine for run in trends.runs})
        self.kernels = [
            Kernel(kernel_id(suite, name), suite, name, list(members))
            for (suite, name), members in groupby(
                range(len(self.series)), lambda i: self.series[i].case[:2]
            )
        ]
        self.findings = verdicts.findings
        self._links: dict[int, str] = {}
        self.forge = trends.forge and pages_prefix(trends.forge)
        self.noise = [each.raw_noise for each in verdicts.series]
        self._series_edges = np.cumsum([0, *(len(series.value) for series in self.series)]).tolist()
        self._points = {
            name: np.zeros(self._series_edges[-1], kind) for name, kind in _COLUMNS.items()
        }
        for number in range(len(self.series)):
            self._fill(number)
        length = len(self.history.commits)
        # NumPy sorts 16-bit keys by radix, several times faster.
        positions = self._points["position"].astype(np.min_scalar_type(length))
        self._by_commit = np.argsort(positions, kind="stable")
        self._commit_edges = [0, *np.cumsum(np.bincount(positions, minlength=length)).tolist()]
        self.counts = self._counts()

    def at_commit(self, position: int, *names: str) -> Points:
        """The named columns. `row` leads to the rest of a point."""
        start, end = self._commit_edges[position : position + 2]
        rows = self._by_commit[start:end]
        return {name: self._points[name].take(rows) for name in names} | {"row": rows}

    def point(self, row: int) -> dict[str, Any]:
        return {name: column[row] for name, column in self._points.items()}

    def steps(self, numbers: Sequence[int]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The position and size of every step of these series."""
        parts = [self._of_series(number) for number in numbers]
        positions, steps = (
            np.concatenate([part[name] for part in parts]) for name in ("position", "step")
        )
        known = np.isfinite(steps)
        return positions[known], steps[known]

    def link(self, series: Series) -> str:
        if id(series) not in self._links:
            self._links[id(series)] = series_page(series, self.machines[series.machine])
        return self._links[id(series)]

    def _of_series(self, number: int) -> Points:
        start, end = self._series_edges[number : number + 2]
        return {name: column[start:end] for name, column in self._points.items()}

    def _counts(self) -> dict[str, list[int]]:
        """By commit. Worse and better count the steps found; `net` is in per mille."""
        points, length = self._points, len(self.history.commits)
        found = [
            c
            for f in self.findings
            for c in f.changes
            if (c.kind, c.cause) == (Kind.STEP, Cause.CODE) and not (c.dismissal or c.is_minor)
        ]
        positions = {
            "results": points["position"][points["stands"]],
            "worse": [change.position for change in found if change.verdict == "regression"],
            "better": [change.position for change in found if change.verdict == "improvement"],
            "failed": points["position"][points["stands"] & FAILED[points["status"]]],
        }
        counts = {
            name: np.bincount(np.array(at, int), minlength=length) for name, at in positions.items()
        }
        stepped = np.isfinite(points["step"]) & points["same_setting"]
        at = points["position"][stepped]
        counts["compared"] = np.bincount(at, minlength=length)
        total = np.bincount(at, points["step"][stepped], length)
        counts["net"] = np.rint(1000 * total / np.maximum(counts["compared"], 1)).astype(int)
        return {name: column.tolist() for name, column in counts.items()}

    def _fill(self, number: int) -> None:
        series, points = self.series[number], self._of_series(number)
        points["series"][:], points["index"][:] = number, np.arange(len(series.value))
        for name in ("position", "status", "value"):
            points[name][:] = getattr(series, name)
        points["base"][:] = points["base_position"][:] = -1
        points["step"][:] = np.nan
        points["stands"][series.standing()] = True

        line = np.flatnonzero(series.on_line & (series.status == 0))
        position, setting = series.position[line], series.setting[line]
        before = _baselines(position, self.history.parent, self.history.trunk_length)
        value = self.verdicts.series[number].adjusted[line]
        with np.errstate(divide="ignore", invalid="ignore"):
            step = np.log(value / np.where(before >= 0, value[before], np.nan))
        points["base"][line] = np.where(before >= 0, line[before], -1)
        points["base_position"][line] = np.where(before >= 0, position[before], -1)
        points["step"][line] = -step if series.higher_is_better else step
        points["same_setting"][line] = setting == setting[before]


def _baselines(
    position: NDArray[np.integer], parent: list[int], trunk_length: int
) -> NDArray[np.int64]:
    """For each point, the index of the one before it along first parents, or -1."""
    before = np.arange(len(position)) - 1
    if not len(position) or position[-1] < trunk_length:
        return before
    first_at_commit = np.diff(position, prepend=-1) != 0
    measured = set(position[position >= trunk_length].tolist())
    for index in np.flatnonzero((position >= trunk_length) & first_at_commit):
        ancestor = parent[position[index]]
        while ancestor >= trunk_length and ancestor not in measured:
            ancestor = parent[ancestor]
        before[index] = np.searchsorted(position, ancestor, side="right") - 1
    return before
