import numpy as np
import pytest
from scipy import stats

from textgauge.stats.distributions import t_quantile, t_tails
from textgauge.stats.intervals import paired_rates_interval, percentile_interval, rate_interval
from textgauge.stats.resampling import Units


@pytest.mark.parametrize("degrees", [1, 29, 30, 100, 10**6])
def test_students_t_equals_scipys(degrees):
    for probability in (0.8, 0.975, 0.9995):
        t = stats.t.ppf(probability, degrees)
        assert t_quantile(probability, degrees) == pytest.approx(t, rel=1e-5)
        assert t_tails(t, degrees) == pytest.approx(2 * (1 - probability), rel=1e-6)


@pytest.mark.parametrize(("passed", "total"), [(0, 20), (20, 20), (7, 20), (1, 1)])
def test_rates_get_wilsons_interval(passed, total):
    expected = stats.binomtest(passed, total).proportion_ci(0.95, "wilson")
    assert rate_interval((np.arange(total) < passed) * 1.0, 0.95, Units(total)) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("passed", [0, 12])
def test_copies_in_a_cluster_do_not_narrow_a_rate(passed):
    outcomes = (np.arange(40) < passed) * 1.0
    copies = rate_interval(np.repeat(outcomes, 5), 0.95, Units.of(200, np.repeat(np.arange(40), 5)))
    assert copies == pytest.approx(rate_interval(outcomes, 0.95, Units(40)), abs=0.01)


def test_a_rate_over_very_unequal_clusters_still_covers():
    generator = np.random.default_rng(0)
    covered = 0
    for _ in range(400):
        clusters = np.repeat(np.arange(30), np.ceil(generator.lognormal(1, 1.3, 30)).astype(int))
        outcomes = (generator.random(len(clusters)) < generator.beta(2, 2, 30)[clusters]) * 1.0
        low, high = rate_interval(outcomes, 0.95, Units.of(len(clusters), clusters))
        covered += low <= 0.5 <= high
    assert covered / 400 >= 0.93


def test_paired_rates_cover_even_when_few_examples_differ():
    generator = np.random.default_rng(0)
    draws = generator.multinomial(50, [0.04, 0.01, 0.95], size=2000)
    intervals = np.array([paired_rates_interval(gained, lost, 50, 0.95) for gained, lost, _ in draws])
    assert ((intervals[:, 0] <= 0.03) & (intervals[:, 1] >= 0.03)).mean() > 0.95


def test_undefined_and_infinite_resamples():
    assert percentile_interval(np.array([np.nan] * 6 + [1.0] * 4), 0.95, 100) is None
    assert percentile_interval(np.array([1.0] * 50 + [np.inf] * 50), 0.95, 100) == (1, np.inf)
