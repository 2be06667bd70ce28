"""Small Triton kernels for the suites of flattering and of awkward kernels."""

import triton
import triton.language as tl


@triton.jit
def double(x, out, length, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < length), mask=at < length)


@triton.jit
def total(x, out, BLOCK: tl.constexpr):
    tl.atomic_add(out, tl.sum(tl.load(x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))))


tuned_double = triton.autotune(
    [triton.Config({"BLOCK": size}) for size in (128, 1024)], key=["length"]
)(double)
