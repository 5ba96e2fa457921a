import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.strategies import ascii_text, awkward_text
from textgauge.metrics.qa.matching import tokens, words


def test_squad_rules_are_kept_and_strict_mends_them():
    predicted, gold = ["2.5", "-8", "", "“Oslo”"], ["25", "8", "A", "Oslo"]
    squad = tg.score("exact_match:normalize=squad", predicted, gold)
    assert (squad.per_example, squad.flagged) == ([1, 1, 1, 0], {"empty_gold": 1})
    for name in ("exact_match", "token_f1"):
        assert tg.score(name, predicted, gold).per_example == [0, 0, 0, 1]
    assert tg.score("exact_match:normalize=none", ["a b", "a b", "A"], ["a b", "a  b", "a"]).per_example == [1, 0, 0]


@pytest.mark.parametrize(
    ("predicted", "gold", "equal"),
    [
        ("The Beatles.", "beatles", True),
        ("1,000", "1000", True),
        ("−8", "-8", True),
        ("1990–1995", "1990-1995", True),
        ("Cafe\u0301", "café", True),
        ("C++", "C", False),
        (".5", "5", False),
        ("1/2", "1.2", False),
        ("vitamin A", "vitamin", False),
        ("?", "!", False),
    ],
)
def test_strict(predicted, gold, equal):
    assert tg.score("exact_match:normalize=strict", [predicted], [gold]).value == equal


def test_each_metric_takes_its_own_best_answer_over_multisets():
    assert tg.score("token_f1", ["go go go home"], [["go go", "far away"]]).value == pytest.approx(2 / 3)
    assert tg.score("token_f1:normalize=strict", ["北京市"], ["北京"]).value == pytest.approx(0.8)


def test_unanswerable_questions_and_missing_answers():
    score = tg.score(
        "token_f1:normalize=squad", ["", "x", None, None, "Oslo", ""], [[], [], [], ["x"], ["Oslo", "."], "Rome"]
    )
    assert score.per_example == [1, 0, 0, 0, 1, 0]
    assert (score.parts["answerable"], score.parts["unanswerable"]) == pytest.approx((1 / 3, 1 / 3))
    assert score.flagged == {"missing_answer": 2, "empty_gold": 1}
    assert "1 of 2 answers are empty" in tg.score("exact_match", ["", "x"], ["x", "x"]).warnings[0]


def test_other_unicode_forms_warn_unless_they_are_normalised():
    kept = "exact_match:normalize=squad,normal_form=keep"
    assert tg.score(kept, ["cafe\u0301"], ["café"]).flagged == {"mixed_normal_forms": 1}
    assert not tg.score("exact_match:normalize=strict", ["cafe\u0301"], ["café"]).flagged


def test_the_layouts_of_squad_and_its_threshold():
    predicted = [{"prediction_text": "Oslo", "no_answer_probability": p} for p in (0.5, 0.6)] + [1984]
    gold = [{"text": ["Oslo"], "answer_start": [3]}, {"answers": {"text": []}}, [{"text": "1984"}]]
    assert tg.score("exact_match", predicted, gold).per_example == [1, 0, 1]
    assert tg.score("exact_match:threshold=0.5", predicted, gold).per_example == [1, 1, 1]


@pytest.mark.parametrize(("predicted", "gold", "place"), [(["a"], "a", "predictions"), ("a", None, "references")])
def test_bad_input_is_refused_in_its_place(predicted, gold, place):
    with pytest.raises(tg.InputError, match=rf"{place}\[0\]"):
        tg.score("exact_match", [predicted], [gold])


@given(ascii_text | awkward_text, st.sampled_from(["squad", "strict", "none"]))
def test_tokens_point_at_their_words(text, rule):
    found = tokens(text, rule)
    assert [token.text for token in found] == words(text, rule)
    if text.isascii():
        assert [word for token in found for word in words(text[token.start : token.end], rule)] == words(text, rule)
