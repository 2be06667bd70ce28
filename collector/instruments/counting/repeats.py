"""What makes a count repeat, and whether it did."""

import os
import statistics
from collections.abc import Sequence

from results_db.model.metrics import COUNT_TOLERANCE

# Hashes are the same in every process, and idle threads sleep where they would spin.
VARIABLES = {
    "PYTHONHASHSEED": "0",
    "OMP_WAIT_POLICY": "passive",
    "KMP_BLOCKTIME": "0",
    "OPENBLAS_THREAD_TIMEOUT": "4",
}


def glibc_tunables(*ours: str) -> dict[str, str]:
    """The user's own come last, and so win."""
    return {"GLIBC_TUNABLES": ":".join(filter(None, [*ours, os.environ.get("GLIBC_TUNABLES")]))}


def as_samples(counts: Sequence[float], jitter: float = 0) -> list[float]:
    """One sample if most counts agree. Otherwise all, whose spread has it judged as noisy."""
    middle = statistics.median_low(counts)
    near = sum(abs(each - middle) <= max(jitter, middle * COUNT_TOLERANCE / 4) for each in counts)
    return [float(middle)] if 3 * near > 2 * len(counts) else list(map(float, counts))
