import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest

from textgauge.stats.sign_test import detectable_drop, drop_p_value, fewest_significant


@given(st.integers(0, 300), st.integers(1, 300))
def test_it_is_the_exact_binomial_test(broken, fixed):
    assert drop_p_value(broken, fixed) == pytest.approx(binomtest(broken, broken + fixed, alternative="greater").pvalue)


def test_the_fewest_significant():
    assert [fewest_significant(fixed, 0.05) for fixed in (0, 1, 2)] == [5, 7, 9]


def alarms(pairs, noise, drop):
    broken, fixed, _ = np.random.default_rng(0).multinomial(pairs, [noise + drop, noise, 1 - 2 * noise - drop], 4000).T
    return np.mean([drop_p_value(*counts) <= 0.05 for counts in zip(broken, fixed, strict=True)])


@pytest.mark.parametrize(("pairs", "noise"), [(40, 0), (100, 0.05), (2000, 0.1)])
def test_simulated_runs_have_the_stated_power_and_false_alarms(pairs, noise):
    assert alarms(pairs, noise, detectable_drop(pairs, noise, 0.8, 0.05)) == pytest.approx(0.8, abs=0.02)
    assert alarms(pairs, noise, 0) <= 0.055


def test_without_noise_it_is_the_drop_that_breaks_five_cases():
    assert binom.sf(4, 40, detectable_drop(40, 0, 1, 0.05)) == pytest.approx(0.8, abs=1e-3)


@pytest.mark.parametrize(("pairs", "most"), [(4, 1), (100, 0.03), (100, 0)])
def test_too_few_passing_cases_can_detect_nothing(pairs, most):
    assert detectable_drop(pairs, 0, most, 0.05) is None
