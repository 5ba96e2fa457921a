import json

import numpy as np
import pytest

import textgauge as tg
from tests.plain_models import DISTILBERT, entailment_pair_by_pair
from textgauge.models.local import deberta
from textgauge.models.local.batches import Batcher, inference
from textgauge.models.local.entailment import Entailment
from textgauge.models.local.loading import load_tokenizer, resolve

LABELS = {"id2label": {0: "contradiction", 1: "neutral", 2: "entailment"}}
V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 8,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "pooler_hidden_size": 16,
}


def saved(folder, family, **settings):
    """A small classifier with random weights, which takes 48 tokens."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=30522, max_position_embeddings=48, initializer_range=0.5, **sizes, **LABELS, **settings
    )
    config.label2id = {label: index for index, label in config.id2label.items()}
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    load_tokenizer(resolve(DISTILBERT)).save_pretrained(folder)
    return Entailment(resolve(str(folder)), "cpu", "float32", False)


def probabilities(model, pairs):
    with inference(1):
        return model.probabilities(pairs, Batcher("cpu"), lambda share: None)


@pytest.mark.parametrize(
    ("family", "settings", "is_fast"),
    [("deberta-v2", V3, True), ("deberta-v2", V3 | {"share_att_key": False}, False), ("bert", {}, False)],
)
def test_batches_equal_transformers_a_pair_at_a_time(tmp_path, family, settings, is_fast):
    model = saved(tmp_path, family, **settings)
    pairs = [("the cat sat on a mat " * count, "a dog ran " * (1 + count % 3)) for count in (1, 5, 2, 3, 1)]
    expected = entailment_pair_by_pair(str(tmp_path), pairs)
    assert deberta.suits(model.model) == is_fast
    assert np.ptp(expected[:, 0]) > 1e-3
    assert probabilities(model, pairs) == pytest.approx(expected, abs=1e-5)


def test_a_long_pair_is_read_whole_in_pieces(tmp_path, monkeypatch):
    model, run = saved(tmp_path, "bert"), []
    original = model._run
    monkeypatch.setattr(model, "_run", lambda pairs, *rest: run.extend(pairs) or original(pairs, *rest))
    premise, hypothesis = (" ".join(map(str, numbers)) for numbers in (range(100), range(100, 140)))
    probabilities(model, [(premise, hypothesis)])
    for side, whole in enumerate((premise, hypothesis)):
        assert {word for pair in run for word in pair[side].split()} == set(whole.split())


def test_a_model_without_an_entailment_label_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "LABEL_0", "1": "LABEL_1"}}))
    with pytest.raises(tg.InputError, match="not an entailment model: its labels are label_0, label_1"):
        tg.metric("faithfulness", model=tmp_path).score(["Tea is hot."], contexts=["Tea is wet."])


def test_another_model_may_score_any_language(tmp_path):
    saved(tmp_path, "bert")
    metric = tg.metric("faithfulness", model=tmp_path, overlap=False, lang="de")
    premise, claim = "Der Zug fährt um zwölf Uhr ab.", "Der Zug fährt mittags."
    expected = entailment_pair_by_pair(str(tmp_path), [(premise, claim)])[0, 0]
    assert metric.score([claim], contexts=[premise]).parts["weakest"] == pytest.approx(expected, abs=1e-5)
