"""One GEMM: its shape, its work, and how its column-major matrices lie in memory."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from collector.suites import operation_counts


class Layout(NamedTuple):
    """Where a batch of matrices lies in a flat buffer. Steps are in elements."""

    batch: int
    rows: int
    columns: int
    batch_step: int
    row_step: int
    column_step: int

    @property
    def length(self) -> int:
        return 1 + sum((size - 1) * step for size, step in zip(self[:3], self[3:], strict=True))

    def view(self, xp: Any, buffer: Any) -> Any:
        """The buffer as an array indexed by matrix, row and column."""
        strides = tuple(step * buffer.itemsize for step in self[3:])
        if xp.__name__ == "dpnp":  # which has no stride tricks
            return xp.ndarray(self[:3], buffer.dtype, buffer=buffer, strides=strides)
        return xp.lib.stride_tricks.as_strided(buffer, self[:3], strides)


@dataclass(frozen=True)
class Problem:
    trans: str  # two of n, t and c: for A, then B
    m: int
    k: int
    n: int
    alpha: complex
    beta: complex
    batch: int = 1
    layout: str = "strided"
    strides: tuple[int, int, int] = (1, 1, 1)  # between matrices of A, B and C, in matrices
    tf32: bool = False  # whether cuBLAS may round float32 inputs for its tensor cores

    def layouts(self) -> tuple[Layout, Layout, Layout]:
        a = (self.m, self.k) if self.trans[0] == "n" else (self.k, self.m)
        b = (self.k, self.n) if self.trans[1] == "n" else (self.n, self.k)
        return (
            self._layout(*a, self.strides[0]),
            self._layout(*b, self.strides[1]),
            self._layout(self.m, self.n, self.strides[2]),
        )

    def operands(self, xp: Any, a: Any, b: Any) -> tuple[Any, Any]:
        """op(A) and op(B) of the whole batch, from their buffers."""
        a_layout, b_layout, _ = self.layouts()
        return _op(self.trans[0], a_layout.view(xp, a)), _op(self.trans[1], b_layout.view(xp, b))

    def flops(self, is_complex: bool) -> int:
        """The product, the scaling by α, and the β term where there is one."""
        elements, terms = self.batch * self.m * self.n, self.k + (self.beta != 0)
        return operation_counts.flops((elements * (terms + 1), elements * terms), is_complex)

    def elements_moved(self) -> int:
        c_passes = 2 if self.beta != 0 else 1
        return self.batch * (self.m * self.k + self.k * self.n + self.m * self.n * c_passes)

    def _layout(self, rows: int, columns: int, stride: int) -> Layout:
        if self.layout == "interleaved":
            return Layout(self.batch, rows, columns, 1, self.batch, rows * self.batch)
        return Layout(self.batch, rows, columns, stride * rows * columns, 1, rows)


def _op(letter: str, matrices: Any) -> Any:
    if letter == "n":
        return matrices
    transposed = matrices.transpose(0, 2, 1)
    return transposed.conj() if letter == "c" and matrices.dtype.kind == "c" else transposed
