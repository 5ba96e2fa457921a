import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import textgauge as tg
from tests.backends import on_each_backend
from tests.streams import stream_iterators

ALL = ["distinct1", "distinct2", "self_bleu"]
REPLIES = ["i do not know", "i do not know .", "ask me again tomorrow", "i do not care", "ask me again later", "no"]
corpora = st.lists(st.lists(st.sampled_from("abcA"), min_size=1, max_size=9), min_size=2, max_size=7)


def values(evaluation):
    return [score.value for score in evaluation.values()]


@given(corpora, st.integers(1, 5))
def test_self_bleu_equals_nltk(corpus, order):
    texts, weights, smooth = list(map(" ".join, corpus)), [1 / order] * order, SmoothingFunction().method1
    expected = [sentence_bleu(corpus[:k] + corpus[k + 1 :], own, weights, smooth) for k, own in enumerate(corpus)]
    for score in on_each_backend(lambda: tg.score(f"self_bleu:order={order}", texts)):
        assert [score.value, *score.per_example] == pytest.approx([sum(expected) / len(texts), *expected], abs=1e-12)
    explained = tg.explain(f"self_bleu:order={order}", texts[0], texts[1:])
    assert explained.steps[-1].value == explained.value == pytest.approx(expected[0], abs=1e-12)


@given(corpora, st.integers(1, 3))
def test_distinct_is_different_ngrams_over_words(corpus, n):
    texts = list(map(" ".join, corpus))
    grams = [tuple(text[k : k + n]) for text in corpus for k in range(len(text) - n + 1)]
    for score in on_each_backend(lambda: tg.score(f"distinct{n}", texts)):
        assert score.value == len(set(grams)) / sum(map(len, corpus))
    assert tg.score(f"distinct{n}:per=ngrams", texts).value == (len(set(grams)) / len(grams) if grams else None)
    assert tg.explain(f"distinct{n}", texts[0]).steps[-1].value == score.per_example[0]


def test_no_interval_and_no_test_but_the_reason():
    for score in tg.evaluate(ALL, REPLIES * 9).values():
        assert score.interval() is None
        assert "number of texts" in score.to_dict()["no_interval_reason"]
    for test in ("bootstrap", "randomization"):
        compared = tg.compare(ALL, {"varied": REPLIES, "dull": REPLIES[:1] * 6}, test=test)
        difference = compared["dull"]["distinct1"]
        assert difference.delta == pytest.approx(4 / 24 - 12 / 22)
        assert (difference.p_value, difference.interval(), difference.verdict) == (None, None, "cannot tell")


def test_each_slice_is_counted_by_itself_in_a_stream_too(monkeypatch):
    by = list("xyxyxy")
    whole = tg.evaluate(ALL, REPLIES, by=by)
    assert values(whole.slices["group"]["x"]) == values(tg.evaluate(ALL, REPLIES[::2]))
    assert any("slices of one size" in warning for warning in whole.warnings)
    stream_iterators(monkeypatch, 2)
    streamed = tg.evaluate(ALL, iter(REPLIES), by=by)
    assert values(streamed) == pytest.approx(values(whole))
    assert values(streamed.slices["group"]["y"]) == pytest.approx(values(tg.evaluate(ALL, REPLIES[1::2])))
    assert streamed["self_bleu"].lowest() == []  # a chunk's texts are not the corpus


def test_empty_texts_do_not_pass_for_variety():
    score = tg.score("self_bleu", ["i do not know", "", "i do not know", " "])
    assert (score.value, score.n_scored) == (1, 2)
    assert tg.score("self_bleu", ["alone"]).value is tg.score("distinct1", ["", ""]).value is None
    with pytest.raises(tg.InputError, match="other outputs"):
        tg.explain("self_bleu", "alone")


def test_scripts_and_reasoning():
    assert tg.score("distinct1", ["我不知道", "我不关心"]).value == 6 / 8
    assert tg.score("distinct1", ["<think>let me see</think>yes", "yes"]).value == 1 / 2
    with pytest.raises(tg.InputError, match=r"predictions\[\d\]: these texts are in scripts"):
        tg.score("distinct1", ["我们明天去北京"] * 3 + ["we go to Beijing tomorrow"] * 4)


def test_the_report_says_what_it_depends_on(cli, write):
    printed = cli("score", write("replies.txt", REPLIES), "--task", "diversity").out
    assert "No interval for distinct1, distinct2, self_bleu: it depends on the number of texts" in printed


def test_no_report_claims_that_a_test_was_run(cli, write):
    files = write("varied.txt", REPLIES), write("dull.txt", REPLIES[:1] * 6)
    for format in ("table", "markdown"):
        printed = cli("score", *files, "--task", "diversity", "-f", format).out
        assert "any gap may be chance" in printed
        assert "bootstrap" not in printed
