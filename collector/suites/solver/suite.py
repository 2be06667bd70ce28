"""The kernels of the `solver` suite, over the size sweeps of rocSOLVER's benchmarks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import kerneltrend as kt
from collector.suites.libraries import BACKENDS
from collector.suites.solver.routines import ROUTINES, set_up

# First, last and step of n; for batches, their size too.
_SINGLE = {
    "small": [(2, 58, 8), (64, 224, 32), (256, 960, 64)],
    "medium": [(1024, 1984, 64), (2048, 3968, 128)],
    "large": [(4096, 7936, 256), (8192, 12288, 512)],
}
_BATCHED = {
    "small": [(2, 62, 4, 5000), (72, 160, 8, 2500)],
    "medium": [(168, 256, 8, 2500), (272, 512, 16, 1000)],
    "large": [(544, 1024, 32, 500), (1088, 2048, 64, 50)],
}
# Points of the small sweep, so that a quick run and a full one continue the same series.
_QUICK_SINGLE = [(64, 256, 192)]
_QUICK_BATCHED = [(14, 30, 16, 5000)]


def cases_of(batched: bool, selection: kt.Selection) -> Iterator[dict[str, Any]]:
    sweeps, quick = (_BATCHED, _QUICK_BATCHED) if batched else (_SINGLE, _QUICK_SINGLE)
    spans: list[Any] = [span for size in selection.sizes(sweeps) for span in sweeps[size]]
    for precision in selection.precisions("sdcz", default="d"):
        for first, last, step, *batch in spans or quick:
            for n in range(first, last + 1, step):
                yield {"n": n, "precision": precision} | ({"batch": batch[0]} if batch else {})


for name, routine in ROUTINES.items():
    cases = partial(cases_of, name.endswith("_batched"))
    declare = kt.kernel(name=name, cases=cases, backends=BACKENDS, **routine.variants)
    declare(partial(set_up, name))
