"""Clusters with known slow nodes, for tests and benchmarks."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from results_db.model.cluster_runs import Timings


def iteration_times(
    nodes: int,
    ranks_per_node: int,
    rng: np.random.Generator,
    slow: Mapping[int, float] | None = None,
    noise: float = 0.01,
    iterations: int = 20,
    skewed: bool = False,
) -> np.ndarray:
    """A row for each rank. Nodes, ranks and iterations each add that much noise."""

    def factors(*shape: int) -> np.ndarray:
        return 1 + noise * (rng.gamma(4, 0.5, shape) - 2 if skewed else rng.standard_normal(shape))

    levels = factors(nodes) * [(slow or {}).get(node, 1) for node in range(nodes)]
    ranks = np.repeat(levels, ranks_per_node) * factors(nodes * ranks_per_node)
    return 0.003 * ranks[:, None] * factors(len(ranks), iterations)


def as_timings(times: np.ndarray, ranks_per_node: int) -> Timings:
    names = [f"node{rank // ranks_per_node}" for rank in range(len(times))]
    errors = times.std(1) * np.sqrt(times.shape[1])
    return Timings(np.arange(len(times)), names, times.sum(1), errors, times)


def write_log(file: Path, times: np.ndarray, ranks_per_node: int) -> Path:
    layout = "%.6g " * times.shape[1]
    with file.open("w") as log:
        log.write(f"num_ranks: {len(times)}\n\nlevel3_double\n")
        for rank, own in enumerate(times):
            start = f"gather: {rank} (node{rank // ranks_per_node}): {own.sum():.6g}: breakdown: "
            log.write(start + layout % tuple(own) + "\n")
    return file
