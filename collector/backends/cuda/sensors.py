"""Clocks, temperature and throttling, through NVML. Whatever it cannot tell is left out."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# Bits of nvmlClocksEventReasons. Idling and user-set clocks are not throttling.
_THROTTLE_REASONS = {
    0x04: "power-cap",
    0x08: "hardware-slowdown",
    0x20: "thermal",
    0x40: "hardware-thermal",
    0x80: "power-brake",
}


class Sensors:
    def __init__(self, pci_bus_id: str, uuid: str) -> None:
        self._nvml: Any = None
        with suppress(ImportError):
            import pynvml

            with suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                # By address, since NVML's indices ignore CUDA_VISIBLE_DEVICES.
                self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id)
                self._nvml, self._own_part = pynvml, self._handle
                # This fails unless the device is a MIG slice.
                self._own_part = pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{uuid}")

    def driver_version(self) -> str | None:
        return str(self._nvml.nvmlSystemGetDriverVersion()) if self._nvml else None

    def clock_mhz(self) -> float | None:
        clock: float | None = self._read("nvmlDeviceGetClockInfo", 1)  # NVML_CLOCK_SM
        return clock

    def processes(self) -> int:
        """A count, since a container does not know its processes by NVML's ids.

        Those on other MIG slices are no rivals.
        """
        if self._nvml is None:
            return 0
        with suppress(self._nvml.NVMLError):
            return len(self._nvml.nvmlDeviceGetComputeRunningProcesses(self._own_part))
        return 0

    def state(self) -> Iterator[tuple[str, Any]]:
        # Older drivers have only the second, which CUDA 14 is to drop.
        celsius = self._read("nvmlDeviceGetTemperatureV", 0)
        if celsius is not None or (celsius := self._read("nvmlDeviceGetTemperature", 0)):
            yield "temperature_c", celsius
        if (milliwatts := self._read("nvmlDeviceGetPowerUsage")) is not None:
            yield "power_w", round(milliwatts / 1000)
        bits = self._read("nvmlDeviceGetCurrentClocksEventReasons") or 0
        if reasons := [name for bit, name in _THROTTLE_REASONS.items() if bits & bit]:
            yield "throttle_reasons", "+".join(reasons)

    def _read(self, function: str, *arguments: int) -> Any:
        if not hasattr(self._nvml, function):
            return None
        try:
            return getattr(self._nvml, function)(self._handle, *arguments)
        except self._nvml.NVMLError:
            return None
