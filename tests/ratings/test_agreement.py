import json
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

import textgauge as tg


def rows_of(**raters):
    return [
        {"item": item, "rater": rater, "score": score}
        for rater, scores in raters.items()
        for item, score in enumerate(scores)
    ]


ROWS = rows_of(ana=[1, 2, 4, 5, 3, 2], ben=[1, 3, 4, 4, None, 2], cy=[2, 2, 5, 5, 3, 1])


def test_one_label_is_undefined_beside_full_raw_agreement():
    with pytest.warns(tg.ScoreWarning, match="only one label"):
        result = tg.agreement(rows_of(a=["ok"] * 3, b=["ok"] * 3))
    found = result["score"]
    assert found.percent.value == 1
    for estimate in (*found.alpha.values(), *found.kappa.values(), *found.icc.values(), found.fleiss):
        assert (estimate.value, estimate.interval()) == (None, None)
        assert "only one label" in estimate.reason
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("gap", [None, float("nan"), "", " ", pd.NA])
def test_a_gap_is_counted_and_is_no_label(gap):
    result = tg.agreement(rows_of(a=["x", "y", "x", "y"], b=["x", "y", "y", gap], c=[gap, "y", "x", "y"]))
    assert result["score"].alpha["nominal"].value == pytest.approx(0.625)
    assert (result["score"].n_missing, result["score"].alpha["ordinal"].value) == (2, None)
    assert "2 of 12 ratings left empty" in result.warnings[0]


@pytest.mark.parametrize(
    "convert",
    [
        iter,
        pd.DataFrame,
        pl.DataFrame,
        lambda rows: random.Random(0).sample(rows, len(rows)),
        lambda rows: [
            {key.title(): "n/a" if cell is None else f" {cell}" for key, cell in row.items()} for row in rows
        ],
        lambda rows: pd.DataFrame(rows).pivot(index="item", columns="rater", values="score").reset_index(),
    ],
)
def test_every_holder_and_order_of_rows_gives_the_same_numbers(convert):
    assert repr(tg.agreement(convert(ROWS), np.array([1, 5]))) == repr(tg.agreement(ROWS))


def test_a_result_survives_pickling_and_pairs_go_by_either_order():
    result = tg.agreement(ROWS)
    assert result.to_dict() == pickle.loads(pickle.dumps(result)).to_dict()
    assert result["score"].pairs["cy", "ben"].percent.n == 5


def test_ordered_labels_count_as_their_steps():
    labelled = tg.agreement(rows_of(a=["bad", "Good", "fair"], b=["bad", "fair", "fair"]), ["bad", "fair", "good"])
    assert repr(labelled) == repr(tg.agreement(rows_of(a=[1, 3, 2], b=[1, 2, 2]), "1,2,3"))


@pytest.mark.parametrize("rows", [rows_of(a=[1, 2]), rows_of(a=[1, None], b=[None, 2])])
def test_nothing_rated_twice_is_undefined(rows):
    result = tg.agreement(rows)
    assert result["score"].percent.reason == "no item was rated by two raters"
    assert result.to_dict()["criteria"]["score"]["n_scored"] == 0


@pytest.mark.parametrize(
    ("rows", "scale", "message"),
    [
        (rows_of(a=[1, 6]), (1, 5), r'rows\[1\]: 6 is off the scale, which is 1 to 5 \(item "1", rater "a"\)'),
        (rows_of(a=[1, True]), (1, 5), r"rows\[1\]: 'true' is off the scale"),
        (rows_of(a=[1, 2, "three"]), None, r"rows\[2\]: 'three' is not a finite number"),
        (rows_of(a=[1, float("inf")]), None, r"rows\[1\]: inf is not"),
        (rows_of(a=[1, 2, "1,234"]), None, r"rows\[2\]"),
        (rows_of(a=[[1, 2]], b=[[1]]), None, r"rows\[0\]: .* is not one score"),
        ([*ROWS, {"item": "2", "rater": "ana", "score": 4}], None, r"rows\[18\]: .*given twice.*rows\[2\]"),
        ([*ROWS, {"item": 9, "rater": "ana"}], None, r'rows\[18\]: the field "score" is missing'),
        ([*ROWS, {"item": 9, "score": 1}], None, r'rows\[18\]: "rater" is empty'),
        ([{"item": 1, "score": 1}], None, 'no "rater" field'),
        ([(1, "a", 3)], None, "not a mapping"),
        ([], None, "no rows"),
        (rows_of(a=[None]), None, "every rating is empty"),
        (ROWS, (5, 1), "not a scale"),
        (ROWS, 5, "not a scale"),
    ],
)
def test_bad_rows_are_named(rows, scale, message):
    with pytest.raises(tg.InputError, match=message):
        tg.agreement(rows, scale)


def test_votes_on_a_pair_shown_both_ways_round_agree():
    sides = [("ana", "x", "y", ["left", "right"]), ("ben", "y", "x", ["right", "left"])]
    rows = [
        {"item": item, "rater": rater, "left": left, "right": right, "winner": winner}
        for rater, left, right, winners in sides
        for item, winner in enumerate(winners)
    ]
    assert tg.agreement(rows)["winner"].kappa["plain"].value == 1


def test_a_data_frames_index_is_read():
    frame, expected = pd.DataFrame(ROWS), tg.agreement(ROWS)["score"].alpha["ordinal"].value
    pivoted = frame.pivot(index="item", columns="rater", values="score")
    for rows in (pivoted, frame.set_index(["item", "rater"]), frame.set_index("item", drop=False)):
        assert tg.agreement(rows)["score"].alpha["ordinal"].value == pytest.approx(expected)


def test_truth_values_fit_a_scale_from_0_to_1():
    assert tg.agreement(rows_of(a=[True, False], b=[1, 1]), scale=(0, 1))["score"].percent.value == 0.5


def test_numbered_raters_name_their_pair():
    pairs = tg.agreement([row | {"rater": len(row["rater"])} for row in ROWS[6:]])["score"].pairs
    assert pairs[3, 2] is pairs["2", "3"]
    assert ((2, 9) in pairs, 5 in pairs) == (False, False)


def test_the_points_of_a_scale_must_rise():
    with pytest.raises(tg.InputError, match="not a scale"):
        tg.agreement(ROWS, scale=(1, 9, 3, 5))


def test_nearly_constant_ratings_claim_no_certainty():
    with pytest.warns(tg.ScoreWarning, match="all ratings but 1 are the same"):
        found = tg.agreement(rows_of(a=[5] * 30, b=[5] * 29 + [4]))["score"]
    assert found.icc["2,1"].interval() is None


def test_votes_take_no_scale():
    with pytest.raises(tg.InputError, match="no rubric or scale"):
        tg.agreement([{"system_a": "x", "system_b": "y", "winner": "x"}], scale=(1, 5))


def test_a_warning_that_criteria_share_is_given_once():
    rows = [
        {"item": item, "rater": rater, "criterion": criterion, "score": item}
        for item in (1, 2, 3)
        for rater in "ab"
        for criterion in ("tone", "clarity")
    ]
    with pytest.warns(UserWarning, match="only 3 items") as caught:
        tg.agreement(rows)
    assert [sorted(str(own.message).partition(":")[0].split(", ")) for own in caught] == [["clarity", "tone"]]
