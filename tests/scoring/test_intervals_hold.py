"""Intervals keep a width, cover the truth and agree with verdicts. `python -m benchmarks.coverage` is the long form."""

from dataclasses import dataclass

import numpy as np
import pytest

import textgauge as tg
from benchmarks import coverage
from benchmarks.coverage import Design, System
from benchmarks.populations import BY_KIND
from textgauge.stats.intervals import counted_rate_interval
from textgauge.stats.significance import agreeing

LABELS = ["cat", "dog"] * 10
TEXTS = [f"the cat {n} sat on the mat" for n in range(20)]
TAGS = [["B-X", "O"], ["O", "B-Y"]] * 10
SURE = [0.9, 0.2] * 10, [1, 0] * 10
FLAWLESS = {
    **dict.fromkeys(("accuracy", "f1", "precision", "recall", "balanced_accuracy", "kappa", "mcc"), (LABELS, LABELS)),
    **dict.fromkeys(("bleu", "chrf", "ter", "rougeL", "token_f1"), (TEXTS, TEXTS)),
    **dict.fromkeys(("entity_f1", "conll_score", "tag_accuracy"), (TAGS, TAGS)),
    **dict.fromkeys(("roc_auc", "average_precision", "log_loss", "brier", "ece"), SURE),
    "mean:low=1,high=5": ([5] * 20, None),
}


@pytest.mark.parametrize("clusters", [None, [n // 2 for n in range(20)]])
@pytest.mark.parametrize("spec", FLAWLESS)
def test_twenty_right_answers_are_no_certainty_whole_or_folded(spec, clusters):
    statistics = tg.metric(spec).statistics(*FLAWLESS[spec])
    low, high = statistics.score(clusters=clusters).interval()
    assert high - low > 0.1
    assert statistics.folded(start=0, clusters=clusters).score().interval() == pytest.approx((low, high))


def test_a_plug_in_gets_the_width_from_its_scale():
    @dataclass(frozen=True, kw_only=True)
    class Stars(tg.ExampleMetric):
        traits = tg.Traits(tg.TEXT, tg.Scale(1, 5))

        def score_example(self, prediction, references):
            return 5

    assert tg.score(Stars(), TEXTS, TEXTS).interval() == pytest.approx((5 - 4 * 3 / 23, 5), abs=0.01)


def test_a_missing_interval_has_a_reason():
    assert "no bounds" in tg.score("mean", [2.5] * 20).to_dict()["no_interval_reason"]
    assert "one cluster" in tg.score("chrf", TEXTS, TEXTS, clusters=[1] * 20).no_interval_reason
    assert tg.score("chrf", TEXTS, TEXTS).no_interval_reason is None


@pytest.mark.parametrize("spec", ["f1", "precision", "recall"])
def test_a_class_without_examples_could_score_anything(spec):
    assert tg.score(spec, [0] * 200, [0] * 200).interval() == (0, 1)


def test_an_average_allows_for_a_class_that_no_reference_has():
    score = tg.score(tg.metric("f1", labels=["cat", "dog", "eel"]), LABELS * 5, LABELS * 5)
    assert (score.value, score.interval()[1]) == pytest.approx((2 / 3, 1))


@pytest.mark.parametrize("size", [30, 100])
def test_a_rate_is_covered_however_near_the_ceiling(size):
    from scipy.stats import binom

    counts, truths = np.arange(size + 1), np.linspace(0.5, 0.9999, 2000)[:, None]
    ends = [counted_rate_interval(np.array([count]), np.array([size]), 0.95, independent=True) for count in counts]
    low, high = np.array(ends).T
    assert (binom.pmf(counts, size, truths) * ((low <= truths) & (truths <= high))).sum(axis=1).min() >= 0.92


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize("clusters", [None, np.arange(30) % 3])
@pytest.mark.parametrize("passes", [False, True])
def test_an_interval_leaves_out_zero_exactly_when_there_is_a_verdict(test, clusters, passes):
    generator, verdicts = np.random.default_rng(0), set()
    for _ in range(8):
        values = generator.normal(np.linspace(0, 1.5, 5)[:, None], size=(5, 30))
        systems = dict(zip("abcde", (values > 0.7 if passes else values).tolist(), strict=True))
        for difference in tg.compare("mean", systems, clusters=clusters, test=test, resamples=400).differences:
            low, high = difference.interval()
            assert low <= difference.delta <= high
            assert (low <= 0 <= high) == (difference.verdict == "cannot tell")
            verdicts.add(difference.verdict)
    assert "cannot tell" in verdicts
    assert clusters is not None or "better" in verdicts


def test_only_the_end_nearer_zero_moves_and_only_to_agree():
    assert agreeing((1, 3), 2, 0.01, 0.95) == (1, 3)
    assert agreeing((1, 3), 2, 0.25, 0.95) == pytest.approx((2 - 2 * 1.96 / 1.1503, 3), abs=1e-3)
    assert agreeing((-3, -1), -2, 1, 0.95) == (-3, 2)
    assert agreeing((-1, 3), 2, 0.05, 0.95)[0] > 0


def test_sets_and_runs_keep_a_width_at_the_ceiling():
    assert tg.evaluate(["f1"], LABELS, LABELS, sets=["a"] * 10 + ["b"] * 10)["f1"].interval()[0] < 0.9
    runs = {name: tg.Runs([LABELS, LABELS]) for name in "ab"}
    assert tg.compare("f1", runs, LABELS)["b"]["f1"].interval()[0] < -0.1


def test_every_metric_that_needs_no_model_has_data_in_the_simulation():
    assert set(coverage.enrolled().values()) == set(BY_KIND)


@pytest.mark.parametrize(
    ("spec", "data", "design"),
    [
        ("ece", "IMDB", Design(100)),
        ("ece", "IMDB, calibrated", Design(30)),
        ("roc_auc", "IMDB", Design(30)),
        ("average_precision", "IMDB", Design(50)),
        ("log_loss", "IMDB", Design(50)),
        ("log_loss", "20 Newsgroups", Design(100)),
        ("f1", "TweetEval emoji", Design(100)),
        ("token_f1", "SQuAD", Design(20)),
        ("conll_score", "WNUT17", Design(100)),
        ("entity_f1", "WNUT17, 95% right", Design(10, clustered=True)),
    ],
)
def test_hard_cells_of_the_simulation(spec, data, design):
    (population,) = (own for own in coverage.populations(coverage.enrolled()[spec]) if own.name == data)
    cell = coverage.simulate(System(spec, population.predictions, population.references), population, design, 200)
    assert cell.holds()
    assert not cell.declined
