"""Which profiler explains which metric of a Python kernel."""

from collector.backends.base import Backend
from collector.instruments.profilers.base import Profiler
from collector.instruments.profilers.device_trace import DeviceTrace
from collector.instruments.profilers.sampling import Sampling
from collector.instruments.profilers.simulation import Simulation
from results_db.model.metrics import CALL_TIME, CPU_TIME, DEVICE_TIME, INSTRUCTIONS, TIME

_SHORTEST_SAMPLED_S = 1e-6  # below it, most samples fall into our own loop


def profilers_for(backend: type[Backend], metric: str, value: float) -> list[type[Profiler]]:
    """Best first; a later one steps in if an earlier one fails."""
    if backend.is_gpu:
        is_time = metric in (TIME.name, CALL_TIME.name, DEVICE_TIME.name)
        return [DeviceTrace] if is_time and backend.traces_work else []
    if metric in (TIME.name, CPU_TIME.name):
        return [Sampling, Simulation] if value >= _SHORTEST_SAMPLED_S else [Simulation, Sampling]
    return [Simulation] if metric == INSTRUCTIONS.name else []
