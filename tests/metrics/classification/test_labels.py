import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import textgauge as tg
from tests.backends import BACKENDS, on_each_backend, using
from tests.shared import shared_path
from textgauge.core.score import resample
from textgauge.kernels.codes import encode
from textgauge.stats.wilson import wilson_interval

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def corpora(labels, least=1):
    return st.lists(st.tuples(labels, labels), min_size=least, max_size=25).map(lambda x: list(zip(*x, strict=True)))


def like(expected):
    return None if np.isnan(expected) else pytest.approx(expected, abs=1e-12)


def warned(score, *words):
    return any(all(word in message for word in words) for message in score.warnings)


@pytest.mark.parametrize(
    "name", ["20news", "imdb", *(f"tweeteval-{x}" for x in ("emotion", "sentiment", "emoji", "hate", "irony"))]
)
def test_the_recorded_figures(name):
    expected = json.loads((shared_path("classification/expected.json")).read_text())[name]
    table = pd.read_csv(next((shared_path("classification")).glob(f"{name}.csv*")))
    wanted = {spec: expected[spec] for spec in ("accuracy", "balanced_accuracy", "mcc", "kappa")}
    for average in ("micro", "macro", "weighted"):
        wanted |= {f"{spec}:average={average}": value for spec, value in expected[average].items()}
    wanted |= {
        f"kappa:weights={x}": expected[f"kappa_{x}"] for x in ("linear", "quadratic") if f"kappa_{x}" in expected
    }
    result = tg.evaluate(wanted, table["pred"], table["gold"])
    assert {spec: score.value for spec, score in result.items()} == pytest.approx(wanted, abs=1e-12)
    per_class = result["accuracy"].parts["per_class"]
    assert [row["f1"] for row in per_class.values()] == pytest.approx(expected["f1_per_class"], abs=1e-12)


@given(
    corpora(st.integers(0, 3)),
    st.sampled_from(["macro", "micro", "weighted"]),
    st.sampled_from([0, 1, np.nan]),
    st.sampled_from([0.5, 1, 2]),
    st.none() | st.sets(st.integers(0, 4), min_size=1),
)
def test_averages_equal_scikit_learn(corpus, average, zero_division, beta, labels):
    predicted, gold = corpus
    options = {"average": average, "zero_division": zero_division, "beta": beta}
    options["labels"] = labels and sorted(labels | {gold[0] if beta == 1 else predicted[0]})
    expected = sk.precision_recall_fscore_support(gold, predicted, **options)
    for name, value in zip(("precision", "recall", "f1"), expected, strict=False):
        assert tg.metric(name, **options).score(predicted, gold).value == like(value)


@given(corpora(st.integers(0, 1)))
def test_zero_and_one_are_binary(corpus):
    predicted, gold = corpus
    score = tg.score("f1", predicted, gold)
    assert score.value == like(sk.f1_score(gold, predicted))
    assert score.parts["precision"] == like(sk.precision_score(gold, predicted))
    assert "average=binary,positive=1" in score.signature
    assert tg.score("f1", np.array(predicted, bool), np.array(gold, float)).value == score.value


@given(corpora(st.sampled_from("abcd")))
def test_the_others_equal_scikit_learn(corpus):
    predicted, gold = corpus
    weighted = tg.metric("kappa", weights="linear", labels=sorted({*predicted, *gold}))
    result = tg.evaluate(["accuracy", "balanced_accuracy", "mcc", "kappa", weighted], predicted, gold)
    peers = (sk.accuracy_score, sk.balanced_accuracy_score, sk.matthews_corrcoef, sk.cohen_kappa_score)
    expected = [*(peer(gold, predicted) for peer in peers), sk.cohen_kappa_score(gold, predicted, weights="linear")]
    assert [score.value for score in result.values()] == list(map(like, expected))
    assert result["mcc"].parts["confusion"]["matrix"] == sk.confusion_matrix(gold, predicted).tolist()


