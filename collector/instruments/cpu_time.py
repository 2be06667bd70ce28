"""The processor time of a call: that of all the process's threads, in user and kernel mode."""

from itertools import repeat
from time import process_time_ns

from collector.backends.base import Backend
from collector.backends.timers import Timer, TimerPlan
from collector.instruments.base import Clock
from collector.system.own_process import children_cpu_seconds
from results_db.model.metrics import CPU_TIME


class CpuTime(Clock):
    metric = CPU_TIME
    gives_rates = False

    @classmethod
    def suits(cls, backend: type[Backend]) -> bool:
        """A wait for a GPU spins, and so would count."""
        return not backend.is_gpu

    def timer(self, plan: TimerPlan | None) -> Timer:
        return _ProcessTimer(self.run, self.prepare).made_ready(plan)


class _ProcessTimer(Timer):
    """A child process counts once it has ended."""

    name = "process"

    def elapsed(self, calls: int) -> float:
        run, turns, children_s = self.run, repeat(None, calls), children_cpu_seconds()
        start = process_time_ns()
        for _ in turns:
            run()
        return (process_time_ns() - start) / 1e9 + children_cpu_seconds() - children_s
