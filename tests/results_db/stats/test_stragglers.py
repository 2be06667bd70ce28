import numpy as np
import pytest
from sklearn.cluster import MeanShift
from synthetic_cluster import as_timings, iteration_times

from results_db.stats.mean_shift import mean_shift
from results_db.stats.stragglers import skew_within
from results_db.verdicts.slow_nodes import Rules, diagnose
from results_db.verdicts.terms import Method


def diagnosed(seed, method="robust", **recipe):
    times = iteration_times(30, 16, np.random.default_rng(seed), **recipe)
    return diagnose(as_timings(times, 16), Rules(Method(method)))


def named(diagnosis):
    return sorted(int(node.name[4:]) for node in diagnosis.slow_nodes)


@pytest.mark.parametrize("count", [7, 12, 40, 90])
def test_mean_shift_gives_scikit_learns_clusters(count):
    rng = np.random.default_rng(count)
    values = rng.normal(80, 2, count) + rng.choice([0, 0, 0, 15, 200], count)
    peer = MeanShift().fit(values[:, None])
    centres, labels = mean_shift(values)
    assert centres == pytest.approx(peer.cluster_centers_[:, 0])
    assert list(labels) == list(peer.labels_)


@pytest.mark.parametrize("slow", [dict.fromkeys(range(10), 1.12), {0: 20, 1: 1.15}])
def test_robust_is_not_blinded_where_the_mean_is(slow):
    assert [named(diagnosed(seed, slow=slow)) for seed in range(10)] == [list(slow)] * 10
    assert named(diagnosed(0, "mean", slow=slow, noise=0.02)) != list(slow)


@pytest.mark.parametrize("noise", [0, 0.01, 0.04, 0.08])
def test_robust_flags_nothing_on_a_healthy_but_noisy_cluster(noise):
    for seed in range(20):
        found = diagnosed(seed, noise=noise)
        assert not found.slow.any() and not found.slow_nodes
    assert diagnosed(0, "mean", noise=noise).slow.any() == (noise > 0.02)


def test_a_stall_is_a_slow_iteration_and_many_make_a_slow_rank():
    times = iteration_times(4, 4, np.random.default_rng(1), iterations=100)
    times[3, 17] *= 80
    times[9, ::8] *= 9
    found = diagnose(as_timings(times, 4), Rules())
    assert list(np.flatnonzero(found.slow)) == [9]
    assert [each.rank for each in found.slow_iterations] == [3, 9]
    assert found.slow_iterations[0].iteration == 17


def test_a_few_faster_nodes_neither_blind_it_nor_make_the_rest_slow():
    found = diagnosed(1, slow={0: 0.5, 1: 0.5, 2: 0.5, 9: 1.15})
    assert named(found) == [9] and "hardware is mixed" in found.notes[0]


def test_a_long_tail_names_no_healthy_node_and_hides_no_slow_one():
    noise = {"noise": 0.04, "skewed": True, "iterations": 5}
    assert sum(bool(named(diagnosed(seed, **noise))) for seed in range(300)) < 9
    assert sum(named(diagnosed(seed, slow={3: 1.4}, **noise)) == [3] for seed in range(50)) >= 48


@pytest.mark.parametrize("shape", [4, 16, 10**6])
def test_the_skew_is_that_of_the_ranks_noise_whatever_the_nodes_do(shape):
    rng = np.random.default_rng(shape)
    logs = 0.01 * rng.gamma(shape, shape**-0.5, (200, 48)) + rng.exponential(1, (200, 1))
    assert skew_within(np.exp(logs)) == pytest.approx(2 / shape**0.5, abs=0.12)
