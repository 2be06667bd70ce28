"""What the device did during a call, from CUPTI's activity records.

Once CUPTI is on, launches in the process are slower for good, so it must time nothing else.
"""

from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, Generic, TypeVar

from collector.backends.timers import Call
from collector.system.installation import install_command
from results_db.model.errors import UnavailableError

Record = TypeVar("Record")
_BUFFER_BYTES = 1 << 20


class _Trace(Generic[Record]):
    """`read` copies what is needed from a record, which lasts only as long as its buffer."""

    def __init__(
        self, kinds: Iterable[str], read: Callable[[Any], Record], synchronize: Call
    ) -> None:
        self._records: list[Record] = []
        self._read, self._synchronize = read, synchronize
        self._wanted = False
        try:
            from cupti import cupti

            cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), self._take)
            for kind in kinds:
                cupti.activity_enable(cupti.ActivityKind[kind])
        except ImportError as error:
            raise UnavailableError(
                f"cupti-python cannot be imported; `{install_command('cuda13')}` installs it "
                "(or cuda12)"
            ) from error
        except Exception as error:
            raise UnavailableError(f"CUPTI cannot trace this process: {error}") from error
        self._cupti = cupti

    def of(self, call: Call) -> list[Record]:
        self._flush()
        self._records, self._wanted = [], True
        try:
            call()
            self._flush()
        finally:
            self._wanted = False
        return self._records

    def _flush(self) -> None:
        self._synchronize()
        self._cupti.activity_flush_all(1)  # forced: buffers that are not full too

    def _take(self, activities: list[Any]) -> None:
        if self._wanted:
            self._records += map(self._read, activities)


class WorkTrace(_Trace[tuple[int, int]]):
    def __init__(self, synchronize: Call) -> None:
        kinds = ("CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET")
        super().__init__(kinds, lambda record: (record.start, record.end), synchronize)

    def busy_seconds(self, call: Call) -> float:
        """For how long any kernel or copy ran. Work that overlaps on two streams counts once."""
        busy_ns = reached = 0
        for start, end in sorted(self.of(call)):
            busy_ns += max(0, end - max(start, reached))
            reached = max(reached, end)
        return busy_ns / 1e9


class MemoryTrace(_Trace[tuple[int, int]]):
    def __init__(self, synchronize: Call) -> None:
        super().__init__(["MEMORY2"], self._growth, synchronize)

    def peak_bytes(self, call: Call) -> int:
        return max(accumulate((size for _, size in sorted(self.of(call))), initial=0))

    def _growth(self, record: Any) -> tuple[int, int]:
        kinds, operations = self._cupti.ActivityMemoryKind, self._cupti.ActivityMemoryOperationType
        on_device = record.memory_kind not in (kinds.PAGEABLE, kinds.PINNED)
        sign = 1 if record.memory_operation_type == operations.ALLOCATION else -1
        return record.timestamp, sign * record.bytes * on_device
