"""What a machine can attain, as the built-in `roofline` suite measured it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from results_db.model.names import parse_pairs
from results_db.model.records import Case, Machine

SUITE = "roofline"
TF32 = "tf32"  # the kernel, and the roof, of float32 products on tensor cores
NUMBERS = "numbers"  # in a result's telemetry: the type of its arrays, if no parameter names it


class Device(NamedTuple):
    """What one set of roofs holds for."""

    machine: Machine
    backend: str
    threads: str


class Roof(NamedTuple):
    bandwidth: float  # bytes a second; 0 if it was not measured
    peaks: dict[str, float]  # flops a second, by precision
    traffic: float  # the bytes with which the bandwidth was measured, far more than a cache holds
    was_busy: bool  # the machine had other work, so they may be too low


@dataclass(frozen=True)
class Roofs:
    of_devices: dict[Device, Roof] = field(default_factory=dict)
    numbers: dict[Case, str] = field(default_factory=dict)  # as each case last told them

    def device(self, machine: Machine, case: Case) -> Device | None:
        """None without roofs. Another tool's case may name no backend, if the machine has one."""
        params = parse_pairs(case.params)
        own = [
            each
            for each in self.of_devices
            if (each.machine, each.threads) == (machine, params.get("threads", "1"))
            and params.get("backend", each.backend) == each.backend
        ]
        return own[0] if len(own) == 1 else None
