from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from textgauge.stats.correlation import Association, correlations, paired_test
from textgauge.stats.estimate import mean_estimate
from textgauge.stats.intervals import percentile_interval
from textgauge.stats.resampling import bootstrap_weights

PEERS = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
points = st.lists(st.tuples(st.integers(0, 4), st.integers(-40, 40)), min_size=3).map(lambda rows: np.array(rows).T / 4)


def check(found, x, y):
    for method, peer in PEERS.items():
        expected = peer(x, y).statistic if np.ptp(x) and np.ptp(y) else None
        assert found[method].value == pytest.approx(expected, abs=1e-12)
        assert (found[method].reason is None) == (expected is not None)


@given(points)
def test_correlations_equal_scipy(sides):
    check(correlations(*sides), *sides)


@given(points)
def test_system_correlations_equal_scipy_on_the_means(sides):
    x, y = (np.concatenate([side - 0.1, side + 0.1]) for side in sides)
    check(Association.over_systems(x, y, np.tile(np.arange(sides.shape[1]), 2), None, 0).correlations(), *sides)


def test_the_interval_is_that_of_scipy_on_resampled_clusters():
    generator = np.random.default_rng(0)
    x = generator.normal(size=60).round(1)
    y, clusters = (x + generator.normal(size=60)).round(1), np.arange(60) // 3
    weights = np.concatenate(list(bootstrap_weights(20, 1000, 7))).astype(int)
    found = correlations(x, y, clusters, seed=7)
    for method, peer in PEERS.items():
        resampled = [peer(np.repeat(x, draws[clusters]), np.repeat(y, draws[clusters])).statistic for draws in weights]
        assert found[method].interval() == pytest.approx(percentile_interval(np.array(resampled), 0.95, 20))


def accuracy(x, y):
    return np.mean([np.sign(x[i] - x[j]) == np.sign(y[i] - y[j]) for i, j in combinations(range(len(x)), 2)])


@given(points, st.sampled_from([1, -1]))
def test_pairwise_accuracy_wants_the_same_order_or_a_tie_on_both_sides(sides, direction):
    x, y = sides
    rows, expected = np.arange(len(x)), pytest.approx(accuracy(direction * x, y))
    assert Association.over_examples(x, y, None, 0, rows).accuracy(direction).value == expected
    assert Association.over_systems(x, y, rows, None, 0).accuracy(direction).value == expected
    # One more item, whose only pair is right, and one that has no pair.
    x, y = np.append(x, [0, direction, 9]), np.append(y, [0, 1, 9])
    items = np.append(rows * 0, [1, 1, 2])
    within = Association.over_examples(x, y, items, 0, items).accuracy(direction).value
    assert 2 * within - 1 == expected


def test_equal_metrics_raise_few_false_alarms_in_clusters_and_a_closer_one_is_found():
    generator, clusters = np.random.default_rng(0), np.arange(60) // 6

    def is_found(second_noise):
        y, first, second = generator.normal(size=(3, 60)) / 2 + generator.normal(size=(3, 10))[:, clusters]
        sides = (Association.over_examples(x, y, clusters, 0) for x in (y + first / 2, y + second * second_noise))
        difference, p_value = paired_test(*sides, "kendall", (1, 1))
        assert (p_value < 0.05) == (np.prod(difference.interval()) > 0)
        return p_value < 0.05

    assert sum(is_found(0.5) for _ in range(60)) <= 5
    assert sum(is_found(5) for _ in range(10)) >= 6


@pytest.mark.parametrize(("count", "least", "most"), [(5, 0.055, 0.07), (10, 0, 0.01)])
def test_accuracy_in_a_few_clusters_is_no_surer_than_their_signs(count, least, most):
    """All of five clusters favour one of two equal metrics once in sixteen times."""
    rows = np.arange(count * 8)
    y = rows % 2.0
    wrong_at_times = np.where((rows % 8 < 4) | (rows < 6), -y, y)
    sides = (Association.over_examples(x, y, rows // 8, 0, rows // 2) for x in (y, wrong_at_times))
    difference, p_value = paired_test(*sides, "accuracy", (1, 1))
    assert least < p_value < most
    assert (difference.interval()[0] > 0) == (p_value < 0.05)


def test_two_points_are_no_correlation():
    assert "at least 3" in correlations(np.array([1.0, 2]), np.array([1.0, 2]))["pearson"].reason


@given(st.lists(st.integers(1, 5), min_size=2).filter(lambda values: len(set(values)) > 1))
def test_a_mean_has_the_t_interval_and_repeats_within_a_cluster_add_nothing(values):
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    clusters = np.repeat(np.arange(len(values)), 3)
    assert mean_estimate(np.repeat(values, 3).astype(float), clusters).interval() == pytest.approx(expected, abs=1e-5)
