"""Scaled residuals and orthogonality, in double precision, for every matrix of a batch.

Errors are measured by the worst column: a whole matrix's norm would hide one wrong element.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from collector.suites.solver.problem import Problem

_CHUNK = 1 << 24  # elements checked at once
Errors = Iterator[tuple[str, float]]


class Part:
    """Some matrices of a batch: their input, their known spectrum, and the routine's outputs."""

    def __init__(self, problem: Problem, original: Any, spectrum: Any, members: slice) -> None:
        self.problem, self.xp, self._members = problem, problem.ctx.xp, members
        self.original = self._widened(original)
        self.spectrum: Any = None if spectrum is None else spectrum[members]

    def output(self, name: str) -> Any:
        return self._widened(getattr(self.problem, name))

    def residual(self, difference: Any) -> float:
        return float((self._worst_column(difference) / self._worst_column(self.original)).max())

    def orthogonality(self, q: Any) -> float:
        return float(self._worst_column(q.conj().mT @ q - self.xp.eye(q.shape[2])).max())

    def spectrum_error(self, count: int) -> float:
        found = self.output("values")[:, :count]
        return float(abs(found - self.spectrum[:, :count]).max())  # the largest is about 1

    def _widened(self, array: Any) -> Any:
        wide = {"c": "complex128", "f": "float64"}.get(array.dtype.kind, array.dtype)
        return array[self._members].astype(wide)

    def _worst_column(self, matrices: Any) -> Any:
        return self.xp.linalg.norm(matrices, axis=1).max(axis=1)


def verify(
    problem: Problem,
    original: Any,
    spectrum: Any,
    errors_of: Callable[[Part], Errors],
    by_rotations: bool,
) -> None:
    if failures := problem.info[problem.info != 0].tolist():
        raise AssertionError(
            f"info is {failures[0]} for {len(failures)} of {problem.batch} matrices"
        )
    # Rounding grows with the order, but LAPACK's own bound of 30·n·ε would let real faults pass
    # in large single-precision matrices.
    roundings = min(10 * (problem.m + 8), 400 * math.sqrt(problem.m))
    if by_rotations:  # every sweep rotates each element n times; 11·n·ε has been seen
        roundings = 40 * (problem.m + 8)
    limit = roundings * np.finfo(problem.real_dtype).eps
    step = max(1, _CHUNK // (problem.m * problem.n))
    for start in range(0, problem.batch, step):
        with np.errstate(all="ignore"):
            part = Part(problem, original, spectrum, slice(start, start + step))
            for name, error in errors_of(part):
                if not error <= limit:
                    raise AssertionError(f"the {name} is {error:.3g}, above the limit {limit:.3g}")


def eigen(part: Part) -> Errors:
    count = part.problem.wanted
    yield "error of the eigenvalues", part.spectrum_error(count)
    if part.problem.vectors:
        vectors, values = part.output("a")[:, :, :count], part.output("values")[:, None, :count]
        yield "residual of AV − VΛ", part.residual(part.original @ vectors - vectors * values)
        yield "loss of orthogonality", part.orthogonality(vectors)


def singular(part: Part) -> Errors:
    yield "error of the singular values", part.spectrum_error(part.problem.n)
    if part.problem.vectors:
        u, v, values = part.output("u"), part.output("v"), part.output("values")[:, None]
        v = v.conj().mT if part.problem.right_vectors_transposed else v
        yield "residual of AV − UΣ", part.residual(part.original @ v - u * values)
        yield "loss of orthogonality in U", part.orthogonality(u)
        yield "loss of orthogonality in V", part.orthogonality(v)


def cholesky(part: Part) -> Errors:
    lower = part.xp.tril(part.output("a"))
    yield "residual of A − LLᴴ", part.residual(part.original - lower @ lower.conj().mT)
    yield "negative part of the diagonal", float(-lower.diagonal(axis1=1, axis2=2).real.min())


def qr(part: Part) -> Errors:
    xp, packed, tau = part.xp, part.output("a")[0], part.output("tau")[0]
    m, k = part.problem.m, len(tau)
    # The product of the reflectors is I − VTVᴴ, where (I + τ·strict upper part of VᴴV)·T = τ.
    v = xp.tril(packed[:, :k], k=-1) + xp.eye(m, k)
    coupling = xp.eye(k) + tau[:, None] * xp.triu(v.conj().T @ v, k=1)
    q = (xp.eye(m, k) - v @ xp.linalg.solve(coupling, tau[:, None] * v[:k].conj().T))[None]
    yield "residual of A − QR", part.residual(part.original - q @ xp.triu(packed[:k]))
    yield "loss of orthogonality", part.orthogonality(q)


def lu(part: Part) -> Errors:
    xp, packed, n = part.xp, part.output("a"), part.problem.n
    pivots = np.array(part.output("pivots").tolist()) - part.problem.first_pivot
    if ((pivots < np.arange(n)) | (pivots >= n)).any():
        raise AssertionError("a pivot is out of range")
    members, rows = np.arange(len(pivots)), np.tile(np.arange(n), (len(pivots), 1))
    for step, other in enumerate(pivots.T):
        rows[members, step], rows[members, other] = rows[members, other], rows[members, step]
    permuted = part.original[xp.asarray(members)[:, None], xp.asarray(rows)]
    lower = xp.tril(packed, k=-1) + xp.eye(n)
    yield "residual of PA − LU", part.residual(permuted - lower @ xp.triu(packed))
    # Complex pivots are chosen by |re| + |im|, which lets a multiplier reach √2.
    bound = math.sqrt(2) if part.problem.is_complex else 1
    yield "excess of a multiplier over what pivoting allows", float(abs(lower).max()) - bound
