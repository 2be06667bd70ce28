"""The launches of our own CUDA kernels. They are recorded once as a graph, so that Python takes
no part in a call however many steps it has."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from collector.suites.libraries import Call

Shape = tuple[int, ...]
# launch(kernel, blocks, threads per block, *arguments)
Launch = Callable[..., None]
_PLANE = (64, 4)
_TILE = 32  # as in medley.cu and solvers.cu


def recorded(name: str, precision: str, arguments: Sequence[Any]) -> Call:
    module = _module("float" if precision == "s" else "double")

    def launch(kernel: str, blocks: Shape, threads: Shape, *values: Any, shared: int = 0) -> None:
        typed = tuple(np.int32(each) if isinstance(each, int) else each for each in values)
        module.get_function(kernel)(blocks, threads, typed, shared_mem=shared)

    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        try:
            globals()[name](launch, *arguments)
        finally:
            graph = stream.end_capture()
    return partial(_replay, graph, arguments)


def _replay(graph: Any, _kept_alive: object) -> None:
    graph.launch()


@cache
def _module(real: str) -> Any:
    files = [Path(__file__).with_name(f"{name}.cu") for name in ("solvers", "medley", "stencils")]
    source = "".join(file.read_text() for file in files)
    module = cupy.RawModule(code=f"typedef {real} real;\n{source}")
    module.compile()
    return module


def _covering(extent: Shape, threads: Shape) -> tuple[Shape, Shape]:
    return tuple(math.ceil(n / each) for n, each in zip(extent, threads, strict=True)), threads


def _steps(array: Any) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


def mirror(launch: Launch, lower: Any) -> None:
    launch("mirror", *_covering(lower.shape, _PLANE), lower, len(lower))


def normalise(launch: Launch, lower: Any, result: Any) -> None:
    launch("normalise", *_covering(lower.shape, _PLANE), lower, result, len(lower))


def durbin(launch: Launch, r: Any, y: Any) -> None:
    launch("durbin", (1,), (512,), r, y, len(r))


def gramschmidt(launch: Launch, a: Any, q: Any, r: Any) -> None:
    m, n = a.shape
    for k in range(n):
        launch("gramschmidt_step", (math.ceil((n - k) / _TILE),), (_TILE, _TILE), a, q, r, m, n, k)


def deriche(launch: Launch, weights: Any, source: Any, forward: Any, target: Any) -> None:
    grid = _covering((len(source),), (32,))  # few lines, so spread them over many multiprocessors
    launch("deriche", *grid, weights, source, forward, target, *source.shape, *_steps(source))


def floyd_warshall(launch: Launch, path: Any) -> None:
    n = len(path)
    tiles = math.ceil(n / _TILE)
    for pivot in range(tiles):
        launch("floyd_pivot", (1,), (_TILE, _TILE), path, n, pivot)
        launch("floyd_cross", (tiles, 2), (_TILE, _TILE), path, n, pivot)
        launch("floyd_rest", (tiles, tiles), (_TILE, 4), path, n, pivot)


def nussinov(launch: Launch, sequence: Any, table: Any, transposed: Any) -> None:
    n = len(sequence)
    for span in range(2, n):
        launch("nussinov_front", (n - span,), (128,), sequence, table, transposed, n, span)


def adi(launch: Launch, steps: int, a: Any, d: Any, ratios: Any, u: Any, scratch: Any) -> None:
    n, (v, columns) = len(u), scratch

    def solve_rows(source: Any, target: Any, implicit: Any, explicit: Any, p: Any) -> None:
        layouts = (source, *_steps(source), target, *_steps(target))
        launch("adi_lines", (n - 2,), (32,), *layouts, n, implicit, explicit, p, shared=u[0].nbytes)

    # Between steps u is kept by columns, so that every line is read in one piece.
    for step in range(steps):
        solve_rows(columns if step else u.T, v.T, a, d, ratios[0])
        solve_rows(v, u if step == steps - 1 else columns.T, d, a, ratios[1])


def fdtd_2d(launch: Launch, steps: int, ex: Any, ey: Any, hz: Any) -> None:
    grid = _covering(hz.shape[::-1], _PLANE)
    for t in range(steps):
        launch("fdtd_electric", *grid, ex, ey, hz, *hz.shape, t)
        launch("fdtd_magnetic", *grid, ex, ey, hz, *hz.shape)


def heat_3d(launch: Launch, steps: int, a: Any, b: Any) -> None:
    for old, new in [(a, b), (b, a)] * steps:
        launch("heat_3d", *_covering(a.shape, (32, 4, 2)), old, new, len(a))


def jacobi_1d(launch: Launch, steps: int, a: Any, b: Any) -> None:
    launch("jacobi_1d", (1,), (1024,), a, b, len(a), steps)


def jacobi_2d(launch: Launch, steps: int, a: Any, b: Any) -> None:
    for old, new in [(a, b), (b, a)] * steps:
        launch("jacobi_2d", *_covering(a.shape, _PLANE), old, new, len(a))


def seidel_2d(launch: Launch, steps: int, a: Any) -> None:
    n = len(a)
    for front in range(3, 4 * (steps - 1) + 3 * (n - 2) + 1):
        # The rows in which some sweep has an inner column on this front.
        first = max(1, math.ceil((front - 4 * (steps - 1) - (n - 2)) / 2))
        last = min(n - 2, (front - 1) // 2)
        launch(
            "seidel_front", *_covering((steps, last - first + 1), _PLANE), a, n, steps, front, first
        )
