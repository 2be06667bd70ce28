"""The constants of the two recursive kernels."""

import math

_A = 0.25
_E = math.exp(-_A)
_K = (1 - _E) ** 2 / (1 + 2 * _A * _E - math.exp(2 * _A))
# Deriche's weights: of x[n] and x[n-1] going forward, of x[n+1] and x[n+2] going backward, and
# of the last two outputs in either direction.
DERICHE = (_K, _K * _E * (_A - 1), _K * _E * (_A + 1), -_K * _E**2, 2**-_A, -(_E**2))


def adi_couplings(steps: int, n: int) -> tuple[float, float]:
    """The off-diagonal of the systems along columns, and of those along rows."""
    return -n * n / steps, -n * n / (2 * steps)


def thomas_ratios(coupling: float, n: int) -> list[float]:
    """p in x[j] = p[j]·x[j+1] + q[j]. It is the same for every line and every step."""
    ratios = [0.0]
    while len(ratios) < n:
        ratios.append(-coupling / (coupling * ratios[-1] + 1 - 2 * coupling))
    return ratios
