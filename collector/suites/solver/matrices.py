"""Dense random inputs. Each function returns them with their spectrum, where that is known."""

import math
from typing import Any

from collector.suites.solver.problem import Problem


def general(p: Problem) -> tuple[Any, None]:
    return p.ctx.random(p.batch, p.n, p.m).mT, None


def positive_definite(p: Problem) -> tuple[Any, None]:
    """The random part's eigenvalues lie within ±0.5, yet it is far from negligible."""
    a = p.ctx.random(p.batch, p.n, p.n)
    a = a + a.conj().mT
    a /= 5 * math.sqrt(p.n)
    a += p.ctx.xp.eye(p.n, dtype=p.real_dtype)
    return a.mT, None


def with_known_eigenvalues(p: Problem) -> tuple[Any, Any]:
    """Knowing them lets us check a routine that returns no vectors, without trusting another."""
    values = p.ctx.random(p.batch, 1, p.n, dtype="float64")
    q = _unitary(p)
    a = (q * values) @ q.conj().mT
    a = (a + a.conj().mT) / 2  # exactly Hermitian
    return a.astype(p.ctx.dtype).mT, p.ctx.xp.sort(values[:, 0], axis=1)


def with_known_singular_values(p: Problem) -> tuple[Any, Any]:
    values = 0.55 + 0.45 * p.ctx.random(p.batch, 1, p.n, dtype="float64")
    a = (_unitary(p) * values) @ _unitary(p).conj().mT
    return a.astype(p.ctx.dtype).mT, p.ctx.xp.sort(values[:, 0], axis=1)[:, ::-1]


def _unitary(p: Problem) -> Any:
    """A Hartley matrix with random row phases, reflected at random: dense, and O(n²) to make."""
    xp, wide = p.ctx.xp, "complex128" if p.is_complex else "float64"
    angle = (xp.outer(xp.arange(p.n), xp.arange(p.n)) % p.n) * (2 * math.pi / p.n)
    phases = p.ctx.random(p.batch, p.n, 1, dtype=wide)
    q = phases / abs(phases) * ((xp.cos(angle) + xp.sin(angle)) / math.sqrt(p.n))
    normal = p.ctx.random(p.batch, p.n, 1, dtype=wide)
    normal /= xp.linalg.norm(normal, axis=1, keepdims=True)
    q -= 2 * normal * (normal.conj().mT @ q)
    return q
