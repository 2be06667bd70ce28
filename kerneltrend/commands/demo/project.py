"""The demo's small library, its suite, and the edits that make up its history."""

from typing import NamedTuple

LIBRARY = "tinynum.py"
README = "README.md"

FILES = {
    README: "# tinynum\n\nFour numeric kernels, made by `kerneltrend demo`.\n",
    ".gitignore": "/site/\n__pycache__/\n",
    "kerneltrend.toml": """title = "tinynum"
budget = 0.025

[suites.tinynum]
path = "benchmarks.py"
""",
    LIBRARY: """import numpy as np


def moving_average(x, width):
    total = np.cumsum(np.concatenate([[0.0], x]))
    return (total[width:] - total[:-width]) / width


def squared_distances(p):
    return ((p[:, None, :] - p[None, :, :]) ** 2).sum(axis=2)


def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def count_labels(labels, kinds):
    return np.bincount(labels, minlength=kinds)
""",
    "benchmarks.py": """import numpy as np
import tinynum

import kerneltrend as kt


@kt.kernel(n=[5_000, 20_000])
def moving_average(ctx, n):
    x, weights = ctx.random(n) + 2, np.full(512, 1 / 512)
    return kt.Work(
        run=lambda: tinynum.moving_average(x, 512),
        expect=lambda: np.convolve(x, weights, "valid"),
        against={"numpy": lambda: np.convolve(x, weights, "valid")},
        bytes=2 * x.nbytes,
    )


@kt.kernel(n=[64, 128])
def squared_distances(ctx, n):
    p = ctx.random(n, 32)
    return kt.Work(
        run=lambda: tinynum.squared_distances(p),
        expect=lambda: np.array([((p - row) ** 2).sum(axis=1) for row in p]),
        flops=3 * n * n * 32,
    )


@kt.kernel(rows=[64])
def softmax(ctx, rows):
    x = 5 * ctx.random(rows, 128) + 800
    return kt.Work(
        run=lambda: tinynum.softmax(x),
        expect=lambda: np.exp(x - np.logaddexp.reduce(x, axis=1, keepdims=True)),
    )


@kt.kernel(n=[50_000])
def count_labels(ctx, n):
    labels = ((ctx.random(n) + 1) * 50).astype(int)
    return kt.Work(
        run=lambda: tinynum.count_labels(labels, 100),
        expect=lambda: np.histogram(labels, np.arange(101))[0],
    )
""",
}


class Step(NamedTuple):
    """One commit: `old` becomes `new` in a file. Without `old`, `new` is appended."""

    subject: str
    file: str
    old: str
    new: str
    effect: str = ""
    tag: str = ""


def _docstring(function: str, text: str) -> Step:
    line = next(line for line in FILES[LIBRARY].splitlines() if line.startswith(f"def {function}("))
    return Step(f"Document {function}", LIBRARY, line, f'{line}\n    """{text}"""')


def _function(name: str, body: str) -> Step:
    return Step(f"Add {name}", LIBRARY, "", f"\n\ndef {name}(x):\n    return {body}\n")


def _section(title: str, text: str, tag: str = "") -> Step:
    return Step(f"README: {title.lower()}", README, "", f"\n## {title}\n\n{text}\n", tag=tag)


STEPS = [
    _docstring("moving_average", "The mean of each window of `width` values."),
    _docstring("softmax", "Each row as probabilities."),
    _section("Requirements", "NumPy."),
    _function("normalize", "x / np.linalg.norm(x)"),
    _section("Running the benchmarks", "`kerneltrend run`", tag="v0.1"),
    Step(
        "Avoid cancellation in moving_average",
        LIBRARY,
        "    total = np.cumsum(np.concatenate([[0.0], x]))\n"
        "    return (total[width:] - total[:-width]) / width\n",
        "    return np.lib.stride_tricks.sliding_window_view(x, width).mean(axis=1)\n",
        effect="slower",
    ),
    _docstring("count_labels", "How often each of 0 to kinds - 1 occurs."),
    _function("root_mean_square", "np.sqrt(np.mean(x * x))"),
    _docstring("squared_distances", "Between every two rows of p."),
    Step(
        "Compute squared_distances by a matrix product",
        LIBRARY,
        "    return ((p[:, None, :] - p[None, :, :]) ** 2).sum(axis=2)\n",
        "    norms = (p * p).sum(axis=1)\n    return norms[:, None] + norms - 2 * (p @ p.T)\n",
        effect="faster",
    ),
    _function("centre", "x - x.mean()"),
    _section("Precision", "Every kernel works in float64.", tag="v0.2"),
    Step("Add a module docstring", LIBRARY, "import numpy", '"""Small kernels."""\n\nimport numpy'),
    _function("relu", "np.maximum(x, 0)"),
    Step(
        "Count labels without bincount",
        LIBRARY,
        "    return np.bincount(labels, minlength=kinds)\n",
        "    return np.array([np.count_nonzero(labels == kind) for kind in range(kinds)])\n",
        effect="slower",
    ),
    _section("Viewing the trends", "`kerneltrend serve`"),
    _function("sigmoid", "1 / (1 + np.exp(-x))"),
    Step("Ignore editor backups", ".gitignore", "", "*~\n"),
    _section("Limits", "Inputs must be NumPy arrays.", tag="v0.3"),
    _function("value_range", "x.max() - x.min()"),
    Step(
        "Save a pass over the data in softmax",
        LIBRARY,
        "np.exp(x - x.max(axis=1, keepdims=True))",
        "np.exp(x)",
        effect="wrong",
    ),
    _function("cumulative_mean", "np.cumsum(x) / np.arange(1, len(x) + 1)"),
    _section("Contributing", "Add a benchmark with each kernel."),
]
