"""The choices of a bisection that involve no measuring."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from results_db.stats.differences import from_pairs

MOST_ROUNDS = 10
CAREFUL_ROUNDS = 6  # the fewest, in a second search after the first went astray


def next_to_try(low: int, high: int, skipped: Collection[int]) -> int | None:
    """The untried position nearest the middle of the open range between a good and a bad one."""
    open_positions = (at for at in range(low + 1, high) if at not in skipped)
    return min(open_positions, key=lambda at: abs(2 * at - low - high), default=None)


class Gap(NamedTuple):
    """The levels of the last good and the first bad commit, as logs of their ratio to the start."""

    good: float
    bad: float

    def is_clear(self, log_ratios: Sequence[float]) -> bool:
        """Whether a commit's rounds put it plainly at one end."""
        shares = list(map(self._share, log_ratios))
        if len(shares) < 2:
            return False
        if max(shares) < 0.3 or min(shares) > 0.7 or len(shares) >= MOST_ROUNDS:
            return True
        estimate = from_pairs(shares)
        return len(shares) >= 4 and abs(estimate.change - 0.5) > estimate.margin(0.01)

    def parted_at(self, level: float) -> tuple[bool, "Gap"]:
        """Whether a commit at that level is bad, and the gap that is left.

        A level near the middle lies between two culprits. It becomes an end, or noise would send
        the search to and fro among the innocent commits that share it.
        """
        is_bad = (share := self._share(level)) > 0.5
        if not 0.3 < share < 0.7:
            return is_bad, self
        return is_bad, Gap(self.good, level) if is_bad else Gap(level, self.bad)

    def _share(self, level: float) -> float:
        return (level - self.good) / (self.bad - self.good)
