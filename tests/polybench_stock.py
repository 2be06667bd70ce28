"""PolyBench/C 4.2.1's own inputs, and the checksums of its C programs at MINI and SMALL."""

import numpy as np


def grid(rows, columns, formula):
    return np.fromfunction(formula, (rows, columns)) + np.zeros((rows, columns))


def wrap(x, n):
    return x % n / n


def solver_matrix(n):
    lower = np.tril(grid(n, n, lambda i, j: 1 - j / n), -1) + np.eye(n)
    return lower @ lower.T


def gemver(n):
    g = (np.arange(n) + 1) / n
    return grid(n, n, lambda i, j: wrap(i * j, n)), np.arange(n), g / 4, g / 2, g / 6, g / 8, g / 9


def floyd(i, j):
    return np.where(
        ((i + j) % 7 == 0) | ((i + j) % 11 == 0) | ((i + j) % 13 == 0), 999, i * j % 7 + 1
    )


# fmt: off
INPUTS = {
    "correlation": lambda m, n: [grid(n, m, lambda i, j: i * j / m + i)],
    "covariance": lambda m, n: [grid(n, m, lambda i, j: i * j / m)],
    "gemm": lambda ni, nj, nk: [
        grid(ni, nk, lambda i, j: wrap(i * (j + 1), nk)),
        grid(nk, nj, lambda i, j: wrap(i * (j + 2), nj)),
        grid(ni, nj, lambda i, j: wrap(i * j + 1, ni))],
    "gemver": gemver,
    "gesummv": lambda n: [
        grid(n, n, lambda i, j: wrap(i * j + 1, n)), grid(n, n, lambda i, j: wrap(i * j + 2, n)),
        np.arange(n) / n],
    "symm": lambda m, n: [
        grid(m, m, lambda i, j: np.where(j <= i, (i + j) % 100 / m, -999)),
        grid(m, n, lambda i, j: (n + i - j) % 100 / m), grid(m, n, lambda i, j: (i + j) % 100 / m)],
    "syr2k": lambda m, n: [
        grid(n, m, lambda i, j: wrap(i * j + 1, n)), grid(n, m, lambda i, j: wrap(i * j + 2, m)),
        grid(n, n, lambda i, j: (i * j + 3) % n / m)],
    "syrk": lambda m, n: [
        grid(n, m, lambda i, j: wrap(i * j + 1, n)), grid(n, n, lambda i, j: wrap(i * j + 2, m))],
    "trmm": lambda m, n: [
        grid(m, m, lambda i, j: wrap(i + j, m)), grid(m, n, lambda i, j: wrap(n + i - j, n))],
    "2mm": lambda ni, nj, nk, nl: [
        grid(ni, nk, lambda i, j: wrap(i * j + 1, ni)),
        grid(nk, nj, lambda i, j: wrap(i * (j + 1), nj)),
        grid(nj, nl, lambda i, j: wrap(i * (j + 3) + 1, nl)),
        grid(ni, nl, lambda i, j: wrap(i * (j + 2), nk))],
    "3mm": lambda ni, nj, nk, nl, nm: [
        grid(ni, nk, lambda i, j: wrap(i * j + 1, ni) / 5),
        grid(nk, nj, lambda i, j: wrap(i * (j + 1) + 2, nj) / 5),
        grid(nj, nm, lambda i, j: wrap(i * (j + 3), nl) / 5),
        grid(nm, nl, lambda i, j: wrap(i * (j + 2) + 2, nk) / 5)],
    "atax": lambda m, n: [grid(m, n, lambda i, j: (i + j) % n / (5 * m)), 1 + np.arange(n) / n],
    "bicg": lambda m, n: [
        grid(n, m, lambda i, j: wrap(i * (j + 1), n)), np.arange(m) / m, np.arange(n) / n],
    "doitgen": lambda q, r, p: [
        np.fromfunction(lambda i, j, k: wrap(i * j + k, p), (r, q, p)),
        grid(p, p, lambda i, j: wrap(i * j, p))],
    "mvt": lambda n: [
        grid(n, n, lambda i, j: wrap(i * j, n)), *(wrap(np.arange(n) + k, n) for k in (0, 1, 3, 4))],
    "cholesky": lambda n: [solver_matrix(n)],
    "durbin": lambda n: [n + 1 - np.arange(n)],
    "lu": lambda n: [solver_matrix(n)],
    "ludcmp": lambda n: [solver_matrix(n), (np.arange(n) + 1) / (2 * n) + 4],
    "trisolv": lambda n: [grid(n, n, lambda i, j: 2 * (i + n - j + 1) / n), np.arange(n)],
    "deriche": lambda w, h: [grid(w, h, lambda i, j: (313 * i + 991 * j) % 65536 / 65535)],
    "floyd-warshall": lambda n: [grid(n, n, floyd)],
    "nussinov": lambda n: [(np.arange(n) + 1) % 4],
    "adi": lambda t, n: [grid(n, n, lambda i, j: (i + n - j) / n)],
    "fdtd-2d": lambda t, x, y: [
        grid(x, y, lambda i, j: i * (j + 1) / x), grid(x, y, lambda i, j: i * (j + 2) / y),
        grid(x, y, lambda i, j: i * (j + 3) / x)],
    "heat-3d": lambda t, n: 2 * [np.fromfunction(lambda i, j, k: 10 * (i + j + n - k) / n, 3 * [n])],
    "jacobi-1d": lambda t, n: [(np.arange(n) + 2) / n, (np.arange(n) + 3) / n],
    "jacobi-2d": lambda t, n: [
        grid(n, n, lambda i, j: (i * (j + 2) + 2) / n), grid(n, n, lambda i, j: (i * (j + 3) + 3) / n)],
    "seidel-2d": lambda t, n: [grid(n, n, lambda i, j: (i * (j + 2) + 2) / n)],
}
# fmt: on

