from itertools import permutations

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg

MEASURES = {
    **{"mrr": "recip_rank", "map": "map", "map@3": "map_cut_3", "ndcg": "ndcg", "ndcg@3": "ndcg_cut_3"},
    **{"p@3": "P_3", "p": "set_P", "r@3": "recall_3", "r": "set_recall", "hit@3": "success_3"},
}
ids = st.sampled_from(["d1", "d2", "d9", "d10", "D3", "e"])
runs = st.dictionaries(ids, st.sampled_from([-1.5, 0.0, 0.5, 2.0]), min_size=1)
judgments = st.dictionaries(ids, st.integers(0, 3), min_size=1)


@given(runs, judgments, st.integers(1, 2))
def test_it_equals_pytrec_eval(run, qrels, level):
    expected = pytrec_eval.RelevanceEvaluator({"q": qrels}, set(MEASURES.values()), level).evaluate({"q": run})["q"]
    for spec, name in MEASURES.items():
        metric = tg.metric(spec) if "ndcg" in spec else tg.metric(spec, min_grade=level)
        assert metric.score([run], [qrels]).value == pytest.approx(expected[name]), spec


@given(st.dictionaries(ids, st.integers(0, 1), min_size=1, max_size=4), judgments)
def test_a_tie_warns_exactly_when_it_decides(run, qrels):
    orders = [sorted(order, key=run.get, reverse=True) for order in permutations(run)]
    for spec in MEASURES:
        possible = tg.score(spec, orders, [qrels] * len(orders)).per_example
        assert ("deciding_tie" in tg.score(spec, [run], [qrels]).flagged) == (max(possible) - min(possible) > 1e-9)


def test_ties_are_blind_to_the_order_of_the_input():
    for order in permutations("abc"):
        score = tg.score("mrr", [dict.fromkeys(order, 0.5)] * 2, ["a", "c"])
        assert (score.per_example, score.flagged) == ([1 / 3, 1], {"deciding_tie": 2})
    assert tg.score("mrr", [{"a": 1.00000001, "b": 1.0}], ["a"]).value == 1


def test_scores_may_be_numpy_numbers_or_infinite():
    assert tg.score("mrr", [{"a": -np.inf, "b": np.float32(1), "c": 2}], ["a"]).value == 1 / 3


def test_queries_without_results_or_relevant_documents_score_zero():
    score = tg.score("map", [["a"], None, {}, ["a"]], ["a", "a", ["a"], {"a": 0}])
    assert (score.value, score.flagged) == (0.25, {"missing_query": 2, "nothing_relevant": 1})


def test_gains_and_numbered_ids():
    assert tg.score("ndcg", [[1, 2]], [{"1": -2, "2": 1}]).value == pytest.approx(0.63093, abs=1e-5)
    exponential = tg.score("ndcg:gain=exponential", [["a", "b"]], [{"a": 1, "b": 3}])
    assert exponential.value == tg.score("ndcg", [["a", "b"]], [{"a": 1, "b": 7}]).value


@pytest.mark.parametrize(
    ("predicted", "gold", "message"),
    [
        (["a", "b", "a"], "a", r"predictions\[0\]\[2\]: 'a' is listed twice"),
        ("abc", "a", "not a ranking"),
        ({"a", "b"}, "a", "not a ranking"),
        ([0.9, 0.1], "a", "0.9 is not an id"),
        ({"a": float("nan")}, "a", "the score of 'a' is nan"),
        (["a"], {"a": "high"}, r"references\[0\]: the grade"),
        (["a"], {"a": 10**400}, "the grade of 'a'"),
        (["a"], None, r"references\[0\]"),
    ],
)
def test_bad_input_is_refused_in_its_place(predicted, gold, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score("mrr", [predicted], [gold])
