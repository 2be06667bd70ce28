"""Both sides' profiles in the Trace Event format, which speedscope and Perfetto open."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kerneltrend.measuring.explaining import Explained
from results_db.model.profiles import Activity, Function, Launches, Stacks
from results_db.model.units import SECONDS
from results_db.verdicts.explaining.launches import typical_call

Event = dict[str, Any]


def save_profiles(explained: Explained, file: Path) -> None:
    found, events = explained.explanation, []
    sides = (
        ("base", found.base_commit, found.base_value),
        ("head", found.head_commit, found.head_value),
    )
    for pid, (profile, (name, commit, value)) in enumerate(
        zip(explained.profiles, sides, strict=True), 1
    ):
        label = {"name": f"{name} {commit[:10]}"}
        events.append({"ph": "M", "name": "process_name", "pid": pid, "args": label})
        if isinstance(profile, Launches):
            own = _of_launches(profile)
        else:  # without a time, a cycle or an instruction is drawn as a nanosecond
            whole = value if found.value_unit == SECONDS else profile.total().total() / 1e9
            own = _of_stacks(profile, whole)
        events += [{"pid": pid, "tid": 1} | event for event in own]
    file.write_text(json.dumps({"traceEvents": events, "displayTimeUnit": "ns"}))


def _of_stacks(profile: Stacks, seconds: float) -> Iterator[Event]:
    """As one call in which equal stacks lie side by side."""
    costs = sorted(
        ([x.function for x in stack], n) for stack, n in profile.total().items() if n > 0
    )
    microseconds = seconds * 1e6 / (sum(cost for _, cost in costs) or 1)
    root, at = Function("all", ""), 0
    running: list[Function] = []
    for stack, cost in [*(([root, *stack], cost) for stack, cost in costs), ([], 0)]:
        while running != stack[: len(running)]:
            yield _edge("E", running.pop(), at * microseconds)
        for function in stack[len(running) :]:
            running.append(function)
            yield _edge("B", function, at * microseconds)
        at += cost


def _edge(phase: str, function: Function, microseconds: float) -> Event:
    return {"ph": phase, "name": function.name, "ts": microseconds, "args": {"file": function.file}}


def _of_launches(profile: Launches) -> Iterator[Event]:
    """Each on the first track that is free, since events on one track may not overlap."""
    ends: dict[tuple[bool, int], float] = {}
    for launch in typical_call(profile):
        is_host = launch.activity is Activity.WAIT
        lane = next(at for at in range(len(ends) + 1) if ends.get((is_host, at), 0) <= launch.start)
        track = 2 * lane + 1 + is_host
        if (is_host, lane) not in ends:
            name = "host" if is_host else "device"
            yield {"ph": "M", "name": "thread_name", "tid": track, "args": {"name": name}}
        ends[is_host, lane] = launch.start + launch.seconds
        facts = vars(launch.shape) if launch.shape else {"bytes": launch.bytes}
        yield {
            "ph": "X",
            "name": launch.name,
            "tid": track,
            "ts": launch.start * 1e6,
            "dur": launch.seconds * 1e6,
            "args": facts,
        }
