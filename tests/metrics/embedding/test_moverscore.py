import pickle

import numpy as np
import pytest
from scipy.optimize import linprog

import textgauge as tg
from tests.plain_models import plain_mover_scores

PREDICTIONS = [
    "The canine made noise.",
    "The vote was delayed to Friday by the committee.",
    "Heavy rain flooded the northern highway.",
]
REFERENCES = [
    "The dog barked loudly.",
    "The committee postponed the vote until Friday.",
    "She bought three apples at the market.",
]
PLAIN, WITH_IDF = [0.655698, 0.687160, 0.505410], [0.601646, 0.664404, 0.483715]


def near(expected):
    return pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("batch_tokens", [1, 1000])
@pytest.mark.parametrize(("idf", "expected"), [(False, PLAIN), (True, WITH_IDF)])
def test_the_values_of_the_authors_script(idf, expected, batch_tokens):
    score = tg.metric("moverscore", idf=idf, batch_tokens=batch_tokens).score(PREDICTIONS, REFERENCES)
    assert (score.per_example, score.warnings) == (near(expected), [])


def by_linear_programme(ours, theirs, costs):
    sums = np.vstack([np.kron(np.eye(len(ours)), np.ones(len(theirs))), np.tile(np.eye(len(theirs)), len(ours))])
    return linprog(costs.ravel(), A_eq=sums, b_eq=np.concatenate([ours, theirs])).fun


def test_stop_words_endings_and_punctuation_have_no_mass(tmp_path):
    predictions = ["The unhappiest snowboarders, sadly, were in Oslo!", *PREDICTIONS[1:]]
    expected = plain_mover_scores(predictions, REFERENCES, ["the", "in"], by_linear_programme)
    (tmp_path / "stop.txt").write_text("The\nin\n")
    for stopwords in (["The", "in"], tmp_path / "stop.txt"):
        assert tg.metric("moverscore", stopwords=stopwords).score(predictions, REFERENCES).per_example == near(expected)
    english = tg.explain("moverscore:stopwords=english", predictions[0], REFERENCES[0])
    assert not {"the", "were", "in"} & {word for row in english.references[0].listings[0].rows for word in row[:2]}


def test_references_are_averaged_and_the_ends_of_the_range_are_exact():
    score = tg.score("moverscore", [PREDICTIONS[0], "Same.", ""], [[REFERENCES[0], PREDICTIONS[0]], "same.", "A dog."])
    assert score.per_example == [near((PLAIN[0] + 1) / 2), 1, 0]
    assert score.flagged == {"empty_prediction": 1}


def test_rescaling_needs_ones_own_baseline():
    result = tg.explain("moverscore:rescale=0.5", PREDICTIONS[0], REFERENCES[0])
    assert [result.value, result.steps[-1].value] == near([2 * PLAIN[0] - 1] * 2)
    with pytest.raises(tg.InputError, match="no baseline has been published"):
        tg.score("moverscore:rescale=true", PREDICTIONS, REFERENCES)


def test_idf_on_one_pair_is_undefined_not_1():
    score = tg.score("moverscore:idf=true", PREDICTIONS[:1], REFERENCES[:1])
    assert (score.value, score.flagged) == (None, {"weightless": 1})


def test_with_idf_bare_punctuation_stays_in_the_score():
    score = tg.score("moverscore:idf=true", ["...", *PREDICTIONS[1:]], REFERENCES)
    assert (score.per_example[0], score.n_scored, score.flagged) == (0, 3, {"wordless_prediction": 1})


def test_idf_holds_across_chunks_and_unfitted_chunks_refuse_to_join():
    metric = tg.metric("moverscore:idf=true")
    fitted = pickle.loads(pickle.dumps(metric.fit(PREDICTIONS, REFERENCES)))
    chunks = [fitted.statistics([ours], [theirs]) for ours, theirs in zip(PREDICTIONS, REFERENCES, strict=True)]
    assert sum(chunks).score().per_example == near(WITH_IDF)
    with pytest.raises(tg.InputError, match="fitted to different data"):
        metric.statistics(PREDICTIONS[:2], REFERENCES[:2]) + metric.statistics(PREDICTIONS[1:], REFERENCES[1:])


@pytest.mark.parametrize("test", ["bootstrap", "randomization"])
def test_in_a_comparison_each_system_has_its_own_idf(test):
    spec, other = "moverscore:idf=true", [PREDICTIONS[0], "The canine was late.", "Rain made noise."]
    result = tg.compare(spec, {"old": PREDICTIONS, "new": other}, REFERENCES, test=test)
    alone = tg.score(spec, other, REFERENCES)
    assert result.scores["old"][spec].per_example == near(WITH_IDF)
    assert result.scores["new"][spec].per_example == near(alone.per_example)
    assert alone.per_example[0] != near(WITH_IDF[0])
    assert result["new"][spec].delta == near(alone.value - np.mean(WITH_IDF))


def test_texts_that_the_model_cannot_read_are_unscored():
    texts = ["ok", "ᚠᚢᚦ ᚨᚱ"], ["fine", "ᚷᚹ ᚺᚾ"]
    score = tg.score("moverscore", *texts)
    assert (score.per_example[1], score.flagged) == (None, {"mostly_unknown": 1, "other_script": 1})
    score = tg.score("moverscore:unknown=score", *texts)
    assert (score.per_example[1], score.flagged) == (1, {"unknown_tokens": 1, "other_script": 1})


def test_long_texts_are_read_to_their_end():
    texts = (["word " * 510 + ending * 50] for ending in ("we won the match ", "heavy rain fell overnight "))
    windowed, cut = tg.evaluate(["moverscore:layer=1", "moverscore:layer=1,truncate=true"], *texts).values()
    assert (windowed.value < 0.8, windowed.flagged) == (True, {})
    assert (cut.value, cut.flagged) == (1, {"truncated": 1})


def test_the_explanation_is_the_transport_plan():
    result = tg.explain("moverscore", PREDICTIONS[1], [REFERENCES[1], REFERENCES[2]])
    (plan,) = result.best.listings
    assert sum(mass for _, _, mass, _, _ in plan.rows) == near(1)
    assert 1 / (1 + sum(mass * distance for _, _, mass, distance, _ in plan.rows)) == near(PLAIN[1])
    moved = max((match for match in result.matches if match.unit.startswith("delayed")), key=lambda match: match.weight)
    assert PREDICTIONS[1][slice(*moved.prediction[0])] == "delayed"
    assert REFERENCES[1][slice(*moved.reference[0])] == "postponed"
    assert result.steps[-1].value == near(result.value)


def test_a_text_that_leaves_only_the_markers_counts_as_empty():
    texts = ["the of", "...", "a dog", ""], ["it is", "rain", "a cat", "rain"]
    assert tg.score("moverscore:stopwords=english", *texts).per_example[:2] == [0, 0]
    score = tg.score("moverscore:stopwords=english,wordless=score", *texts)
    assert score.flagged == {"only_markers": 2, "empty_prediction": 1}
