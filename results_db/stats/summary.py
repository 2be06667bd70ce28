"""From samples to one value and its spread. Plain Python, since workers import it."""

import statistics
from collections.abc import Sequence

# Scales the median absolute deviation to a standard deviation, for normal noise.
MAD_TO_SIGMA = 1.4826


def relative_scatter(samples: Sequence[float]) -> float | None:
    """A standard deviation that outliers do not inflate, as a fraction of the median."""
    if len(samples) < 2:
        return None
    centre = statistics.median(samples)
    if centre == 0:
        return None
    return MAD_TO_SIGMA * statistics.median(abs(x - centre) for x in samples) / abs(centre)


def summarise(rounds: Sequence[Sequence[float]]) -> tuple[float, float | None]:
    """The median of the rounds' medians, and its relative spread.

    Most noise lies between processes, so the spread is that between rounds where there are
    several, and that between samples only where there is one.
    """
    medians = [statistics.median(samples) for samples in rounds]
    value = statistics.median(medians)
    if len(rounds) == 1:
        return value, relative_scatter(rounds[0])
    return value, statistics.stdev(medians) / abs(value) if value else None
