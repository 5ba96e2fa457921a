from statistics import fmean

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

import textgauge as tg

CANDIDATES = ["the cat sat on the mat", "a dog ran over a very long mat today", "nothing alike"]
REFERENCES = ["the cat sat on a mat", "a dog ran away"]
LEXICAL = ["rouge1", "rouge2", "rougeL", "rougeLsum", "rougeS4", "rougeSU", "rougeW"]
LEXICAL += ["bleu", "chrf", "ter", "meteor", "exact_match", "token_f1"]


def column(result, spec, name="value"):
    return [getattr(row, name) for row in result.rows if row.metric == spec]


@pytest.mark.parametrize("spec", [*LEXICAL, "rouge1:part=recall", "meteor:part=penalty", "token_f1:part=recall"])
def test_rows_are_the_librarys_own_scores(spec):
    best = tg.score(spec, CANDIDATES, [REFERENCES] * 3).per_example
    pairs = [[tg.score(spec, [ours], [theirs]).per_example[0] for theirs in REFERENCES] for ours in CANDIDATES]
    expected = {"best": best, "average": list(map(fmean, pairs)), "individual": [x for own in pairs for x in own]}
    for mode, values in expected.items():
        result = tg.calculate(spec, CANDIDATES, REFERENCES, mode=mode)
        assert column(result, spec) == pytest.approx(values)
        assert result.summary[spec].value == pytest.approx(fmean(values))


def test_best_equals_the_canonical_scorers():
    result = tg.calculate(["rougeL", "bleu", "ter"], CANDIDATES, REFERENCES)
    rouge = [RougeScorer(["rougeL"]).score_multi(REFERENCES, candidate)["rougeL"] for candidate in CANDIDATES]
    for name, theirs in zip(("precision", "recall", "value"), zip(*rouge, strict=True), strict=True):
        assert column(result, "rougeL", name) == pytest.approx(theirs)
    for spec, peer in (("bleu", sacrebleu.sentence_bleu), ("ter", sacrebleu.sentence_ter)):
        assert column(result, spec) == pytest.approx(
            [peer(candidate, REFERENCES).score / 100 for candidate in CANDIDATES]
        )
    assert (column(result, "rougeL", "reference"), column(result, "bleu", "reference")) == ([1, 2, 1], [None] * 3)


@pytest.mark.parametrize("mode", ["best", "average"])
@pytest.mark.parametrize("average", ["macro", "micro"])
def test_rouges_signature_gives_the_summary_again(mode, average):
    summary = tg.calculate("rouge2:beta=2", CANDIDATES, REFERENCES, mode=mode, average=average).summary["rouge2:beta=2"]
    again = tg.score(summary.signature, CANDIDATES, [REFERENCES] * 3)
    assert (again.value, again.parts["recall"], again.warnings) == (
        pytest.approx(summary.value),
        pytest.approx(summary.recall),
        [],
    )


def test_micro_pools_the_counts():
    result = tg.calculate(
        ["rouge1", "token_f1", "meteor", "chrf"], ["x y", "x p q r s t", "z"], "x y w", average="micro"
    )
    for spec in ("rouge1", "token_f1", "meteor"):
        counts = [column(result, spec, name) for name in ("matches", "candidate_units", "reference_units")]
        assert counts == [[2, 1, 0], [2, 6, 1], [3, 3, 3]]
    assert [result.summary[spec].value for spec in ("rouge1", "token_f1")] == pytest.approx([3 / 9] * 2)
    assert result.summary["meteor"].value == pytest.approx(3 / 9 * (1 - 0.5 * (2 / 3) ** 3))
    assert result.summary["chrf"].value == pytest.approx(tg.score("chrf", result.candidates, ["x y w"] * 3).value)


def test_the_ranking_averages_the_f_measures_only():
    result = tg.calculate(["bleu", "rouge1", "ter", "rouge2"], ["a x", "a b", "a b"], "a b")
    assert result.ranked_by == ["rouge1", "rouge2"]
    assert [tuple(vars(place).values()) for place in result.ranking] == [
        (1, 2, 1, 0),
        (1, 3, 1, 0),
        (3, 1, 0.25, -0.75),
    ]


def test_without_an_f_measure_the_first_metric_ranks_in_its_own_direction():
    ranking = tg.calculate(["ter", "bleu"], ["a x", "a b"], "a b").ranking
    assert [(place.candidate, place.from_best) for place in ranking] == [(2, 0), (1, 0.5)]


def test_a_pair_that_fails_is_no_score():
    class Fussy(tg.ExampleMetric):
        def score_example(self, prediction, references):
            return tg.Unscored("too short") if len(prediction) < 2 else 0.5

    result = tg.calculate(Fussy(), ["a", "bb"], ["x", "y"])
    assert (column(result, "fussy"), result.summary["fussy"].value, result.summary["fussy"].n_scored) == (
        [None, 0.5],
        0.5,
        1,
    )
    assert [place.rank for place in result.ranking] == [1, None]
    assert "candidate 1 against reference 1" in result.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"candidates": []}, "candidates: there are none"),
        ({"references": ["a", None]}, r"references\[1\]"),
        ({"mode": "avrage"}, 'did you mean "average"'),
        ({"metrics": "ndcg"}, "compares two texts"),
        ({"metrics": "rouge1:references=pooled"}, "differs"),
    ],
)
def test_bad_input(arguments, said):
    with pytest.raises(tg.InputError, match=said):
        tg.calculate(**{"metrics": "rouge1", "candidates": "a", "references": "a", **arguments})


@pytest.mark.parametrize(("average", "value"), [("macro", 0.75), ("micro", 2 / 3)])
def test_faithfulness_checks_the_contexts_and_pools_its_claims(average, value):
    candidates = ["It leaves at noon. It is free.", "It leaves at noon."]
    result = tg.calculate("faithfulness", candidates, contexts="It leaves at noon.", average=average)
    assert result.summary["faithfulness"].value == pytest.approx(value)
    assert [(row.matches, row.candidate_units) for row in result.rows] == [(1, 2), (1, 1)]
    unsupported = [claim for claim in result.to_dict()["claims"] if claim["verdict"] != "supported"]
    assert [(claim["candidate"], claim["text"]) for claim in unsupported] == [(1, "It is free.")]
