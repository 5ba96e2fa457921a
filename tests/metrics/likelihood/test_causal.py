import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.plain_models import DISTILBERT, DISTILGPT2, loaded, padded_perplexities
from textgauge.metrics.likelihood import source
from textgauge.models.local.causal import CausalModel, windows

MODEL = f"model={DISTILGPT2}"
CAT, CAFE = (
    "The cat sat quietly on the warm windowsill.",
    "Zoë paid €5 for a café au lait, then walked home through the rain.",
)
SHORT, LONG = "Snow fell.", "The children walked home from school in the rain."


def near(expected, tolerance=1e-5):
    return pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("batch_tokens", [1, 1000])
def test_the_values_of_direct_forward_passes(batch_tokens):
    specs = [f"{name}:{MODEL},batch_tokens={batch_tokens}" for name in ("perplexity", "bpc", "bpb")]
    perplexity, bpc, bpb = tg.evaluate(specs, [CAT, CAFE]).values()
    assert [perplexity.value, *perplexity.per_example] == near([148.5332, 231.0867, 119.0825])
    assert [bpc.value, *bpc.per_example] == near([1.985681, 1.826114, 2.089642])
    assert [bpb.value, *bpb.per_example] == near([1.915392, 1.826114, 1.970234])
    parts = perplexity.parts
    assert [parts["word_perplexity"], parts["byte_perplexity"], parts["nll"]] == near([915.330, 3.772162, 150.02426])
    assert parts["mean_perplexity"] == near(175.0642, 5e-4)  # Hugging Face evaluate's
    assert [parts[name] for name in ("tokens", "words", "characters", "bytes")] == [30, 22, 109, 113]


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_changes_nothing_and_the_mean_has_its_own_name(side, tmp_path):
    tokenizer, model = loaded(DISTILGPT2, "AutoModelForCausalLM")
    type(tokenizer).from_pretrained(DISTILGPT2, padding_side=side).save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    score = tg.metric("perplexity", model=tmp_path).score([SHORT, LONG])
    (tmp_path / "model.safetensors").unlink()
    assert [*score.per_example, score.value, score.parts["mean_perplexity"]] == near(
        [787.70, 54.99, 101.64, 421.35], 1e-4
    )


def test_the_start_token_is_added_once_and_reported():
    started = tg.score(f"bpc:{MODEL}", [SHORT, f"<|endoftext|>{SHORT}"])
    assert started.per_example == near([3 * math.log2(787.705) / 10] * 2)
    assert (started.parts["tokens"], 'start="<|endoftext|>"' in started.signature) == (6, True)
    bare = tg.score(f"perplexity:{MODEL},start_token=false", [CAT, CAFE, SHORT, "Snow"])
    assert bare.per_example[:2] == near([395.7289, 158.8935])
    assert bare.per_example[2:] == [near(5713.39, 1e-4), None]
    assert (bare.parts["tokens"], "start=none" in bare.signature) == (30, True)
    bits = tg.score(f"bpc:{MODEL},start_token=false", [CAT])
    assert (bits.flagged, bits.parts["characters"]) == ({"first_token_unscored": 1}, len(CAT) - len("The"))


def test_windows_score_each_token_once():
    strided = tg.score(f"perplexity:{MODEL},window=6,stride=3", [LONG])
    assert (strided.value, strided.parts["tokens"]) == (near(87.76, 1e-4), 10)
    assert tg.score(f"perplexity:{MODEL},window=8,stride=8", [CAFE]).parts["nll"] == near(109.57699)  # the harness's


@given(st.integers(0, 40), st.integers(1, 12), st.data())
def test_any_windows_cover_each_token_once_and_fit_the_model(length, size, data):
    laid = list(windows(length, size, data.draw(st.integers(1, size))))
    assert [token for each in laid for token in range(each.first, each.stop)] == list(range(1, length))
    assert all(0 <= start < first < stop <= start + size + 1 for start, first, stop in laid)


@pytest.fixture(scope="module", params=["llama", "gemma2"])
def tiny_model(request, tmp_path_factory):
    """A real architecture with random weights that reads 16 tokens. Gemma caps its logits after the output layer."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8, "vocab_size": 50257}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = AutoConfig.for_model(request.param, max_position_embeddings=16, initializer_range=1.0, **sizes, **heads)
    folder = tmp_path_factory.mktemp(request.param)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    loaded(DISTILGPT2, "AutoModelForCausalLM")[0].save_pretrained(folder)
    return str(folder)


def test_other_architectures_and_texts_beyond_their_length(tiny_model):
    score = tg.metric("perplexity", model=tiny_model).score([SHORT, LONG, CAFE])
    assert score.per_example[:2] == near(padded_perplexities([SHORT, LONG], name=tiny_model), 1e-4)
    assert (score.parts["tokens"], "window=16,stride=8" in score.signature) == (33, True)


def test_each_text_is_scored_once_for_all_metrics_and_systems(monkeypatch):
    blocks, compute = [], CausalModel.log_probabilities

    def watched(self, sequences, *rest):
        blocks.append(len(sequences))
        return compute(self, sequences, *rest)

    monkeypatch.setattr(CausalModel, "log_probabilities", watched)
    monkeypatch.setattr(source, "_CHARACTERS_AT_ONCE", 52)
    specs = [f"perplexity:{MODEL}", f"bpb:{MODEL}"]
    result = tg.compare(specs, {"old": [SHORT, CAT, SHORT], "new": [LONG, CAT, LONG]})
    assert blocks == [2, 1]
    assert result.scores["old"][specs[0]].per_example == near([787.70, 231.0867, 787.70], 1e-4)
    assert (result["new"][specs[0]].wins, result["new"][specs[0]].ties) == (2, 1)


def test_an_empty_text_is_unscored():
    score = tg.score(f"perplexity:{MODEL}", ["", SHORT])
    assert (score.value, score.unscored) == (near(787.70, 1e-4), {"there is no token to score": 1})
    assert tg.score(f"perplexity:{MODEL}", [""]).value is None


def test_plain_texts_get_gpt2():
    assert tg.metric("perplexity:start_token=false").fit([SHORT]).model == "openai-community/gpt2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"model={DISTILBERT}", "a masked language model"),
        ("model=google-t5/t5-small", "an encoder-decoder model"),
        (f"{MODEL},window=2048", "at most 1024 tokens"),
        (f"{MODEL},window=8,stride=9", "would leave tokens unscored"),
        (f"model=hf:{DISTILGPT2},stride=2000", "use stride=1024 or less"),
        (f"{MODEL},order=2", "order is an option of an n-gram model"),
        (f"model={__file__}", "write train="),
    ],
)
def test_options_that_cannot_be_used(options, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score(f"perplexity:{options}", [SHORT])


@pytest.mark.parametrize(("start_token", "words"), [(True, ["Snow", " fell", "."]), (False, [" fell", "."])])
def test_the_explanation_lists_each_tokens_probability(start_token, words):
    result = tg.explain(f"perplexity:{MODEL},start_token={start_token}", SHORT)
    tokens, probabilities, surprisals = zip(*result.listings[0].rows, strict=True)
    assert list(tokens) == words
    assert [SHORT[token.start : token.end] for token in result.tokens] == ["Snow", " fell", "."]
    assert list(surprisals) == near([-math.log2(each) for each in probabilities])
    assert [math.prod(probabilities) ** (-1 / len(words)), result.steps[-1].value] == near([result.value] * 2)
