"""NVIDIA GPUs, with CuPy arrays. PyTorch and Triton kernels share its device and timers."""

import ctypes
import math
import subprocess
import sys
from collections.abc import Set
from contextlib import suppress
from functools import cached_property
from typing import Any

from collector.backends.base import Gpu
from collector.backends.timers import Call, Timer, TimerPlan
from collector.system.installation import install_command
from results_db.model.errors import UnavailableError

# Up to here the host makes random numbers sooner than cuRAND can be seeded.
_HOST_RANDOM_SIZE = 1 << 20


class Cuda(Gpu):
    name = "cuda"
    usual_timer = "gate"
    visible_device_variables = ("CUDA_VISIBLE_DEVICES",)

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

    @cached_property
    def _filler(self) -> Any:
        return self.xp.ones(self._device.attributes["L2CacheSize"], "float32")  # four times L2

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
