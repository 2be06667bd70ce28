"""The choices of a bisection that involve no measuring."""

import statistics
from collections.abc import Collection, Sequence

from results_db.stats.differences import from_pairs

MOST_ROUNDS = 10


def next_to_try(low: int, high: int, skipped: Collection[int]) -> int | None:
    """The untried position nearest the middle of the open range between a good and a bad one."""
    open_positions = (at for at in range(low + 1, high) if at not in skipped)
    return min(open_positions, key=lambda at: abs(2 * at - low - high), default=None)


def is_clear(log_ratios: Sequence[float], gap: float) -> bool:
    """Whether a commit's rounds put it plainly at one end: 0, or the gap between the ends."""
    shares = [ratio / gap for ratio in log_ratios]
    if len(shares) < 2:
        return False
    if max(shares) < 0.3 or min(shares) > 0.7 or len(shares) >= MOST_ROUNDS:
        return True
    estimate = from_pairs(shares)
    return len(shares) >= 4 and abs(estimate.change - 0.5) > estimate.margin(0.01)


def is_past_halfway(log_ratios: Sequence[float], gap: float) -> bool:
    return statistics.median(log_ratios) / gap > 0.5
