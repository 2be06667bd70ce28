"""Whether the references change a kernel's time, whether it changes theirs, and what they cost.

    python benchmarks/reference_bias.py [SECONDS FOR EACH KERNEL]

Short bursts of samples with and without references alternate in one process, so that both meet the
same machine. Every kernel is compared with a plain Python loop in the same way.
"""

import gc
import math
import os
import random
import statistics
import sys
import time
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from reporting import print_table
from threadpoolctl import threadpool_limits

from collector.backends import open_backend
from collector.engine.references import aftereffect, read_references
from collector.instruments.time import Time

BACKEND = open_backend("cpu", 0)
RANDOM = np.random.default_rng(0)
SMALL, SQUARE, LARGE = (RANDOM.random((n, n)) for n in (64, 256, 1400))
IN_L1, IN_L2 = RANDOM.random(4000), RANDOM.random(200_000)
WORDS = [str(number) for number in RANDOM.integers(10**6, size=2000)]
COINS = (RANDOM.random(3000) < 0.5).tolist()

# The call, what precedes it, and its threads.
KERNELS = {
    "empty call": (lambda: None, None, 1),
    "Python loop": (lambda: sum(i * i for i in range(500)), None, 1),
    "branches": (lambda: [1 if coin else 0 for coin in COINS], None, 1),
    "dict, sorted": (lambda: sorted({word: len(word) for word in WORDS}), None, 1),
    "sum in L1": (IN_L1.sum, None, 1),
    "sum in L2": (IN_L2.sum, None, 1),
    "sum of 16 MB": (LARGE.sum, None, 1),
    "new 1.6 MB array": (lambda: IN_L2 + 1, None, 1),
    "sort": (lambda: np.sort(IN_L1), None, 1),
    "64 × 64 product": (lambda: SMALL @ SMALL, None, 1),
    "256 × 256 product, 2 threads": (lambda: SQUARE @ SQUARE, None, 2),
    "long call": (lambda: LARGE @ LARGE[:, :200], None, 1),
    "sum, cold cache": (IN_L2.sum, BACKEND.flush_cache, 1),
}


def log_time(timer: Time, with_references: bool, samples: int) -> float:
    times = []
    for _ in range(samples):
        if with_references:
            read_references()
        times.append(timer.sample())
    return math.log(times[-1])


def reading_after(timer: Time) -> float:
    for _ in range(1 if timer.prepare else 2):
        timer.sample()
    return read_references()


def net_reading_after(timer: Time) -> float:
    reading = reading_after(timer)
    return reading - aftereffect(reading)


def in_turn(one, other, seconds: float) -> str:
    """The median of one over the other, and its standard error."""
    deadline, differences = time.perf_counter() + seconds, []
    while time.perf_counter() < deadline or len(differences) < 8:
        first_is_one = random.random() < 0.5
        first, second = (one(), other()) if first_is_one else (other(), one())
        differences.append(first - second if first_is_one else second - first)
    low, median, high = statistics.quantiles(differences)
    return f"{median:+.2%} ± {0.93 * (high - low) / math.sqrt(len(differences)):.2%}"


def row(name: str, seconds: float) -> list[str]:
    run, prepare, threads = KERNELS[name]
    plain = Time(BACKEND, KERNELS["Python loop"][0], None, None)
    with threadpool_limits(threads):
        timer = Time(BACKEND, run, prepare, None)
        burst = 1 if prepare else 2
        bias = in_turn(
            lambda: log_time(timer, True, burst), lambda: log_time(timer, False, burst), seconds
        )
        if threads > 1:
            return [name, bias, "not recorded", ""]
        effects = [
            in_turn(partial(read, timer), partial(read, plain), seconds / 2)
            for read in (reading_after, net_reading_after)
        ]
    return [name, bias, *effects]


def cost_of_a_reading() -> float:
    start = time.perf_counter()
    read_references()
    return time.perf_counter() - start


if __name__ == "__main__":
    gc.disable()
    seconds = float(sys.argv[1]) if sys.argv[1:] else 6
    rows = [row(name, seconds) for name in KERNELS]
    print_table(
        ["kernel", "its time, with references", "their time, after it", "less the aftereffect"],
        rows,
    )
    cost_s = statistics.median(cost_of_a_reading() for _ in range(5000))
    print(f"\nA reading takes {cost_s * 1e6:.0f} µs.")
