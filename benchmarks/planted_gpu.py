"""Ten small projects, each with one planted GPU regression, for explanations.py.

They need CuPy, PyTorch, Triton and Numba's CUDA target (numba-cuda).
"""

from dataclasses import dataclass
from typing import Any

from planted_cpu import Planted, kernel_suite


@dataclass(frozen=True)
class OnGpu(Planted):
    reasons: list[str]
    named: str = ""  # part of the first row's name, where that is certain

    def accepts(self, row: dict[str, Any]) -> bool:
        return row["reason"] in self.reasons and self.named in row["name"]


def tensors(**shapes: tuple[int, ...]) -> str:
    """The set-up of a single-precision tensor of each shape."""
    return "\n".join(
        f'{name} = torch.from_dlpack(ctx.random{shape}.astype("float32")).clone()'
        for name, shape in shapes.items()
    )


# A slower kernel

OCEAN = '''\
import cupy as cp
import numpy as np

add_waves = cp.RawKernel(
    """
extern "C" __global__ void add_waves(const float* x, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float at = x[i], height = 0;
    for (int k = 1; k <= 32; k++) height += __sinf(0.1f * k * at);
    out[i] = height;
}
""",
    "add_waves",
)

def surface(x):
    moved = x + np.float32(0.25)
    heights = cp.empty_like(x)
    add_waves(((x.size + 255) // 256,), (256,), (moved, heights, np.int32(x.size)))
    return cp.maximum(cp.tanh(heights), np.float32(0))
'''
double_precision_sine = OnGpu(
    "double_precision_sine",
    "CuPy",
    {"ocean.py": OCEAN}
    | kernel_suite("ocean", 'x = ctx.random(1 << 22).astype("float32")', "ocean.surface(x)"),
    [("ocean.py", "__sinf(0.1f * k * at)", "sin(0.1 * k * at)")],
    reasons=["cost"],
    named="add_waves",
)

ROD = """\
from numba import cuda

@cuda.jit
def conductivity(material, k):
    i = cuda.grid(1)
    if i < k.size:
        k[i] = 0.1 + 0.2 * material[i] * material[i]

@cuda.jit
def diffuse(old, k, new):
    i = cuda.grid(1)
    if i < old.size:
        left, right = old[max(i - 1, 0)], old[min(i + 1, old.size - 1)]
        new[i] = old[i] + k[i] * (left - 2 * old[i] + right)

@cuda.jit
def to_kelvin(celsius, out):
    i = cuda.grid(1)
    if i < out.size:
        out[i] = celsius[i] + 273.15

def shape(size, threads=256):
    return (size + threads - 1) // threads, threads

def simulate(start, material, k, a, b, out):
    size, old = start.size, start
    conductivity[shape(size)](material, k)
    for new in (a, b, a, b):
        diffuse[shape(size)](old, k, new)
        old = new
    to_kelvin[shape(size)](old, out)
    return out
"""
ROD_FILES = {"rod.py": ROD} | kernel_suite(
    "numba.cuda, rod",
    "arrays = [numba.cuda.to_device(ctx.random(1 << 22).get()) for _ in range(6)]",
    "rod.simulate(*arrays)",
)
tiny_blocks = OnGpu(
    "tiny_blocks",
    "Numba",
    ROD_FILES,
    [("rod.py", "to_kelvin[shape(size)]", "to_kelvin[shape(size, 16)]")],
    reasons=["launch shape"],
    named="to_kelvin",
)

# Another kernel chosen

PERCEPTRON = """\
import torch

torch.set_float32_matmul_precision("high")

def forward(x, weights):
    normal = torch.nn.functional.layer_norm(x, x.shape[-1:])
    hidden = torch.nn.functional.gelu(normal @ weights)
    return torch.softmax(hidden + x, dim=-1)
"""
tensor_cores_off = OnGpu(
    "tensor_cores_off",
    "PyTorch",
    {"perceptron.py": PERCEPTRON}
    | kernel_suite(
        "perceptron, torch",
        tensors(x=(2048, 2048), weights=(2048, 2048)),
        "perceptron.forward(x, weights)",
    ),
    [("perceptron.py", '"high"', '"highest"')],
    reasons=["replaced"],
)

ROW_SHARES = """\
import triton
import triton.language as tl

NARROW = 32

@triton.jit
def row_sums_wide(x, out, width, BLOCK: tl.constexpr):
    row, at = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(x + row * width + at, mask=at < width, other=0.0)
    tl.store(out + row, tl.sum(values, axis=0))

@triton.jit
def row_sums_narrow(x, out, height, width, ROWS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    total = tl.zeros([ROWS], dtype=tl.float32)
    for column in range(0, width):
        total += tl.load(x + rows * width + column, mask=rows < height, other=0.0)
    tl.store(out + rows, total, mask=rows < height)

def sums(x):
    height, width = x.shape
    out = x.new_empty(height)
    if width <= NARROW:
        row_sums_narrow[(triton.cdiv(height, 128),)](x, out, height, width, ROWS=128)
    else:
        row_sums_wide[(height,)](x, out, width, BLOCK=triton.next_power_of_2(width))
    return out

def shares(x):
    weights = x.exp()
    return weights / sums(weights)[:, None]
"""
wrong_threshold = OnGpu(
    "wrong_threshold",
    "Triton",
    {"row_shares.py": ROW_SHARES}
    | kernel_suite("row_shares, torch", tensors(x=(4096, 2048)), "row_shares.shares(x)"),
    [("row_shares.py", "NARROW = 32", "NARROW = 3200")],
    reasons=["replaced"],
    named="row_sums",
)

