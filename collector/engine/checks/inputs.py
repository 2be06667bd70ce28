"""A case's arrays as they were before its first call, so that a check can put them back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from collector.engine.api import Work
from collector.engine.checks.arrays import Array, reached_by

Fill = Callable[[float | None], None]
_MOST_BYTES = 2 << 30
_SHARE_OF_FREE = 0.1  # a check holds two copies, and the kernel needs its own room


class Inputs:
    def __init__(self, work: Work, free_bytes: int) -> None:
        self.of_run = reached_by(work.run)
        self.of_checks = reached_by(work.expect, work.check)
        reached = (*self.of_run, *self.of_checks, *reached_by(work.reset))
        distinct = {(each.span, each.bytes, str(each.values.dtype)): each for each in reached}
        writable = [each for each in distinct.values() if each.is_writable]
        # Views of one buffer must change together, so it is all of them or none.
        room = min(_MOST_BYTES, _SHARE_OF_FREE * free_bytes)
        self.are_saved = sum(each.bytes for each in writable) <= room
        self._saved = [(each, each.copy()) for each in writable] if self.are_saved else []

    @property
    def are_shared(self) -> bool:
        """Whether a change to them would reach both `run` and what checks it."""
        real = [each for each, _ in self._saved if each.is_real_or_complex]
        return any(overlap(each, self.of_run) and overlap(each, self.of_checks) for each in real)

    def first_equal_to(self, arrays: Sequence[Array]) -> list[Array]:
        """Those of `run` that began with the values of one of these."""
        own = (pair for pair in self._saved if overlap(pair[0], self.of_run))
        return [each for each, first in own if any(map(first.equals, arrays))]

    def have_changed_for_checks(self) -> bool:
        """Whether `expect` may give another answer than it did at first."""
        read = (pair for pair in self._saved if overlap(pair[0], self.of_checks))
        return not (self.are_saved and all(each.equals(first) for each, first in read))

    @contextmanager
    def borrowed(self, leave: Sequence[Array] = ()) -> Iterator[Fill]:
        """Gives a function that sets them to their first values times a factor, or for None to
        those that they have now. Other cases may share them, so they get these back at the end.
        """
        states = [
            (each, first, first if each.equals(first) else each.copy())
            for each, first in self._saved
        ]

        def fill(factor: float | None) -> None:
            with np.errstate(all="ignore"):
                for each, first, present in states:
                    if factor is None:
                        each.fill_from(present)
                    elif not overlap(each, leave):
                        each.fill_from(first, factor)

        try:
            yield fill
        finally:
            fill(None)


def overlap(array: Array, others: Sequence[Array]) -> bool:
    return any(map(array.overlaps, others))
