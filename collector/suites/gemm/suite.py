"""The kernels of the `gemm` suite."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import kerneltrend as kt
from collector.suites.gemm.shapes import SIZES, named_shapes, read_parameter_file
from collector.suites.gemm.work import gemm_work
from collector.suites.libraries import BACKENDS
from results_db.model.precisions import DTYPE_NAMES


def cases_of(kernel: str, selection: kt.Selection) -> Iterator[dict[str, Any]]:
    files = selection.option("params", read_parameter_file)
    from_files = [shape for file in files for shape in file]
    sizes = selection.sizes(SIZES, default=[] if from_files else ["small"])
    for precision in selection.precisions(DTYPE_NAMES, default=["s", "d"]):
        is_complex = precision in ("c", "z")
        named = [shape for size in sizes for shape in named_shapes(size, is_complex)]
        for shape in (*named, *from_files):
            if shape.kernel == kernel:
                real_parts = {name: shape.params[name].real for name in ("alpha", "beta")}
                yield shape.params | {"precision": precision} | ({} if is_complex else real_parts)


for name in ("gemm", "gemm_batched", "gemm_batched_strided"):
    declare = kt.kernel(name=name, cases=partial(cases_of, name), backends=BACKENDS)
    declare(partial(gemm_work, name))
