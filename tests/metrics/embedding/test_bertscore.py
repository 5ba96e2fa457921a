import csv
import math
from pathlib import Path

import numpy as np
import pytest

import textgauge as tg
from tests.plain_models import DISTILBERT, ROBERTA, bert_score_peer
from tests.shared import lines
from textgauge.compat import evaluate
from textgauge.metrics.embedding import published
from textgauge.models.local import encoder

SMALL = f"bertscore:model={DISTILBERT}"
CANINE, DOG = "The canine made noise.", "The dog barked loudly."
COLD, WARM = "a cold day", "a warm day"


def triple(score):
    return [score.parts["precision"], score.parts["recall"], score.value]


def near(expected, tolerance=1e-5):
    return pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("model", "layer", "expected"), [(DISTILBERT, 5, [0.891425] * 3), (ROBERTA, 10, [0.943747, 0.935275, 0.939492])]
)
def test_the_values_of_bert_score_under_transformers_4(model, layer, expected):
    score = tg.score(f"bertscore:model={model}", [CANINE], [DOG])
    assert triple(score) == near(expected)
    assert (score.metric.layer, score.warnings) == (layer, [])


def test_roberta_keeps_its_leading_space():
    score = tg.score(f"bertscore:model={ROBERTA}", ["Bread is cheap"], ["Cheap bread is sold here"])
    assert score.value == near(0.8687, 1e-4)
    assert score.metric.pieces.framed(["  Bread is cheap\n"])[0].ids.tolist() == [0, 28722, 16, 6162, 2]


def test_bert_reads_decomposed_letters_as_composed():
    pieces = tg.metric("bertscore:lang=de").fit(["a"], ["a"]).pieces
    decomposed, composed = pieces.framed(["cafe\u0301", "café"])
    assert decomposed.ids.tolist() == composed.ids.tolist()


@pytest.mark.parametrize("idf", [False, True])
def test_it_equals_bert_score_on_translations_with_two_references(idf):
    predictions, first, second = (
        lines(f"translation/wmt22.de-en/{name}.txt")[300:312] for name in ("systems/LT22", "ref.A", "ref.B")
    )
    references = [[a, b][: 1 + index % 2] for index, (a, b) in enumerate(zip(first, second, strict=True))]
    peer = bert_score_peer(DISTILBERT, 5, tuple(text for group in references for text in group) if idf else None)
    specs = [f"{SMALL},idf={idf}{part}" for part in (",part=precision", ",part=recall", "")]
    ours = [score.per_example for score in tg.evaluate(specs, predictions, references).values()]
    np.testing.assert_allclose(ours, [each.tolist() for each in peer.score(predictions, references)], atol=1e-5, rtol=0)


@pytest.mark.parametrize("batch_tokens", [1, 24, 100_000])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_neither_batches_nor_order_change_a_score(batch_tokens, order):
    predictions = ["a cold day in the far north", "rain", "the shop is shut"]
    references = [predictions[0], "heavy snow fell on the hills all week long", "the store is closed"]
    score = tg.score(
        f"{SMALL},batch_tokens={batch_tokens}", *([side[i] for i in order] for side in (predictions, references))
    )
    assert score.per_example == near([[1, 0.6863, 0.9373][i] for i in order], 1e-4)
    assert score.per_example[order.index(0)] == 1


def test_long_texts_are_read_to_their_end():
    fits, spec = "word " * 510, f"{SMALL},layer=1"
    ours, theirs = fits + "we won the match " * 50, fits + "heavy rain fell overnight " * 50
    score = tg.score(spec, [ours, ours, fits], [theirs, ours, fits + "b"])
    assert (score.per_example[0] < 0.85, score.per_example[1], score.warnings) == (True, 1, [])
    assert 0.99 < score.per_example[2] < 1
    result = tg.explain(spec, ours, theirs)
    assert result.best.steps[-1].value == near(score.per_example[0])
    assert (len(result.tokens), ours[slice(*result.tokens[-1].span)]) == (710, "match")


def test_a_token_finds_its_match_in_any_window(monkeypatch):
    first, second = "we won the match " * 100, "heavy rain fell overnight " * 100
    whole = tg.score(f"{SMALL},layer=1", [first + second], [second + first])
    assert whole.value > 0.95
    monkeypatch.setattr(encoder, "_TILE", 300)
    assert triple(tg.score(f"{SMALL},layer=1", [first + second], [second + first])) == near(triple(whole))


@pytest.mark.parametrize("model", [DISTILBERT, ROBERTA, "distilbert/distilgpt2"])
def test_windows_fit_the_model_and_keep_each_token_once(model):
    pieces = tg.metric("bertscore", model=model).fit([COLD], [WARM]).pieces
    for length in range(pieces.limit - 1, 4 * pieces.limit):
        ids = np.arange(length)
        windows = pieces.windows(ids)
        assert max(len(window.ids) for window in windows) <= pieces.limit
        assert np.array_equal(np.concatenate([window.ids[window.kept] for window in windows]), ids)
        assert (len(windows) == 1) == (length <= pieces.limit)
        assert not pieces.added or {(window.ids[0], window.ids[-1]) for window in windows} == {(0, length - 1)}


