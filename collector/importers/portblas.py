"""What portBLAS's GEMM benchmarks put into Google Benchmark's names, counters and labels."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from results_db.model.names import format_params, parse_pairs
from results_db.model.records import Case

COUNTER_UNITS = {
    f"{statistic}_{clock}_time": "ns"
    for statistic in ("best", "avg")
    for clock in ("event", "overall")
}
_PRECISIONS = {
    "float": "s",
    "double": "d",
    "half": "float16",
    "complex<float>": "c",
    "complex<double>": "z",
}
_FIELDS = {"gemm": 5, "gemm_batched": 7, "gemm_batched_strided": 9}
# Counters that repeat a parameter, or totals that grow with the number of iterations.
_NOT_FIGURES = re.compile(r"[mnk]|batch_size|stride_._mul|beta(_real|_imag)?|total_\w+_time")


def parameters(function: str, parts: Sequence[str]) -> tuple[str, dict[str, str]] | None:
    """The kernel and parameters as our own gemm suite spells them, if the name is portBLAS's."""
    found = re.fullmatch(r"BM_G(emm\w*)<(.+)>", function)
    kernel = f"g{found[1]}" if found else ""
    if not found or kernel not in _FIELDS or len(parts) - _FIELDS[kernel] not in (0, 1):
        return None
    if not {*parts[:2]} <= {"n", "t", "c"}:
        return None
    params = {"precision": _PRECISIONS.get(found[2], found[2]), "trans": parts[0] + parts[1]}
    params |= dict(zip(("m", "k", "n", "batch"), parts[2 : _FIELDS[kernel]], strict=False))
    if kernel == "gemm_batched":
        params["layout"] = parts[6]
    elif kernel == "gemm_batched_strided":
        params["strides"] = "x".join(parts[6:9])
    return kernel, params | ({"memory": parts[-1]} if len(parts) > _FIELDS[kernel] else {})


def refined(case: Case, row: Mapping[str, Any]) -> tuple[Case, dict[str, Any]]:
    """β and the library are not in the name, so rows of one name can be different cases."""
    if case.kernel not in _FIELDS or "n_fl_ops" not in row:
        return case, dict(row)
    # beta_imag is ignored, since portBLAS writes the real part there too.
    more = {
        "beta": row.get("beta", row.get("beta_real")),
        "library": label_of([row]).get("@backend"),
    }
    params = parse_pairs(case.params) | {key: v for key, v in more.items() if v is not None}
    figures = {key: value for key, value in row.items() if not _NOT_FIGURES.fullmatch(key)}
    return case._replace(params=format_params(params)), figures


def label_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """The first label of `key=value` pairs. A value may hold commas."""
    label = next((str(row["label"]) for row in rows if "=" in str(row.get("label", ""))), "")
    pairs = (pair.partition("=") for pair in re.split(r",(?=@?\w+=)", label))
    return {key: value for key, _, value in pairs}
