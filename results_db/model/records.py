"""The records that travel between the collector, the store and the site."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from results_db.model.metrics import TIME, Direction, baseline_in, metric_named
from results_db.model.names import case_name


class Status(StrEnum):
    OK = "ok"
    WRONG = "wrong"
    ERROR = "error"
    TIMEOUT = "timeout"
    SKIPPED = "skipped"

    @property
    def failed(self) -> bool:
        return self not in (Status.OK, Status.SKIPPED)


class Purpose(StrEnum):
    HISTORY = "history"
    COMPARISON = "comparison"
    BISECT = "bisect"


def now() -> datetime:
    """UTC without a zone, as every stored time is."""
    return datetime.now(UTC).replace(tzinfo=None)


ENVIRONMENT = "env"  # the parameter that names a case's environment
WHOLE_MODULE = "*"  # ends the name of the case that stands for a module which cannot be loaded


class Case(NamedTuple):
    suite: str
    kernel: str
    params: str  # as names.format_params spells them

    @property
    def name(self) -> str:
        return case_name(*self)


class Quantity(NamedTuple):
    """What is measured of a case. On one machine, it makes a series."""

    case: Case
    metric: str = TIME.name
    unit: str = TIME.unit
    better: str | None = None  # a Direction that somebody stated; None leaves it to the metric

    @property
    def direction(self) -> Direction:
        return Direction(self.better or metric_named(self.metric, self.unit).better)

    @property
    def baseline(self) -> str:
        """Of a speed-up; empty for any other metric."""
        return baseline_in(self.metric, self.unit)


class Machine(NamedTuple):
    name: str
    processor: str = ""  # the CPU or GPU model that did the work; empty if unknown


@dataclass(frozen=True, slots=True)
class Commit:
    hash: str
    parents: tuple[str, ...] = ()
    subject: str = ""
    author: str = ""
    date: datetime | None = None
    in_git: bool = True  # False: only a name that came with some results


class RefKind(StrEnum):
    TRUNK = "trunk"  # the branch whose trends are shown
    BRANCH = "branch"
    TAG = "tag"


class Ref(NamedTuple):
    name: str
    kind: RefKind
    commit: str


@dataclass(frozen=True, slots=True)
class Run:
    """Results taken together: one commit, one machine, one environment."""

    commit: str
    machine: Machine
    environment: str = ""  # versions, as names.format_pairs spells them
    started: datetime | None = None
    uid: str | None = None  # None: the store derives it from the run's content
    digest: str | None = None  # of that content; Batch.joined sets it
    purpose: Purpose = Purpose.HISTORY
    dirty: bool = False
    suite: str | None = None
    suite_file: str | None = None  # within the repository
    suite_hash: str | None = None
    selection: str | None = None  # the options that chose its cases
    complete: bool = True  # False while it measures, and for ever if it was cut short
    failure: str | None = None  # why the commit could not be built or its suite loaded
    commit_date: datetime | None = None  # these two describe commits that no repository knows
    commit_subject: str = ""


def new_run_id() -> str:
    return uuid.uuid4().hex


class Result(NamedTuple):
    quantity: Quantity
    status: Status = Status.OK
    value: float | None = None  # set only when the status is ok
    reason: str | None = None
    spread: float | None = None  # standard deviation, as a fraction of the value
    flops: float | None = None
    bytes: float | None = None
    checked: bool | None = None
    timer: str | None = None  # for another tool's figure: its clock and statistic
    calls: int | None = None  # per sample
    version: str | None = None  # of the benchmark's own code, where its tool states one
    telemetry: str | None = None  # as names.format_pairs spells it
    rounds: tuple[float, ...] = ()  # the median of each process
    samples: tuple[float, ...] = ()

    @property
    def doubt(self) -> str | None:
        """Why a value that was measured may flatter its kernel. It is then not `checked`."""
        return self.reason if self.status is Status.OK and self.checked is False else None
