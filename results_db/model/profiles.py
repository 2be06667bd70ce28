"""What a profiler saw of one side's timed call."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Function(NamedTuple):
    name: str
    file: str  # the project's own by its path in the repository, and any other by its bare name
    is_own: bool = False


class Frame(NamedTuple):
    function: Function
    line: int = 0  # 0 if unknown


Stack = tuple[Frame, ...]  # outermost first
Call = tuple[Function | None, Function]  # the timed callable has no caller


class Cost(StrEnum):
    """What a profile of stacks counts."""

    SAMPLES = "samples"
    CYCLES = "cycles"  # estimated from instructions, and from simulated caches and branches
    INSTRUCTIONS = "instructions"


@dataclass
class Stacks:
    cost: Cost
    # Of the innermost frames. Samples come in several stretches, whose scatter shows their noise.
    stretches: list[Counter[Stack]] = field(default_factory=list)
    calls: Counter[Call] = field(default_factory=Counter)  # in one timed call, where known
    # The share of the time that calls of built-in functions took, which a stack does not show.
    built_in_shares: dict[Call, float] = field(default_factory=dict)
    instructions: Counter[Stack] = field(default_factory=Counter)  # if the cost is in cycles
    is_whole_run: bool = False  # of a program that times only a part of itself
    notes: list[str] = field(default_factory=list)

    def total(self) -> Counter[Stack]:
        together: Counter[Stack] = Counter()
        for each in self.stretches:
            together.update(each)
        return together


class Activity(StrEnum):
    KERNEL = "kernel"
    COPY = "copy"
    FILL = "fill"
    WAIT = "wait"  # the host waits for the device


@dataclass(frozen=True)
class Shape:
    """How a kernel is launched."""

    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int  # of a thread
    shared_bytes: int  # of a block


@dataclass(frozen=True)
class Launch:
    activity: Activity
    name: str
    start: float  # seconds since the call began
    seconds: float
    shape: Shape | None = None
    bytes: int | None = None


@dataclass
class Launches:
    calls: list[list[Launch]]  # each in the order of its starts
    notes: list[str] = field(default_factory=list)


Profile = Stacks | Launches
