"""A case's arrays as they were before its first call, so that a check can put them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from collector.engine.api import Work
from collector.engine.checks.arrays import Array, reached_by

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

    def began_as(self, array: Array) -> bool:
        """Whether it has the values that it had before the first call."""
        return any(each.span == array.span and first.equals(array) for each, first in self._saved)

    def have_changed_for_checks(self) -> bool:
        """Whether `expect` may give another answer than it did at first."""
        read = (pair for pair in self._saved if overlap(pair[0], self.of_checks))
        with suppress(Exception):  # not every type of number can be compared on every device
            return not (self.are_saved and all(each.equals(first) for each, first in read))
        return True

    @contextmanager
    def borrowed(self, leave: Sequence[Array] = ()) -> Iterator["Borrowed"]:
        """Other cases may share the arrays, so they get their present values back at the end."""
        borrowed = Borrowed(self._saved, leave)
        try:
            yield borrowed
        finally:
            borrowed.give_back()


class Borrowed:
    """Sets a case's arrays, other than those in `leave`."""

    def __init__(self, saved: Sequence[tuple[Array, Array]], leave: Sequence[Array]) -> None:
        self._present = [(x, first if x.equals(first) else x.copy()) for x, first in saved]
        self._first = [(each, first) for each, first in saved if not overlap(each, leave)]

    def set_to_first(self, factor: float = 1, uneven: bool = False) -> None:
        for each, first in self._first:
            each.fill_from(first, factor)
            if uneven:
                each.make_uneven()

    def give_back(self) -> None:
        for each, present in self._present:
            each.fill_from(present)


def overlap(array: Array, others: Sequence[Array]) -> bool:
    return any(map(array.overlaps, others))
