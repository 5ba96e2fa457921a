import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import textgauge as tg


def figures(predicted, gold, spec="set_f1"):
    score = tg.score(spec, predicted, gold)
    return score.parts["precision"], score.parts["recall"], score.value, score.parts["exact_match"]


@pytest.mark.parametrize("spec", ["set_f1", "set_f1:average=micro"])
def test_empty_sets(spec):
    assert figures([[]], [[]], spec) == (1, 1, 1, 1)
    assert figures([[]], [["a"]], spec) == (1, 0, 0, 0)
    assert figures([["a"]], [set()], spec) == (0, 1, 0, 0)


@given(st.lists(st.tuples(*[st.lists(st.integers(0, 4))] * 2), min_size=1), st.sampled_from(["macro", "micro"]))
def test_it_equals_scikit_learn(rows, average):
    predicted, gold = zip(*rows, strict=True)
    ours, theirs = (np.array([[k in row for k in range(5)] for row in side]) for side in (predicted, gold))
    peer = "samples" if average == "macro" else average
    expected = [*sk.precision_recall_fscore_support(theirs, ours, average=peer, zero_division=1)[:3]]
    assert figures(predicted, gold, f"set_f1:average={average}") == pytest.approx(
        [*expected, sk.accuracy_score(theirs, ours)]
    )


@pytest.mark.parametrize(
    ("predicted", "gold", "f1"),
    [
        ({"a": {"b": 1, "c": 2}}, {"a": {"c": 2, "b": 3}}, 0.5),
        ({"a.b": 1}, {"a": {"b": 1}}, 0),
        ({"a": 1}, {"a": 1.0}, 1),
        ({"a": 1}, {"a": True}, 0),
        ({"a": None}, {}, 0),
        ({"a": []}, {"b": []}, 0),
        ({"tags": ["x", "y"]}, {"tags": ["y", "x"]}, 1),
        ({"rows": [{"n": 1, "v": 2}, {"n": 2, "v": 1}]}, {"rows": [{"n": 1, "v": 1}, {"n": 2, "v": 2}]}, 0),
        ([["Ada", "born", 1815], {"k": [1]}], {("Ada", "born", 1815)}, 2 / 3),
        ('```json\n{"a": 1}\n```', {"a": 1}, 1),
    ],
)
def test_objects_count_as_paths_and_values(predicted, gold, f1):
    assert tg.score("set_f1", [predicted], [gold]).value == pytest.approx(f1)


def test_items_that_only_look_alike_warn():
    assert tg.score("set_f1", [{"a": 7}, ["e\u0301 "], ["8"]], [{"a": "7"}, ["É"], ["7"]]).flagged == {"look_alike": 2}


@pytest.mark.parametrize("bad", ["Paris", '{"a": ', None, 7])
def test_what_is_no_collection_is_refused(bad):
    with pytest.raises(tg.InputError, match=r"predictions\[1\]"):
        tg.score("set_f1", [[], bad], [[], ["Paris"]])


def test_each_field_is_scored():
    score = tg.score("set_f1", [{"a": {"b": 1}, "c": [1, 2]}, {}], [{"a": {"b": 1}, "c": [2]}, {"a": {"b": 2}}])
    table = {name: (row["precision"], row["recall"], row["support"]) for name, row in score.parts["per_field"].items()}
    assert table == {"a.b": (1, 0.5, 2), "c": (0.5, 1, 1)}
    assert score.parts["errors"] == {"missed": 1, "spurious": 1}
