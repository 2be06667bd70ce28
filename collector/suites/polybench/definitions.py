"""What defines the kernels: their constants, sizes, inputs and operation counts."""

import math
from collections.abc import Callable
from typing import NamedTuple

SIZE_NAMES = ("mini", "small", "medium", "large", "extralarge")
ALPHA, BETA = 1.5, 1.2

_A = 0.25
_E = math.exp(-_A)
_K = (1 - _E) ** 2 / (1 + 2 * _A * _E - math.exp(2 * _A))
# Deriche's weights: of x[n] and x[n-1] going forward, of x[n+1] and x[n+2] going backward, and
# of the last two outputs in either direction.
DERICHE = (_K, _K * _E * (_A - 1), _K * _E * (_A + 1), -_K * _E**2, 2**-_A, -(_E**2))


class Definition(NamedTuple):
    dimensions: str  # `t` counts time steps, and is passed on before the arrays
    sizes: str  # their values at each size
    inputs: str  # name:shape; a trailing ! marks one that the kernel overwrites
    flops: Callable[..., float] | None  # leading terms; None for the two integer kernels

    def at(self, size: str) -> dict[str, int]:
        values = self.sizes.split(",")[SIZE_NAMES.index(size)].split()
        return dict(zip(self.dimensions.split(), map(int, values), strict=True))

    def shapes(self, size: str) -> list[tuple[int, ...]]:
        lengths = self.at(size)
        axes = [each.rstrip("!").partition(":")[2].split(",") for each in self.inputs.split()]
        return [tuple(lengths[name] for name in names) for names in axes]

    def overwritten(self) -> list[int]:
        return [index for index, each in enumerate(self.inputs.split()) if each.endswith("!")]


# The dimensions, and their values at each size.
_STATISTICS = ("m n", "28 32, 80 100, 240 260, 1200 1400, 2600 3000")
_SQUARE = ("n", "40, 120, 400, 2000, 4000")
_OBLONG = ("m n", "20 30, 60 80, 200 240, 1000 1200, 2000 2600")
_NEARLY_SQUARE = ("m n", "38 42, 116 124, 390 410, 1900 2100, 1800 2200")
_ONE_PRODUCT = ("i j k", "20 25 30, 60 70 80, 200 220 240, 1000 1100 1200, 2000 2300 2600")
_TENSOR = ("q r p", "8 10 12, 20 25 30, 40 50 60, 140 150 160, 220 250 270")
_IMAGE = ("w h", "64 64, 192 128, 720 480, 4096 2160, 7680 4320")
_ADI = ("t n", "20 20, 40 60, 100 200, 500 1000, 1000 2000")
_FDTD = ("t x y", "20 20 30, 40 60 80, 100 200 240, 500 1000 1200, 1000 2000 2600")
_HEAT = ("t n", "20 10, 40 20, 100 40, 500 120, 1000 200")
_JACOBI_1D = ("t n", "20 30, 40 120, 100 400, 500 2000, 1000 4000")
_JACOBI_2D = ("t n", "20 30, 40 90, 100 250, 500 1300, 1000 2800")
_SEIDEL = ("t n", "20 40, 40 120, 100 400, 500 2000, 1000 4000")

