"""evaluate's scripts cannot be installed, so these compare with the libraries that the scripts wrap."""

import json
import math
from statistics import fmean

import numpy as np
import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import modified_precision
from nltk.translate.meteor_score import meteor_score
from rouge_score import rouge_scorer
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

import textgauge as tg
from tests.peers.wordnet import needs_wordnet, nltk_wordnet
from tests.plain_models import DISTILBERT, DISTILGPT2, bert_score_peer, loaded
from tests.shared import lines, summaries
from tests.strategies import corpora, sentence
from textgauge.compat.evaluate import load

PREDICTIONS = ["The canine made noise.", "Heavy rain fell on Monday, all day."]
REFERENCES = [["The dog barked loudly.", "A dog made noise."], ["It rained hard on Monday."]]


def compute(name, predictions, references=None, **options):
    result = load(name).compute(predictions=predictions, references=references, **options)
    assert json.loads(json.dumps(result)) == result
    for key, value in result.items():  # evaluate has NumPy's floats for these means alone
        is_mean = (name in ("rouge", "meteor") or key == "mean_perplexity") and isinstance(value, float)
        assert isinstance(value, np.generic) == is_mean, key
        assert is_mean or "np." not in repr(value), key
    return result


@given(corpora(sentence.filter(bool)), st.integers(1, 4), st.booleans(), st.sampled_from([None, list]))
def test_bleu_is_that_of_the_shortest_reference_with_one_added_at_every_order(corpus, order, smooth, tokenizer):
    split = tokenizer or (lambda text: Tokenizer13a()(text).split())
    pairs = [(split(text), list(map(split, group))) for text, group in zip(*corpus, strict=True)]
    precisions = []
    for n in range(1, order + 1):
        matches = sum(modified_precision(group, words, n).numerator for words, group in pairs)
        total = sum(max(len(words) - n + 1, 0) for words, _ in pairs)
        precisions.append((matches + smooth) / max(total + smooth, 1))
    length, shortest = sum(len(words) for words, _ in pairs), sum(min(map(len, group)) for _, group in pairs)
    penalty = min(1, math.exp(1 - shortest / length))
    result = compute("bleu", *corpus, max_order=order, smooth=smooth, tokenizer=tokenizer)
    assert result == {
        "bleu": pytest.approx(penalty * math.prod(precisions) ** (1 / order)),
        "precisions": pytest.approx(precisions),
        "brevity_penalty": pytest.approx(penalty),
        "length_ratio": pytest.approx(length / shortest),
        "translation_length": length,
        "reference_length": shortest,
    }


def test_bleu_gives_the_figures_of_evaluates_own_script():
    assert compute("bleu", ["a b c d e"], [["a b c d e f", "a b"]])["bleu"] == 1
    fox = ["The brown fox leaps over a lazy dog."], ["The quick brown fox jumps over the lazy dog."]
    assert [compute("bleu", *fox, smooth=each)["bleu"] for each in (False, True)] == pytest.approx(
        [0, 0.300388], abs=1e-6
    )


@pytest.mark.parametrize(
    ("name", "options", "peer", "keys"),
    [
        ("sacrebleu", {}, sacrebleu.BLEU(), "score counts totals precisions bp sys_len ref_len"),
        (
            "sacrebleu",
            {"lowercase": True, "tokenize": "intl", "smooth_method": "add-k", "smooth_value": 2},
            sacrebleu.BLEU(True, False, "intl", "add-k", 2),
            "score counts totals precisions bp sys_len ref_len",
        ),
        (
            "chrf",
            {"word_order": 2, "lowercase": True},
            sacrebleu.CHRF(6, 2, 2, True),
            "score char_order word_order beta",
        ),
        (
            "ter",
            {"ignore_punct": True, "case_sensitive": True},
            sacrebleu.TER(False, True, False, True),
            "score num_edits ref_length",
        ),
    ],
)
def test_the_sacrebleu_metrics_take_references_by_example(name, options, peer, keys):
    predictions, first, second = (
        lines(f"translation/wmt22.de-en/{each}.txt")[:40] for each in ("systems/LT22", "ref.A", "ref.B")
    )
    second[3] = None
    for references, streams in ((first, [first]), (list(zip(first, second, strict=True)), [first, second])):
        expected = peer.corpus_score(predictions, streams)
        result = compute(name, predictions, references, **options)
        assert list(result.items()) == [(key, pytest.approx(getattr(expected, key))) for key in keys.split()]


def test_rouge_is_the_mean_of_the_peers_scores():
    predictions, references = (each[::150] for each in summaries("summeval"))
    types = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    scores = list(map(rouge_scorer.RougeScorer(types, use_stemmer=True).score_multi, references, predictions))
    expected = {name: [score[name].fmeasure for score in scores] for name in types}
    assert compute("rouge", predictions, references, use_stemmer=True, use_aggregator=False) == expected
    means = {name: fmean(values) for name, values in expected.items()}
    assert compute("rouge", predictions, references, use_stemmer=True) == pytest.approx(means)


