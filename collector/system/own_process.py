"""Facts about the process that asks, from the standard library alone."""

import os
import resource
import sys
from contextlib import suppress
from pathlib import Path


def scheduling() -> tuple[int, set[int]]:
    """Its priority, and the cores that it may use where the system tells."""
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    return os.getpriority(os.PRIO_PROCESS, 0), cores


def only_waited_for_a_core(since: resource.struct_rusage) -> bool:
    """Whether it was interrupted, and did not also sleep or read, which is its own choice."""
    now = resource.getrusage(resource.RUSAGE_SELF)
    return now.ru_nivcsw > since.ru_nivcsw and now.ru_nvcsw == since.ru_nvcsw


def children_cpu_seconds() -> float:
    """Of the children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def reset_peak_resident() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def peak_resident_bytes() -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def has_other_processes() -> bool:
    """Whether anything that this process started is still there."""
    if hasattr(os, "waitid"):
        with suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return True
    own = os.getpid()
    if sys.platform == "linux" and os.getsid(0) == own:  # an orphan stays in the session
        for name in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208  (thousands)
            with suppress(OSError):
                if int(name) != own and os.getsid(int(name)) == own:
                    return True
    return False
