import json
import unicodedata

import jiwer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import records
from tests.strategies import any_text, transcripts
from tests.streams import stream_iterators
from textgauge.compat import evaluate
from textgauge.metrics.overlap import error_rate

KINDS = ("substitutions", "deletions", "insertions", "hits")
NORMALISED = "lowercase=true,no_punct=true"
utterances = st.text("aabé.  A-", max_size=30) | st.text("ab ", min_size=120, max_size=200)


def counts(score):
    return [score.value, *(score.parts[kind] for kind in KINDS)]


def jiwers(output):
    return [output.cer if hasattr(output, "cer") else output.wer, *(getattr(output, kind) for kind in KINDS)]


def test_the_figures_of_sclite_and_jiwer():
    rows = records("generation/csrnab.jsonl")
    predictions, references = ([row[side] for row in rows] for side in ("prediction", "reference"))
    for result in on_each_backend(lambda: tg.evaluate(["wer", "cer"], predictions, references)):
        assert counts(result["wer"]) == [pytest.approx(0.11309524, abs=1e-8), 109, 7, 17, 1060]
        assert counts(result["cer"]) == jiwers(jiwer.process_characters(references, predictions))


@given(st.lists(st.tuples(utterances, utterances), min_size=1, max_size=4))
def test_equal_to_jiwer(examples):
    predictions, references = map(list, zip(*examples, strict=True))
    for name, process in (("wer", jiwer.process_words), ("cer", jiwer.process_characters)):
        score = tg.score(name, predictions, references)
        assert counts(score) == jiwers(process(references, predictions))
        assert score.per_example == [jiwers(process(theirs, ours))[0] for ours, theirs in examples]
        assert [tg.metric(name).score_one(*example) for example in examples] == score.per_example


@settings(max_examples=40)
@given(transcripts())
def test_long_pairs_divide_their_edits_as_jiwer_does(sides):
    prediction, reference = map(" ".join, sides)
    assert counts(tg.score("wer", [prediction], [reference])) == jiwers(jiwer.process_words(reference, prediction))


def test_a_long_prediction_whose_first_half_is_all_inserted():
    words = [f"w{number}" for number in range(2100)]
    prediction, reference = " ".join(["um"] * 2200 + words[1:-1]), " ".join(words)
    (chunk, *_), score = (
        jiwer.process_words(reference, prediction).alignments[0],
        tg.explain("wer", prediction, reference),
    )
    assert score.best.listings[0].rows[0] == ("insertion", "", " ".join(["um"] * chunk.hyp_end_idx))
    assert counts(score) == jiwers(jiwer.process_words(reference, prediction))


def test_any_whitespace_splits_words():
    assert tg.score("wer", ["a\tb\nc\xa0d\u3000e"], [" a b  c d e "]).value == 0


@pytest.mark.parametrize("name", ["wer", "cer"])
def test_normalising_is_opt_in_and_keeps_marks(name):
    loud, plain = ["“Well — HELLO, there!” "], ["well hello there"]
    assert tg.score(name, loud, plain).value > 0 == tg.score(f"{name}:{NORMALISED}", loud, plain).value
    assert tg.score(f"{name}:{NORMALISED}", ["किताब है।"], ["किताब है"]).value == 0
    for ours, theirs in (("काम", "कम"), ("ป่า", "ป้า"), ("e\u0301", "e")):
        assert tg.score(f"{name}:{NORMALISED}", [ours], [theirs]).value > 0


def test_scripts_without_spaces_and_normal_forms():
    assert tg.score("wer", ["我们明天去北京"], ["我们明天去上海"]).value == 2 / 7
    assert "unsplit_script" in tg.score("wer:tokenize=none", ["我们明天去北京"], ["我们明天去上海"]).flagged
    segmented = ["我们明天去北京"], ["我们 明天 去 北京"]
    assert tg.score("cer", *segmented).value == tg.score("cer", *segmented[::-1]).value == 0
    assert tg.score("cer:spaces=count", *segmented).value == 0.3
    assert tg.score("cer", ["我们用Python写代码"], ["我们用 Python 写代码"]).value == 2 / 14
    for name in ("wer", "cer"):
        assert tg.score(name, [unicodedata.normalize("NFD", "café 한국")], ["café 한국"]).value == 0


