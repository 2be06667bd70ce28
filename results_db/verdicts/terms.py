"""The words in which verdicts are given. Their values are what the JSON shows."""

from enum import StrEnum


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


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class Method(StrEnum):
    """How a cluster's slow ranks are told from the others."""

    MEAN = "mean"
    CLUSTER = "cluster"
    ROBUST = "robust"
