"""The timed kernels, once for both backends. Each returns its steps and its output arrays."""

from functools import partial
from typing import Any

from collector.suites.libraries import Call
from collector.suites.polybench.definitions import (
    ALPHA,
    BETA,
    DERICHE,
    adi_couplings,
    thomas_ratios,
)
from collector.suites.polybench.toolbox import Toolbox

Plan = tuple[list[Call], Any]


def correlation(on: Toolbox, data: Any) -> Plan:
    steps, scatter = _scatter(on, data, 1 / len(data))
    result = on.blank(*scatter.shape)
    return [*steps, on.loop("normalise", scatter, result)], result


def covariance(on: Toolbox, data: Any) -> Plan:
    steps, scatter = _scatter(on, data, 1 / (len(data) - 1))
    return [*steps, on.loop("mirror", scatter)], scatter


def _scatter(on: Toolbox, data: Any, scale: float) -> Plan:
    """The lower half of scale·DᵀD, once D's columns are centred."""
    n, m = data.shape
    ones, means, lower = on.xp.ones(n, data.dtype), on.blank(m), on.blank(m, m)
    return [
        on.gemv(1 / n, data, ones, 0.0, means, transposed=True),
        on.ger(-1.0, ones, means, data),
        on.blas("syrk", "upper", "none", m, n, scale, data, m, 0.0, lower, m),
    ], lower


def gemm(on: Toolbox, a: Any, b: Any, c: Any) -> Plan:
    return [on.gemm(ALPHA, a, b, BETA, c)], c


def gemver(on: Toolbox, a: Any, u1: Any, v1: Any, u2: Any, v2: Any, y: Any, z: Any) -> Plan:
    w = on.blank(len(a))
    return [
        on.ger(1.0, u1, v1, a),
        on.ger(1.0, u2, v2, a),
        on.gemv(BETA, a, y, 1.0, z, transposed=True),
        on.gemv(ALPHA, a, z, 0.0, w),
    ], w


def gesummv(on: Toolbox, a: Any, b: Any, x: Any) -> Plan:
    y = on.blank(len(a))
    return [on.gemv(ALPHA, a, x, 0.0, y), on.gemv(BETA, b, x, 1.0, y)], y


def symm(on: Toolbox, a: Any, b: Any, c: Any) -> Plan:
    m, n = c.shape
    return [on.blas("symm", "right", "upper", n, m, ALPHA, a, m, b, n, BETA, c, n)], c


def syr2k(on: Toolbox, a: Any, b: Any, c: Any) -> Plan:
    n, m = a.shape
    return [on.blas("syr2k", "upper", "transpose", n, m, ALPHA, a, m, b, m, BETA, c, n)], c


def syrk(on: Toolbox, a: Any, c: Any) -> Plan:
    n, m = a.shape
    return [on.blas("syrk", "upper", "transpose", n, m, ALPHA, a, m, BETA, c, n)], c


def trmm(on: Toolbox, a: Any, b: Any) -> Plan:
    m, n = b.shape
    return [on.blas("trmm", "right", "upper", "transpose", "unit", n, m, ALPHA, a, m, b, n)], b


def two_mm(on: Toolbox, a: Any, b: Any, c: Any, d: Any) -> Plan:
    ab = on.blank(len(a), len(c))
    return [on.gemm(ALPHA, a, b, 0.0, ab), on.gemm(1.0, ab, c, BETA, d)], d


def three_mm(on: Toolbox, a: Any, b: Any, c: Any, d: Any) -> Plan:
    i, j, p = len(a), len(c), d.shape[1]
    ab, cd, g = on.blank(i, j), on.blank(j, p), on.blank(i, p)
    return [on.gemm(1.0, x, y, 0.0, xy) for x, y, xy in ((a, b, ab), (c, d, cd), (ab, cd, g))], g


