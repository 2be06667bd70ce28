"""`peak_memory` against known allocations, and `device_time` against a bare CUPTI trace.

    python benchmarks/instruments.py [cuda]

Needs memray, PyTorch and cc, and for cuda a cuda extra and Triton. This file is also the suite.
"""

import ctypes
import json
import mmap
import subprocess
import sys
import tempfile
from pathlib import Path

from other_libraries import tensor, triton_kernels
from reporting import COMMAND, print_table, timed, verdict

import kerneltrend as kt
from collector.backends import open_backend

MB = 10**6
TRACED_CALLS = 200


def in_a_c_library(size):
    source = f"#include <stdlib.h>\nvoid work(void) {{ free(malloc({size})); }}"
    with tempfile.TemporaryDirectory() as folder:
        command = [
            "cc",
            "-O0",
            "-fno-builtin",
            "-shared",
            "-fPIC",
            "-xc",
            "-",
            "-o",
            f"{folder}/so",
        ]
        subprocess.run(command, input=source.encode(), check=True)
        return ctypes.CDLL(f"{folder}/so").work


def two_at_once_then_one(xp):
    def run():
        first, second = xp.ones(10 * MB, "uint8"), xp.ones(20 * MB, "uint8")
        del first, second
        return xp.ones(25 * MB, "uint8")

    return run


def beside_a_large_input(ctx):
    x = ctx.random(20 * MB)
    return lambda: x[: MB // 8] + 1


def torch_sum(ctx):
    x = tensor(ctx, MB)
    return lambda: (x + x) + x


def cuda_malloc(ctx):
    runtime = ctx.xp.cuda.runtime
    return lambda: runtime.free(runtime.malloc(7 * MB))


# Name: the backends, the bytes, and what makes the call.
ALLOCATIONS = {
    "one array": ("cpu cuda", 80 * MB, lambda ctx: lambda: ctx.xp.ones(10 * MB)),
    "a small array": ("cpu cuda", 80_000, lambda ctx: lambda: ctx.xp.ones(10_000)),
    "two at once, then one": ("cpu cuda", 30 * MB, lambda ctx: two_at_once_then_one(ctx.xp)),
    "beside a large input": ("cpu cuda", MB, beside_a_large_input),
    "PyTorch temporaries": ("cpu cuda", 16 * MB, torch_sum),
    "a Python list": ("cpu", 8 * MB, lambda ctx: lambda: [None] * MB),
    "malloc in a C library": ("cpu", 7 * MB, lambda ctx: in_a_c_library(7 * MB)),
    "mmap": ("cpu", 7 * MB, lambda ctx: lambda: mmap.mmap(-1, 7 * MB).close()),
    "cudaMalloc": ("cuda", 7 * MB, cuda_malloc),
}


def on(shape, call):
    def make(ctx):
        x = ctx.random(*shape, dtype="float32")
        return lambda: call(x)

    return make


def torch_softmax(ctx):
    x = tensor(ctx, 2048, 2048)
    return lambda: x.softmax(1)


def triton_double(ctx):
    x, double = tensor(ctx, 1 << 22), triton_kernels().double
    out = x.clone()
    return lambda: double[(1 << 12,)](x, out, 1 << 22, BLOCK=1024)


LAUNCHES = {
    "add 1k": on([1024], lambda x: x + x),
    "sgemm 256": on([256, 256], lambda x: x @ x),
    "sgemm 2048": on([2048, 2048], lambda x: x @ x),
    "boolean indexing": on([1 << 20], lambda x: x[x > 0]),
    "a copy of 64 MB": on([1 << 24], lambda x: x.copy()),
    "PyTorch softmax": torch_softmax,
    "Triton": triton_double,
}


@kt.kernel(cases=lambda s: [{"which": k} for k, v in ALLOCATIONS.items() if s.backend in v[0]])
def allocates(ctx, which):
    return kt.Work(run=ALLOCATIONS[which][2](ctx))


@kt.kernel(which=list(LAUNCHES), backends="cuda")
def launches(ctx, which):
    return kt.Work(run=LAUNCHES[which](ctx))


def bare_trace():
    """The peer: PyTorch's profiler, which is another client of CUPTI."""
    import torch

    ctx, seconds = kt.Context(open_backend("cuda", 0), 1, "d", Path()), {}
    for name, make in LAUNCHES.items():
        call = make(ctx)
        for _ in range(TRACED_CALLS):
            call()
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(TRACED_CALLS):
                call()
                torch.cuda.synchronize()
        on_device = (e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA)
        seconds[name] = sum(each.device_time for each in on_device) / TRACED_CALLS / 1e6
    print(json.dumps(seconds))


def measured(backend, kernel, instruments):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        options = ["--backend", backend, "-k", kernel, "--measure", instruments, "--db", store]
        timed([*COMMAND, "run", Path(__file__).resolve(), *options], Path(folder))
        rows = kt.load(store).itertuples()
    return {(row.params.partition("which=")[2], row.metric): row.value for row in rows}


def compared(ours, truth):
    return [f"{ours / truth - 1:+.1%}", f"5%, {verdict(abs(ours / truth - 1) <= 0.05)}"]


def main(backend):
    found = measured(backend, "allocates", "peak_memory")
    rows = [(name, ALLOCATIONS[name][1], value) for (name, _), value in found.items()]
    print_table(
        ["call", "known bytes", "peak_memory", "off", "allowed"],
        [
            [name, f"{known:,}", f"{ours:,.0f}", *compared(ours, known)]
            for name, known, ours in rows
        ],
    )
    if backend == "cuda":
        found, table = measured(backend, "launches", "time,device_time"), []
        peer = json.loads(subprocess.check_output([sys.executable, __file__, "bare"]))
        for name, seconds in peer.items():
            ours = [found[name, each] for each in ("time", "call_time", "device_time")]
            figures = (f"{1e6 * each:.2f}" for each in (*ours, seconds))
            table.append([name, *figures, *compared(ours[-1], seconds)])
        titles = ["µs", "time", "call_time", "device_time", "bare trace", "off", "allowed"]
        print_table(titles, table)


if __name__ == "__main__":
    word = sys.argv[1] if sys.argv[1:] else "cpu"
    bare_trace() if word == "bare" else main(word)
