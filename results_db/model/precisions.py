"""The precisions a kernel can be measured in."""

from results_db.model.errors import unknown_name

DTYPE_NAMES = {
    "s": "float32",
    "d": "float64",
    "c": "complex64",
    "z": "complex128",
    "float16": "float16",
    "bfloat16": "bfloat16",
}
_SPELLINGS = (
    {name: name for name in DTYPE_NAMES}
    | {dtype: name for name, dtype in DTYPE_NAMES.items()}
    | {"float": "s", "single": "s", "fp32": "s", "f32": "s", "double": "d", "fp64": "d", "f64": "d"}
    | {"half": "float16", "fp16": "float16", "f16": "float16", "bf16": "bfloat16"}
)


def precision_name(spelling: object) -> str:
    """Our name for a precision given by any alias, or as a NumPy or PyTorch type."""
    text = str(getattr(spelling, "__name__", spelling)).strip().removeprefix("torch.")
    if text.lower() not in _SPELLINGS:
        raise unknown_name("precision", text, _SPELLINGS)
    return _SPELLINGS[text.lower()]
