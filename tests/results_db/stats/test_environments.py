import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from results_db.stats.environments import in_sequence


@given(st.lists(st.integers(0, 3), max_size=12), st.randoms())
def test_a_point_is_out_of_sequence_if_a_later_commit_ran_earlier_elsewhere(environments, chance):
    turns = chance.sample(range(len(environments)), len(environments))
    points = list(zip(environments, turns, strict=True))
    expected = [
        not any(other != own and earlier < turn for other, earlier in points[at:])
        for at, (own, turn) in enumerate(points)
    ]
    assert in_sequence(np.array(environments), np.array(turns)).tolist() == expected
