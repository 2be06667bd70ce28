"""Every kernel in plain array code, for NumPy and CuPy alike: what the timed ones must match.

They get float64 copies of the inputs, which they may overwrite.
"""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy.linalg import solve_banded, toeplitz
from scipy.signal import lfilter

from collector.suites.polybench.definitions import ALPHA, BETA, DERICHE, adi_couplings


def correlation(xp: Any, data: Any) -> Any:
    deviation = data.std(axis=0)
    scaled = (data - data.mean(axis=0)) / xp.where(deviation <= 0.1, 1, deviation)
    result = scaled.T @ scaled / len(data)
    xp.fill_diagonal(result, 1)
    return result


def covariance(xp: Any, data: Any) -> Any:
    centred = data - data.mean(axis=0)
    return centred.T @ centred / (len(data) - 1)


def gemm(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return ALPHA * a @ b + BETA * c


def gemver(xp: Any, a: Any, u1: Any, v1: Any, u2: Any, v2: Any, y: Any, z: Any) -> Any:
    a = a + xp.outer(u1, v1) + xp.outer(u2, v2)
    return ALPHA * (a @ (BETA * (y @ a) + z))


def gesummv(xp: Any, a: Any, b: Any, x: Any) -> Any:
    return ALPHA * (a @ x) + BETA * (b @ x)


def symm(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return gemm(xp, xp.tril(a) + xp.tril(a, -1).T, b, c)


def syr2k(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return xp.tril(ALPHA * (a @ b.T + b @ a.T) + BETA * c) + xp.triu(c, 1)


def syrk(xp: Any, a: Any, c: Any) -> Any:
    return xp.tril(gemm(xp, a, a.T, c)) + xp.triu(c, 1)


def trmm(xp: Any, a: Any, b: Any) -> Any:
    return ALPHA * (xp.tril(a, -1).T @ b + b)


def two_mm(xp: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return gemm(xp, a @ b, c, d)


def three_mm(xp: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return (a @ b) @ (c @ d)


def atax(xp: Any, a: Any, x: Any) -> Any:
    return (a @ x) @ a


def bicg(xp: Any, a: Any, p: Any, r: Any) -> Any:
    return r @ a, a @ p


def doitgen(xp: Any, a: Any, c4: Any) -> Any:
    return a @ c4


def mvt(xp: Any, a: Any, x1: Any, x2: Any, y1: Any, y2: Any) -> Any:
    return x1 + a @ y1, x2 + y2 @ a


def cholesky(xp: Any, a: Any) -> Any:
    return xp.linalg.cholesky(a) + xp.triu(a, 1)


def durbin(xp: Any, r: Any) -> Any:
    y, n = xp.empty_like(r), len(r)
    backward = r[::-1].copy()
    alpha, minus_beta = -r[0], -1.0
    y[0] = alpha
    for k in range(1, n):
        minus_beta = minus_beta * (1 - alpha * alpha)
        alpha = (r[k] + backward[n - k :].dot(y[:k])) / minus_beta
        y[:k] += alpha * y[k - 1 :: -1]
        y[k] = alpha
    return y


def gramschmidt(xp: Any, a: Any) -> Any:
    """A has more columns than rows, so Q's further columns are rounding noise and are left out."""
    m, n = a.shape
    q, r = xp.linalg.qr(a)
    signs = xp.sign(r.diagonal())
    return q * signs, xp.concatenate([r * signs[:, None], xp.zeros((n - m, n))])


def lu(xp: Any, a: Any) -> Any:
    for k in range(len(a)):
        if k:
            a[k, k:] -= a[k, :k] @ a[:k, k:]
            a[k + 1 :, k] -= a[k + 1 :, :k] @ a[:k, k].copy()
        a[k + 1 :, k] /= a[k, k]
    return a


def ludcmp(xp: Any, a: Any, b: Any) -> Any:
    return xp.linalg.solve(a, b)


def trisolv(xp: Any, lower: Any, b: Any) -> Any:
    return xp.linalg.solve(xp.tril(lower), b)


def deriche(xp: Any, image: Any) -> Any:
    along_i, along_j = (_deriche_matrix(xp, length, image.dtype) for length in image.shape)
    return along_i @ (image @ along_j.T)


@cache
def _deriche_matrix(xp: Any, length: int, dtype: Any) -> Any:
    """The filter is linear, so its responses to an impulse make a Toeplitz matrix."""
    now, before, after, second_after, b1, b2 = DERICHE
    impulse = np.eye(1, length)[0]
    forward = lfilter([now, before], [1, -b1, -b2], impulse)
    backward = lfilter([0, after, second_after], [1, -b1, -b2], impulse)
    matrix = toeplitz(forward, backward)
    return xp.asarray(np.where(abs(matrix) < 1e-25, 0, matrix), dtype)  # denormals are slow


def floyd_warshall(xp: Any, path: Any) -> Any:
    through = xp.empty_like(path)
    for k in range(len(path)):
        xp.minimum(path, xp.add(path[:, k, None], path[k], out=through), out=path)
    return path


def nussinov(xp: Any, sequence: Any) -> Any:
    n = len(sequence)
    # Row d holds the spans of length d: by where they start, and by where they end.
    starting, ending = xp.zeros((2, n, n), "int32")
    for d in range(2, n):
        split = (starting[:d, : n - d] + ending[d - 1 :: -1, d:]).max(axis=0)
        paired = starting[d - 2, 1 : n - d + 1] + (sequence[: n - d] + sequence[d:] == 3)
        ending[d, d:] = xp.maximum(split, paired, out=starting[d, : n - d])
    rows = xp.arange(n)[:, None]
    return starting[xp.maximum(xp.arange(n) - rows, 0), rows]


def adi(xp: Any, steps: int, u: Any) -> Any:
    a, d = adi_couplings(steps, len(u))
    v = xp.ones_like(u)
    for _ in range(steps):
        _adi_half(xp, u, v, a, d)
        u[1:-1, 0] = u[1:-1, -1] = 1
        _adi_half(xp, v.T, u.T, d, a)
    return u


def _adi_half(xp: Any, source: Any, target: Any, implicit: float, explicit: float) -> None:
    """Solve along the columns."""
    right = source[1:-1, :-2] + source[1:-1, 2:]
    right *= -explicit
    right += (1 + 2 * explicit) * source[1:-1, 1:-1]
    right[:: len(right) - 1] -= implicit
    target[1:-1, 1:-1] = _tridiagonal_solver(xp, implicit, len(right), right.dtype)(right)


@cache
def _tridiagonal_solver(xp: Any, coupling: float, n: int, dtype: Any) -> Any:
    bands = np.repeat([[coupling], [1 - 2 * coupling], [coupling]], n, axis=1)
    solve = partial(solve_banded, (1, 1), bands, check_finite=False)
    # On a GPU one product with the inverse beats a thousand dependent steps.
    return solve if xp is np else partial(xp.matmul, xp.asarray(solve(np.eye(n)), dtype))


def fdtd_2d(xp: Any, steps: int, ex: Any, ey: Any, hz: Any) -> Any:
    for t in range(steps):
        half = 0.5 * hz
        ey[0] = t
        ey[1:] -= half[1:] - half[:-1]
        ex[:, 1:] -= half[:, 1:] - half[:, :-1]
        curl = ex[:-1, 1:] - ex[:-1, :-1]
        curl += ey[1:, :-1]
        curl -= ey[:-1, :-1]
        curl *= 0.7
        hz[:-1, :-1] -= curl
    return ex, ey, hz


def _relax(xp: Any, steps: int, a: Any, b: Any, weight: float, own_shares: int) -> Any:
    """Each inner point becomes `weight` times (its neighbours + `own_shares` times itself)."""
    inner = (slice(1, -1),) * a.ndim
    neighbours = [
        (*inner[:axis], shift, *inner[axis + 1 :])
        for axis in range(a.ndim)
        for shift in (slice(None, -2), slice(2, None))
    ]
    sweeps = [
        ([source[at] for at in (*neighbours, *[inner] * own_shares)], target[inner])
        for source, target in ((a, b), (b, a))
    ]
    total = xp.empty_like(a[inner])
    for (first, second, *others), target in sweeps * steps:
        xp.add(first, second, out=total)
        for term in others:
            total += term
        xp.multiply(total, weight, out=target)
    return a


heat_3d = partial(_relax, weight=0.125, own_shares=2)
jacobi_1d = partial(_relax, weight=0.33333, own_shares=1)
jacobi_2d = partial(_relax, weight=0.2, own_shares=1)


def seidel_2d(xp: Any, steps: int, a: Any) -> Any:
    """Row i of sweep t waits only for rows with a lower 2t + i, so those that tie go together."""
    n = len(a)
    for front in range(1, n - 1 + 2 * (steps - 1)):
        first = max(front - 2 * (steps - 1), 2 - front % 2)
        end = min(front, n - 2) + 1
        rows = a[first:end:2]
        around = a[first - 1 : end - 1 : 2] + a[first + 1 : end + 1 : 2]
        known = around[:, :-2].copy()
        around += rows
        known += around[:, 1:-1]
        known += around[:, 2:]
        known[:, 0] += rows[:, 0]
        # x[j] = (known[j] + x[j-1]) / 9, unrolled by doubling; 9⁻¹⁶ is below rounding.
        for reach in (1, 2, 4, 8):
            known[:, reach:] += known[:, :-reach] * 9.0**-reach
        xp.divide(known, 9, out=rows[:, 1:-1])
    return a