# The sum of x[p]·(1 + p mod 7) over each flattened output. gramschmidt's input is singular.
CHECKSUMS = {
    "correlation": ([3136], [25595]),
    "covariance": ([68904], [5252810.1042]),
    "gemm": ([17419.43], [432258.525]),
    "gemver": ([410688.42663], [85543785.406]),
    "gesummv": ([2135.425], [20694.375]),
    "symm": ([94895.64], [1398168.3642]),
    "syr2k": ([25636.135], [542657.06208]),
    "syrk": ([13273.85], [278929.66734]),
    "trmm": ([9578], [220442.31812]),
    "2mm": ([68339.166572], [6758078.2058]),
    "3mm": ([674.39955662], [201632.98924]),
    "atax": ([4613.9134903], [118139.41614]),
    "bicg": ([1357.3492063, 1455.3157895], [13912.25, 13766.717464]),
    "doitgen": ([7881.7361111], [372501.95556]),
    "mvt": ([1448.425, 1446.5375], [13656.786111, 13653.898611]),
    "cholesky": ([2268.675], [19612.2]),
    "durbin": ([-5.1576251247], [-6.4233520065]),
    "lu": ([4420.875], [38870.366667]),
    "ludcmp": ([3.985514167], [4.0624815714]),
    "trisolv": ([48.736866051], [150.28461298]),
    "deriche": ([321.951], [1867.98]),
    "floyd-warshall": ([26072], [234876]),
    "nussinov": ([64932], [1887561]),
    "adi": ([1596.7516379], [14398.020195]),
    "fdtd-2d": (
        [7480.7634237, 5575.8155966, 27264.084939],
        [201753.88677, 165720.96646, 334786.04786],
    ),
    "heat-3d": ([57969], [471929.5]),
    "jacobi-1d": ([65.119640948], [246.95514275]),
    "jacobi-2d": ([29214.005969], [746877.30308]),
    "seidel-2d": ([67357.75], [1757755.9583]),
}
