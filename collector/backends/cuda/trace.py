"""What the device did during a call, from CUPTI's activity records.

Once CUPTI is on, launches in the process are slower for good, so it must time nothing else.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Any, Generic, TypeVar

from collector.backends.timers import Call
from collector.system.installation import install_command
from results_db.model.errors import UnavailableError
from results_db.model.profiles import Activity, Launch, Shape

Record = TypeVar("Record")
_BUFFER_BYTES = 1 << 20
_WORK = ("CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET")
_PLACES = {"H": "host", "D": "device", "A": "array", "P": "peer"}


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
                "(or cuda12, if CuPy is for CUDA 12)"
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
        super().__init__(_WORK, lambda record: (record.start, record.end), synchronize)

    def busy_seconds(self, call: Call) -> float:
        """For how long any kernel or copy ran. Work that overlaps on two streams counts once."""
        busy_ns = reached = 0
        for start, end in sorted(self.of(call)):
            busy_ns += max(0, end - max(start, reached))
            reached = max(reached, end)
        return busy_ns / 1e9


class LaunchTrace(_Trace[Launch | None]):
    def __init__(self, synchronize: Call) -> None:
        super().__init__([*_WORK, "SYNCHRONIZATION"], self._launch, synchronize)
        self._origin = self._cupti.get_timestamp()  # a float cannot hold a whole timestamp

    def launches(self, call: Call) -> list[Launch]:
        moments = []

        def between_timestamps() -> None:
            moments.append(self._seconds(self._cupti.get_timestamp()))
            call()
            moments.append(self._seconds(self._cupti.get_timestamp()))

        found = sorted(filter(None, self.of(between_timestamps)), key=lambda each: each.start)
        began, returned = moments
        return [
            replace(each, start=max(0, each.start - began))
            for each in found
            if each.activity is not Activity.WAIT or began <= each.start < returned  # or it is ours
        ]

    def _seconds(self, timestamp: int) -> float:
        return float(timestamp - self._origin) / 1e9

    def _launch(self, record: Any) -> Launch | None:
        cupti, kind = self._cupti, self._cupti.ActivityKind(record.kind).name
        when = self._seconds(record.start), max(0, record.end - record.start) / 1e9
        if kind == "CONCURRENT_KERNEL":
            shape = Shape(
                (record.grid_x, record.grid_y, record.grid_z),
                (record.block_x, record.block_y, record.block_z),
                record.registers_per_thread,
                record.static_shared_memory + record.dynamic_shared_memory,
            )
            return Launch(Activity.KERNEL, record.name, *when, shape)
        if kind == "MEMSET":
            return Launch(Activity.FILL, "memset", *when, bytes=record.bytes)
        if kind == "SYNCHRONIZATION":
            on_device = record.type == cupti.ActivitySynchronizationType.STREAM_WAIT_EVENT
            return None if on_device else Launch(Activity.WAIT, "synchronisation", *when)
        way = cupti.ActivityMemcpyKind(record.copy_kind).name  # such as HTOD
        name = f"copy, {_PLACES[way[0]]} to {_PLACES[way[-1]]}" if way[1:3] == "TO" else "copy"
        return Launch(Activity.COPY, name, *when, bytes=record.bytes)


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
