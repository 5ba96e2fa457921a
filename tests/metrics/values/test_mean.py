"""`mean`: scores that another tool computed."""

import pytest

import textgauge as tg


def test_numbers_and_truth_values_are_averaged_however_they_are_spelled():
    assert tg.score("mean", [0.5, "0,25", 2, True, "no", "-1e0"]).value == pytest.approx(2.75 / 6)


@pytest.mark.parametrize("gap", [None, float("nan"), "", "N/A"])
def test_a_gap_is_unscored(gap):
    score = tg.score("mean", [1.0, gap, 2.0])
    assert (score.value, score.per_example, score.unscored) == (1.5, [1.0, None, 2.0], {"no value": 1})


@pytest.mark.parametrize(
    ("spec", "bad"), [("mean", "good"), ("mean", [1]), ("mean", float("inf")), ("mean:low=0,high=1", 1.5)]
)
def test_a_bad_value_is_refused_with_its_place(spec, bad):
    with pytest.raises(tg.InputError, match=r"predictions\[1\]"):
        tg.score(spec, [0.5, bad])


def test_the_bounds_must_ascend():
    with pytest.raises(tg.InputError, match="is not below"):
        tg.metric("mean:low=5,high=1")


def test_passes_get_the_interval_of_a_rate():
    assert tg.score("mean", [True] * 20).interval() == pytest.approx((0.8389, 1), abs=1e-4)


def test_the_verdict_follows_the_declared_direction():
    systems = {"old": [n % 7 for n in range(60)], "new": [n % 7 + 1 + n % 2 for n in range(60)]}
    for spec, verdict in (("mean", "better"), ("mean:higher_is_better=false", "worse")):
        assert tg.compare(spec, systems)["new"][spec].verdict == verdict
