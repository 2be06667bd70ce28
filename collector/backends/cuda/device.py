"""NVIDIA GPUs, with CuPy arrays. PyTorch and Triton kernels share its device and timers."""

import ctypes
import math
import subprocess
import sys
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, ClassVar

from collector.backends.base import Gpu, spoil
from collector.backends.cuda.trace import LaunchTrace, MemoryTrace, WorkTrace
from collector.backends.timers import Call, Timer, TimerPlan
from collector.system.installation import install_command
from results_db.model.errors import UnavailableError
from results_db.model.profiles import Launch

# Up to here the host makes random numbers sooner than cuRAND can be seeded.
_HOST_RANDOM_SIZE = 1 << 20
_MOST_BLOCKS = 16
# Of one multiprocessor, dense, by the major number of its compute capability.
_HALF_FLOPS_PER_CYCLE = {7: 1024, 8: 2048, 9: 4096, 10: 8192}
_SHARED_BYTES_PER_CYCLE = 256


class Cuda(Gpu):
    name = "cuda"
    usual_timer = "gate"
    visible_device_variables = ("CUDA_VISIBLE_DEVICES",)
    memory_tracer = "cupti"
    traces_work = True
    unpooled_variables: ClassVar[Mapping[str, str]] = {
        "PYTORCH_NO_CUDA_MEMORY_CACHING": "1",
        "NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT": "0",
        "XLA_PYTHON_CLIENT_ALLOCATOR": "platform",
    }

    def __init__(self, device: int) -> None:
        super().__init__(device)
        try:
            import cupy
        except ImportError as error:
            raise UnavailableError(
                f"CuPy cannot be imported; `{install_command('cuda13')}` installs it (or cuda12)"
            ) from error
        try:
            count = cupy.cuda.runtime.getDeviceCount()
        except RuntimeError as error:
            raise UnavailableError(f"no usable GPU ({error})") from error
        if device >= count:
            raise UnavailableError(f"there is no device {device}, only {list(range(count))}")
        self.xp = cupy
        self._device = cupy.cuda.Device(device)
        self._device.use()

    @classmethod
    def cache_parameters(cls, cold: bool) -> dict[str, str]:
        return {"cache": "cold" if cold else "warm"}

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
    def timer_for_both(cls, names: Set[str]) -> str:
        """The plain gate sees the least, so any other sees what it does."""
        others = [name for name in names if name != cls.usual_timer]
        return others[0] if len(others) == 1 else super().timer_for_both(names)

    def processor(self) -> str:
        return str(self.xp.cuda.runtime.getDeviceProperties(self.device)["name"].decode())

    def identity(self) -> str:
        return str(self._device.pci_bus_id)

    def versions(self) -> dict[str, str]:
        runtime = self.xp.cuda.runtime

        def dotted(number: int) -> str:
            return f"{number // 1000}.{number % 1000 // 10}"

        return {
            "cuda": dotted(self.xp.cuda.get_local_runtime_version()),
            "driver": self._sensors.driver_version() or dotted(runtime.driverGetVersion()),
        }

    def free_memory(self) -> int:
        return int(self._device.mem_info[0] + self.xp.get_default_memory_pool().free_bytes())

    def uniform(self, seed: int, shape: tuple[int, ...], dtype: str) -> Any:
        if math.prod(shape) <= _HOST_RANDOM_SIZE:
            return super().uniform(seed, shape, dtype)
        return self.xp.random.RandomState(seed).random_sample(shape, dtype=dtype)

    def synchronize(self) -> None:
        self._device.synchronize()

    def spoil_freed_memory(self, sizes: Iterable[int]) -> None:
        """As many blocks as each pool has in hand, and one more in case the driver has it."""
        torch, pool = sys.modules.get("torch"), self.xp.get_default_memory_pool()
        for size in sizes:
            spare = int(size < self._device.mem_info[0] / 4)
            count = min(_MOST_BLOCKS, pool.free_bytes() // size + spare)
            with suppress(MemoryError):
                spoil(lambda size: self.xp.empty(size, "uint8"), size, count)
            if torch and torch.cuda.is_initialized():
                held = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
                empty = partial(torch.empty, dtype=torch.uint8, device=f"cuda:{self.device}")
                with suppress(torch.cuda.OutOfMemoryError):
                    spoil(empty, size, min(_MOST_BLOCKS, held // size + spare))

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

    @cached_property
    def _filler(self) -> Any:
        return self.xp.ones(self._attributes["L2CacheSize"], "float32")  # four times L2

    def flush_cache(self) -> None:
        self._filler.sum()  # reading leaves no dirty lines for the kernel to write back

    @cached_property
    def _timers(self) -> Any:
        from collector.backends.cuda.timer_choice import TimerChoice

        return TimerChoice()

    def timer(self, run: Call, prepare: Call | None, plan: TimerPlan | None) -> Timer:
        if plan is not None:
            planned: Timer = self._timers.named(plan.timer, run, prepare)
            return planned.made_ready(plan)
        chosen: Timer = self._timers.best_for(run, prepare)
        return chosen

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

        return Sensors(self._device.pci_bus_id)

    def clock_mhz(self) -> float | None:
        clock: float | None = self._sensors.clock_mhz()
        return clock

    def telemetry(self) -> dict[str, Any]:
        return dict(self._sensors.state())

    def warnings(self) -> list[str]:
        if self._sensors.processes() > 1:
            return [f"another process is using GPU {self.device}, so these times may be too long"]
        return []

    def recover(self) -> bool:
        try:
            # A kernel's body may have switched either, and the next case must not inherit that.
            self._device.use()
            self.xp.cuda.Stream.null.use()
            self.synchronize()
            self.xp.get_default_memory_pool().free_all_blocks()
            torch = sys.modules.get("torch")
            if torch and torch.cuda.is_initialized():
                torch.cuda.set_stream(torch.cuda.default_stream(self.device))
                torch.cuda.empty_cache()
        except RuntimeError:  # after an illegal access, every CUDA call fails for good
            return False
        return True
