"""The words in which verdicts are given. Their values are what the JSON shows."""

from enum import StrEnum

DOUBTFUL = "doubtful"  # the status of a case whose values may flatter it


class Kind(StrEnum):
    STEP = "step"
    DRIFT = "drift"
    FAILURE = "failure"


class ChangeVerdict(StrEnum):
    REGRESSION = "regression"
    IMPROVEMENT = "improvement"


class State(StrEnum):  # from the most to the least urgent
    OPEN = "open"
    UNCONFIRMED = "unconfirmed"
    ACCEPTED = "accepted"
    FIXED = "fixed"


class Cause(StrEnum):
    CODE = "code"
    ENVIRONMENT = "environment"
    BENCHMARK = "benchmark"
    MACHINE = "machine"


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class HealthLevel(StrEnum):
    BAD = "bad"  # something fails
    WARN = "warn"  # something got worse, or is not being measured
    UNKNOWN = "unknown"  # nothing was found, but a loss could be hidden
    GOOD = "good"


class Method(StrEnum):
    """How a cluster's slow ranks are told from the others."""

    MEAN = "mean"
    CLUSTER = "cluster"
    ROBUST = "robust"
