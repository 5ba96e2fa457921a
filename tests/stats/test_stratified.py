"""The permutation test within units, against counting every way to deal the values."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import binomtest, fisher_exact

from textgauge.stats import stratified
from textgauge.stats.stratified import Stratum, can_reach, stratified_p_values


@pytest.mark.parametrize("seed", range(12))
def test_it_equals_counting(seed):
    generator = np.random.default_rng(seed)
    strata = [
        Stratum(*(generator.integers(1, 6, size).tolist() for size in generator.integers(1, 4, 2))) for _ in "abc"
    ]
    dealt = [[sum(drawn) for drawn in combinations([*before, *after], len(after))] for before, after in strata]
    sums, observed = np.array([sum(way) for way in product(*dealt)]), sum(sum(after) for _, after in strata)
    assert stratified_p_values(strata) == pytest.approx([(sums <= observed).mean(), (sums >= observed).mean()])


def test_it_is_mcnemars_test_and_fishers_at_the_two_ends():
    pairs = [Stratum([1], [0])] * 700 + [Stratum([0], [1])] * 640 + [Stratum([1], [1])] * 9
    assert stratified_p_values(pairs).drop == pytest.approx(binomtest(700, 1340, alternative="greater").pvalue)
    one_unit = [Stratum([1] * 9 + [0] * 3, [1] * 2 + [0] * 6)]
    assert stratified_p_values(one_unit).drop == pytest.approx(fisher_exact([[9, 3], [2, 6]], "greater").pvalue)


def test_a_long_sum_is_taken_for_normal_with_little_loss(monkeypatch):
    generator = np.random.default_rng(1)
    strata = [Stratum(generator.random(2).tolist(), (generator.random(5) - 0.03).tolist()) for _ in range(100)]
    exact = stratified_p_values(strata)
    monkeypatch.setattr(stratified, "_WIDEST_SUM", 0)
    assert stratified_p_values(strata) == pytest.approx(exact, abs=0.001)


def test_one_huge_change_does_not_hide_the_small_ones():
    assert stratified_p_values([Stratum([1e6], [0]), *[Stratum([2], [1])] * 9]).drop == pytest.approx(2**-10)


def test_the_last_digits_of_a_score_are_no_change():
    strata = [Stratum([0.8123457], [0.8123456])] * 100
    assert (stratified_p_values(strata), can_reach(strata, 0.05)) == ((1, 1), False)
