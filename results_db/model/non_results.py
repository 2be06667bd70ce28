"""What becomes of a time or a rate that is not above zero, whoever gives it."""

from collections.abc import Sequence
from statistics import median_low

from results_db.model.metrics import default_metric
from results_db.model.records import Status
from results_db.model.units import why_no_result


def no_result(
    metric: str, unit: str, value: float, samples: Sequence[float] = ()
) -> tuple[Status, str] | None:
    """The status and reason that stand in for it; None for a result.

    A counter beside the main figure may rightly be 0 a second, so that is no failure.
    """
    if value > 0 and samples:  # a coarse clock gives some zeros, which the median must not feel
        value = min(samples) if min(samples) < 0 else median_low(samples)
    if not (reason := why_no_result(value, unit)):
        return None
    is_failure = value < 0 or metric == default_metric(unit)
    return Status.ERROR if is_failure else Status.SKIPPED, f"{reason} is no result"
