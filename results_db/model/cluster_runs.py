"""What a cluster run holds, whether we measured it or read it from a log."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # `--help` imports this module
    import numpy as np
    from numpy.typing import NDArray

    from results_db.model.records import Machine

# The names of DARMA's slow-node detector, and the kernels of the blas suite that they stand for.
BENCHMARKS = {"level1": "dot", "level2": "ger", "level3": "gemm", "dpotrf": "potrf"}
DATATYPES = {"double": "d", "complex": "z"}
NODE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.:-]*"  # nothing that a hostfile or Slurm would read as syntax


class Section(NamedTuple):
    benchmark: str
    datatype: str

    def __str__(self) -> str:
        return f"{self.benchmark} {self.datatype}"


SECTIONS = [Section(benchmark, datatype) for benchmark in BENCHMARKS for datatype in DATATYPES]
USUAL_SECTION = Section("level3", "double")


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
