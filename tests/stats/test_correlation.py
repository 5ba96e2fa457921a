import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from textgauge.stats.correlation import correlations, system_correlations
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
    check(system_correlations(x, y, np.tile(np.arange(sides.shape[1]), 2)), *sides)


def test_the_interval_is_that_of_scipy_on_resampled_clusters():
    generator = np.random.default_rng(0)
    x = generator.normal(size=60).round(1)
    y, clusters = (x + generator.normal(size=60)).round(1), np.arange(60) // 3
    weights = np.concatenate(list(bootstrap_weights(20, 1000, 7))).astype(int)
    found = correlations(x, y, clusters, seed=7)
    for method, peer in PEERS.items():
        resampled = [peer(np.repeat(x, each[clusters]), np.repeat(y, each[clusters])).statistic for each in weights]
        assert found[method].interval() == pytest.approx(percentile_interval(np.array(resampled), 0.95, 20))


def test_two_points_are_no_correlation():
    assert "at least 3" in correlations(np.array([1.0, 2]), np.array([1.0, 2]))["pearson"].reason


@given(st.lists(st.integers(1, 5), min_size=2).filter(lambda values: len(set(values)) > 1))
def test_a_mean_has_the_t_interval_and_repeats_within_a_cluster_add_nothing(values):
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    clusters = np.repeat(np.arange(len(values)), 3)
    assert mean_estimate(np.repeat(values, 3).astype(float), clusters).interval() == pytest.approx(expected, abs=1e-5)
