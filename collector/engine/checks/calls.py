"""Single calls of a case, and their checks. None of them is a sample."""

from time import perf_counter
from typing import Any

from collector.backends.base import Backend
from collector.engine.api import Work
from collector.engine.checks.arrays import arrays_in
from collector.engine.checks.outputs import WrongOutput, snapshot, verify
from collector.engine.ready_case import reset


class Calls:
    def __init__(self, work: Work, backend: Backend, precision: str | None) -> None:
        self.work, self.backend, self._precision = work, backend, precision
        self.has_check = work.expect is not None or work.check is not None
        self.seconds = 0.0  # that the last call took
        self._sizes: set[int] = set()  # in bytes, of the blocks that have held an answer

    def expect(self) -> Any:
        """The right output for the inputs as they are now."""
        if self.work.expect is None:
            return None
        reset(self.work, self.backend)
        expected = self.work.expect()
        self.backend.synchronize()
        self._sizes |= {each.bytes for each in arrays_in(expected)}
        return snapshot(expected)

    def run(self) -> Any:
        reset(self.work, self.backend)
        start = perf_counter()
        output = self.work.run()
        self.backend.synchronize()
        self.seconds = perf_counter() - start
        self._sizes |= {each.bytes for each in arrays_in(output)}
        return output

    def run_for_check(self) -> Any:
        """An allocator would hand the kernel the block in which an answer was left."""
        if self.has_check:
            self.backend.spoil_freed_memory(self._sizes)
        return self.run()

    def verify(self, output: Any, expected: Any) -> None:
        """Raises WrongOutput."""
        verify(self.work, output, expected, self._precision, self.backend.xp)

    def fault(self, output: Any, expected: Any) -> str | None:
        try:
            self.verify(output, expected)
        except WrongOutput as wrong:
            return str(wrong)
        return None
