"""What is measured: each metric's name, unit and direction, and whether it is exact or noisy."""

import math
import re
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from results_db.model.units import SECONDS, TIMES, is_rate, seconds_fraction

_BYTES = re.compile(r"([kmgt]i?)?b|(kilo|mega|giga)?bytes?")
_SPEED_WORDS = {"rate", "bandwidth", "bw", "throughput", "goodput", "speed", "speedup", "ipc"}
# These turn a speed's name into that of a cost: error_rate, InvThroughput.
_COST_WORD = re.compile(
    r"err|(error|fail(ure)?|fault|drop|stall|collision|conflict|eviction|abort|reject(ion)?"
    r"|timeout|alloc(ation)?|spill|mispredict(ion)?)s?|(miss|loss)(es)?|retry|retries|false"
    r"|fp|fn|inv|inverse|reciprocal|time|latency|overhead|cost"
)


class Direction(StrEnum):
    """Which way is better."""

    LOWER = "lower"
    HIGHER = "higher"


class Metric(NamedTuple):
    name: str
    unit: str
    better: Direction = Direction.LOWER
    exact: bool = False  # the same code always gives the same value
    smallest: float | None = None  # a smaller change, as a fraction, is none
    least_move: float = 0  # and so is one under this amount, in its unit

    @property
    def is_main(self) -> bool:
        """Whether it is the one that is meant when no metric is named."""
        return self.name == TIME.name


TIME = Metric("time", SECONDS)
INSTRUCTIONS = Metric("instructions", "", exact=True)
CPU_TIME = Metric("cpu_time", SECONDS)
DEVICE_TIME = Metric("device_time", SECONDS)
# A launch costs the host microseconds, which differ between processes far more than a GPU's do.
CALL_TIME = Metric("call_time", SECONDS, smallest=0.1)
# The interpreter's own small objects come and go.
PEAK_MEMORY = Metric("peak_memory", "bytes", least_move=4000)
EXIT_STATUS = Metric("exit status", "", exact=True)

# Our own metrics. A kernel or an imported file may bring any other.
METRICS = {
    metric.name: metric
    for metric in (TIME, INSTRUCTIONS, CPU_TIME, DEVICE_TIME, CALL_TIME, PEAK_MEMORY, EXIT_STATUS)
}

_SPEEDUP = "speedup_vs_"
OF_A_BASELINE = "the baseline "  # begins a reason that is not the kernel's doing

# How the timers of our own counts begin.
CALLGRIND, COUNTERS = "callgrind", "counters"
# Where data happens to lie moves such a count, by 0.3% for a loop of small copies. Twice the
# tolerance is still under 1%, so that such a step shows wherever in it the level stood.
COUNT_TOLERANCE = 0.0045
CALL_JITTER = 40  # instructions, for a Python kernel


def metric_named(name: str, unit: str | None = None) -> Metric:
    """One of ours, or else a noisy one whose direction follows from its unit or its name."""
    ours = METRICS.get(name)
    if ours and unit in (None, ours.unit):
        return ours
    if baseline := baseline_in(name, unit):
        return speedup_over(baseline)
    is_speed = is_rate(unit or "") or (unit != SECONDS and names_a_speed(name))
    return Metric(name, unit or "", Direction.HIGHER if is_speed else Direction.LOWER)


def speedup_over(baseline: str) -> Metric:
    """The baseline's time over the case's."""
    return Metric(_SPEEDUP + baseline, TIMES, Direction.HIGHER)


def of_baseline(name: str, reason: str) -> str:
    return f"{OF_A_BASELINE}{name}: {reason}"


def baseline_in(name: str, unit: str | None) -> str:
    """The baseline of a speed-up; empty for any other metric."""
    return name.removeprefix(_SPEEDUP) if name.startswith(_SPEEDUP) and unit == TIMES else ""


@lru_cache(maxsize=1024)
def names_a_speed(name: str) -> bool:
    """Whether more of it is better, as of `Bandwidth` and `hitRate` but not of `error_rate`."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*", name)]
    return not _SPEED_WORDS.isdisjoint(words) and not any(map(_COST_WORD.fullmatch, words))


def is_own_count(timer: str | None) -> bool:
    return (timer or "").startswith((f"{CALLGRIND} ", f"{COUNTERS} "))


def count_tolerance(timer: str, count: float) -> float:
    """By how much, as a log, the same code may give another count."""
    jitter = CALL_JITTER / max(count, 1) if timer.endswith(" call") else 0
    return math.log1p(max(COUNT_TOLERANCE, jitter))


def default_metric(unit: str) -> str:
    """The name of a figure that came with a unit but no name."""
    if seconds_fraction(unit):
        return TIME.name
    if _BYTES.fullmatch(unit.strip().lower()):
        return "memory"
    return "throughput" if is_rate(unit) else "value"


def with_metric(label: str, name: str) -> str:
    """A case's label, followed by the metric unless that goes without saying."""
    return label if metric_named(name).is_main else f"{label} {name}"