def test_rouge_takes_a_function_as_its_tokenizer():
    assert compute("rouge", ["我们"], ["我的"], rouge_types=["rouge1"], tokenizer=list) == {"rouge1": 0.5}
    with pytest.warns(tg.ScoreWarning, match="drops letters"):
        assert compute("rouge", ["我们"], ["我的"])["rouge1"] == 0


@needs_wordnet
def test_meteor_equals_nltk():
    predictions, references = (
        ["the cars stopped here", "a big dog"],
        [["here the auto stops", "no"], ["the dog is big"]],
    )
    options = {"alpha": 0.8, "beta": 2, "gamma": 0.3}
    expected = fmean(
        meteor_score(map(str.split, group), text.split(), wordnet=nltk_wordnet(), **options)
        for text, group in zip(predictions, references, strict=True)
    )
    assert compute("meteor", predictions, references, **options) == {"meteor": pytest.approx(expected)}


@pytest.mark.parametrize("idf", [False, True])
def test_bertscore_equals_the_peer(idf):
    peer = bert_score_peer(DISTILBERT, 5, tuple(text for group in REFERENCES for text in group) if idf else None)
    result = compute("bertscore", PREDICTIONS, REFERENCES, model_type=DISTILBERT, idf=idf, device="cpu", batch_size=8)
    assert result.pop("hashcode") == peer.hash.replace("0.3.12", "0.3.13").replace("(", f"+textgauge.{tg.__version__}(")
    expected = zip(("precision", "recall", "f1"), peer.score(PREDICTIONS, REFERENCES), strict=True)
    assert result == {key: pytest.approx(values.tolist(), abs=1e-5) for key, values in expected}


def test_bertscore_rescales_and_leaves_the_undefined_as_none():
    options = {"model_type": "distilbert-base-uncased", "lang": "en"}
    raw = compute("bertscore", PREDICTIONS, REFERENCES, use_fast_tokenizer=True, **options)
    rescaled = compute("bertscore", PREDICTIONS, REFERENCES, rescale_with_baseline=True, **options)
    assert raw["hashcode"].endswith(")_fast-tokenizer")
    assert rescaled["f1"] == pytest.approx([(value - 0.66620487) / (1 - 0.66620487) for value in raw["f1"]])
    assert rescaled["hashcode"].startswith("distilbert-base-uncased_L5_no-idf")
    assert rescaled["hashcode"].endswith("-rescaled")
    with pytest.warns(tg.ScoreWarning):
        result = compute("bertscore", ["a cat"], ["a cat"], idf=True, **options)
    assert (result["precision"], result["f1"]) == ([None], [None])


@pytest.mark.parametrize("start", [True, False])
@pytest.mark.parametrize("max_length", [None, 4, 5000])
def test_perplexity_equals_plain_forward_passes(start, max_length):
    tokenizer, model = loaded(DISTILGPT2, "AutoModelForCausalLM")
    expected = []
    for text in PREDICTIONS:
        ids = torch.tensor([([tokenizer.bos_token_id] * start + tokenizer(text)["input_ids"])[:max_length]])
        with torch.inference_mode():
            expected.append(model(ids, labels=ids).loss.exp().item())
    result = compute("perplexity", PREDICTIONS, model_id=DISTILGPT2, add_start_token=start, max_length=max_length)
    assert result == {
        "perplexities": pytest.approx(expected, rel=5e-4),
        "mean_perplexity": pytest.approx(fmean(expected), rel=5e-4),
    }


def test_perplexity_as_a_measurement_takes_data():
    result = load("perplexity", module_type="measurement").compute(data=PREDICTIONS, model_id=DISTILGPT2)
    assert result == compute("perplexity", PREDICTIONS, model_id=DISTILGPT2)


@pytest.mark.parametrize(
    ("name", "options", "place"),
    [
        ("bertscore", {}, "lang"),
        ("bertscore", {"lang": "en", "all_layers": True}, "all_layers"),
        ("bertscore", {"lang": "en", "idf": {1: 2.0}}, "idf"),
        ("bleu", {"tokenizer": "13a"}, "tokenizer"),
        ("rouge", {"rouge_types": ["rougeS"]}, "rouge_types"),
        ("perplexity", {"model_id": DISTILGPT2}, "perplexity"),
    ],
)
def test_what_is_unsupported_is_named(name, options, place):
    with pytest.raises(tg.InputError) as caught:
        compute(name, PREDICTIONS, REFERENCES, **options)
    assert caught.value.place == place