def test_a_text_that_is_mostly_unknown_is_unscored():
    ours, theirs = ["ᚠᚢᚦ.", "a cold day 🙂", COLD], ["ᚷᚹ.", WARM, ["ᚷᚹ", COLD]]
    score = tg.score(f"{SMALL},layer=1", ours, theirs)
    assert (score.per_example[::2], score.n_scored) == ([None, 1], 2)
    assert score.unscored == {"most tokens of a text are unknown to the model": 1}
    assert tg.explain(f"{SMALL},layer=1", ours[0], theirs[0]).best.steps[-1].value is None
    assert tg.score(f"{SMALL},layer=1,unknown=score", ours, theirs).per_example[0] == 1


def test_the_evaluate_interface_keeps_bert_scores_defaults():
    fits = "word " * 510
    result = evaluate.load("bertscore").compute(
        predictions=[fits + "we won", "ᚠᚢᚦ"], references=[fits + "they lost", "ᚷᚹ"], model_type=DISTILBERT, num_layers=1
    )
    assert result["f1"] == [1, 1]


def test_truncated_texts_are_counted_and_named():
    fits = "word " * 510
    score = tg.score(
        f"{SMALL},layer=1,truncate=true", [fits, fits + "we won", "word"], [fits, fits + "they lost", ["a", fits + "b"]]
    )
    assert score.flagged == {"truncated": 2}
    assert "limit of 512 tokens in 2 of 3 examples (index 1, 2)" in score.warnings[0]


def test_an_empty_text_scores_0_and_is_flagged():
    score = tg.score(SMALL, ["", COLD, " \n", COLD, "\u200b"], [WARM, COLD, "", ["", COLD], WARM])
    assert score.per_example == [0, 1, 0, 1, 0]
    assert score.flagged == {"empty_prediction": 2, "wordless_prediction": 1, "empty_reference": 2}


def test_idf_from_a_single_reference_is_undefined_not_0():
    score = tg.score(f"{SMALL},idf=true", [COLD], [WARM])
    assert (score.value, score.flagged) == (None, {"weightless": 1})


def test_a_fitted_idf_stays_and_the_signature_notices_another():
    fitted = tg.metric(f"{SMALL},idf=true").fit([COLD, CANINE], [WARM, DOG])
    whole, alone = fitted.score([COLD, CANINE], [WARM, DOG]), fitted.score([COLD], [WARM])
    assert alone.value == near(whole.per_example[0])
    assert "idf_sha256" in tg.score(alone.signature, [COLD, CANINE], [WARM, "a dog"]).warnings[0]
    assert tg.metric(fitted, idf=False).score([COLD], [WARM]).value == near(0.9465, 1e-4)


def test_rescaling_uses_each_parts_own_baseline():
    assert tg.score(f"{SMALL},rescale=true", [COLD], [WARM]).value == near(0.840, 1e-3)
    score = tg.score(f"bertscore:model={ROBERTA},rescale=true", [CANINE], [DOG])
    raw, baseline = np.array([0.943747, 0.935275, 0.939492]), np.array([0.8146725, 0.8146619, 0.814463])
    assert triple(score) == near(((raw - baseline) / (1 - baseline)).tolist())


@pytest.mark.parametrize(
    "table", ["LAYER,P,R,F\n4,0,0,0\n5,0.1,0.2,0.5\n", "\ufeffMine\r\n\r\nF;layer;P;R\r\n0,5;5;0,1;0,2\r\n;;;\r\n"]
)
def test_ones_own_baseline(table, tmp_path):
    (path := tmp_path / "baseline.csv").write_bytes(table.encode())
    expected = [(0.891425 - baseline) / (1 - baseline) for baseline in (0.1, 0.2, 0.5)]
    for rescale in (path, [0.1, 0.2, 0.5]):
        score = tg.metric(SMALL, rescale=rescale).score([CANINE], [DOG])
        assert triple(score) == near(expected)
        assert triple(tg.score(score.signature, [CANINE], [DOG])) == near(expected)
    assert tg.score(f"{SMALL},rescale=0.5", [CANINE], [DOG]).value == near(expected[2])


