"""A user's metric gets everything that a built-in one does."""

import dataclasses
import json
import math

import numpy as np
import pytest

import textgauge as tg

PLUG_IN = '''
from dataclasses import dataclass
import textgauge as tg

@dataclass(frozen=True, kw_only=True)
class Short(tg.ExampleMetric):
    """Whether the prediction is short."""
    name = "short"
    limit: int = tg.option(3, "The most characters.", low=0)

    def score_example(self, prediction, references):
        return len(prediction) <= self.limit
'''


@dataclasses.dataclass(frozen=True, kw_only=True)
class Graded(tg.ExampleMetric):
    """The prediction is its own grade, as a judge's reply is."""

    def score_example(self, prediction, references):
        return tg.Unscored(prediction) if prediction in ("timeout", "unreadable") else float(prediction)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Relative(tg.Metric):
    """Length against the corpus's longest prediction, which it must learn first. Lower is better."""

    traits = tg.Traits(tg.TEXT, tg.Scale(0, math.inf, higher_is_better=False))
    longest: int = tg.state(0)

    def fitted(self, examples):
        return self if self.longest else dataclasses.replace(self, longest=max(map(len, examples.predictions)))

    def measure(self, examples, work):
        return tg.Rows(np.array([[len(text) / self.longest, 1] for text in examples.predictions]))

    def aggregate(self, totals):
        return {"value": totals[:, 0] / totals[:, 1]}


def test_a_class_that_is_no_dataclass_is_told_how_to_be_one():
    class Plain(Graded):
        slack: int = tg.option(2, "A field.")

    with pytest.raises(tg.InputError, match=r"(?s)slack.*@dataclass"):
        Plain()
    with pytest.raises(tg.InputError, match=r"(?s)__init__.*@dataclass"):
        type("Stateful", (Graded,), {"__init__": lambda self, limit: None})
    slotted = dataclasses.dataclass(frozen=True, kw_only=True, slots=True)(Plain)
    assert str(slotted(slack=3)) == "plain:slack=3"


@pytest.mark.parametrize(
    ("given", "fix"),
    [(Graded, r"Graded\(\)"), (len, "score_example"), (["bleu"], "call evaluate"), ("mine.py", "entry point")],
)
def test_what_is_nearly_a_metric_is_told_the_way(given, fix):
    with pytest.raises(tg.InputError, match=fix):
        tg.score(given, ["1"], ["1"])


def test_fitting_keeps_to_the_limits():
    with pytest.raises(tg.InputError, match="400,000"):
        tg.metric("ter").fit(["a " * 400_001], ["a"])


def test_a_failure_never_becomes_a_score():
    score = tg.score(Graded(), ["1.0", "unreadable", "timeout", "0.5", "nan"], [""] * 5)
    assert (score.value, score.per_example, score.n, score.n_scored) == (0.75, [1, None, None, 0.5, None], 5, 2)
    assert score.unscored == {"unreadable": 1, "timeout": 1, "the metric returned nan": 1}
    assert "2 of 5 scored" in score.warnings[0]
    assert score.interval() == tg.score(Graded(), ["1.0", "0.5"], [""] * 2).interval() == (0, 1)


def test_passes_and_fails_get_wilsons_interval():
    score = tg.score(Graded(), ["1"] * 40, [""] * 40)
    assert (score.interval_method, score.interval()) == ("wilson", (pytest.approx(0.9124, abs=1e-4), 1))


def test_nothing_scored_is_none_with_a_warning():
    score = tg.score(Graded(), ["timeout"] * 2, ["", ""])
    assert (score.value, score.interval(), score.parts, score.per_example) == (None, None, {}, [None, None])
    assert json.loads(json.dumps(score.to_dict(), allow_nan=False))["value"] is None
    assert "undefined" in score.warnings[-1]


def test_a_value_off_the_declared_scale_is_refused():
    with pytest.raises(tg.InputError, match="outside its scale"):
        tg.score(Graded(), ["7"], [""])


def test_comparing_uses_the_examples_scored_in_both():
    result = tg.compare(Graded(), {"a": ["0.2", "timeout", "0.4", "1"], "b": ["0.4", "1", "0.8", "timeout"]}, [""] * 4)
    difference = result["b"]["graded"]
    assert (difference.delta, difference.n_paired) == (pytest.approx(0.3), 2)
    assert [mover.index for mover in difference.most_improved()] == [2, 0]
    assert any("2 of 4, those scored in both" in message for message in result.warnings)


def test_fitted_state_is_kept_by_slices_and_needed_for_joining():
    predictions, references = ["a", "ab", "abcd"], [""] * 3
    result = tg.evaluate(Relative(), predictions, references, by=["x", "x", "y"])
    assert result.slices["group"]["x"]["relative"].value == 3 / 8
    with pytest.raises(tg.InputError, match="fitted to different data"):
        Relative().statistics(predictions[:2], ["", ""]) + Relative().statistics(predictions[2:], [""])
    fitted = Relative().fit(predictions, references)
    joined = fitted.statistics(predictions[:2], ["", ""]) + fitted.statistics(predictions[2:], [""])
    assert joined.score().value == result["relative"].value


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_verdicts_follow_the_metrics_direction(test):
    systems = {"long": ["abcd"] * 40, "short": ["abcde"] + ["a", "ab"] * 19 + ["a"]}
    difference = tg.compare(Relative(), systems, [""] * 40, test=test)["short"]["relative"]
    assert (difference.delta < 0, difference.verdict, difference.wins, difference.losses) == (True, "better", 39, 0)


def test_plug_ins_join_through_their_entry_point(cli, write, tmp_path, monkeypatch):
    write("site/short_metric.py", PLUG_IN)
    write("site/short-1.dist-info/METADATA", ["Metadata-Version: 2.1", "Name: short", "Version: 1"])
    points = ["short = short_metric:Short", "broken = short_metric:Missing", "bleu = short_metric:Short"]
    write("site/short-1.dist-info/entry_points.txt", ["[textgauge.metrics]", *points])
    monkeypatch.syspath_prepend(tmp_path / "site")
    score = tg.score("SHORT:limit=1", ["a", "abc"], ["", ""])
    assert (score.value, tg.score(score.signature, ["a"], [""]).value) == (0.5, 1)
    assert type(tg.metric("bleu")).__name__ == "Bleu"
    listing = cli("metrics")
    assert ("Whether the prediction is short." in listing.out, "broken" in listing.err, listing.status) == (
        True,
        True,
        0,
    )
    assert "= 1.0000" in cli("explain", "-m", "short", "a", "b").out