# More launches

launch_in_loop = OnGpu(
    "launch_in_loop",
    "Numba",
    ROD_FILES,
    [
        (
            "rod.py",
            "    conductivity[shape(size)](material, k)\n    for new in (a, b, a, b):\n",
            "    for new in (a, b, a, b):\n        conductivity[shape(size)](material, k)\n",
        )
    ],
    reasons=["calls"],
    named="conductivity",
)

GATED = """\
import torch

def block(x, gate):
    return torch.sigmoid(gate) * x

def forward(x, gate):
    for _ in range(4):
        x = block(x, gate)
    return torch.softmax(x, dim=-1)
"""
GATED_FILES = {"gated.py": GATED} | kernel_suite(
    "gated, torch", tensors(x=(4096, 2048), gate=(4096, 2048)), "gated.forward(x, gate)"
)
guard_against_nans = OnGpu(
    "guard_against_nans",
    "PyTorch",
    GATED_FILES,
    [("gated.py", "torch.sigmoid(gate) * x", "torch.sigmoid(gate) * torch.nan_to_num(x)")],
    reasons=["added"],
)

# A new copy or synchronisation

FLAT_FIELD = """\
import cupy as cp
import cupyx

class Corrector:
    def __init__(self, gains):
        self.host = cupyx.empty_pinned(gains.shape, gains.dtype)
        self.host[...] = gains
        self.device = cp.empty(gains.shape, gains.dtype)
        self.stale = True

    def gains(self):
        if self.stale:
            self.device.set(self.host)
            self.stale = False
        return self.device

    def correct(self, frame):
        return cp.sqrt(cp.abs(frame * self.gains()))
"""
upload_in_every_call = OnGpu(
    "upload_in_every_call",
    "CuPy",
    {"flat_field.py": FLAT_FIELD}
    | kernel_suite(
        "flat_field",
        """
        frame = ctx.random(2048, 2048)
        corrector = flat_field.Corrector(ctx.random(2048, 2048).get())
        """,
        "corrector.correct(frame)",
    ),
    [("flat_field.py", "            self.stale = False\n", "")],
    reasons=["copy"],
)

leftover_synchronize = OnGpu(
    "leftover_synchronize",
    "PyTorch",
    GATED_FILES,
    [
        (
            "gated.py",
            "x = block(x, gate)\n",
            "x = block(x, gate)\n        torch.cuda.synchronize()\n",
        )
    ],
    reasons=["synchronisation"],
)

# Host overhead. Both sides read a number back, since only then does a time include the host's.

RISK = """\
import copy

import cupy as cp

SETTINGS = {
    "floor": -0.5,
    "desks": [{"name": f"desk{i}", "limits": [i, 2 * i]} for i in range(150)],
}

def settings(**overrides):
    return copy.copy(SETTINGS) | overrides

def expected_loss(returns):
    chosen = settings(scale=2.0)
    losses = cp.maximum(returns, chosen["floor"]) * chosen["scale"]
    return float(cp.exp(losses).sum()) / returns.size
"""
copied_settings = OnGpu(
    "copied_settings",
    "CuPy",
    {"risk.py": RISK}
    | kernel_suite("risk", "returns = ctx.random(1 << 22)", "risk.expected_loss(returns)"),
    [("risk.py", "copy.copy(", "copy.deepcopy(")],
    reasons=["host"],
)

DISTANCE = """\
import functools

import triton
import triton.language as tl

@triton.jit
def squared_gaps(x, y, out, length, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + at, mask=at < length, other=0.0)
    b = tl.load(y + at, mask=at < length, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum((a - b) * (a - b), axis=0))

@functools.cache
def best_block(length):
    def cost(block):
        blocks = -(-length // block)
        return sum(-(-blocks // units) * (block + 64) for units in range(1, 1000))

    return min((128, 256, 512, 1024, 2048), key=cost)

def distance(x, y):
    block = best_block(x.numel())
    parts = x.new_empty(triton.cdiv(x.numel(), block))
    squared_gaps[(parts.numel(),)](x, y, parts, x.numel(), BLOCK=block)
    return parts.sum().sqrt().item()
"""
planning_in_every_call = OnGpu(
    "planning_in_every_call",
    "Triton",
    {"distances.py": DISTANCE}
    | kernel_suite(
        "distances, torch", tensors(x=(1 << 23,), y=(1 << 23,)), "distances.distance(x, y)"
    ),
    [("distances.py", "@functools.cache\n", "")],
    reasons=["host"],
)

GPU_CASES = [
    double_precision_sine,
    tiny_blocks,
    tensor_cores_off,
    wrong_threshold,
    launch_in_loop,
    guard_against_nans,
    upload_in_every_call,
    leftover_synchronize,
    copied_settings,
    planning_in_every_call,
]
