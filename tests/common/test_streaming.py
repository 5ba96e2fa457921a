"""Every metric gives from a stream what it gives from lists. Registering a metric enrols it here."""

import pytest
from hypothesis import strategies as st

import textgauge as tg
from tests.common.kinds import SLOW
from tests.common.test_invariants import for_every_metric
from tests.streams import alike, few_buckets, stream_iterators

EVERY_ROW = ("roc_auc", "average_precision", "distinct1", "distinct2", "distinct3", "distinct4", "self_bleu")
MEMORY_NOTES = ("needs every row at once", "is fitted to all the examples at once")


def without_memory_notes(value):
    if isinstance(value, dict):
        return {key: without_memory_notes(each) for key, each in value.items()}
    if isinstance(value, list):
        return [
            without_memory_notes(each) for each in value if not any(note in str(each)[:60] for note in MEMORY_NOTES)
        ]
    return value


@for_every_metric
def test_a_stream_equals_lists(metric, predictions, references, data):
    size = len(predictions)
    labels = st.lists(st.sampled_from("abcd"), min_size=size, max_size=size)
    given = {"by": data.draw(labels), "clusters": data.draw(st.none() | labels)}
    with pytest.MonkeyPatch.context() as patch:
        few_buckets(patch, units=data.draw(st.sampled_from([2, 100])), buckets=4)
        whole = tg.evaluate(metric, predictions, references, **given)
        stream_iterators(patch, data.draw(st.integers(1, 3)))
        streamed = tg.evaluate(metric, iter(predictions), iter(references), **given)
        assert without_memory_notes(streamed.to_dict()) == alike(
            whole.to_dict(), 1e-3 if metric.name in SLOW else 1e-10
        )
    assert any("needs every row" in each for each in streamed.warnings) == (metric.name in EVERY_ROW)
