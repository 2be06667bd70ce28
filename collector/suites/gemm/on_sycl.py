"""The GEMM calls on a SYCL device, through dpnp's `matmul`. Each works in place on `c`."""

from functools import partial
from typing import Any

import dpnp

from collector.suites.gemm.problem import Problem
from collector.suites.libraries import Call, in_turn
from collector.suites.libraries.sycl import gemm_steps

UNSUPPORTED = {"bfloat16": "dpnp has no bfloat16"}


def gemm(problem: Problem, a: Any, b: Any, c: Any) -> Call:
    """dpnp cannot ask for a conjugate transpose, so the call first conjugates into a spare."""
    steps: list[Call] = []
    operands = []
    layouts = problem.layouts()
    for letter, layout, buffer in zip(problem.trans, layouts, (a, b), strict=False):
        matrices = layout.view(dpnp, buffer)
        if letter == "c" and buffer.dtype.kind == "c":
            spare = layout.view(dpnp, dpnp.empty_like(buffer))
            distinct = slice(None if layout.batch_step else 1)
            steps.append(partial(dpnp.conj, matrices[distinct], out=spare[distinct]))
            matrices = spare
        operands.append(matrices if letter == "n" else matrices.mT)
    left, right = operands
    steps += gemm_steps(problem.alpha, left, right, problem.beta, layouts[2].view(dpnp, c))
    return in_turn(steps, c)


gemm_batched = gemm_batched_strided = gemm_interleaved = gemm
