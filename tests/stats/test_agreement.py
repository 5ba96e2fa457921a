import itertools
import warnings

import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats import inter_rater

from textgauge.stats import agreement, estimate
from textgauge.stats.agreement import Coincidences, Intraclass, MeanKappa
from textgauge.stats.disputes import standings, subject_distances
from textgauge.stats.panel import Panel

WHOLE = [1.0, 2.0, 3.0, 5.0]


def matrices(cells, most_raters=5):
    return st.integers(2, most_raters).flatmap(
        lambda raters: st.lists(st.lists(st.sampled_from(cells), min_size=raters, max_size=raters), min_size=2).map(
            np.array
        )
    )


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def simulated(generator, subjects, noise):
    return np.round(
        3 + generator.normal(size=(subjects, 1)) + generator.normal(size=(subjects, len(noise))) * noise
    ).clip(1, 5)


@given(matrices([*WHOLE, 0.0, 2.5, np.nan]))
def test_alpha_equals_krippendorff(matrix):
    panel = Panel.of_matrix(matrix)
    for level, found in agreement.krippendorff_alpha(panel).items():
        if len(panel.levels) < 2:
            assert (found.value, bool(found.reason)) == (None, True)
        else:
            assert found.value == pytest.approx(krippendorff.alpha(matrix.T, level_of_measurement=level), abs=1e-12)


def test_ratio_alpha_on_many_distinct_values_equals_its_definition():
    generator = np.random.default_rng(0)
    matrix = generator.lognormal(size=(700, 1), sigma=3) * generator.lognormal(size=(700, 2))
    matrix[:20, 0] = matrix[10:30, 1] = 0

    def distance(a, b):
        return ((a - b) / np.maximum(a + b, 1e-300)) ** 2

    everything = matrix.ravel()
    expected = 1 - 1399 * 2 * distance(*matrix.T).sum() / distance(everything[:, None], everything).sum()
    assert agreement.krippendorff_alpha(Panel.of_matrix(matrix))["ratio"].value == pytest.approx(expected, abs=1e-12)


@given(matrices(WHOLE))
def test_fleiss_equals_statsmodels(matrix):
    assume(np.ptp(matrix))
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(matrix)[0])
    assert agreement.fleiss_kappa(Panel.of_matrix(matrix)).value == pytest.approx(expected, abs=1e-12)


@given(matrices([*WHOLE, np.nan], most_raters=3))
def test_kappa_equals_scikit_learn_averaged_over_pairs(matrix):
    pairs = [np.stack(pair)[:, ~np.isnan(sum(pair))].astype(int) for pair in itertools.combinations(matrix.T, 2)]
    pairs = [pair for pair in pairs if len(np.unique(pair)) > 1]
    for name, found in agreement.cohen_kappa(Panel.of_matrix(matrix)).items():
        with warnings.catch_warnings(action="ignore"):
            weights = None if name == "plain" else name
            kappas = [cohen_kappa_score(*pair, labels=range(1, 6), weights=weights) for pair in pairs]
        expected = np.average(kappas, weights=[pair.shape[1] for pair in pairs]) if pairs else None
        assert found.value == pytest.approx(expected, abs=1e-12)


def test_icc_on_the_example_of_shrout_and_fleiss():
    matrix = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7.0]])
    expected = {"1,1": 0.17, "1,k": 0.44, "2,1": 0.29, "2,k": 0.62, "3,1": 0.71, "3,k": 0.91}
    for shift in (0, 1e9):
        found = agreement.intraclass_correlation(Panel.of_matrix(matrix + shift))
        assert values(found) == pytest.approx(expected, abs=0.005)


def test_icc_with_gaps_has_only_the_one_way_forms():
    from scipy.stats import f_oneway

    matrix = np.array([[1, 2, np.nan], [4, 5, 4], [2, np.nan, 4], [3, 3, 1]])
    found = agreement.intraclass_correlation(Panel.of_matrix(matrix))
    f = f_oneway(*(row[~np.isnan(row)] for row in matrix)).statistic
    assert found["1,k"].value == pytest.approx(1 - 1 / f)
    assert found["1,1"].value == pytest.approx((f - 1) / (f + (10 - 26 / 10) / 3 - 1))
    assert "not every rater" in found["2,k"].reason


@pytest.mark.parametrize("kind", [Coincidences, MeanKappa, Intraclass])
@pytest.mark.parametrize("dense_cells", [0, 1 << 20])
def test_a_weight_is_the_same_as_repeating_a_cluster(kind, dense_cells, monkeypatch):
    monkeypatch.setattr(estimate, "_DENSE_CELLS", dense_cells)
    generator = np.random.default_rng(1)
    matrix, clusters = simulated(generator, 24, [1, 1, 1]), np.arange(24) // 2
    weights = generator.integers(3, size=(5, 12))
    weighted = kind(Panel.of_matrix(matrix, clusters))(weights.astype(float))
    for row, counts in enumerate(weights):
        repeated = Panel.of_matrix(np.repeat(matrix, counts[clusters], axis=0))
        for name, value in kind(repeated)(np.ones((1, repeated.n))).items():
            assert weighted[name][row] == pytest.approx(value[0])


def test_intervals_cover_the_truth_and_know_of_clusters():
    generator = np.random.default_rng(2)
    truth = agreement.krippendorff_alpha(Panel.of_matrix(simulated(generator, 200_000, [0.8] * 3)))["ordinal"].value
    covered = np.zeros(2)
    for _ in range(200):
        matrix = np.repeat(simulated(generator, 40, [0.8] * 3), 4, axis=0)
        for at, clusters in enumerate([np.arange(160) // 4, None]):
            low, high = agreement.krippendorff_alpha(Panel.of_matrix(matrix, clusters))["ordinal"].interval()
            covered[at] += low <= truth <= high
    assert 0.91 <= covered[0] / 200 <= 0.99
    assert covered[1] / 200 < 0.8


def test_flawless_agreement_on_few_subjects_is_not_certain():
    def lowest(subjects):
        matrix = np.array([[1.0, 1], [2, 2]] * (subjects // 2))
        return agreement.cohen_kappa(Panel.of_matrix(matrix))["plain"].interval()[0]

    assert lowest(6) < 0.3 < 0.9 < lowest(100) < 1


def test_too_many_raters_for_kappa_are_a_reason_and_not_a_wait():
    panel = Panel.of_matrix(simulated(np.random.default_rng(3), 10, [1] * 1000))
    assert "too many raters" in agreement.cohen_kappa(panel)["plain"].reason
    assert agreement.krippendorff_alpha(panel)["interval"].interval()


def test_distances_by_definition():
    panel = Panel.of_matrix(np.array([[1, 2, 5], [3, 3, np.nan]]))
    assert subject_distances(panel).tolist() == pytest.approx([8 / 3, 0])
    last = standings(panel)[2]
    assert (last.offset.value, last.distance.value, last.excess.value, last.stands_apart) == (3.5, 3.5, 2.5, False)


def test_a_careless_or_harsh_rater_stands_apart_and_equals_rarely_do():
    generator = np.random.default_rng(4)

    def apart(matrix):
        return [rater for rater, standing in standings(Panel.of_matrix(matrix)).items() if standing.stands_apart]

    assert apart(simulated(generator, 100, [0.5, 0.5, 2, 0.5])) == [2]
    assert apart(simulated(generator, 100, [0.5] * 4) - [1, 0, 0, 0]) == [0]
    assert sum(bool(apart(simulated(generator, 40, [0.7] * 4))) for _ in range(200)) <= 10
