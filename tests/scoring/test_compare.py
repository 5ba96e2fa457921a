import itertools
import json

import numpy as np
import pytest
from scipy import stats

import textgauge as tg
from tests.shared import lines

TESTS = ["bootstrap", "randomization"]


def texts(matched):
    """Predictions whose ROUGE-1 against `references` is matched / 20."""
    return [" ".join("a" * n + "x" * (20 - n)) for n in matched]


def references(size):
    return ["a " * 20] * size


def noisy_pair(size, shift, seed=0):
    generator = np.random.default_rng(seed)
    before = generator.integers(5, 15, size=size)
    return before, before + generator.integers(-3, 4, size=size) + (generator.random(size) < shift)


def compared(before, after, **settings):
    result = tg.compare("rouge1", {"old": texts(before), "new": texts(after)}, references(len(before)), **settings)
    return result["new"]["rouge1"]


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("spec", ["bleu", "chrf", "rougeL"])
def test_identical_systems_get_p_one(test, spec):
    system = texts(noisy_pair(50, 0)[0])
    difference = tg.compare(spec, {"old": system, "new": list(system)}, references(50), test=test)["new"][spec]
    assert (difference.delta, difference.p_value, difference.p_adjusted) == (0, 1, 1)
    assert difference.interval() == pytest.approx((-3 / 53, 3 / 53), abs=0.001)  # 3 in n other examples may differ
    assert (difference.wins, difference.ties, difference.losses, difference.verdict) == (0, 50, 0, "cannot tell")


@pytest.mark.parametrize("test", TESTS)
def test_a_difference_of_means_agrees_with_the_paired_t_test(test):
    before, after = noisy_pair(300, 0.3)
    expected = stats.ttest_rel(after / 20, before / 20)
    difference = compared(before, after, test=test, resamples=20_000)
    assert difference.delta == pytest.approx((after - before).mean() / 20)
    assert difference.p_value == pytest.approx(expected.pvalue, rel=0.25)
    assert difference.interval() == pytest.approx(tuple(expected.confidence_interval()), abs=1e-3)
    assert difference.detectable == pytest.approx(2.81 * stats.sem((after - before) / 20), rel=0.05)
    assert (difference.wins, difference.losses) == ((after > before).sum(), (after < before).sum())


def test_randomisation_swaps_whole_clusters_as_the_exact_test_does():
    before, after = noisy_pair(24, 0.9)
    changes = (after - before).reshape(6, 4).sum(axis=1)
    sums = [abs(changes @ signs) for signs in itertools.product((1, -1), repeat=6)]
    difference = compared(before, after, test="randomization", clusters=np.repeat(range(6), 4))
    assert difference.p_value == pytest.approx(np.mean(np.array(sums) >= abs(changes.sum())), abs=0.015)


def test_a_clear_difference_either_way_and_its_movers():
    before, after = np.full(40, 10), np.full(40, 12)
    after[[3, 7]] = 20, 9
    better, worse = compared(before, after), compared(after, before)
    assert (better.verdict, worse.verdict) == ("better", "worse")
    assert repr(better).startswith("new is better than old on rouge1: the difference is +0.10")
    assert ([mover.index for mover in better.most_improved(1)], [mover.index for mover in better.most_worsened()]) == (
        [3],
        [7],
    )


def test_holm_runs_across_systems_within_a_metric():
    before, after = noisy_pair(200, 0.4)
    systems = {"old": texts(before), "b": texts(after), "c": texts(before), "d": texts(noisy_pair(200, 0, seed=5)[0])}
    result = tg.compare(["rouge1", "rouge2"], systems, iter(references(200)))
    smallest = min((result[name]["rouge1"] for name in "bcd"), key=lambda each: each.p_value)
    assert smallest.p_adjusted == pytest.approx(3 * smallest.p_value)
    assert result.scores["old"]["rouge1"].value == pytest.approx(before.mean() / 20)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["differences"]["c"]["rouge2"]["p_adjusted"] == 1


