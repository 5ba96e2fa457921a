"""What `explain` and `compare` do with every task metric."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.common.kinds import SPECS
from tests.common.kinds.tasks import EXAMPLES
from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.render.terminal import Terminal
from textgauge.reports.scores.explanation import explanation_report

METRICS = [SPECS.get(x.name, x.name) for x in registry.built_in().values() if x.load().traits.kind.name in EXAMPLES]


@pytest.mark.parametrize("spec", METRICS)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_an_explanation_agrees_with_the_score(spec, data):
    prediction, reference = data.draw(EXAMPLES[tg.metric(spec).traits.kind.name])
    explanation = tg.explain(spec, prediction, reference)
    expected = pytest.approx(tg.score(spec, [prediction], [reference]).per_example[0])
    assert explanation.value == expected
    assert explanation.steps[-1].value == expected
    assert explanation.metric.explanation(Examples([prediction], [reference])).value == expected
    assert json.dumps(explanation.to_dict(), allow_nan=False)
    assert explanation.signature in Terminal().write(explanation_report(explanation))


def test_matches_point_into_the_original_texts():
    answer, gold = "In the U.S. Navy", "US navy!"
    matches = tg.explain("token_f1:normalize=squad", answer, gold).matches
    found = [(answer[slice(*x.prediction[0])], gold[slice(*x.reference[0])]) for x in matches]
    assert found == [("U.S", "US"), ("Navy", "navy")]
    entities = tg.explain("partial_f1", ["B-PER", "O", "B-LOC"], ["B-PER", "I-PER", "O"], input="Ada Byron wrote")
    assert entities.references[0].listings[0].rows == [
        ('PER 0:1 "Ada"', 'PER 0:2 "Ada Byron"', "wrong boundary", 0.5),
        ('LOC 2:3 "wrote"', "", "spurious", 0),
    ]
    assert entities.prediction[slice(*entities.matches[0].prediction[0])] == "Ada/B-PER"


def test_one_example_needs_no_corpus():
    explanation = tg.explain("f1:positive=spam", "ham", "other")
    assert (explanation.value, explanation.warnings) == (None, [])


# For each kind of input: the reference, a right prediction and a wrong one, for an example of class k.
ANSWERS = {
    "value": lambda k: (None, 1 + k / 10, k / 10),
    "samples": lambda k: (None, [True] * (1 + k), [False] * (1 + k)),
    "label": lambda k: ("abc"[k], "abc"[k], "bcz"[k]),
    "probabilities": lambda k: (k, np.roll([0.9, 0.06, 0.04], k), np.roll([0.02, 0.95, 0.03], k)),
    "collection": lambda k: ([k], [k], [k, "other"]),
    "answer": lambda k: (f"answer {k}", f"Answer {k}.", "no"),
    "choice": lambda k: (k, "ABC"[k], "D"),
    "ranking": lambda k: ("a", ["a", "b"], ["b", "c"]),
    "tags": lambda k: (["N", "abc"[k]], ["N", "abc"[k]], ["N", "bcz"[k]]),
    "entities": lambda k: ([f"B-{k}", "O"], [f"B-{k}", "O"], ["O", f"B-{k + 1}"]),
}


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
@pytest.mark.parametrize("spec", METRICS)
def test_compare_finds_a_real_difference_and_none_between_twins(spec, test):
    references, right, wrong = zip(*(ANSWERS[tg.metric(spec).traits.kind.name](i % 3) for i in range(60)), strict=True)
    old, new = [*right[:30], *wrong[30:]], [*right[:57], wrong[57], *right[58:]]
    result = tg.compare(spec, {"new": new, "old": old, "twin": new}, references, test=test, resamples=300)
    worse, same = result["old"][spec], result["twin"][spec]
    assert worse.delta == pytest.approx(tg.score(spec, old, references).value - tg.score(spec, new, references).value)
    assert (worse.verdict, worse.wins) == ("worse", 0)
    assert worse.interval()[0] < worse.delta < worse.interval()[1]
    assert (same.delta, same.p_value, same.verdict) == (0, 1, "cannot tell")
    assert json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_compare_when_only_one_system_makes_up_a_label(test):
    gold = ["b", "c"] * 30
    systems = {"old": ["a"] * 20 + gold[20:], "new": gold}
    difference = tg.compare("f1", systems, gold, test=test)["new"]["f1"]
    assert (difference.delta, difference.verdict) == (pytest.approx(1 - 1.6 / 3), "better")


def test_a_difference_in_precision_is_not_one_of_paired_rates():
    gold = [1, 0] * 50
    difference = tg.compare("precision", {"old": [1] * 100, "new": gold}, gold)["new"]["precision"]
    assert difference.interval_method == "bootstrap"
    assert 0.35 < difference.interval()[0] < difference.delta == 0.5 < difference.interval()[1]


def test_tag_accuracy_is_a_rate_over_tokens_clustered_by_sentence():
    gold = [["N", "V", "N"]] * 40
    perfect = tg.score("tag_accuracy", gold, gold)
    assert (perfect.interval_method, perfect.interval()) == ("wilson", (pytest.approx(0.9072, abs=1e-4), 1))
    predicted = [["V", "N", "V"]] * 5 + [["N", "N", "N"]] * 5 + gold[10:]
    tokens = tg.score("accuracy", np.ravel(predicted), np.ravel(gold), clusters=np.repeat(range(40), 3))
    assert tg.score("tag_accuracy", predicted, gold).interval() == pytest.approx(tokens.interval())
    assert tg.score("tag_accuracy", gold, gold, clusters=[0, 1, 2, 3] * 10).interval()[0] < 0.5


def test_a_slice_that_lacks_a_class_is_named_in_a_warning():
    labels, groups = list("abcab") * 10, list("xxxyy") * 10
    result = tg.evaluate(["f1", "recall", "accuracy"], labels, labels, by=groups)
    assert result.slices["group"]["y"]["f1"].value == 1
    (warning,) = result.warnings
    assert warning.startswith("in 1 of 2 slices by group (y), neither side has one of the classes")
    result = tg.evaluate(["f1:zero_division=nan"], labels, labels, by=groups)
    assert (result.slices["group"]["y"]["f1:zero_division=nan"].value, result.warnings) == (1, [])
