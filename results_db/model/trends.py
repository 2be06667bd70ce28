"""Series of points in the order of the commit history, as verdicts and pages read them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.model.decisions import Decisions
from results_db.model.history import History
from results_db.model.names import parse_pairs
from results_db.model.records import Case, Machine, Status

STATUSES = list(Status)


class Setting(NamedTuple):
    """How a point was measured. Points of different settings are never blended."""

    environment: str
    timer: str
    version: str  # of the benchmark itself

    def facts(self) -> dict[str, str]:
        own = {"timer": self.timer, "benchmark version": self.version[:12]}
        return parse_pairs(self.environment) | {key: text for key, text in own.items() if text}

    def changes_since(self, before: "Setting") -> list[str]:
        old, new = before.facts(), self.facts()
        return [
            f"{key} {old.get(key, 'none')} → {new.get(key, 'none')}"
            for key in sorted(old | new)
            if old.get(key) != new.get(key)
        ]


class RunSummary(NamedTuple):
    commit: str
    machine: Machine
    environment: str
    started: datetime | None
    purpose: str
    dirty: bool
    complete: bool
    suite: str | None
    failure: str | None
    results: int
    throttled: int  # of those
    uid: str
    excluded: str | None = None  # the reason, if a decision leaves it out of the trends


@dataclass(frozen=True, slots=True)
class Series:
    """One case, metric and machine. The arrays hold a point each, by commit, then run time."""

    case: Case
    metric: str
    unit: str
    higher_is_better: bool
    machine: Machine
    checked: bool | None  # at the newest run
    position: NDArray[np.int32]  # in History.commits
    value: NDArray[np.float64]  # NaN unless the status is ok
    turn: NDArray[np.int32]  # of its newest run, among all runs
    spread: NDArray[np.float32]  # NaN if unknown
    status: NDArray[np.uint8]  # in STATUSES
    setting: NDArray[np.int32]  # in Trends.settings
    on_line: NDArray[np.bool_]  # False: excluded, or measured out of turn in another environment
    excluded: NDArray[np.bool_]
    flops: NDArray[np.float64]
    bytes: NDArray[np.float64]
    least: NDArray[np.float64]  # of the point's runs; NaN if it has only one
    most: NDArray[np.float64]
    reasons: dict[int, str]  # by index, for the points that are not ok

    def line(self, trunk_length: int) -> NDArray[np.intp]:
        """The indices of the values that make its trend."""
        return np.flatnonzero(self.on_line & (self.status == 0) & (self.position < trunk_length))


class PairedTrial(NamedTuple):
    """A step of a bisection: the time at one position, measured in turn with that at another."""

    at: int
    against: int
    log_ratios: list[float]


@dataclass(frozen=True)
class Trends:
    history: History
    series: list[Series]
    settings: list[Setting]
    runs: list[RunSummary]  # dirty ones too
    decisions: Decisions
    forge: str | None  # the repository's web address
    trials: dict[tuple[Case, Machine], list[PairedTrial]]
    # By case, metric, unit and machine: the columns of store.references.References.
    references: dict[tuple[Case, str, str, Machine], tuple[NDArray[np.generic], ...]]