@given(corpora(st.sampled_from([1, 2, 5, 10])), st.sampled_from(["linear", "quadratic"]))
def test_weighted_kappa_uses_values_not_positions(corpus, weights):
    predicted, gold = corpus
    expected = like(sk.cohen_kappa_score(gold, predicted, weights=weights, labels=range(1, 11)))
    assert tg.score(f"kappa:weights={weights}", predicted, gold).value == expected
    assert tg.score(f"kappa:weights={weights}", map(str, predicted), map(str, gold)).value == expected


def test_weighted_kappa_on_words_follows_labels():
    predicted, gold, scale = (
        ["low", "mid", "high", "mid", "?"],
        ["low", "high", "high", "low", "low"],
        ["low", "mid", "high"],
    )
    score = tg.metric("kappa", weights="linear", labels=scale).score(predicted, gold)
    assert score.value == like(sk.cohen_kappa_score(gold, predicted, weights="linear", labels=scale))
    assert score.unscored == {"a label is not in labels": 1}
    with pytest.raises(tg.InputError, match="needs the order of the scale"):
        tg.score("kappa:weights=linear", predicted, gold)


@given(corpora(st.lists(st.integers(0, 1), min_size=3, max_size=3)), st.sampled_from(["macro", "micro", "weighted"]))
def test_multi_label_equals_scikit_learn(corpus, average):
    predicted, gold = map(np.array, corpus)
    expected = like(sk.f1_score(gold, predicted, average=average))
    assert tg.score(f"f1:average={average}", predicted, gold).value == expected
    named = [[{"abc"[k] for k in np.flatnonzero(row)} for row in side] for side in (predicted, gold)]
    if (predicted | gold).any():
        assert tg.metric("f1", average=average, labels=list("abc")).score(*named).value == expected
    assert tg.score("accuracy", *named).value == like(sk.accuracy_score(gold, predicted))


def test_multi_label_chunks_join_and_have_a_baseline():
    predicted, gold = [["a", "b", "a"], [], ["c"], ["a"]], [["b", "a"], [], ["a"], ["a"]]
    fitted = tg.metric("f1").fit(predicted, gold)
    joined = (fitted.statistics(predicted[:2], gold[:2]) + fitted.statistics(predicted[2:], gold[2:])).score()
    assert (joined.value, joined.per_example) == (like((0.8 + 1 + 0) / 3), [1, None, 0, 1])
    assert joined.interval() == tg.score("f1", predicted, gold).interval()
    parts = tg.score("accuracy", predicted, gold).parts
    assert (parts["baseline"], parts["majority_class"]) == (0.5, ["a"])


def test_counts_and_a_matrix_give_the_scores_of_their_examples():
    assert tg.metric("precision").from_counts(tp=8, fp=2, fn=4, tn=86).value == 0.8
    assert tg.metric("recall").from_counts(tp=8, fp=2, fn=4, tn=86).value == like(8 / 12)
    score = tg.metric("f1").from_confusion([[5, 1, 0], [2, 3, 0], [0, 0, 4]], ["a", "b", "c"])
    assert score.parts["confusion"]["matrix"] == [[5, 1, 0], [2, 3, 0], [0, 0, 4]]
    assert (score.n, score.value) == (15, like((10 / 13 + 6 / 9 + 1) / 3))
    for matrix, cause in (([[1, 2]], "square"), ([[1, -1], [0, 1]], r"matrix\[0\]\[1\]"), ([[0]], "0 examples")):
        with pytest.raises(tg.InputError, match=cause):
            tg.metric("f1").from_confusion(matrix)


def test_accuracy_shows_its_baseline_and_warns_unless_it_beats_it():
    gold = ["ham"] * 9 + ["spam"]
    lazy = tg.score("accuracy", ["ham"] * 10, gold)
    assert (lazy.parts["baseline"], lazy.parts["majority_class"]) == (0.9, "ham")
    assert warned(lazy, "does not beat", "'ham'", "90.0%")
    assert not tg.score("accuracy", gold, gold).warnings


def test_a_wholly_wrong_class_is_not_a_zero_division():
    score = tg.score("f1:zero_division=1", list("bac"), list("abc"))
    assert (score.value, score.parts["labels"]) == (like(1 / 3), list("abc"))
    assert not warned(score, "0/0")
    assert warned(tg.score("f1", list("aac"), list("abc")), "precision is 0/0 for 1 class ('b')", "3 classes")


