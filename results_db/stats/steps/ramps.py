"""Fitting a slow drift: a level, a straight ramp, and another level."""

from functools import lru_cache

import numpy as np

from results_db.stats.noise import Floats

_SHORTEST_DRIFT = 8


@lru_cache(maxsize=1024)
def _near(span: int) -> Floats:
    """Distances to try, closer together near zero."""
    spaced = np.concatenate([np.geomspace(1, max(span, 1), 10), np.linspace(0, span, 8)])
    return np.unique(np.rint(spaced))


def best_ramp(
    z: Floats, most_squares: float, first_cut: int, last_cut: int
) -> tuple[int, int, float, float] | None:
    """The best level-ramp-level fit round the cuts, if its squared error is small enough:
    where it begins and ends, its first level and its height."""
    count = len(z)
    begins = np.maximum(first_cut - 1 - _near(first_cut - 1), 0).astype(int)[:, None]
    ends = np.minimum(last_cut + _near(count - 1 - last_cut), count - 1).astype(int)[None, :]
    widths = ends - begins
    centred = z - z.mean()
    sums, moments = np.cumsum(centred), np.cumsum(centred * np.arange(count))
    # The ramp goes from 0 to 1. Its sum, its squares and its product with z have closed forms.
    after = count - 1 - ends
    total = (widths + 1) / 2 + after
    squares = (widths + 1) * (2 * widths + 1) / (6 * widths) + after - total**2 / count
    product = (
        moments[ends] - moments[begins] - begins * (sums[ends] - sums[begins])
    ) / widths - sums[ends]
    saved = product**2 / squares
    row, column = np.unravel_index(saved.argmax(), saved.shape)
    if (
        widths[row, column] < _SHORTEST_DRIFT
        or centred @ centred - saved[row, column] > most_squares
    ):
        return None
    height = float(product[row, column] / squares[row, column])
    low = float(z.mean() - height * total[row, column] / count)
    return int(begins[row, 0]), int(ends[0, column]), low, height