def test_a_rescaled_empty_text_stays_at_0_unless_it_is_rescaled_too():
    assert tg.score(f"{SMALL},rescale=0.8", ["", COLD], [WARM, COLD]).per_example == near([0, 1])
    assert tg.explain(f"{SMALL},rescale=0.8", "", WARM).value == 0
    score = tg.score(f"{SMALL},rescale=0.8,rescale_empty=true", ["", COLD], [WARM, COLD])
    assert score.per_example == near([-4, 1])
    assert "into -4.00" in score.warnings[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("rescale=true,layer=4", "no baseline is built in .* There is one at layer=5 for en"),
        ("rescale=true,lang=de", "no baseline is built in"),
        ("rescale=83", "cannot be a baseline"),
        ("rescale=[0.1,0.2]", "not three numbers"),
        ("rescale=absent.tsv", 'no file "absent.tsv"'),
        ("layer=7", "no layer 7"),
        ("device=tpu", "not a device"),
    ],
)
def test_options_that_cannot_be_used(options, message):
    with pytest.raises(tg.InputError, match=message):
        tg.score(f"{SMALL},{options}", [COLD], [WARM])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("5,0.1,0.2,0.3\n", "no line names the columns"),
        ("LAYER,P,R,F\n4,0.1,0.2,0.3\n", "no row for layer 5"),
        ("LAYER,P,R,F\n5,0.1,0.2,0.3\n5,0.1,0.2,0.4\n", "differing rows"),
        ("LAYER,P,R,F\n5,0.1,high,0.3\n", "b.csv:2: .* not a row"),
        ("LAYER,P,R,F\n5,0,1,0,2,0,3\n", "b.csv:2: .* not a row"),
    ],
)
def test_a_faulty_table_of_baselines(table, message, tmp_path):
    (tmp_path / "b.csv").write_text(table)
    with pytest.raises(tg.InputError, match=message):
        tg.metric(SMALL, rescale=tmp_path / "b.csv").fit([COLD], [WARM])


def test_the_published_figures_are_those_of_bert_score():
    from bert_score import utils

    def their_name(name):
        return name if name in utils.model2layers else name.partition("/")[2]

    assert {name: utils.model2layers[their_name(name)] for name in published.LAYERS} == published.LAYERS
    for lang in ("en", "zh", "tr", "de"):
        assert their_name(published.MODEL_OF_LANGUAGE.get(lang, published.MULTILINGUAL)) == utils.lang2model[lang]
    for name, by_language in published.BASELINES.items():
        for lang, baseline in by_language.items():
            table = Path(utils.__file__).parent / "rescale_baseline" / lang / f"{their_name(name)}.tsv"
            rows = list(csv.reader(table.read_text().splitlines()))
            assert tuple(map(float, rows[1 + published.LAYERS[name]][1:])) == baseline


@pytest.mark.parametrize(
    ("spec", "model", "layer"),
    [
        ("bertscore", "FacebookAI/roberta-large", 17),
        ("bertscore:lang=German", published.MULTILINGUAL, 9),
        (f"bertscore:lang=de,model={ROBERTA}", ROBERTA, 10),
    ],
)
def test_the_default_model_follows_the_language(spec, model, layer):
    fitted = tg.metric(spec).fit([COLD], [WARM])
    assert (fitted.model, fitted.layer) == (model, layer)


def test_the_signature_has_revision_and_precision_but_no_speed_settings():
    exact = tg.score(f"{SMALL},device=cpu,batch_tokens=8,trust_remote_code=true", [CANINE], [DOG])
    assert exact.signature == tg.score(SMALL, [CANINE], [DOG]).signature
    assert f"revision={exact.metric.revision},dtype=float32" in exact.signature
    assert len(exact.metric.revision) == 40
    rough = tg.score(f"{SMALL},dtype=bfloat16", [CANINE], [DOG])
    assert "dtype=bfloat16" in rough.signature
    assert 1e-6 < abs(rough.value - exact.value) < 1e-2


def test_the_explanation_names_each_tokens_match():
    prediction = f"  {CANINE}"
    result = tg.explain(f"bertscore:model={ROBERTA},rescale=true", prediction, ["", "No.", DOG])
    found = {
        prediction[slice(*match.prediction[0])]: (DOG[slice(*match.reference[0])], match.weight)
        for match in result.matches
        if match.kind == "precision"
    }
    assert list(found) == ["The", "canine", "made", "noise", "."]
    assert found["canine"][0] == "dog"
    assert math.fsum(weight for _, weight in found.values()) / 5 == near(0.943747)
    assert result.steps[-1].value == near(result.value)


def test_any_known_english_model_leaves_another_script_unscored():
    texts = ["Привет мир", COLD], ["Пока мир", COLD]
    score = tg.score(SMALL, *texts)
    assert (score.per_example[0], score.value, score.flagged) == (None, near(1), {"other_script": 1})
    assert tg.score(f"{SMALL},unknown=score", *texts).per_example[0] > 0


def test_a_model_may_be_named_as_for_a_judge():
    pair = ["a cold day"], ["a warm day"]
    plain, named = (tg.score(f"bertscore:model={prefix}{DISTILBERT},rescale=true", *pair) for prefix in ("", "hf:"))
    assert (named.value, named.signature) == (plain.value, plain.signature)
