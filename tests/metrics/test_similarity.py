import json
from unittest import mock

import numpy as np
import pytest

import textgauge as tg
from textgauge.metrics.embedding.similarity import ENGLISH
from textgauge.models.local.encoder import Encoder

OURS = ["A man plays the guitar.", "  Prices ROSE by 3%.\n", "Café au lait", "Yes"]
THEIRS = ["Someone is playing a guitar.", "Prices fell.", "Coffee with milk", "Yes"]
LONG = "The committee met again on Monday to discuss the budget. " * 30


@pytest.fixture(scope="module")
def peer():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENGLISH, device="cpu")


def cosines(model, ours, theirs):
    return pytest.approx(model.similarity_pairwise(model.encode(ours), model.encode(theirs)).tolist(), abs=1e-5)


def test_it_equals_sentence_transformers(peer):
    score = tg.score("similarity", OURS, THEIRS)
    assert score.per_example == cosines(peer, OURS, THEIRS)
    assert "pooling=mean" in score.signature
    assert tg.score("similarity", OURS[:1], [THEIRS[::-1]]).value == pytest.approx(score.per_example[0], abs=1e-6)


@pytest.mark.parametrize("pooling", ["cls", "max", "weightedmean", "lasttoken", ("cls", "mean_sqrt_len_tokens")])
def test_it_pools_as_the_models_files_say(peer, tmp_path, pooling):
    import torch
    from sentence_transformers import SentenceTransformer, __version__

    is_one = isinstance(pooling, str)
    if __version__.startswith("5."):  # the peer of the oldest transformers, which saves these in an older form
        from sentence_transformers.models import Dense, Pooling

        both = {f"pooling_mode_{mode}": True for mode in ("cls_token", "mean_sqrt_len_tokens")}
        pool = Pooling(384, pooling) if is_one else Pooling(384, pooling_mode_mean_tokens=False, **both)
    else:
        from sentence_transformers.sentence_transformer.modules import Dense, Pooling

        pool = Pooling(384, pooling)
    torch.manual_seed(0)
    modules = [peer[0], pool, Dense(384 if is_one else 768, 16)]
    model = SentenceTransformer(modules=modules, device="cpu", prompts={"q": "query: "}, default_prompt_name="q")
    model.save(str(tmp_path), create_model_card=False)
    assert tg.score(tg.metric("similarity", model=str(tmp_path)), OURS, THEIRS).per_example == cosines(
        model, OURS, THEIRS
    )


def test_a_module_that_is_not_known_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"num_hidden_layers": 1}')
    (tmp_path / "modules.json").write_text(json.dumps([{"type": "sentence_transformers.models.LSTM", "path": "1"}]))
    with pytest.raises(tg.ModelError, match="a module LSTM"):
        tg.score(tg.metric("similarity", model=str(tmp_path)), OURS, THEIRS)


def test_the_end_of_a_long_text_counts_unless_it_is_cut(peer):
    ours, theirs = [LONG + "Owls hunt mice at night. " * 60], [LONG + "The cake needs more sugar. " * 60]
    assert tg.score("similarity", ours, theirs).value < 0.8
    assert tg.score("similarity:truncate=true", ours, theirs).per_example == cosines(peer, ours, theirs) == [1]


def test_an_empty_text_scores_0_and_an_unknown_script_is_unscored():
    score = tg.score("similarity", ["", "ราคาสูงขึ้น", "Hi"], ["Hello", "แมวนอนหลับ", "Hi"])
    assert score.per_example == [0, None, 1]


@pytest.mark.parametrize("way", ["all", "backend", "older"])
def test_a_trainers_lower_precision_is_off_while_scoring_and_back_after(way):
    import torch

    from textgauge.models.local.batches import inference

    backends = torch.backends
    if not hasattr(backends, "fp32_precision"):
        pytest.skip("this torch has only the older setting")
    settings = [backends, backends.cuda.matmul, backends.mkldnn.matmul, backends.cudnn.conv]
    usual = [setting.fp32_precision for setting in settings]
    try:
        if way == "older":
            torch.set_float32_matmul_precision("medium")
        else:
            (backends if way == "all" else backends.cuda.matmul).fp32_precision = "tf32"
        before = [setting.fp32_precision for setting in settings]
        with inference():
            assert np.isin([setting.fp32_precision for setting in settings], ["none", "ieee"]).all()
        assert [setting.fp32_precision for setting in settings] == before
        if way == "all":  # the others still follow it
            backends.fp32_precision = "ieee"
            assert backends.cuda.matmul.fp32_precision == "ieee"
    finally:
        torch.set_float32_matmul_precision("highest")
        for setting, precision in zip(settings, usual, strict=True):
            setting.fp32_precision = precision


def test_all_pairs_encode_each_text_once(peer):
    with (
        mock.patch.object(Encoder, "encode", autospec=True, side_effect=Encoder.encode) as encode,
        mock.patch("textgauge.metrics.embedding.similarity._PAIRS_AT_ONCE", 5),
    ):
        matrix = tg.pairwise("similarity", OURS, THEIRS)
    assert sum(len(call.args[1]) for call in encode.call_args_list) == len({*OURS, *THEIRS})
    np.testing.assert_allclose(matrix, peer.similarity(peer.encode(OURS), peer.encode(THEIRS)), atol=1e-5)
