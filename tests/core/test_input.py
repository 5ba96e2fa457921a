"""Input of the wrong shape gets an error that names the place, never a number."""

import pickle
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import textgauge as tg
from tests.backends import BACKENDS, using
from textgauge.messages import options_in

OUT = ["the train leaves at noon", "we ate cold soup"]
REF = ["the train leaves at noon", "they drank hot tea"]
NESTED = [[text] for text in REF]
CONTAINERS = [list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, lambda column: pa.chunked_array([column])]


@pytest.mark.parametrize("references", [REF, NESTED], ids=["flat", "nested"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_any_column_gives_the_same_score(container, references):
    expected = (5 / 9 * 4 / 7 * 3 / 5 * 2 / 3) ** 0.25
    assert tg.score("bleu", container(OUT), container(references)).value == pytest.approx(expected)


def test_references_may_mix_shapes_and_counts():
    score = tg.score("rouge1", ["a", "b", "c"], ["a", ("x", "b"), np.array(["c"])])
    assert (score.value, "references=varies" in score.signature) == (1, True)


def test_a_string_is_never_walked_as_a_list():
    assert tg.score("bleu", ["printers rang proudly tonite"], ["painters sang loudly tonight"]).value == 0


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("predictions", "references", "message"),
    [
        (OUT, REF[:1] * 3, "references: 3 entries for 2 predictions"),
        (OUT, [REF], "references: these look transposed"),
        (OUT, np.array([REF] * 3), r"transposed(.|\n)*zip\(\*references\)"),
        ("ab", ["a", "b"], "predictions: this is one string"),
        (["a", "b"], "ab", "references: this is one string"),
        (["a", None], REF, r"predictions\[1\]: the text is missing"),
        (pd.Series(["a", None], dtype="string"), REF, r"predictions\[1\]: the text is missing"),
        (OUT, ["a", float("nan")], r"references\[1\]: the text is missing"),
        (OUT, [["a"], ["b", None]], r"references\[1\]\[1\]: the text is missing"),
        (OUT, [["a"], []], r"references\[1\]: .* empty list"),
        (OUT, ["a", {"text": "b"}], r"references\[1\]: .* is not text"),
        ([["the", "train"], ["we"]], REF, r"predictions\[0\]: .* is a list"),
        ([b"a", b"b"], REF, r"predictions\[0\]: .* is bytes"),
        ([1, 2], REF, r"predictions\[0\]: 1 is not text"),
        ({"a", "b"}, REF, "predictions: a set"),
        (dict(enumerate(OUT)), REF, "predictions: a dict"),
        (OUT, pd.DataFrame({"a": REF, "b": REF}), "references: this is a whole DataFrame"),
        ([], [], "no examples"),
        (None, REF, "predictions: None is not a list"),
        (OUT, None, "references: none were given"),
    ],
)
def test_bad_input(backend, predictions, references, message):
    with using(backend), pytest.raises(tg.InputError, match=message) as raised:
        tg.score("bleu", predictions, references)
    assert isinstance(raised.value, ValueError)
    assert "fix:" in str(raised.value)


def test_a_square_of_references_warns_when_the_words_say_it_is_transposed():
    other = ["a train leaves at twelve", "we had cold soup"]
    assert "transposed" in tg.score("chrf", OUT, [OUT, other]).warnings[0]
    assert tg.score("chrf", OUT, list(zip(OUT, other, strict=True))).warnings == []


def test_references_given_as_tokens_warn():
    assert "lists of tokens" in tg.score("chrf", OUT, [text.split() for text in REF]).warnings[0]
    assert tg.score("chrf", ["Oslo", "Bern"], [["Oslo", "oslo", "OSLO"], ["Bern", "Berne", "Berna"]]).warnings == []


def test_differing_normal_forms_warn():
    assert tg.score("rouge1:normal_form=keep", ["ल\u095cका"], ["लड\u093cका"]).flagged == {"mixed_normal_forms": 1}
    whole = ["plain", "un café", "한글"]
    pieces = [unicodedata.normalize("NFD", text) for text in whole]
    for predictions, references in ((pieces, whole), (whole, [["x", text] for text in pieces])):
        score = tg.score("chrf:normal_form=keep", predictions, references)
        assert (score.flagged, "(index 1, 2)" in score.warnings[0]) == ({"mixed_normal_forms": 2}, True)
    assert tg.score("chrf", pieces, pieces).warnings == []


def test_warnings_are_raised_once_at_the_callers_line():
    with pytest.warns(tg.ScoreWarning) as raised:
        result = tg.evaluate(["rouge1", "rouge2", "chrf"], ["", "a"], ["a", "a"], by=["x", "y"])
    assert [(str(warning.message), warning.filename) for warning in raised] == [(result.warnings[0], __file__)]


def test_a_warning_keeps_its_options_through_pickling_and_folding():
    statistics = tg.metric("bleu:tokenize=13a").statistics(["我们今天去公园散步了"] * 2, ["我们今天去公园散步了"] * 2)
    for held in (statistics, statistics.folded(start=0)):
        warning = pickle.loads(pickle.dumps(held)).score().warnings[0]
        assert [(option.name, option.value) for option in options_in(warning)] == [
            ("tokenize", "13a"),
            ("tokenize", "zh"),
        ]
