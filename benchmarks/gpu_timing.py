"""kerneltrend's GPU timing beside CUPTI, CuPy, Triton, nvbench and a bare cuBLAS loop.

    python benchmarks/gpu_timing.py

Needs a GPU, a cuda extra, torch, triton and cuda-bench. Takes about three minutes.
Each tool runs in a process of its own, one after the other. This file is also the suite.
"""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from reporting import measured_on_gpu, print_table, timed, verdict

import kerneltrend as kt

# Name: type and order. All but the first are matrix products.
KERNELS = {
    "add 1k": ("float32", 1024),
    "sgemm 64": ("float32", 64),
    "sgemm 256": ("float32", 256),
    "dgemm 1024": ("float64", 1024),
    "zgemm 2048": ("complex128", 2048),
}
SWEEP = [
    (m, k, n) for m in range(32, 161, 32) for k in range(32, 161, 32) for n in (32, 64, 96, 128)
]
PEAK_ORDER = 4096
PEAK_TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}


def random_array(shape: tuple[int, ...], dtype: str) -> Any:
    import cupy

    real, imaginary = cupy.random.RandomState(0).uniform(-1, 1, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def product(m: int, k: int, n: int, dtype: str) -> Callable[[], Any]:
    import cupy

    a, b, c = (random_array(shape, dtype) for shape in ((m, k), (k, n), (m, n)))
    return lambda: cupy.matmul(a, b, out=c)


def call_of(name: str) -> Callable[[], Any]:
    import cupy

    dtype, n = KERNELS[name]
    if "gemm" in name:
        return product(n, n, n, dtype)
    x, y = random_array((n,), dtype), random_array((n,), dtype)
    return lambda: cupy.add(x, x, out=y)


@kt.kernel(which=list(KERNELS))
def five(ctx: kt.Context, which: str) -> kt.Work:
    return kt.Work(run=call_of(which))


def python_peers(output: str) -> None:
    import cupyx.profiler
    import torch
    import triton.testing

    results: dict[str, dict[str, float]] = {name: {} for name in KERNELS}
    calls = {name: call_of(name) for name in KERNELS}
    for name, call in calls.items():
        times = cupyx.profiler.benchmark(call, n_repeat=200).gpu_times
        results[name]["cupy"] = float(np.median(times))
        results[name]["triton"] = triton.testing.do_bench(call, return_mode="median") / 1e3
    for name, call in calls.items():  # last, since CUPTI slows launches from then on
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(50):
                call()
            torch.cuda.synchronize()
        durations: dict[str, list[float]] = {}
        for event in profile.events():
            if event.device_type == torch.autograd.DeviceType.CUDA:
                durations.setdefault(event.name, []).append(event.device_time / 1e6)
        per_call = {k: round(len(each) / 50) for k, each in durations.items()}
        results[name]["cupti"] = sum(
            statistics.median(durations[k]) * n for k, n in per_call.items()
        )
        results[name]["launches"] = sum(per_call.values())
    Path(output).write_text(json.dumps(results))


def nvbench(output: str, which: str) -> None:
    import cuda.bench as bench
    import cupy

    def measure(state: Any) -> None:
        name = state.get_string("case")
        call = call_of(name) if which == "five" else product(*SWEEP[int(name)], "float32")
        stream = cupy.cuda.Stream.from_external(state.get_stream())
        cupy.cuda.Device().synchronize()
        with stream:
            call()  # cuBLAS allocates on first use, which would deadlock nvbench's gate
            stream.synchronize()
            state.exec(lambda launch: call())

    cases = list(KERNELS) if which == "five" else [str(i) for i in range(0, len(SWEEP), 10)]
    bench.register(measure).add_string_axis("case", cases)
    bench.run_all_benchmarks(["nvbench", "--quiet", "--json", output])


def bare_cublas(output: str) -> None:
    import cupy
    from nvmath.bindings import cublas

    handle, n, seconds = cublas.create(), PEAK_ORDER, {}
    for letter, dtype in PEAK_TYPES.items():
        a, b, c = (random_array((n, n), dtype) for _ in range(3))
        alpha, beta = np.array(1 + 1j if letter in "cz" else 1, dtype), np.array(0, dtype)
        arguments = (handle, 0, 0, n, n, n, alpha.ctypes.data, a.data.ptr, n, b.data.ptr, n)
        gemm, loops = getattr(cublas, f"{letter}gemm"), []
        for _ in range(6):  # the first warms up
            start, stop = cupy.cuda.Event(), cupy.cuda.Event()
            start.record()
            for _ in range(10):
                gemm(*arguments, beta.ctypes.data, c.data.ptr, n)
            stop.record()
            stop.synchronize()
            loops.append(cupy.cuda.get_elapsed_time(start, stop) / 1e4)
        seconds[letter] = statistics.median(loops[1:])
    Path(output).write_text(json.dumps(seconds))


def peer(folder: Path, function: Callable[..., None], *arguments: str) -> tuple[Any, float]:
    output = folder / "peer.json"
    wall_s = timed(
        [sys.executable, Path(__file__).resolve(), function.__name__, output, *arguments]
    )
    return json.loads(output.read_text()), wall_s


def nvbench_seconds(state: dict[str, Any], tag: str) -> float:
    found = [each["data"] for each in state["summaries"] if each["tag"] == tag]
    return next(float(item["value"]) for item in found[0] if item["name"] == "value")


def accuracy(folder: Path) -> None:
    frame, _ = measured_on_gpu(folder, Path(__file__).resolve())
    print(frame.processor.iloc[0], frame.environment.iloc[0], sep="\n")
    peers, _ = peer(folder, python_peers)
    states = peer(folder, nvbench, "five")[0]["benchmarks"][0]["states"]
    rows = []
    for name, state in zip(KERNELS, states, strict=True):
        own, truth = frame[frame.params.str.contains(name)].value.item(), peers[name]["cupti"]
        others = [peers[name]["cupy"], peers[name]["triton"]]
        others += [nvbench_seconds(state, f"nv/{kind}/time/gpu/mean") for kind in ("cold", "batch")]
        figures = [f"{seconds * 1e6:.2f}" for seconds in (truth, own, own - truth, *others)]
        met = abs(own - truth) <= max(2.5e-6, 0.02 * truth)
        rows.append([name, peers[name]["launches"], *figures, verdict(met)])
    titles = ["µs", "launches", "CUPTI", "kerneltrend", "error", "CuPy", "Triton", "nvbench cold"]
    print_table([*titles, "nvbench batch", "within 2.5 µs or 2%"], rows)


def sweep_cost(folder: Path) -> None:
    (folder / "sweep.csv").write_text("".join(f"n,n,{m},{k},{n},1,0\n" for m, k, n in SWEEP))
    frame, own_s = measured_on_gpu(
        folder, "gemm", "--precision", "s", "--", "--params", "sweep.csv"
    )
    result, peer_s = peer(folder, nvbench, "sweep")
    own_count, peer_count = (frame.status == "ok").sum(), len(result["benchmarks"][0]["states"])
    ratio = (peer_s / peer_count) / (own_s / own_count)
    print_table(
        ["sweep of small GEMMs", "cases", "wall s", "s per case", "at most 1/20"],
        [
            ["nvbench", peer_count, f"{peer_s:.1f}", f"{peer_s / peer_count:.3f}", ""],
            ["kerneltrend", own_count, f"{own_s:.1f}", f"{own_s / own_count:.3f}",
             f"1/{ratio:.0f}, {verdict(ratio >= 20)}"],
        ],
    )  # fmt: skip


def peak(folder: Path) -> None:
    (folder / "peak.csv").write_text(f"n,n,{PEAK_ORDER},{PEAK_ORDER},{PEAK_ORDER},1,0\n")
    frame, _ = measured_on_gpu(
        folder, "gemm", "--precision", "s,d,c,z", "--", "--params", "peak.csv"
    )
    bare, _ = peer(folder, bare_cublas)
    rows = []
    for letter, bare_s in bare.items():
        own = frame[frame.params.str.contains(f"precision={letter}")].iloc[0]
        rates = [f"{own.flops / seconds / 1e12:.1f}" for seconds in (bare_s, own.value)]
        share = bare_s / own.value
        rows.append([f"{letter}gemm", *rates, f"{share:.1%}, {verdict(share >= 0.98)}"])
    print_table([f"TFLOP/s at n = {PEAK_ORDER}", "bare loop", "kerneltrend", "at least 98%"], rows)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        globals()[sys.argv[1]](*sys.argv[2:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for part in (accuracy, peak, sweep_cost):
                part(Path(scratch))
