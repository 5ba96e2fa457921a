"""What holds for every metric. Registering a metric enrols it here."""

import json
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.common.kinds import EXAMPLES, SLOW, SPECS
from textgauge.core import registry
from textgauge.stats.resampling import Units

NAMES = [entry.name for entry in registry.built_in().values()]


def for_every_metric(check):
    """Run `check(metric, predictions, references, data)` on drawn corpora, once per registered metric."""

    @pytest.mark.parametrize("name", NAMES)
    def test(name):
        metric = tg.metric(SPECS.get(name, name))

        @settings(max_examples=2 if name in SLOW else settings().max_examples // 6)
        @given(st.lists(EXAMPLES[metric.traits.kind.name], min_size=2, max_size=6), st.data())
        def run(examples, data):
            check(metric, *map(list, zip(*examples, strict=True)), data)

        run()

    return test


def close(expected, metric):
    """Models round differently from batch to batch; counts do not."""
    if expected is None:  # approx has no relative tolerance for it
        return None
    if isinstance(expected, list | tuple):
        return type(expected)(close(each, metric) for each in expected)
    return pytest.approx(expected, rel=1e-4, abs=1e-5) if metric.name in SLOW else pytest.approx(expected, abs=1e-12)


@for_every_metric
def test_the_order_of_examples_does_not_matter(metric, predictions, references, data):
    order = data.draw(st.permutations(range(len(predictions))))
    score = metric.score(predictions, references)
    shuffled = metric.score([predictions[i] for i in order], [references[i] for i in order])
    assert shuffled.value == close(score.value, metric)
    assert shuffled.per_example == close([score.per_example[i] for i in order], metric)


@for_every_metric
def test_pickled_chunks_join_to_the_whole(metric, predictions, references, data):
    cut = data.draw(st.integers(1, len(predictions) - 1))
    fitted = metric.fit(predictions, references)
    chunks = [fitted.statistics(predictions[part], references[part]) for part in (slice(cut), slice(cut, None))]
    joined = sum(pickle.loads(pickle.dumps(chunk)) for chunk in chunks).score()
    whole = metric.score(predictions, references)
    assert joined.value == close(whole.value, metric)
    assert joined.interval() == close(whole.interval(), metric)
    assert (joined.signature, joined.flagged, joined.unscored) == (
        whole.signature,
        whole.flagged,
        whole.unscored,
    )


@for_every_metric
def test_a_slice_equals_scoring_its_examples_alone(metric, predictions, references, data):
    cut = data.draw(st.integers(1, len(predictions) - 1))
    groups = ["first"] * cut + ["rest"] * (len(predictions) - cut)
    (sliced,) = tg.evaluate([metric], predictions, references, by=groups).slices["group"]["rest"].values()
    alone = metric.fit(predictions, references).score(predictions[cut:], references[cut:])
    assert (sliced.value, sliced.n) == (close(alone.value, metric), alone.n)


@for_every_metric
def test_a_weight_equals_repeating_the_example(metric, predictions, references, data):
    score = metric.score(predictions, references)
    weights = np.array([data.draw(st.integers(1, 3)) for _ in predictions])
    repeats = np.repeat(np.arange(len(predictions)), weights)
    repeated = score.metric.score([predictions[i] for i in repeats], [references[i] for i in repeats])
    rows = score.statistics.rows
    if score.n_scored:
        weigh = score.metric.weigher(rows.scored_values, Units(score.n_scored))
        (weighted,) = score.metric.value_of(weigh(weights[None, rows.scored].astype(float)))
        assert (None if np.isnan(weighted) else weighted) == close(repeated.value, metric)


@for_every_metric
def test_the_signature_reproduces_the_score(metric, predictions, references, data):
    score = metric.score(predictions, references)
    again = tg.score(score.signature, predictions, references, threads=1)
    assert (again.value, again.signature, again.warnings) == (
        close(score.value, metric),
        score.signature,
        score.warnings,
    )


@for_every_metric
def test_results_are_in_bounds_and_strict_json(metric, predictions, references, data):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", tg.ScoreWarning)
        score = metric.score(predictions, references)
    assert [str(each.message) for each in raised if each.category is tg.ScoreWarning] == score.warnings
    assert score.value is not None or score.warnings
    assert score.n == len(score.per_example) == score.n_scored + sum(score.unscored.values()) == len(predictions)
    scale, slack = score.metric.scale, 1e-5 if metric.name in SLOW else 0
    for number in (score.value, *score.per_example, *(score.interval() or ())):
        assert number is None or (type(number) is float and scale.low - slack <= number <= scale.high + slack)
    assert json.loads(json.dumps(score.to_dict(), allow_nan=False))["signature"] == score.signature


@for_every_metric
def test_each_part_can_be_the_value(metric, predictions, references, data):
    parts = {part: tg.metric(metric, part=part) for part in metric.selectable_parts}
    result = tg.evaluate([metric, *parts.values()], predictions, references)
    for part, chosen in parts.items():
        assert result[str(chosen)].value == close(result[str(metric)].parts.get(part), metric)


@pytest.mark.parametrize("name", NAMES)
def test_the_name_and_the_help_are_complete(name):
    metric = tg.metric(SPECS.get(name, name))
    assert tg.metric(str(metric)) == metric == pickle.loads(pickle.dumps(metric))
    assert getattr(tg.metrics, type(metric).__name__) is type(metric)
    for heading in ("Formula:", "Range:", "Blind to:", "Canonical scorer:"):
        assert heading in type(metric).__doc__
    assert all(option.help for option in registry.options_of(type(metric)).values())