def test_the_reference_with_the_lowest_rate_counts():
    assert counts(tg.score("wer", ["a b c"], [["a b x", "a b c d e f g", "a b c d"]])) == [0.25, 0, 1, 0, 3]


def test_the_explanation_is_an_alignment():
    explained = tg.explain(f"wer:{NORMALISED}", "The cat, sat on red mats now", "the cat sits on the red mats")
    assert explained.best.listings[0].rows == [
        ("hit", "the cat", "the cat"),
        ("substitution", "sits", "sat"),
        ("hit", "on", "on"),
        ("deletion", "the", ""),
        ("hit", "red mats", "red mats"),
        ("insertion", "", "now"),
    ]
    assert [explained.prediction[slice(*match.prediction[0])] for match in explained.matches[:3]] == [
        "The",
        "cat",
        "on",
    ]
    assert explained.steps[-1].value == explained.value == 3 / 7


@given(any_text, any_text, st.sampled_from(["wer:", "cer:", "wer:tokenize=zh,"]), st.booleans())
def test_the_explanation_agrees_with_the_score(prediction, reference, start, normalised):
    explained = tg.explain(start + (NORMALISED if normalised else "lowercase=false"), prediction, reference)
    assert (explained.steps[-1].value, len(explained.matches)) == (explained.value, explained.parts["hits"])
    for match in explained.matches:
        assert match.unit in [token.text for token in explained.best.tokens if token.span == match.reference[0]]


SAID, MEANT = ["a cat sat", "um a dog sat", "cat"], ["the cat sat", "the dog sits", "the cat"]


def test_confusions_follow_slices_and_streams(monkeypatch):
    whole = tg.evaluate("wer", SAID, MEANT, by=["x", "x", "y"])
    listed = [tuple(edit.values()) for edit in whole["wer"].parts["confusions"]]
    assert listed == [
        ("substitution", "the", "a", 2),
        ("substitution", "sits", "sat", 1),
        ("deletion", "the", None, 1),
        ("insertion", None, "um", 1),
    ]
    assert [edit["edit"] for edit in whole.slices["group"]["y"]["wer"].parts["confusions"]] == ["deletion"]
    stream_iterators(monkeypatch, 1)
    assert tg.evaluate("wer", iter(SAID), iter(MEANT))["wer"].parts == whole["wer"].parts
    monkeypatch.setattr(error_rate, "_MOST_CONFUSIONS", 2)
    forgetful = tg.evaluate("wer", iter(SAID), iter(MEANT))["wer"]
    assert (forgetful.value, forgetful.parts["confusions_are_lower_bounds"]) == (whole["wer"].value, True)


def test_evaluate_gives_a_bare_number():
    assert evaluate.load("wer").compute(predictions=SAID, references=MEANT) == jiwer.wer(MEANT, SAID)
    assert evaluate.load("cer").compute(predictions=["我们去"], references=["我 们 去"], concatenate_texts=True) == 0.4
    both = evaluate.combine(["wer", "cer"]).compute(SAID, MEANT)
    assert both == {"wer": jiwer.wer(MEANT, SAID), "cer": jiwer.cer(MEANT, SAID)}


def test_the_speech_report(cli, tmp_path):
    path = tmp_path / "asr.jsonl"
    path.write_text("\n".join(json.dumps({"prediction": a, "reference": b}) for a, b in zip(SAID, MEANT, strict=True)))
    printed = cli("score", path, "--task", "speech").out
    assert "substitutions 3, deletions 1, insertions 1" in printed
    assert "The commonest confusions: wer" in printed