def test_a_huge_difference_is_significant_among_many_systems_and_few_clusters():
    systems = {f"s{n}": texts(noisy_pair(100, 0, seed=n)[0]) for n in range(6)} | {"far": texts([20] * 99 + [19])}
    result = tg.compare("rouge1", systems, references(100), clusters=list(range(10)) * 10)
    assert (result["far"]["rouge1"].verdict, result["far"]["rouge1"].p_value) == ("better", 1 / 1001)
    assert (
        "no difference can be significant" in tg.compare("rouge1", systems, references(100), resamples=50).warnings[0]
    )


def test_a_warning_that_many_systems_share_is_given_once():
    systems = {f"s{n}": [""] * (n + 1) + ["a"] * (39 - n) for n in range(5)}
    (warning,) = tg.compare("rouge1", systems, ["a"] * 40).warnings
    assert (warning.startswith("s0: the prediction is empty in 1 of 40"), "s1, s2, s3, s4" in warning) == (True, True)


def test_slices_are_compared_too():
    before = np.full(80, 10)
    after = before + np.tile([2, 0, 3, 0], 20)
    result = tg.compare("rouge1", {"old": texts(before), "new": texts(after)}, references(80), by=["x", "y"] * 40)
    assert [sliced["new"]["rouge1"].verdict for sliced in result.slices["group"].values()] == ["better", "cannot tell"]
    uneven = tg.compare("rouge1", {"a": texts(before), "b": texts(after)}, references(80), by=["x"] * 74 + ["y"] * 6)
    assert (result.warnings, uneven.warnings[0][:31]) == ([], "1 slice of group (y) with under")


def test_few_examples_or_clusters_warn():
    systems = dict(zip("ab", map(texts, noisy_pair(30, 0)), strict=True))
    assert tg.compare("rouge1", systems, references(30)).warnings == []
    assert "only 15 clusters" in tg.compare("rouge1", systems, references(30), clusters=list(range(15)) * 2).warnings[0]
    single = tg.compare("rouge1", {"a": ["a"], "b": ["b"]}, ["a"])
    assert ("only 1 example" in single.warnings[0], single["b"]["rouge1"].p_value) == (True, None)
    assert compared([1, 1, 1], [9, 9, 9]).verdict == "cannot tell"


@pytest.mark.parametrize(
    ("systems", "settings", "message"),
    [
        ({"a": ["a"]}, {}, "1 system to compare"),
        ([["a"], ["b"]], {}, "does not map names"),
        ({"a": ["a"], "b": ["a", "b"]}, {}, r"systems\['b'\]: 2 entries"),
        ({"a": ["a"], "b": [None]}, {}, r"systems\['b'\]\[0\]: the text is missing"),
        ({"a": ["a"], "b": ["b"]}, {"test": "bootstrp"}, 'did you mean "bootstrap"'),
    ],
)
def test_bad_input(systems, settings, message):
    with pytest.raises(tg.InputError, match=message):
        tg.compare("bleu", systems, ["a"], **settings)


def test_two_ted_systems_as_sacrebleu_sees_them():
    systems = {name: lines(f"translation/ted21.en-de/systems/{name}.txt") for name in ("Nemo", "UEdin")}
    result = tg.compare("bleu", systems, lines("translation/ted21.en-de/ref.A.txt"), test="randomization")
    low, high = result.scores["Nemo"]["bleu"].interval()
    assert (high - low) / 2 == pytest.approx(0.018477, rel=0.1)
    assert result["UEdin"]["bleu"].delta == pytest.approx(0.274856 - 0.281650, abs=1e-6)
    assert result["UEdin"]["bleu"].p_value == pytest.approx(0.1485, abs=0.015)


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_a_stray_label_in_one_system_does_not_give_it_another_average(test):
    gold = [0, 0, 0, 1] * 10
    systems = {"clean": [1, *gold[1:]], "stray": [2, *gold[1:]]}
    result = tg.compare("f1", systems, gold, test=test)
    for name, predictions in systems.items():
        assert result.scores[name]["f1"].value == tg.score("f1:average=macro", predictions, gold).value


def test_a_detectable_difference_beyond_the_scale_is_not_promised():
    (difference,) = tg.compare("mean:low=0,high=1", {"a": [0, 1, 0], "b": [1, 0, 1]}).differences
    assert "too small to detect any difference" in difference.sentence()
