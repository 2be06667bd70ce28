"""What a worker and its parent say to each other, one JSON object a line."""

from dataclasses import dataclass, field
from typing import Any

from collector.backends import TimerPlan
from collector.engine.selection import KnownNames, Request
from results_db.model.records import Case, Status


@dataclass(frozen=True)
class Assignment:
    """Which code a worker loads. Without a suite file, it only describes its machine."""

    suite: str
    file: str | None
    request: Request
    root: str  # the checkout that is measured
    repository: str  # the user's own checkout; if it is another, nothing may come from it
    import_paths: list[str]
    build: str

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Assignment":
        data["request"] = Request(**data["request"])
        return cls(**data)


@dataclass(frozen=True)
class Listing:
    processor: str
    versions: dict[str, str]
    cases: list[Case]
    known: KnownNames

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Listing":
        cases = [Case(*case) for case in data["cases"]]
        return cls(data["processor"], data["versions"], cases, KnownNames(**data["known"]))


@dataclass(frozen=True)
class Job:
    """One round of one case. Without a plan it is the first, which checks and calibrates."""

    case: Case
    budget_s: float
    plan: TimerPlan | None = None
    # "round" ends the case. "hold" keeps it set up, and "sample" takes one sample of what is held.
    step: str = "round"
    cpu: int | None = None  # the core on which to start a sample

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Job":
        data.update(case=Case(*data["case"]), plan=data["plan"] and TimerPlan(*data["plan"]))
        return cls(**data)


@dataclass(frozen=True)
class Measurement:
    status: Status
    reason: str | None = None
    samples: list[float] = field(default_factory=list)
    plan: TimerPlan | None = None
    checked: bool | None = None
    flops: float | None = None
    bytes: float | None = None
    metrics: dict[str, tuple[float, str]] = field(default_factory=dict)
    telemetry: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Measurement":
        data.update(status=Status(data["status"]), plan=data["plan"] and TimerPlan(*data["plan"]))
        return cls(**data)
