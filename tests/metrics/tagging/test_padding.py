import pytest

import textgauge as tg
from tests.streams import alike, stream_iterators
from textgauge.compat import evaluate

METRICS = ["entity_f1", "span_f1", "partial_f1", "type_f1", "conll_score", "tag_accuracy"]
PREDICTED, GOLD = [["B-PER", "O", "B-LOC"], ["O", "B-ORG"]], [["B-PER", "I-PER", "B-LOC"], ["O", "B-ORG"]]


@pytest.mark.parametrize("pad", ["<PAD>", "[PAD]", "[CLS]", "[SEP]", "<pad>", "[Sep] ", "</s>", "__PAD__"])
def test_padding_is_left_out_and_counted(pad):
    sides = [["NOUN", "NOUN", pad, pad], ["X"]], [["NOUN", "VERB", pad, pad], ["X"]]
    score = tg.score("tag_accuracy", *sides)
    assert (score.per_example, score.flagged) == ([0.5, 1], {"padding": 1})
    assert tg.score("tag_accuracy:padding=score", *sides).per_example == [0.75, 1]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("filler", [["B-MISC"], ["<PAD>"], [None], []])
def test_whatever_is_predicted_for_padding_changes_nothing(metric, filler):
    gold = [["[CLS]", tags[0], "<PAD>", *tags[1:], "[SEP]"] for tags in GOLD]
    predicted = [[*filler, tags[0], *filler, *tags[1:], *filler] for tags in PREDICTED]
    padded, plain = tg.score(metric, predicted, gold), tg.score(metric, PREDICTED, GOLD)
    assert (padded.value, padded.parts, padded.flagged) == (plain.value, plain.parts, {"padding": 2})
    assert tg.explain(metric, predicted[0], gold[0]).value == plain.per_example[0]


def test_padding_predicted_for_a_real_token_is_wrong():
    result = tg.evaluate(["tag_accuracy", "entity_f1"], [["B-PER", "<PAD>"]], [["B-PER", "B-LOC"]])
    assert [score.value for score in result.values()] == pytest.approx([1 / 2, 2 / 3])
    assert result["entity_f1"].flagged == {"predicted_padding": 1}


def test_spans_of_padding():
    score = tg.score(
        "tag_accuracy", [[(0, 1, "A"), (1, 2, "A"), (2, 3, "B")]], [[(0, 1, "A"), (1, 2, "B"), (2, 3, "<PAD>")]]
    )
    assert (score.value, score.parts["precision"], score.flagged) == (0.5, 0.5, {"padding": 1})


@pytest.mark.parametrize("metric", METRICS)
def test_a_sentence_of_padding_alone_has_no_score(metric):
    assert tg.score(metric, [["O"], ["B-X"]], [["<PAD>"], ["B-X"]]).per_example == [None, 1]
    assert tg.score(metric, [["O"]], [["<PAD>"]]).per_example == [None]


def test_errors_and_explanations_keep_the_places_as_given():
    with pytest.raises(tg.InputError, match=r"references\[1\]\[2\]"):
        tg.score("entity_f1", [["O"], ["O"] * 3], [["O"], ["[CLS]", "O", "NOUN"]])
    with pytest.raises(tg.InputError, match="has 2 tags, but its reference has 3"):
        tg.score("tag_accuracy", [["A", "B"]], [["A", "<PAD>", "<PAD>"]])
    result = tg.explain("entity_f1", ["O", "B-LOC"], ["[CLS]", "B-LOC"], input="[CLS] Oslo")
    assert result.matches[0].unit == 'LOC 0:1 "Oslo"'


@pytest.mark.parametrize("metric", ["conll_score", "tag_accuracy", "tag_accuracy:padding=score"])
def test_padding_late_in_a_stream(metric, monkeypatch):
    predicted, gold = [*PREDICTED * 600, ["B-X", "B-Y"], ["O"]], [*GOLD * 600, ["B-X ", "<PAD>"], ["[SEP]"]]
    whole = tg.score(metric, predicted, gold)
    stream_iterators(monkeypatch, 400)
    assert tg.score(metric, iter(predicted), iter(gold)).to_dict() == alike(whole.to_dict())


def test_the_seqeval_interface_refuses_padding():
    with pytest.raises(tg.InputError, match="marks padding"):
        evaluate.load("seqeval").compute(predictions=[["O", "O"]], references=[["O", "<PAD>"]])
