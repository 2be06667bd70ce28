"""The processor's own count of user-mode instructions, from Linux's perf_event_open."""

import ctypes
import os
import platform
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from results_db.model.errors import UserError

EVENT = (0, 1)  # PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS
_SYSTEM_CALL = {"x86_64": 298, "aarch64": 241, "ppc64le": 319, "riscv64": 241}
_DISABLED, _INHERIT, _USER_MODE, _ENABLE_ON_EXEC = 1, 2, 32 | 64, 1 << 12
_WITH_TIMES, _CLOSE_ON_EXEC = 3, 8
_PR_DISABLE, _PR_ENABLE = 31, 32


class Counter:
    """Of one thread, and of all threads and processes that it starts later. It begins off."""

    def __init__(self, thread: int = 0, on_exec: bool = False) -> None:
        flags = _DISABLED | _INHERIT | _USER_MODE | _ENABLE_ON_EXEC * on_exec
        kind, event = EVENT
        attributes = struct.pack("IIQ16xQQ16x", kind, 64, event, _WITH_TIMES, flags)
        call = ctypes.CDLL(None, use_errno=True).syscall
        call.argtypes = [ctypes.c_long, ctypes.c_char_p, *[ctypes.c_long] * 4]
        self._descriptor = call(
            _SYSTEM_CALL[platform.machine()], attributes, thread, -1, -1, _CLOSE_ON_EXEC
        )
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def read(self) -> int:
        count, enabled_ns, running_ns = struct.unpack("3Q", os.read(self._descriptor, 24))
        if running_ns < enabled_ns:
            raise UserError("the processor's counters missed some of it; is a profiler using them?")
        return int(count)

    def close(self) -> None:
        os.close(self._descriptor)


class Counters:
    """Counts stretches of this process, in all its threads."""

    def __init__(self) -> None:
        prctl = ctypes.PyDLL(None).prctl
        self.begin = partial(prctl, _PR_ENABLE, 0, 0, 0, 0)
        self.end = partial(prctl, _PR_DISABLE, 0, 0, 0, 0)

    @contextmanager
    def switched_on(self) -> Iterator[None]:
        self._counters, self._total, self._counts = list[Counter](), 0, list[int]()
        with ExitStack() as stack:
            for thread in Path("/proc/self/task").iterdir():
                with suppress(ProcessLookupError):  # it has just ended
                    self._counters.append(stack.enter_context(closing(Counter(int(thread.name)))))
            yield

    def note(self) -> None:
        """After each `end`."""
        before, self._total = self._total, sum(each.read() for each in self._counters)
        self._counts.append(self._total - before)

    def counts(self) -> list[int]:
        """Of the stretches since it was last asked."""
        found, self._counts = self._counts, []
        return found


def are_usable() -> bool:
    """A virtual machine may offer a counter that stays at zero."""
    if os.environ.get("KERNELTREND_CALLGRIND") == "1":  # for runners of which only some have them
        return False
    if platform.system() != "Linux" or platform.machine() not in _SYSTEM_CALL:
        return False
    # With two kinds of core, a counter sees only one of them.
    if len(list(Path("/sys/bus/event_source/devices").glob("*/cpus"))) > 1:
        return False
    try:
        with closing(Counter()) as counter:
            switches = Counters()
            switches.begin()
            switches.end()
            return counter.read() > 0
    except (OSError, UserError):
        return False
