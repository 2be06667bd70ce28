"""A GPU's measured roofs beside the best that a bare copy and bare cuBLAS loops reach.

    python benchmarks/roofs.py

Needs a cuda extra, and PyTorch, through which the bare loops call cuBLAS.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from reporting import COMMAND, print_table, timed, verdict

from results_db.model.decisions import Decisions
from results_db.store.roofs import stored_roofs

ORDER, VECTOR_BYTES = 8192, 1 << 30
TYPES = {"d": "float64", "s": "float32", "tf32": "float32"} | {
    x: x for x in ("float16", "bfloat16")
}


def least_seconds(call: Callable[[], object]) -> float:
    """Loops are short and come after a rest, since a GPU at its power limit slows down."""
    import torch

    found = []
    for calls in (1, 2, 5) * 3:
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        time.sleep(0.05)
        call()  # it hides the launch of the next
        start.record()
        for _ in range(calls):
            call()
        stop.record()
        stop.synchronize()
        found.append(start.elapsed_time(stop) / 1e3 / calls)
    return min(found)


def bare_rates() -> dict[str, float]:
    import torch

    x, y = torch.rand(2, VECTOR_BYTES // 8, dtype=torch.float64, device="cuda")
    rates = {"bandwidth": 2 * VECTOR_BYTES / least_seconds(partial(y.copy_, x))}
    for name, dtype in TYPES.items():
        torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
        a, b, c = (2 * torch.rand(3, ORDER, ORDER, device="cuda") - 1).to(getattr(torch, dtype))
        seconds = min(least_seconds(partial(torch.mm, a, other, out=c)) for other in (b, b.T))
        rates[name] = 2 * ORDER**3 / seconds
    return rates


with tempfile.TemporaryDirectory() as folder:
    wall_s = timed(
        [*COMMAND, "run", "roofline", "--backend", "cuda", "--db", "store"], Path(folder)
    )
    ((device, roof),) = stored_roofs(Path(folder, "store"), Decisions()).of_devices.items()
print(f"{device.machine.processor}: the suite took {wall_s:.0f} s")
own, rows = roof.peaks | {"bandwidth": roof.bandwidth}, []
for name, bare in bare_rates().items():
    share = own.get(name, 0) / bare
    figures = [f"{each / 1e12:.4g}" for each in (bare, own.get(name, 0))]
    rows.append([name, *figures, f"{share:.1%}, {verdict(abs(share - 1) <= 0.05)}"])
print_table(["TB/s or TFLOP/s", "bare", "roof", "within 5%"], rows)