DEFINITIONS = {
    "correlation": Definition(*_STATISTICS, "data:n,m!", lambda m, n: m * m * n),
    "covariance": Definition(*_STATISTICS, "data:n,m!", lambda m, n: m * m * n),
    "gemm": Definition(*_ONE_PRODUCT, "a:i,k b:k,j c:i,j!", lambda i, j, k: 2 * i * j * k),
    "gemver": Definition(*_SQUARE, "a:n,n! u1:n v1:n u2:n v2:n y:n z:n!", lambda n: 8 * n * n),
    "gesummv": Definition("n", "30, 90, 250, 1300, 2800", "a:n,n b:n,n x:n", lambda n: 4 * n * n),
    "symm": Definition(*_OBLONG, "a:m,m b:m,n c:m,n!", lambda m, n: 2 * m * m * n),
    "syr2k": Definition(*_OBLONG, "a:n,m b:n,m c:n,n!", lambda m, n: 2 * n * n * m),
    "syrk": Definition(*_OBLONG, "a:n,m c:n,n!", lambda m, n: n * n * m),
    "trmm": Definition(*_OBLONG, "a:m,m b:m,n!", lambda m, n: m * m * n),
    "2mm": Definition(
        "i j k p",
        "16 18 22 24, 40 50 70 80, 180 190 210 220, 800 900 1100 1200, 1600 1800 2200 2400",
        "a:i,k b:k,j c:j,p d:i,p!",
        lambda i, j, k, p: 2 * i * j * (k + p),
    ),
    "3mm": Definition(
        "i j k p m",
        "16 18 20 22 24, 40 50 60 70 80, 180 190 200 210 220, 800 900 1000 1100 1200,"
        "1600 1800 2000 2200 2400",
        "a:i,k b:k,j c:j,m d:m,p",
        lambda i, j, k, p, m: 2 * j * (i * k + p * m + i * p),
    ),
    "atax": Definition(*_NEARLY_SQUARE, "a:m,n x:n", lambda m, n: 4 * m * n),
    "bicg": Definition(*_NEARLY_SQUARE, "a:n,m p:m r:n", lambda m, n: 4 * m * n),
    "doitgen": Definition(*_TENSOR, "a:r,q,p! c4:p,p", lambda q, r, p: 2 * r * q * p * p),
    "mvt": Definition(*_SQUARE, "a:n,n x1:n! x2:n! y1:n y2:n", lambda n: 4 * n * n),
    "cholesky": Definition(*_SQUARE, "a:n,n!", lambda n: n**3 / 3),
    "durbin": Definition(*_SQUARE, "r:n", lambda n: 2 * n * n),
    "gramschmidt": Definition(*_OBLONG, "a:m,n!", lambda m, n: 2 * m * n * n),
    "lu": Definition(*_SQUARE, "a:n,n!", lambda n: 2 * n**3 / 3),
    "ludcmp": Definition(*_SQUARE, "a:n,n! b:n!", lambda n: 2 * n**3 / 3 + 2 * n * n),
    "trisolv": Definition(*_SQUARE, "lower:n,n b:n!", lambda n: n * n),
    "deriche": Definition(*_IMAGE, "image:w,h", lambda w, h: 32 * w * h),
    "floyd-warshall": Definition("n", "60, 180, 500, 2800, 5600", "path:n,n!", None),
    "nussinov": Definition("n", "60, 180, 500, 2500, 5500", "sequence:n", None),
    "adi": Definition(*_ADI, "u:n,n!", lambda t, n: 30 * t * (n - 2) ** 2),
    "fdtd-2d": Definition(*_FDTD, "ex:x,y! ey:x,y! hz:x,y!", lambda t, x, y: 11 * t * x * y),
    "heat-3d": Definition(*_HEAT, "a:n,n,n! b:n,n,n!", lambda t, n: 30 * t * (n - 2) ** 3),
    "jacobi-1d": Definition(*_JACOBI_1D, "a:n! b:n!", lambda t, n: 6 * t * (n - 2)),
    "jacobi-2d": Definition(*_JACOBI_2D, "a:n,n! b:n,n!", lambda t, n: 10 * t * (n - 2) ** 2),
    "seidel-2d": Definition(*_SEIDEL, "a:n,n!", lambda t, n: 9 * t * (n - 2) ** 2),
}


def function_name(kernel: str) -> str:
    return {"2mm": "two_mm", "3mm": "three_mm"}.get(kernel, kernel.replace("-", "_"))


def adi_couplings(steps: int, n: int) -> tuple[float, float]:
    """The off-diagonal of the systems along columns, and of those along rows."""
    return -n * n / steps, -n * n / (2 * steps)


def thomas_ratios(coupling: float, n: int) -> list[float]:
    """p in x[j] = p[j]·x[j+1] + q[j]. It is the same for every line and every step."""
    ratios = [0.0]
    while len(ratios) < n:
        ratios.append(-coupling / (coupling * ratios[-1] + 1 - 2 * coupling))
    return ratios
