"""One instrument for each thing that is measured of a Python kernel's call."""

from collections.abc import Iterator
from pkgutil import resolve_name

from collector.instruments.base import Instrument

# The time comes first: its rounds and its timer's plan govern the others.
INSTRUMENTS = [
    "collector.instruments.time:Time",
]


def further_instruments() -> Iterator[type[Instrument]]:
    """Those that are read after the time."""
    return map(resolve_name, INSTRUMENTS[1:])