def atax(on: Toolbox, a: Any, x: Any) -> Plan:
    ax, y = on.blank(len(a)), on.blank(len(x))
    return [on.gemv(1.0, a, x, 0.0, ax), on.gemv(1.0, a, ax, 0.0, y, transposed=True)], y


def bicg(on: Toolbox, a: Any, p: Any, r: Any) -> Plan:
    s, q = on.blank(len(p)), on.blank(len(r))
    return [on.gemv(1.0, a, r, 0.0, s, transposed=True), on.gemv(1.0, a, p, 0.0, q)], (s, q)


def doitgen(on: Toolbox, a: Any, c4: Any) -> Plan:
    rows = a.reshape(-1, len(c4))
    product = on.blank(*rows.shape)
    return [on.gemm(1.0, rows, c4, 0.0, product), partial(on.xp.copyto, rows, product)], a


def mvt(on: Toolbox, a: Any, x1: Any, x2: Any, y1: Any, y2: Any) -> Plan:
    return [on.gemv(1.0, a, y1, 1.0, x1), on.gemv(1.0, a, y2, 1.0, x2, transposed=True)], (x1, x2)


def cholesky(on: Toolbox, a: Any) -> Plan:
    return [on.cholesky(a)], a


def durbin(on: Toolbox, r: Any) -> Plan:
    y = on.blank(len(r))
    return [on.loop("durbin", r, y)], y


def gramschmidt(on: Toolbox, a: Any) -> Plan:
    m, n = a.shape
    q, r = on.blank(m, n), on.xp.zeros((n, n), a.dtype)
    return [on.loop("gramschmidt", a, q, r)], (q[:, :m], r)


def lu(on: Toolbox, a: Any) -> Plan:
    return [on.lu(a)], a


def ludcmp(on: Toolbox, a: Any, b: Any) -> Plan:
    n = len(a)
    return [
        on.lu(a),
        on.blas("trsv", "upper", "transpose", "unit", n, a, n, b, 1),
        on.blas("trsv", "lower", "transpose", "non-unit", n, a, n, b, 1),
    ], b


def trisolv(on: Toolbox, lower: Any, b: Any) -> Plan:
    return [on.blas("trsv", "upper", "transpose", "non-unit", len(b), lower, len(b), b, 1)], b


def deriche(on: Toolbox, image: Any) -> Plan:
    forward, halfway, result = (on.blank(*image.shape) for _ in range(3))
    weights = on.xp.array(DERICHE, image.dtype)
    return [
        on.loop("deriche", weights, image, forward, halfway),
        on.loop("deriche", weights, halfway.T, forward.T, result.T),
    ], result


def floyd_warshall(on: Toolbox, path: Any) -> Plan:
    return [on.loop("floyd_warshall", path)], path


def nussinov(on: Toolbox, sequence: Any) -> Plan:
    # With the transpose kept too, both operands of the inner loop are contiguous.
    table, transposed = on.xp.zeros((2, len(sequence), len(sequence)), "int32")
    return [on.loop("nussinov", sequence, table, transposed)], table


def adi(on: Toolbox, steps: int, u: Any) -> Plan:
    n = len(u)
    a, d = adi_couplings(steps, n)
    ratios = on.xp.array([thomas_ratios(a, n), thomas_ratios(d, n)], u.dtype)
    couplings = (u.dtype.type(a), u.dtype.type(d))
    return [on.loop("adi", steps, *couplings, ratios, u, on.blank(2, n, n))], u


def fdtd_2d(on: Toolbox, steps: int, ex: Any, ey: Any, hz: Any) -> Plan:
    return [on.loop("fdtd_2d", steps, ex, ey, hz)], (ex, ey, hz)


def _stencil(name: str, on: Toolbox, steps: int, a: Any, *others: Any) -> Plan:
    return [on.loop(name, steps, a, *others)], a


heat_3d = partial(_stencil, "heat_3d")
jacobi_1d = partial(_stencil, "jacobi_1d")
jacobi_2d = partial(_stencil, "jacobi_2d")
seidel_2d = partial(_stencil, "seidel_2d")
