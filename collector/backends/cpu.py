"""The host's processor, with NumPy arrays and the host's clock."""

import os
from functools import cached_property
from typing import Any

import numpy as np

from collector.backends import Backend, TimerPlan
from collector.backends.timers import Call, Timer, WallTimer
from collector.engine.selection import BadOption
from collector.system import host


class Cpu(Backend):
    name = "cpu"
    xp = np

    def __init__(self, device: int) -> None:
        if device != 0:
            raise BadOption(f"backend cpu has only device 0, not {device}; add --backend cuda")
        super().__init__(device)

    def processor(self) -> str:
        return host.cpu_model()

    def free_memory(self) -> int:
        return host.free_memory()

    @cached_property
    def _filler(self) -> Any:
        return np.ones(2 * host.largest_cache() // 8)

    def flush_cache(self) -> None:
        self._filler.sum()  # reading leaves no dirty lines for the kernel to write back

    def timer(self, run: Call, prepare: Call | None, plan: TimerPlan | None) -> Timer:
        return self.made_ready(WallTimer(run, prepare), plan)

    def telemetry(self) -> dict[str, Any]:
        return {"load": round(os.getloadavg()[0], 1)}


BACKEND = Cpu
