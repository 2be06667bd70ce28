"""One instrument for each thing that is measured of a Python kernel's call."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from collector import registered
from results_db.model.errors import UserError, unknown_name

if TYPE_CHECKING:  # `--help` imports this module
    from collector.instruments.base import Instrument

DEFAULT_INSTRUMENT = "time"
# By the name of the metric that each gives.
INSTRUMENTS = {
    "time": "collector.instruments.time:Time",
    "instructions": "collector.instruments.instructions:Instructions",
    "cpu_time": "collector.instruments.cpu_time:CpuTime",
    "peak_memory": "collector.instruments.peak_memory:PeakMemory",
    "device_time": "collector.instruments.device_time:DeviceTime",
}


def instrument_class(name: str) -> "type[Instrument]":
    if name not in INSTRUMENTS:
        raise unknown_name("instrument", name, INSTRUMENTS)
    kind: type[Instrument] = registered(INSTRUMENTS[name])
    return kind


def instrument_names(lists: Iterable[str]) -> tuple[str, ...]:
    """Each once, from texts like "time,instructions"."""
    names = tuple(dict.fromkeys(name.strip() for each in lists for name in each.split(",")))
    if not names:
        raise UserError(f"measure needs at least one of {', '.join(INSTRUMENTS)}")
    for name in names:
        instrument_class(name)
    return names
