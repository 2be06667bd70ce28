"""NVIDIA GPUs: their limits, gated timers, traces and sensors."""

import ctypes
import math
import os
import subprocess
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from collector.backends.base import Backend
from collector.backends.cuda.trace import LaunchTrace, MemoryTrace, WorkTrace
from collector.backends.cupy_device import CupyGpu
from collector.backends.timers import Call
from results_db.model.profiles import Launch

if TYPE_CHECKING:
    from collector.backends.cupy_events import EventChoice

# Of one multiprocessor, dense, by the major number of its compute capability.
_HALF_FLOPS_PER_CYCLE = {7: 1024, 8: 2048, 9: 4096, 10: 8192}
_SHARED_BYTES_PER_CYCLE = 256


class Cuda(CupyGpu):
    name = "cuda"
    is_rocm = False
    extras = ("cuda13", "cuda12")
    usual_timer = "gate"
    visible_device_variables = ("CUDA_VISIBLE_DEVICES",)
    libraries = (
        rf"{Backend.libraries}|cupy(-cuda.*)?|triton|nvmath-python|numba-cuda"
        r"|nvidia-(cublas|cusolver|cusparse|cufft|cudnn|cuda-nvrtc)(-cu\d+)?"
    )
    memory_tracer = "cupti"
    traces_work = True
    unpooled_variables: ClassVar[Mapping[str, str]] = {
        "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
        "NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT": "0",
        "XLA_PYTHON_CLIENT_ALLOCATOR": "platform",
    }

    @classmethod
    def describe_unopened(cls) -> tuple[str, dict[str, str]]:
        """Only if all GPUs here are alike: nvidia-smi and CUDA may number them differently."""
        query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
        with suppress(OSError, subprocess.SubprocessError, ValueError):
            output = subprocess.check_output(
                query, text=True, timeout=30, stderr=subprocess.DEVNULL
            )
            ((model, driver),) = {tuple(line.rsplit(", ", 1)) for line in output.splitlines()}
            return model, {"driver": driver}
        return "", {}

    @classmethod
    def device_count(cls) -> int:
        count = ctypes.c_int(0)
        with suppress(OSError):
            driver = ctypes.CDLL("libcuda.so.1")
            driver.cuInit(0)
            driver.cuDeviceGetCount(ctypes.byref(count))
        return count.value

    @classmethod
    def device_for_rank(cls, local_rank: int) -> int:
        """Of several MIG slices CUDA may show only the first, so each rank is left just its own."""
        listed = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        if not any(name.startswith("MIG-") for name in listed):
            return super().device_for_rank(local_rank)
        os.environ["CUDA_VISIBLE_DEVICES"] = listed[local_rank % len(listed)]
        return 0

    @classmethod
    def _remedy(cls) -> str:
        return f"{super()._remedy()}; a GPU older than Turing, or a driver before 580, needs cuda12"

    @classmethod
    def timer_for_both(cls, names: Set[str]) -> str:
        """The plain gate sees the least, so any other sees what it does."""
        others = [name for name in names if name != cls.usual_timer]
        return others[0] if len(others) == 1 else super().timer_for_both(names)

    def identity(self) -> str:
        return f"{super().identity()} {self._uuid}"

    @cached_property
    def _uuid(self) -> str:
        """Of the GPU, or of the MIG slice: the slices of one GPU share its address."""
        driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
        found = ctypes.create_string_buffer(16)
        driver.cuDeviceGet(ctypes.byref(handle), self.device)
        driver.cuDeviceGetUuid_v2(found, handle)
        return str(UUID(bytes=found.raw))

    def versions(self) -> dict[str, str]:
        runtime = self.xp.cuda.runtime

        def dotted(number: int) -> str:
            return f"{number // 1000}.{number % 1000 // 10}"

        return {
            "cuda": dotted(self.xp.cuda.get_local_runtime_version()),
            "driver": self._sensors.driver_version() or dotted(runtime.driverGetVersion()),
        }

    def most_flops(self, bits: int) -> float:
        """By its tensor cores: single precision may be computed in half, and double by integers."""
        generation = min(max(int(self._device.compute_capability) // 10, 7), 10)
        half = self._cycles_of_all_processors() * _HALF_FLOPS_PER_CYCLE[generation]
        return half * (4 if bits < 16 else 1 if bits < 64 else 1 / 4)

    def most_bandwidth(self, footprint: float) -> float:
        facts = self._attributes
        if footprint > 4 * facts["L2CacheSize"]:  # half as much again, for what stays in the cache
            memory = 2e3 * facts["MemoryClockRate"] * facts["GlobalMemoryBusWidth"] / 8
            return float(1.5 * memory) or math.inf
        return self._cycles_of_all_processors() * _SHARED_BYTES_PER_CYCLE

    def _cycles_of_all_processors(self) -> float:
        """Per second, with a quarter more for a boost above the stated clock."""
        return float(
            1.25e3 * self._attributes["ClockRate"] * self._attributes["MultiProcessorCount"]
        )

    @cached_property
    def _attributes(self) -> dict[str, int]:
        return dict(self._device.attributes)

    def _filler_bytes(self) -> int:
        return 4 * self._attributes["L2CacheSize"]

    def _timer_choice(self) -> "EventChoice":
        from collector.backends.cuda.timer_choice import TimerChoice

        return TimerChoice()

    def watch_memory(self) -> None:
        self.xp.cuda.set_allocator(None)
        self._memory_trace = MemoryTrace(self.synchronize)

    def peak_memory(self, call: Call) -> int:
        return self._memory_trace.peak_bytes(call)

    def watch_work(self) -> None:
        self._work_trace = WorkTrace(self.synchronize)

    def busy_seconds(self, call: Call) -> float:
        return self._work_trace.busy_seconds(call)

    def watch_launches(self) -> None:
        self._launch_trace = LaunchTrace(self.synchronize)

    def launches(self, call: Call) -> list[Launch]:
        return self._launch_trace.launches(call)

    @cached_property
    def _sensors(self) -> Any:
        from collector.backends.cuda.sensors import Sensors

        return Sensors(self._device.pci_bus_id, self._uuid)

    def clock_mhz(self) -> float | None:
        clock: float | None = self._sensors.clock_mhz()
        return clock

    def telemetry(self) -> dict[str, Any]:
        return dict(self._sensors.state())

    def warnings(self) -> list[str]:
        if self._sensors.processes() > 1:
            return [f"another process is using GPU {self.device}, so these times may be too long"]
        return []
