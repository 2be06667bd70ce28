"""Every point beside the one before it, arranged so that each page can take its slice."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from results_db.analysis.moves import baselines, moves
from results_db.changes import find_changes
from results_db.findings import group
from results_db.records import Status
from results_db.trends import STATUSES, Series, Trends
from site_builder.addresses import kernel_id, machine_labels, series_page

FAILED = np.array([status.failed for status in STATUSES])
SKIPPED = STATUSES.index(Status.SKIPPED)
POINT = np.dtype(
    [
        ("series", "i4"),
        ("index", "i4"),  # within its series
        ("position", "i4"),
        ("status", "u1"),
        ("value", "f8"),
        ("base", "i4"),  # the index of the point that it is compared with, or -1
        ("base_position", "i4"),
        ("ratio", "f4"),
        ("threshold", "f4"),
        ("verdict", "i1"),  # beyond its noise: 1 worse, -1 better
        ("same_setting", "?"),
        ("stands", "?"),  # it is what counts for its commit: no later run there replaces it
    ]
)
Points = NDArray[np.void]


@dataclass(frozen=True)
class Kernel:
    id: str
    suite: str
    name: str
    series: list[int]


class Overview:
    def __init__(self, trends: Trends) -> None:
        self.trends, self.history, self.series = trends, trends.history, trends.series
        self.machines = machine_labels({run.machine for run in trends.runs})
        self.kernels = [
            Kernel(kernel_id(suite, name), suite, name, list(members))
            for (suite, name), members in groupby(
                range(len(self.series)), lambda i: self.series[i].case[:2]
            )
        ]
        self.findings = group(find_changes(trends))
        self._series_edges = np.cumsum([0, *(len(series.value) for series in self.series)])
        self.points: Points = np.zeros(self._series_edges[-1], POINT)
        for number in range(len(self.series)):
            self._fill(number)
        self._by_commit = np.argsort(self.points["position"], kind="stable")
        self._commit_edges = np.searchsorted(
            self.points["position"][self._by_commit], np.arange(len(self.history.commits) + 1)
        )

    def of_series(self, number: int) -> Points:
        return self.points[self._series_edges[number] : self._series_edges[number + 1]]

    def at_commit(self, position: int) -> Points:
        start, end = self._commit_edges[position : position + 2]
        return self.points[self._by_commit[start:end]]

    def counts_by_commit(self) -> dict[str, list[int]]:
        """Worse and better count the steps found; another environment is no commit's doing."""
        points, length = self.points, len(self.history.commits)
        standing = points[points["stands"]]
        steps = [
            c for f in self.findings for c in f.changes if (c.kind, c.cause) == ("step", "code")
        ]
        positions = {
            "results": standing["position"],
            "worse": [change.position for change in steps if change.verdict == "regression"],
            "better": [change.position for change in steps if change.verdict == "improvement"],
            "failed": standing["position"][FAILED[standing["status"]]],
        }
        return {
            name: np.bincount(np.array(at, int), minlength=length).tolist()
            for name, at in positions.items()
        }

    def link(self, series: Series) -> str:
        return series_page(series, self.machines[series.machine])

    def _fill(self, number: int) -> None:
        series, points = self.series[number], self.of_series(number)
        points["series"], points["index"] = number, np.arange(len(points))
        for name in ("position", "status", "value"):
            points[name] = getattr(series, name)
        points["base"] = points["base_position"] = -1
        points["ratio"] = np.nan
        # At each commit the last point on the line stands, or else the last of any.
        order = np.lexsort((series.on_line, series.position))
        points["stands"][order[np.diff(series.position[order], append=-1) != 0]] = True

        line = np.flatnonzero(series.on_line & (series.status == 0))
        position, value, setting = series.position[line], series.value[line], series.setting[line]
        before = baselines(position, self.history.parent, self.history.trunk_length)
        ratio, threshold, moved = moves(value, series.spread[line], before)
        rose = np.where(value > value[before], 1, -1)
        points["base"][line] = np.where(before >= 0, line[before], -1)
        points["base_position"][line] = np.where(before >= 0, position[before], -1)
        points["ratio"][line], points["threshold"][line] = ratio, threshold
        points["verdict"][line] = moved * (-rose if series.higher_is_better else rose)
        points["same_setting"][line] = setting == setting[before]
