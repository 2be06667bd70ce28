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
    def __init__(self, pci_bus_id: str) -> None:
        self._nvml: Any = None
        with suppress(ImportError):
            import pynvml

            with suppress(pynvml.NVMLError):
                pynvml.nvmlInit()
                # By address, since NVML's indices ignore CUDA_VISIBLE_DEVICES.
                self._handle = pynvml.nvmlDeviceGetHandleByPciBusId(pci_bus_id)
                self._nvml = pynvml

    def driver_version(self) -> str | None:
        return str(self._nvml.nvmlSystemGetDriverVersion()) if self._nvml else None

    def clock_mhz(self) -> float | None:
        clock: float | None = self._read("nvmlDeviceGetClockInfo", 1)  # NVML_CLOCK_SM
        return clock

    def processes(self) -> int:
        """A count, since a container does not know its processes by NVML's ids."""
        return len(self._read("nvmlDeviceGetComputeRunningProcesses") or ())

    def state(self) -> Iterator[tuple[str, Any]]:
        if (celsius := self._read("nvmlDeviceGetTemperature", 0)) is not None:
            yield "temperature_c", celsius
        if (milliwatts := self._read("nvmlDeviceGetPowerUsage")) is not None:
            yield "power_w", round(milliwatts / 1000)
        bits = self._read("nvmlDeviceGetCurrentClocksEventReasons") or 0
        if reasons := [name for bit, name in _THROTTLE_REASONS.items() if bits & bit]:
            yield "throttle_reasons", "+".join(reasons)

    def _read(self, function: str, *arguments: int) -> Any:
        if self._nvml is None:
            return None
        try:
            return getattr(self._nvml, function)(self._handle, *arguments)
        except self._nvml.NVMLError:
            return None
