"""What a worker and its parent say to each other.

The parent sends pickles, which a worker reads without any library. A worker answers in JSON, a
line each, so that no object of the user's code or of another NumPy reaches the parent.
"""

from dataclasses import dataclass
from enum import Enum, auto

from collector.backends.timers import TimerPlan
from collector.engine.rounds import Measurement
from collector.engine.runner import Listing
from collector.engine.selection import Request
from collector.instruments.profilers.base import Profiler
from collector.runners.kernels.package_use import Unused
from results_db.model.records import Case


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
    strict: bool = False  # a doubtful result is wrong
    profiler: Profiler | None = None  # the worker then times nothing


@dataclass(frozen=True)
class Loaded:
    """The answer to an Assignment: a listing, or why there is none."""

    listing: Listing | None = None
    error: str = ""
    error_class: str = ""


class Step(Enum):
    ROUND = auto()  # measure the case, and free it
    HOLD = auto()  # measure it, and keep it set up
    SAMPLE = auto()  # take one sample of the case that is kept
    RELEASE = auto()  # check the case that is kept, and free it
    CALL = auto()  # only set it up and call it once, to see what it imports
    PROFILE = auto()  # have the assignment's profiler record it


@dataclass(frozen=True)
class Job:
    """One round of one case. Without a plan it is the first, which calibrates."""

    case: Case
    budget_s: float
    plan: TimerPlan | None = None
    step: Step = Step.ROUND
    cpu: int | None = None  # the core on which to start a sample


@dataclass(frozen=True)
class Done:
    """The answer to a Job."""

    measurement: Measurement
    usable: bool  # whether the worker can take another
    unused: Unused | None = None  # after a first round or a call that worked


@dataclass(frozen=True)
class Fingerprint:
    """The answer to a Case. It is asked for first, since a Job may never be answered."""

    text: str | None