def test_labels_that_the_gold_lacks_are_counted_and_shown():
    score = tg.score("f1", [0, 0, 1, 2], [0, 0, 1, 1])
    assert (round(score.value, 4), score.flagged) == (0.5556, {"unknown_label": 1})
    assert warned(score, "no reference has (2)", "index 3")
    assert round(tg.score("f1:labels=[0,1]", [0, 0, 1, 2], [0, 0, 1, 1]).value, 4) == 0.8333


def test_labels_that_look_alike_warn():
    assert warned(tg.score("accuracy", ["Spam ", "ham"], ["spam", "ham"]), "'Spam' and 'spam'")
    assert warned(tg.score("accuracy", ["a; b", "a"], ["a", "a"]), "'a; b' is read as one label")


def test_labels_that_differ_only_in_surrounding_space_are_one():
    predicted, gold = [" spam", "ham\n", "spam\u00a0", "ham"], ["spam", "ham", "spam ", "\tspam"]
    clean = [[label.strip() for label in side] for side in (predicted, gold)]
    for name, options, plain in [
        ("accuracy", {}, {}),
        ("f1", {"positive": " spam "}, {"positive": "spam"}),
        ("kappa", {"labels": ["ham ", " spam"]}, {"labels": ["ham", "spam"]}),
    ]:
        ours, expected = tg.metric(name, **options).score(predicted, gold), tg.metric(name, **plain).score(*clean)
        assert ours.to_dict() == expected.to_dict()
    assert tg.score("f1", [["a ", " a", "b"]], [[" b", "a"]]).value == 1
    assert tg.score("entity_f1", [["B-PER ", " O"]], [[" B-PER", "O\r"]]).value == 1
    assert tg.score("entity_f1", [[(0, 2, "PER ")]], [[(0, 2, "PER")]]).value == 1


def test_the_keys_of_probabilities_lose_their_surrounding_space():
    rows = [{"Yes": 0.5, " Yes": 0.25, " No": 0.25}, {"No ": 0.5, "Yes": 0.5}]
    assert tg.score("log_loss", rows, ["Yes ", "No"]).per_example == pytest.approx([-math.log(0.75), math.log(2)])


def test_small_averaged_classes_warn():
    gold = ["a"] * 10 + ["b"] * 9
    for spec in ("f1", "recall:average=weighted", "balanced_accuracy"):
        assert warned(tg.score(spec, gold, gold), "1 class ('b') with fewer than 10")
        assert not tg.score(spec, [*gold, "b"], [*gold, "b"]).warnings
    assert not tg.score("f1:average=micro", gold, gold).warnings


def test_no_label_at_all_warns():
    assert warned(tg.score("f1:average=micro", [[]], [[]]), "neither side has a label")


def test_one_label_leaves_kappa_undefined():
    score = tg.score("kappa", ["ok"] * 3, ["ok"] * 3)
    assert score.value is None
    assert warned(score, "only one label")


