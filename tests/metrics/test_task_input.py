"""Input to the task metrics that is easy to misread: it gets the right number, a warning or an error."""

import numpy as np
import pytest
from sklearn import metrics as sk

import textgauge as tg


def warned(score, words):
    return sum(words in each for each in score.warnings)


@pytest.mark.parametrize(
    ("spec", "predictions", "references", "message"),
    [
        ("f1", [["B-X", "O", "O"]], [["O", "O", "B-X"]], "entity_f1 or tag_accuracy"),
        ("f1", [[1, 0, 0], [0, 0, 1]], [[0], [2]], r"references\[1\]\[0\].*rows of 0 and 1"),
        ("f1", [[1, 0, -1]], [[1, 0, 0]], r"predictions\[0\]\[2\].*rows of 0 and 1"),
        ("log_loss", [1, 0, 1], [0.9, 0.2, 0.9], "probabilities first"),
        ("ndcg", [[3, 1, 2]], [[0, 0, 1]], "a grade for each document"),
        ("tag_accuracy", [[1, 2, 5]], [[1, 2, -100]], r"references\[0\]\[2\].*padding"),
        ("entity_f1", [[{"start": 0, "end": 3, "kind": "X"}]], [[{"start": 0, "end": 3, "kind": "Y"}]], "rename"),
    ],
)
def test_what_would_be_misread_is_refused(spec, predictions, references, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score(spec, predictions, references)


@pytest.mark.parametrize("shapes", [((-1, 1), -1), (-1, (-1, 1)), ((-1, 1), (-1, 1))])
def test_a_column_vector_is_one_label_an_example(shapes):
    predicted, gold = np.array([1, 0, 1, 0, 0]), np.array([1, 0, 0, 0, 0])
    result = tg.evaluate(["f1", "mcc"], predicted.reshape(shapes[0]), gold.reshape(shapes[1]))
    assert result["f1"].value == pytest.approx(sk.f1_score(gold, predicted))
    assert result["mcc"].value == pytest.approx(sk.matthews_corrcoef(gold, predicted))


def test_a_chunk_of_label_lists_may_look_like_a_column():
    predicted, gold = [[0], [1], [2, 0]], [[0], [0], [2]]
    metric = tg.metric("f1").fit(predicted, gold)
    joined = metric.statistics(predicted[:2], gold[:2]) + metric.statistics(predicted[2:], gold[2:])
    assert joined.score().value == tg.score("f1", predicted, gold).value


def test_an_absent_class_is_warned_of_once():
    score = tg.score('f1:labels=["a","b","c"]', ["a", "b"] * 10, ["a", "b"] * 10)
    assert len(score.warnings) == warned(score, "f1 is 0/0 for 1 class ('c')") == 1


def test_probabilities_in_another_order_than_the_sorted_labels():
    gold, rows = ["spam", "ham"] * 20, [[0.8, 0.2], [0.1, 0.9]] * 20
    with pytest.raises(tg.InputError, match="they fit 'spam', 'ham' far better"):
        tg.score("log_loss", rows, gold)
    assert warned(tg.score("log_loss", rows, [1, 0] * 20), "they fit 1, 0 far better")
    with pytest.raises(tg.InputError, match="may be those of 'ham'"):
        tg.score("roc_auc", [0.2, 0.9] * 20, gold)
    assert tg.score("roc_auc:positive=spam", [0.2, 0.9] * 20, gold).value == 0
    assert not tg.score('log_loss:labels=["spam","ham"]', rows, gold).warnings
    assert not tg.score("log_loss", rows[::-1], gold).warnings


def test_confidence_is_not_the_probability_of_the_positive_class():
    assert warned(tg.score("roc_auc", [0.9, 0.8] * 20, [1, 0] * 20), "confidence")
    assert not tg.score("roc_auc", [0.9, 0.2] * 20, [1, 0] * 20).warnings


@pytest.mark.parametrize("typed", [lambda x: {"labels": [x]}, lambda x: {"entity_type": x}])
def test_a_span_keeps_its_type_under_other_keys(typed):
    x, y = ([{"start": 0, "end": 3, "text": "Ada"} | typed(each)] for each in "XY")
    assert tg.score("entity_f1", [x, y], [x, x]).per_example == [1, 0]


def test_ids_that_are_spelled_differently():
    assert tg.score("mrr", [["Paris"], ["Rome"]], ["paris", "Oslo"]).flagged == {"look_alike": 1}
    assert warned(tg.score("mrr", [["doc1"]] * 10, ["1"] * 10), "spell ids alike")
    assert not tg.score("mrr", [["doc1"]] * 10, ["1"] * 9 + ["doc1"]).warnings
    assert tg.score("mrr", [["a"]], [""]).flagged == {"nothing_relevant": 1}


def test_a_tie_names_the_metric_that_it_decides():
    result = tg.evaluate(["map", "p@1", "p@2"], [{"a": 1, "b": 1}], ["a"])
    assert [each.split("decides ")[1].split()[0] for each in result.warnings] == ["map", "p@1"]


def test_unsplit_scripts_get_no_partial_credit_silently():
    answers, gold = ["北京市", "北京", "上海"], ["北京"] * 3
    assert tg.score("token_f1:normalize=squad", answers, gold).flagged == {"unsplit_words": 1}
    assert tg.score("token_f1", answers, gold).flagged == {}


def test_an_incorrect_answer_is_not_the_choice():
    assert tg.score("choice_accuracy", ["The incorrect answer is A. B is correct."], ["B"]).value == 1
