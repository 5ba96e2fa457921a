"""A metric in a judge's place, and the interval of a rate."""

import numpy as np
import pytest

import textgauge as tg
from textgauge.stats.prediction_powered import best_weight, powered_rate, predictor
from textgauge.stats.wilson import wilson_interval

pytestmark = pytest.mark.filterwarnings("error::textgauge.ScoreWarning")


def noisy(draw, faults, caught, cleared):
    return np.where(faults == 1, draw.random(len(faults)) < caught, draw.random(len(faults)) > cleared) * 1.0


METRICS = {
    "useless": lambda draw, faults: draw.normal(size=len(faults)),
    "falling": lambda draw, faults: draw.normal(size=len(faults)) - 2 * faults,
    "heavy-tailed": lambda draw, faults: np.exp(2 * (2 * faults + draw.normal(size=len(faults)))),
    "lax judge": lambda draw, faults: noisy(draw, faults, 0.4, 0.95),
    "good judge": lambda draw, faults: noisy(draw, faults, 0.9, 0.99),
}


def rate_intervals(scorer, rate, trials, size):
    """For each trial, the corrected interval from a hundred labels, and that of the labels alone."""
    draw, known = np.random.default_rng(0), np.arange(size) < 100
    for _ in range(trials):
        faults = (draw.random(size) < rate) * 1.0
        guesses = predictor(scorer(draw, faults), known, faults[known])
        parts = faults[known], guesses[known], guesses[~known]
        yield [powered_rate(*parts, weight).interval(0.95) for weight in (best_weight(*parts), 0)]


@pytest.mark.parametrize("rate", [0.02, 0.12])
@pytest.mark.parametrize("metric", METRICS)
def test_a_corrected_rate_covers_from_a_hundred_labels(metric, rate):
    intervals = rate_intervals(METRICS[metric], rate, 400, 600)
    assert np.mean([0 <= low <= rate <= high for (low, high), _ in intervals]) >= 0.925


def corrected(scores, labels, **options):
    rows = [{"id": at, "score": score, "human": labels[at] if at < 100 else None} for at, score in enumerate(scores)]
    return tg.calibrate_judge(rows, **options)[0]["score" if not options else "human"]


def test_scale_and_direction_change_nothing():
    draw = np.random.default_rng(1)
    faults = draw.random(1000) < 0.12
    scores = 3 * faults + draw.normal(size=1000)
    first, *others = (corrected(a * scores + b, faults, metric="score") for a, b in ((1, 0), (-1e-4, 0.5), (1e6, -3)))
    assert first.mean.narrowing > 0.1
    for other in others:
        assert other.mean.corrected.interval() == pytest.approx(first.mean.corrected.interval())
    assert others[0].mapping(0) > 0.9 > 0.1 > others[0].mapping(1)
    with pytest.warns(tg.ScoreWarning, match="on one scale"):
        unnamed = corrected(-scores, faults)
    assert unnamed.mean.corrected.interval() == pytest.approx(first.mean.corrected.interval())


def test_a_metric_corrects_ratings_on_a_scale():
    draw = np.random.default_rng(2)
    ratings = draw.integers(1, 6, 1000)
    errors = 6 - ratings + draw.integers(-1, 2, 1000)
    result = corrected(errors, ratings, metric="score", scale="1-5")
    low, high = result.mean.corrected.interval()
    assert (low < ratings.mean() < high, result.mean.narrowing > 0.3) == (True, True)
    assert (result.agreement.offset.value, result.n_scored) == (None, 1000)
    with pytest.warns(tg.ScoreWarning, match="fall as people's rise.*metric"):
        corrected(errors, ratings)


@pytest.mark.parametrize("answer", [False, True])
def test_labels_that_are_all_alike_prove_no_certainty(answer):
    mean = corrected(np.arange(500) % 7 / 7, [answer] * 100, metric="score").mean
    assert mean.corrected.interval() == pytest.approx(wilson_interval(float(answer), 100, 1.959964))


def test_items_that_all_have_one_share_of_yeses_prove_no_certainty():
    rows = [
        {"item": item, "system": system, "score": 1, "human": system == "a"} for item in range(100) for system in "abc"
    ]
    low, high = tg.calibrate_judge(rows)[0]["score"].mean.corrected.interval()
    assert low + 0.005 < 1 / 3 < high - 0.005


def test_from_a_file_of_per_example_scores_and_from_python(cli, write):
    draw, words = np.random.default_rng(3), np.array(list("abcdefgh"))
    faults = (draw.random(600) < 0.12).tolist()
    predictions = [" ".join(np.where(draw.random(8) < (0.7 if fault else 0.1), "z", words)) for fault in faults]
    rows = [{"id": f"x{at}", "prediction": text, "reference": " ".join(words)} for at, text in enumerate(predictions)]
    write("labels.csv", ["id,hallucinated", *(f"x{at},{'yes' if faults[at] else 'no'}" for at in range(100))])
    cli("score", write("out.jsonl", rows), "-m", "rouge1", "-m", "ter", "--per-example", "scores.csv")
    done = cli("judge", "calibrate", "scores.csv", "--human", "labels.csv", "-f", "json")
    means = {result["judge"]: result["criteria"]["hallucinated"]["mean"] for result in done.json["results"]}
    assert (done.err, list(means)) == ("", ["rouge1", "ter"])
    score = tg.score("rouge1", predictions, [" ".join(words)] * 600)
    mean = tg.calibrate_judge(score, faults[:100] + [None] * 500)[0]["score"].mean
    assert means["rouge1"]["corrected"]["interval"] == pytest.approx(mean.corrected.interval())
    assert (mean.weight < 0, mean.narrowing > 0.15) == (True, True)
    out = cli("judge", "calibrate", "scores.csv", "--human", "labels.csv", "-m", "ter").out
    assert ("share of yeses" in out, "rouge1" in out, "Agreement" in out) == (True, False, False)
    assert "did you mean" in cli("judge", "calibrate", "scores.csv", "--human", "labels.csv", "-m", "rouge2").error
    with pytest.raises(tg.InputError, match="100 labels for 600 examples"):
        tg.calibrate_judge(score, faults[:100])


def test_labelled_clusters_count_once():
    draw = np.random.default_rng(4)
    faults = (draw.random(300) < 0.3).tolist()
    values, labels = (faults + draw.normal(size=300)).tolist(), faults[:100] + [None] * 200
    once = tg.calibrate_judge(tg.score("mean", values), labels)[0]["score"].mean
    thrice = tg.calibrate_judge(tg.score("mean", values * 3, clusters=list(range(300)) * 3), labels * 3)[0][
        "score"
    ].mean
    assert thrice.corrected.interval() == pytest.approx(once.corrected.interval())


@pytest.mark.parametrize(("items", "raters", "answer"), [(6, 2, None), (6, 3, None), (30, 2, None), (30, 3, True)])
def test_replacing_raters_takes_three_of_them_and_thirty_items(items, raters, answer):
    def rows(names):
        keys = [(item, system, name) for item in range(items) for system in "abcde" for name in ("tone", "facts")]
        return [
            {"item": item, "system": system, "criterion": name, "rater": rater, "score": 1 + item % 5}
            for item, system, name in keys
            for rater in names
        ]

    with pytest.warns(tg.ScoreWarning, match="rough"):
        (result,) = tg.calibrate_judge(rows(["judge"]), rows(range(raters)))
    assert {test.can_replace for test in (result.pooled, result["tone"].replacement)} == {answer}
