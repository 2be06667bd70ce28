"""Which points of a series belong on one line when its environment has changed."""

import numpy as np
from numpy.typing import NDArray


def in_sequence(environment: NDArray[np.integer], turn: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Mark the points that continue the line. They come in commit order; `turn` is run order.

    A point is out of sequence if a later commit had already been measured in another
    environment: it is an old commit under a new driver, and on the line it would look like a
    step that its code never made.
    """
    keep = np.ones(len(turn), bool)
    if len(turn) == 0 or (environment == environment[0]).all():
        return keep
    never = np.iinfo(np.int64).max
    for own in np.unique(environment):
        others = np.where(environment == own, never, turn.astype(np.int64))
        earliest_ahead = np.minimum.accumulate(others[::-1])[::-1]
        keep[(environment == own) & (earliest_ahead < turn)] = False
    return keep