@pytest.mark.parametrize(
    ("spec", "predicted", "gold", "message"),
    [
        ("accuracy", ["1", "0", "1"], [1, 0, 1], r"predictions\[0\].*'1' \(str\).*1 \(int\)"),
        ("accuracy", ["1", "x", "1"], [1, "x", 1], r"references\[1\].*mix types"),
        ("accuracy", [1, None], [1, 0], r"predictions\[1\]: the label is missing"),
        ("accuracy", [1, 0], [1, np.nan], r"references\[1\]: the label is missing"),
        ("f1", [1, 0.3], [1, 0], r"predictions\[1\]: 0.3 looks like a probability"),
        ("f1", [[0.2, 0.8]], [1], r"predictions\[0\].*not one label"),
        ("f1", [["a"], "b"], [["a"], ["b"]], r"predictions\[1\].*not a list"),
        ("f1", [["a", ["b"]]], [["a"]], r"predictions\[0\]\[1\].*not a label"),
        ("f1", [[0, 1, 1], [0, 1]], [[0, 1, 1]] * 2, r"predictions\[1\].*2 entries"),
        ("kappa:weights=linear", [10**400], [1], "is not a label"),
        ("mcc", [["a"]], [["a"]], "exactly one label"),
        ("f1:average=binary", ["a", "b"], ["a", "b"], "which class is positive"),
        ("f1:positive=Spam", ["ham", "spam"], ["ham", "spam"], "not one of the labels"),
        ("f1:positive=1,average=macro", [1], [1], "no meaning"),
        ('f1:labels=["x"]', ["a"], ["a"], "none of labels"),
    ],
)
def test_bad_input_is_refused_in_its_place(spec, predicted, gold, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score(spec, predicted, gold)


@pytest.mark.parametrize("labels", [["no", "yes"], ["0", "7"], ["a", "007"], [False, True], ["some", "none"], [3, 2.5]])
def test_any_label_can_be_positive_and_survives_the_signature(labels):
    no, yes = labels
    score = tg.metric("recall", positive=yes).score([yes, no, no], [yes, yes, no])
    assert score.value == tg.score(score.signature, [yes, no, no], [yes, yes, no]).value == 0.5


def test_a_slice_keeps_the_average_but_is_not_marked_down_for_a_class_that_it_lacks():
    specs = ["f1", "f1:zero_division=nan", "f1:labels=[0,1,2]", "f1:positive=2"]
    result = tg.evaluate(specs, [0, 1, 2], [0, 1, 2], by=["x", "x", "y"])
    assert [score.value for score in result.slices["group"]["x"].values()] == [1, 1, like(2 / 3), None]
    assert "average=macro" in result.slices["group"]["x"]["f1"].signature
    with pytest.raises(tg.InputError, match=r"predictions\[0\]: 3 was not in the data"):
        result["f1"].metric.score([3], [0])


def test_a_class_that_a_resample_misses_does_not_lower_the_interval():
    gold = ["a"] * 40 + ["b", "c"]
    score = tg.score("f1", gold, gold)
    assert set(resample([score])[0]) == {1}
    assert score.interval()[1] == 1


def test_rates_get_wilson_intervals_over_their_own_trials():
    for spec, rate, trials in (("precision", 1, 5), ("recall", 0.5, 10), ("accuracy", 0.95, 100)):
        score = tg.metric(spec).from_counts(tp=5, fp=0, fn=5, tn=90)
        assert score.interval() == pytest.approx(wilson_interval(rate, trials, 1.959964))


def test_the_interval_matches_a_bootstrap_of_scikit_learn():
    generator = np.random.default_rng(0)
    gold = generator.integers(4, size=600)
    predicted = np.where(generator.random(600) < 0.6, gold, generator.integers(4, size=600))
    draws = generator.integers(600, size=(300, 600))
    expected = np.quantile([sk.f1_score(gold[x], predicted[x], average="macro") for x in draws], [0.025, 0.975])
    assert tg.score("f1", predicted, gold).interval() == pytest.approx(expected, abs=0.01)


@given(st.lists(st.sampled_from(["a", "é", "", 1, 1.0, True, None, (1, 2), "a1xyz", "a2xyz", np.str_("a")])))
def test_the_native_encoding_equals_its_twin(values):
    for codes, distinct in on_each_backend(lambda: encode(values)):
        assert distinct == list(dict.fromkeys(values))
        assert [distinct[code] for code in codes] == values
    for backend in BACKENDS:
        with using(backend), pytest.raises(TypeError):
            encode([*values, []])


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_million_examples_in_a_thousand_classes_stay_under_a_gigabyte():
    program = """
import re, numpy as np, textgauge as tg
generator = np.random.default_rng(0)
gold = generator.integers(1000, size=1_000_000)
predicted = np.where(generator.random(len(gold)) < 0.5, gold, generator.integers(1000, size=len(gold)))
score = tg.score("f1", [f"class {x}" for x in predicted.tolist()], [f"class {x}" for x in gold.tolist()])
low, high = score.interval(resamples=200)
assert low < score.value < high and len(score.parts["per_class"]) == 1000
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
    kilobytes = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True).stdout
    assert int(kilobytes) < 1_000_000
