"""The kernels of the `polybench` suite."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import kerneltrend as kt
from collector.suites.libraries import in_turn
from collector.suites.polybench import kernels
from collector.suites.polybench.definitions import DEFINITIONS, SIZE_NAMES, function_name
from collector.suites.polybench.inputs import random_inputs
from collector.suites.polybench.toolbox import TOOLBOXES

_BYTES_PER_INPUT_ELEMENT = 80  # the input, its spare, outputs, and the reference's temporaries


def cases_of(kernel: str, selection: kt.Selection) -> Iterator[dict[str, Any]]:
    for size in selection.sizes(SIZE_NAMES, default=["medium"]):
        if DEFINITIONS[kernel].flops is None:
            yield {"size": size}
        else:
            yield from ({"size": size, "precision": p} for p in selection.precisions("sd", "d"))


def set_up(kernel: str, ctx: kt.Context, size: str) -> kt.Work:
    definition, name = DEFINITIONS[kernel], function_name(kernel)
    dimensions = definition.at(size)
    steps = [dimensions["t"]] if "t" in dimensions else []
    ctx.require_memory(_BYTES_PER_INPUT_ELEMENT * sum(map(math.prod, definition.shapes(size))))
    inputs = random_inputs(kernel, size, ctx)

    def expect() -> Any:
        from collector.suites.polybench import reference  # slow to import, and `list` needs none

        copies = [each.astype("float64" if definition.flops else each.dtype) for each in inputs]
        return getattr(reference, name)(ctx.xp, *steps, *copies)

    overwritten = [inputs[index] for index in definition.overwritten()]
    restores = [partial(ctx.xp.copyto, each, each.copy()) for each in overwritten]
    return kt.Work(
        run=in_turn(*getattr(kernels, name)(TOOLBOXES[ctx.backend](ctx), *steps, *inputs)),
        expect=expect,
        reset=in_turn(restores) if restores else None,
        rtol=_tolerance(kernel, steps[0], ctx.precision) if steps else None,
        flops=definition.flops(*dimensions.values()) if definition.flops else None,
    )


def _tolerance(kernel: str, steps: int, precision: str) -> float | None:
    """Rounding adds up over the time steps. These are about four times the worst error seen."""
    if precision == "d":
        return 1e-9 if kernel == "adi" else None
    per_step = {"adi": 3e-6, "fdtd-2d": 2e-8 * max(steps, 150)}.get(kernel, 4e-7)
    return max(1e-4, per_step * steps)


for name in DEFINITIONS:
    declare = kt.kernel(name=name, cases=partial(cases_of, name), backends=TOOLBOXES)
    declare(partial(set_up, name))
