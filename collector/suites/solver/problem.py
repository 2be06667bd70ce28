"""The buffers of one solver case, which the backend fills and the check reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import kerneltrend as kt


@dataclass
class Problem:
    """Every array starts with the batch's axis, and its matrices are column-major.

    Outputs start as NaN or -1, so that nothing passes a check without having been written.
    """

    ctx: kt.Context
    batch: int
    m: int
    n: int
    vectors: bool
    wanted: int  # how many of the lowest eigenvalues
    right_vectors_transposed: bool = True  # LAPACK gives Vᴴ, and the Jacobi routines give V
    first_pivot: int = 1  # the number of the first row

    @property
    def precision(self) -> str:
        return self.ctx.precision

    @property
    def is_complex(self) -> bool:
        return self.precision in ("c", "z")

    @property
    def real_dtype(self) -> str:
        return "float32" if self.precision in ("s", "c") else "float64"

    def symmetric(self, name: str) -> str:
        """syevd is heevd for complex matrices."""
        return "he" + name.removeprefix("sy") if self.is_complex else name

    @cached_property
    def a(self) -> Any:
        return self._matrices(self.m, self.n)

    @cached_property
    def u(self) -> Any:
        return self._matrices(self.m, self.m)

    @cached_property
    def v(self) -> Any:
        return self._matrices(self.n, self.n)

    @cached_property
    def values(self) -> Any:
        return self._per_step(float("nan"), self.real_dtype)

    @cached_property
    def tau(self) -> Any:
        return self._per_step(float("nan"), self.ctx.dtype)

    @cached_property
    def pivots(self) -> Any:
        return self._per_step(-1, "int32")

    @cached_property
    def info(self) -> Any:
        return self.ctx.xp.full((self.batch, 1), -1, dtype="int32")

    def _matrices(self, rows: int, columns: int) -> Any:
        shape = (self.batch, columns, rows)
        return self.ctx.xp.full(shape, float("nan"), dtype=self.ctx.dtype).mT

    def _per_step(self, fill: float, dtype: Any) -> Any:
        return self.ctx.xp.full((self.batch, min(self.m, self.n)), fill, dtype=dtype)
