"""Timing device work with CUDA events behind a gate."""

import ctypes
from itertools import repeat
from pathlib import Path

import cupy
import numpy as np

from collector.backends.cupy_events import Events
from collector.backends.timers import Call


class Stopwatch(Events):
    """The events, the gate kernel and its flags; one serves all cases of a process."""

    def __init__(self) -> None:
        super().__init__()
        self._gate = cupy.RawKernel(Path(__file__).with_name("gate.cu").read_text(), "gate")
        self._pinned = cupy.cuda.alloc_pinned_memory(8)
        self._flags = np.frombuffer(self._pinned, np.int32, 2)
        self._joined = cupy.cuda.Event(disable_timing=True)
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._context = ctypes.c_void_p()
        self._driver.cuCtxGetCurrent(ctypes.byref(self._context))
        # Events that span a whole context came with the driver for CUDA 12.5.
        self.can_hold_all_streams = hasattr(self._driver, "cuCtxRecordEvent") and (
            self._driver.cuCtxRecordEvent(self._context, ctypes.c_void_p(self._joined.ptr)) == 0
        )

    def gated(self, run: Call, calls: int, timeout_s: float, all_streams: bool) -> float | None:
        """The device's time for the calls; None if they could not all be queued in time."""
        self.synchronize()
        self._flags[:] = 0
        self._gate((1,), (1,), (np.uint64(self._pinned.ptr), np.uint64(timeout_s * 1e9)))
        try:
            self._start.record()
            if all_streams:
                self._on_context("cuCtxWaitEvent", self._start)
            for _ in repeat(None, calls):
                run()
            if all_streams:
                self._on_context("cuCtxRecordEvent", self._joined)
                cupy.cuda.get_current_stream().wait_event(self._joined)
            self._stop.record()
        finally:
            self._flags[0] = 1
        self.synchronize()
        return None if self._flags[1] else self._between_events()

    def _on_context(self, function: str, event: cupy.cuda.Event) -> None:
        status = getattr(self._driver, function)(self._context, ctypes.c_void_p(event.ptr))
        if status:
            raise RuntimeError(f"{function} failed with CUDA error {status}")
