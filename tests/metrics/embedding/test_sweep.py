"""What the metrics and the systems of one run share."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.plain_models import DISTILBERT
from textgauge.core.measuring import measure_all
from textgauge.metrics.embedding import sweep
from textgauge.models.local.encoder import Encoder

SPECS = [f"bertscore:model={DISTILBERT}", f"bertscore:model={DISTILBERT},layer=2,idf=true", "moverscore"]
REFERENCES = ["a warm day", "the store is closed", "rain fell", "a warm day"]
SYSTEMS = {"old": ["a cold day", "no idea", "rain fell", "no idea"], "new": ["A cold day", "shut", "snow", "hot"]}


@pytest.fixture
def encoded(monkeypatch):
    """The sequences of each call of the real encoder."""
    calls, encode = [], Encoder.encode

    def watched(self, sequences, *rest):
        calls.append([tuple(each) for each in sequences])
        return encode(self, sequences, *rest)

    monkeypatch.setattr(Encoder, "encode", watched)
    return calls


@pytest.mark.parametrize(("tokens_in_a_round", "one_round"), [(10_000, True), (12, False)])
def test_each_text_is_encoded_once_for_all_metrics_and_systems(encoded, monkeypatch, tokens_in_a_round, one_round):
    alone = {(name, spec): tg.score(spec, SYSTEMS[name], REFERENCES).per_example for spec in SPECS for name in SYSTEMS}
    encoded.clear()
    monkeypatch.setattr(sweep, "ROUND_BYTES", tokens_in_a_round * 4 * 768 * 3)
    together = tg.compare(SPECS, SYSTEMS, REFERENCES).scores
    assert list(Counter(ids for call in encoded for ids in call).values()) == [1] * 8
    assert (len(encoded) == 1) == one_round
    for (name, spec), expected in alone.items():
        assert together[name][spec].per_example == pytest.approx(expected, abs=1e-5)


def test_a_model_that_normalises_at_its_end_gives_each_layer_as_if_alone():
    specs = [f"bertscore:model=distilbert/distilgpt2,layer={layer}" for layer in (1, 2)]
    together = tg.evaluate(specs, SYSTEMS["old"], REFERENCES)
    assert together[specs[0]].value == pytest.approx(tg.score(specs[0], SYSTEMS["old"], REFERENCES).value, abs=1e-5)


def test_progress_rises_batch_by_batch(monkeypatch):
    monkeypatch.setattr(sweep, "ROUND_BYTES", 12 * 4 * 768)
    shares = []
    measure_all([(tg.metric(SPECS[0], batch_tokens=1), tg.Examples(SYSTEMS["new"], REFERENCES))], None, shares.append)
    assert shares == sorted(shares)
    assert (len({round(share, 6) for share in shares}), shares[-1]) == (7, 1)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), unique=True), st.integers(1, 60))
def test_a_plan_has_every_pair_at_hand_within_its_room(pairs, room):
    lengths = [1 + text % 5 for text in range(12)]
    done, encoded, held = [], [], set()
    for new, some_pairs, kept in sweep._plan(pairs, lengths, room):
        assert held.isdisjoint(new)
        held.update(new)
        assert held.issuperset([*kept, *(text for pair in some_pairs for text in pair)])
        assert sum(lengths[text] for text in held) < 2 * room + 2 * max(lengths)
        done, encoded, held = done + some_pairs, encoded + new, set(kept)
    assert (done, held) == (pairs, set())
    assert room < sum(lengths) or len(encoded) == len(set(encoded))
