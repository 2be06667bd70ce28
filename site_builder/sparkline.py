"""Many series as one index, and an index as one small line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from results_db.model.metrics import TIME
from site_builder.overview import Overview

WIDTH, HEIGHT = 120, 28
_MOST_POINTS = 60


class Index(NamedTuple):
    points: str  # for an SVG polyline; up is worse. Empty if nothing was measured twice
    ratio: float  # of its end to its start


def index_of(overview: Overview, numbers: Sequence[int], least_range: float) -> Index:
    """The geometric mean of the series' steps, chained, so that cases may come and go.

    The line spans at least that ratio, so that noise does not fill its height and look like news.
    """
    metrics = [overview.series[number].metric for number in numbers]
    shown = TIME.name if TIME.name in metrics else metrics[0]
    positions, steps = overview.steps(
        [n for n, metric in zip(numbers, metrics, strict=True) if metric == shown]
    )
    on_trunk = positions < overview.history.trunk_length
    count = np.bincount(positions[on_trunk])
    if not count.any():
        return Index("", 1)
    total = np.bincount(positions[on_trunk], steps[on_trunk])
    level = np.concatenate([[0], np.cumsum(total[count > 0] / count[count > 0])])
    width = -(-len(level) // _MOST_POINTS)
    level = np.median(level[len(level) % width :].reshape(-1, width), axis=1)
    middle, span = (level.max() + level.min()) / 2, max(np.ptp(level), np.log(least_range))
    xs = np.linspace(1, WIDTH - 1, len(level)).tolist()
    ys = (HEIGHT / 2 - (level - middle) / span * (HEIGHT - 4)).tolist()
    points = " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
    return Index(points, float(np.exp(np.clip(level[-1] - level[0], -50, 50))))
