import json
from unittest import mock

import numpy as np
import pytest

import textgauge as tg
from textgauge.metrics.overlap import rouge
from textgauge.scoring.chunks import Chunk, System
from textgauge.scoring.driver import Settings, drive
from textgauge.scoring.scores import resolve

OUT = ["a b", "a c", "x y", "a b c"]
REF = ["a b", "a b", "a b", "a b"]


def test_results_are_keyed_by_the_spec_as_given():
    result = tg.evaluate(["ROUGE1", "rouge1:part=recall", tg.metrics.RougeL(stem=True)], OUT, REF)
    assert list(result) == list(result.to_dict()["scores"]) == ["ROUGE1", "rouge1:part=recall", "rougeL:stem=true"]
    assert result["rouge1:part=recall"].per_example == [1, 0.5, 0, 1]
    padded = [f"a b{' x' * n}" for n in range(4)]
    recall, whole = (tg.score(spec, padded, REF).interval() for spec in ("rouge1:part=recall", "rouge1"))
    assert recall == pytest.approx((4 / 7, 1), abs=0.002)
    assert whole[0] < recall[0]
    assert repr(result).startswith("rouge1 = 0.5750 (95% interval ")


def test_rouge_variants_share_one_pass_over_the_texts():
    with mock.patch.object(rouge, "count_overlap", wraps=rouge.count_overlap) as counted:
        tg.evaluate(["rouge1", "rouge2:beta=2", "rougeL", "rougeLsum:sentences=newline", "rouge1:stem=true"], OUT, REF)
    assert counted.call_count == 2


def test_long_work_reports_its_progress_and_gives_the_same_result():
    predictions, references = noisy(500)
    predictions[300] = ""
    specs, shares = ["bleu", "rouge1", "rougeL", "ter"], []
    systems = {"a": System.of(tg.Examples.of(predictions, references))}
    result = drive(Chunk(500, systems), resolve(specs), Settings(progress=shares.append)).evaluations["a"]
    assert result.to_dict() == tg.evaluate(specs, predictions, references).to_dict()
    assert (shares == sorted(shares), shares[0] < 0.05, shares[-1]) == (True, True, 1)


def test_slices_by_fields_tags_and_gaps():
    by = {"topic": ["n", "s", None, "n"], "tags": [["p", "q"], ["q", "q"], [], ["p"]], "size": np.array([1, 2, 1, 2])}
    result = tg.evaluate("rouge1", OUT, REF, by=by)
    values = {
        field: {key: sliced["rouge1"].value for key, sliced in groups.items()}
        for field, groups in result.slices.items()
    }
    assert values == {
        "topic": {"n": 0.9, "s": 0.5, "(missing)": 0},
        "tags": {"p": 0.9, "q": 0.75, "(missing)": 0},
        "size": {1: 0.5, 2: 0.65},
    }
    assert json.loads(json.dumps(result.to_dict()))["slices"]["size"]["2"]["rouge1"]["n"] == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": ["a"]}, "by: 1 entry for 4"),
        ({"by": "topic"}, "by: this is one string"),
        ({"by": [1, "1", 1, 1]}, "two slices of one name"),
        ({"clusters": ["a", None, "a", "b"]}, r"clusters\[1\]"),
        ({"clusters": ["a", "b", ["a"], "b"]}, r"clusters\[2\]"),
        ({"inputs": ["q"]}, "inputs: 1 entry"),
        ({"seed": -1}, "seed"),
        ({"threads": 1.5}, "threads"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(tg.InputError, match=message):
        tg.evaluate("rouge1", OUT, REF, **settings)


def noisy(size, seed=0):
    matched = np.random.default_rng(seed).integers(11, size=size)
    return [" ".join("a" * n + "x" * (10 - n)) for n in matched], ["a " * 10] * size


def width(interval):
    return interval[1] - interval[0]


def test_intervals_repeat_and_follow_seed_and_level():
    score = tg.score("rouge1", *noisy(200))
    assert (
        score.interval()
        == tg.score("rouge1", *noisy(200)).interval()
        == tg.evaluate(["bleu", "rouge1"], *noisy(200))["rouge1"].interval()
    )
    assert score.interval() != score.interval(seed=1) == tg.score("rouge1", *noisy(200), seed=1).interval()
    assert width(score.interval(0.8)) < width(score.interval()) < width(score.interval(level=0.99))
    assert tg.score("rouge1", ["a"], ["a"]).interval() is None


@pytest.mark.parametrize("size", [500, 50_000], ids=["examples", "buckets"])
def test_the_interval_of_a_mean_is_the_textbook_one(size):
    score = tg.score("rouge1", *noisy(size))
    assert width(score.interval()) == pytest.approx(2 * 1.96 * np.std(score.per_example) / size**0.5, rel=0.1)


def test_copies_in_a_cluster_add_no_certainty():
    predictions, references = noisy(50)
    copies = tg.score("rouge1", predictions * 9, references * 9, clusters=list(range(50)) * 9)
    assert copies.interval() == pytest.approx(tg.score("rouge1", predictions, references).interval())
    assert tg.score("rouge1", predictions, references, clusters=["one"] * 50).interval() is None
