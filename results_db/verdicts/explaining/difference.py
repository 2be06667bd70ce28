"""The measured change that is to be explained."""

import math
from typing import NamedTuple

from results_db.model.metrics import Direction
from results_db.model.records import Quantity
from results_db.verdicts.comparisons.rows import Verdict


class Difference(NamedTuple):
    quantity: Quantity
    verdict: Verdict
    base: float
    change: float  # the log of head over base
    error: float = 0  # its standard error
    threshold: float | None = None  # as a fraction
    note: str = ""

    @property
    def head(self) -> float:
        return self.base * math.exp(self.change)

    @property
    def is_real(self) -> bool:
        return self.verdict in (Verdict.SLOWER, Verdict.FASTER)

    @property
    def added_work(self) -> float:
        """As a log. A rate falls when work is added."""
        return -self.change if self.quantity.direction is Direction.HIGHER else self.change
