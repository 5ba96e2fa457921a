import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from textgauge.stats.bradley_terry import BradleyTerry

votes = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3), st.sampled_from([0, 0.5, 1])), min_size=1, max_size=40)


def fit(rows, count):
    first, second, outcomes = map(np.array, zip(*rows, strict=True))
    return BradleyTerry(first, second, outcomes.astype(float), count)


@pytest.mark.filterwarnings("ignore:Perfect separation")  # said of an exact fit too
@given(votes)
def test_strengths_equal_a_logistic_regression(drawn):
    rows = [(a, (a + step) % 4, outcome) for a, step, outcome in drawn] + [(0, 1, 0.5), (1, 2, 0.5), (2, 3, 0.5)]
    design = np.array([np.eye(4)[a] - np.eye(4)[b] for a, b, _ in rows])[:, 1:]
    logs = sm.GLM([row[2] for row in rows], design, sm.families.Binomial()).fit(tol=1e-12).params
    expected = np.exp([0, *logs])
    found = fit(rows, 4)
    assert not found.smoothed
    assert [strength.value for strength in found.strengths] == pytest.approx(expected / expected.sum(), abs=1e-8)


@given(votes)
def test_any_votes_give_strengths_within_their_intervals_or_a_reason(drawn):
    found = fit([(a, (a + step) % 4, outcome) for a, step, outcome in drawn], 4)
    for strength in found.strengths:
        assert (strength.value is None) == (len(found.groups) > 1) == bool(strength.reason)
        if interval := strength.interval():
            assert 0 <= interval[0] <= strength.value <= interval[1] <= 1


def test_a_system_that_never_lost_is_first_but_not_certainly():
    found = fit([(0, 1, 1)] * 3, 2)
    assert (found.smoothed, found.ranks) == (True, [1, 2])
    assert found.strengths[0].value == pytest.approx(3.5 / 4)
    assert found.rank_intervals() == [(1, 2), (1, 2)]
    assert fit([(0, 1, 1)] * 30, 2).rank_intervals() == [(1, 1), (2, 2)]


def test_a_long_chain_of_unbeaten_systems_converges():
    found = fit([(at, at + 1, 1) for at in range(19)] * 20, 20)
    assert found.ranks == list(range(1, 21))
    assert found.rank_intervals()[0] == (1, 1)


def test_groups_that_never_met_have_no_common_ranking():
    found = fit([(0, 1, 1), (0, 1, 0), (2, 3, 0.5)], 4)
    assert (found.groups, found.ranks, found.rank_intervals()) == ([[0, 1], [2, 3]], [None] * 4, [None] * 4)


def test_intervals_cover_the_truth():
    generator = np.random.default_rng(0)
    truth, covered = np.array([0.5, 0.3, 0.2]), []
    for _ in range(100):
        first = generator.integers(3, size=90)
        second = (first + generator.integers(1, 3, size=90)) % 3
        outcomes = generator.random(90) < truth[first] / (truth[first] + truth[second])
        intervals = [
            strength.interval() for strength in BradleyTerry(first, second, outcomes.astype(float), 3).strengths
        ]
        covered += [low <= true <= high for true, (low, high) in zip(truth, intervals, strict=True)]
    assert 0.91 <= np.mean(covered) <= 0.99
