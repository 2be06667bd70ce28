"""A kernel's whole history as one small line."""

import numpy as np

from site_builder.overview import Kernel, Overview

WIDTH, HEIGHT = 120, 28
_MOST_POINTS = 60
_LEAST_RANGE = np.log(2.0)  # noise must not fill the height and look like news


def sparkline(overview: Overview, kernel: Kernel) -> str:
    """SVG points of the geometric mean of its cases' steps, chained, so that cases may come and go.

    Up is worse. Empty if nothing was measured twice.
    """
    length = overview.history.trunk_length
    total, count = np.zeros(length), np.zeros(length)
    metrics = [overview.series[number].metric for number in kernel.series]
    shown = "time" if "time" in metrics else metrics[0]
    for number, metric in zip(kernel.series, metrics, strict=True):
        points = overview.of_series(number)
        points = points[(points["position"] < length) & np.isfinite(points["ratio"])]
        if metric == shown:
            direction = -1 if overview.series[number].higher_is_better else 1
            np.add.at(total, points["position"], direction * np.log(points["ratio"]))
            count[points["position"]] += 1
    measured = np.flatnonzero(count)
    if not len(measured):
        return ""
    level = np.concatenate([[0], np.cumsum(total[measured] / count[measured])])
    level = np.array(
        [np.median(part) for part in np.array_split(level, min(len(level), _MOST_POINTS))]
    )
    middle, span = (level.max() + level.min()) / 2, max(np.ptp(level), _LEAST_RANGE)
    xs = np.linspace(1, WIDTH - 1, len(level))
    ys = HEIGHT / 2 - (level - middle) / span * (HEIGHT - 4)
    return " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
