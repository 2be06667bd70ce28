"""Whether processes that are not ours keep the machine busy."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from collector.system.own_process import scheduling

IGNORING = "KERNELTREND_IGNORE_BUSY"
_BUSY_SHARE = 0.4  # of the cores that we may use. A rival for our only core takes a half
_SHORTEST_S = 0.3  # the system counts in hundredths of a second


class _Reading(NamedTuple):
    when: float
    total: float  # seconds of work on our cores, whoever did it
    own: dict[int, float]  # those of each of our processes
    ended: float  # those of the children that ours have waited for
    shards: set[int]


class OtherWork:
    """With `among_shards`, the processes of a run's other shards count as ours."""

    def __init__(self, among_shards: bool = False) -> None:
        self._among_shards = among_shards
        self._cores = scheduling()[1] or set(range(os.cpu_count() or 1))
        self._last = None if os.environ.get(IGNORING) else self._read()

    def was_busy(self, least_s: float = _SHORTEST_S) -> bool | None:
        """Since the last answer; None if that is less than so long ago."""
        if (before := self._last) is None:
            return False
        if time.monotonic() - before.when < least_s:
            return None
        now = self._last = self._read()
        if not before.shards <= now.shards:  # what it did before it ended is no longer known
            return False
        living = sum(max(0, spent - before.own.get(pid, 0)) for pid, spent in now.own.items())
        # A process that was killed with its parent takes its seconds with it.
        whole = sum(now.own.values()) + now.ended - sum(before.own.values()) - before.ended
        others = now.total - before.total - max(living, whole)
        return others > _BUSY_SHARE * len(self._cores) * (now.when - before.when)

    def _read(self) -> _Reading:
        when, cores = time.monotonic(), psutil.cpu_times(percpu=True)
        total = sum(x.user + x.nice + x.system for at, x in enumerate(cores) if at in self._cores)
        shards = _shards() if self._among_shards else []
        processes = set()
        for root in (psutil.Process(), *shards):
            with suppress(psutil.Error):
                processes |= {root, *root.children(recursive=True)}
        own, ended = {}, 0.0
        for process in processes:
            with suppress(psutil.Error):
                times = process.cpu_times()
                own[process.pid] = times.user + times.system
                ended += times.children_user + times.children_system
        return _Reading(when, total, own, ended, {each.pid for each in shards})


def _shards() -> list[psutil.Process]:
    lines = (
        (each, " ".join(each.info["cmdline"] or ())) for each in psutil.process_iter(["cmdline"])
    )
    return [each for each, line in lines if "kerneltrend" in line and " --shard" in line]
