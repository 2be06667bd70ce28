"""Which points of a series belong on one line when its environment has changed."""

import numpy as np
from numpy.typing import NDArray


def in_sequence(environment: NDArray[np.integer], turn: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Mark the points that continue the line. They come in commit order; `turn` is run order.

    A point is out of sequence if a later commit had already been measured in another
    environment: it is an old commit under a new driver, and on the line it would look like a
    step that its code never made.
    """
    if len(turn) == 0 or (environment == environment[0]).all():
        return np.ones(len(turn), bool)
    # From the newest commit back: the earliest run so far, and the earliest in any other
    # environment than that one's. One of the two is the earliest in another than a point's own.
    own, turns = environment[::-1], turn[::-1].astype(np.int64)
    first = np.minimum.accumulate(turns)
    of_first = own[np.maximum.accumulate(np.where(turns == first, np.arange(len(turns)), 0))]
    rivals = np.where(own == of_first, np.iinfo(np.int64).max, turns)
    overtaken = np.flatnonzero(of_first[1:] != of_first[:-1])
    rivals[overtaken + 1] = first[overtaken]
    earliest_other = np.where(own == of_first, np.minimum.accumulate(rivals), first)
    return np.asarray(earliest_other >= turns)[::-1]
