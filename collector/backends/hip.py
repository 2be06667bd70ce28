"""AMD GPUs, through CuPy's ROCm build. It has not run on one."""

import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from collector.backends.base import Backend
from collector.backends.cupy_device import CupyGpu
from collector.system.host import text_of

if TYPE_CHECKING:
    from collector.backends.cupy_events import EventChoice

_LARGEST_CACHE = 256 << 20  # the Infinity Cache lies behind L2, and HIP does not give its size
# Of one compute unit, with room to spare: an MI355X does 4096 flops in half precision.
_HALF_FLOPS_PER_CYCLE, _SHARED_BYTES_PER_CYCLE = 8192, 512


class Hip(CupyGpu):
    name = "hip"
    is_rocm = True
    extras = ("rocm7",)
    usual_timer = "events"
    visible_device_variables = ("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
    libraries = rf"{Backend.libraries}|(amd-)?cupy(-rocm.*)?|(pytorch-)?triton(-rocm)?"

    def processor(self) -> str:
        """Where the driver knows no model, many GPUs get one name; their architectures differ."""
        model = super().processor()
        if model not in ("", "AMD Radeon Graphics"):
            return model
        return f"AMD {self._properties['gcnArchName'].decode().partition(':')[0]}"

    def versions(self) -> dict[str, str]:
        """HIP gives its own version as the driver's. A driver built into Linux states none."""
        major, rest = divmod(self.xp.cuda.runtime.runtimeGetVersion(), 10_000_000)
        minor, patch = divmod(rest, 100_000)
        driver = text_of(Path("/sys/module/amdgpu/version")).strip()
        return {"hip": f"{major}.{minor}.{patch}"} | ({"driver": driver} if driver else {})

    def most_flops(self, bits: int) -> float:
        half = self._cycles_of_all_units() * _HALF_FLOPS_PER_CYCLE
        return half * (4 if bits < 16 else 1 if bits < 64 else 1 / 4)

    def most_bandwidth(self, footprint: float) -> float:
        """Whatever the footprint: the memory's own rate does not follow from what HIP states."""
        return self._cycles_of_all_units() * _SHARED_BYTES_PER_CYCLE

    def _cycles_of_all_units(self) -> float:
        facts = self._properties
        return float(1e3 * facts["clockRate"] * facts["multiProcessorCount"]) or math.inf

    @cached_property
    def _properties(self) -> dict[str, Any]:
        return dict(self.xp.cuda.runtime.getDeviceProperties(self.device))

    def _filler_bytes(self) -> int:
        return max(4 * int(self._properties["l2CacheSize"]), 2 * _LARGEST_CACHE)

    def _timer_choice(self) -> "EventChoice":
        from collector.backends.cupy_events import EventChoice, Events

        return EventChoice(Events())
