"""What a cluster run holds, whether we measured it or read it from a log."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from results_db.model.cluster_sections import Section
from results_db.model.records import Machine

NODE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:-]*"  # nothing that a hostfile or Slurm would read as syntax


class Reading(NamedTuple):
    """Of one core. A GPU counts as a core of socket 0, and is known by its index."""

    node: str
    socket: int | None
    core: int | None
    celsius: float | None = None
    clock_mhz: float | None = None


class RankResult(NamedTuple):
    section: Section
    rank: int
    reading: Reading  # taken just after the last iteration
    times: list[float]


class ClusterRun(NamedTuple):
    uid: str
    started: datetime
    machine: Machine
    backend: str
    flops: int
    iterations: int
    environment: str

    @property
    def on_gpus(self) -> bool:
        return self.backend != "cpu"  # a stored run may name a backend that is not installed


@dataclass(frozen=True)
class Timings:
    """One section, in the order of the ranks. Times are in seconds."""

    rank: NDArray[np.int64]
    node: list[str]
    total: NDArray[np.float64]
    total_error: NDArray[np.float64]  # its standard error, from the iterations; 0 if unknown
    times: NDArray[np.float64] | None = None  # a row for each rank, padded with NaN
    readings: list[Reading] = field(default_factory=list)
    sockets_per_node: int | None = None
