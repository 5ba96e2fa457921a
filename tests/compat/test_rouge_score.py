import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score import rouge_scorer as peer
from rouge_score import scoring as peer_scoring
from rouge_score import tokenizers as peer_tokenizers

import textgauge as tg
from tests.shared import summaries
from tests.strategies import ascii_text, awkward_text
from textgauge.compat.bridge import AS_GIVEN
from textgauge.compat.rouge_score import rouge_scorer, scoring, tokenizers
from textgauge.compat.rouge_score.rouge_scorer import RougeScorer

TYPES = ["rougeLsum", "rouge1", "rouge3", "rougeL"]
texts = ascii_text | awkward_text


@given(st.lists(texts, min_size=1, max_size=3), texts, st.booleans())
def test_it_equals_the_peer(targets, prediction, stem):
    ours, theirs = RougeScorer(TYPES, stem), peer.RougeScorer(TYPES, stem)
    result = ours.score(targets[0], prediction)
    assert list(result.items()) == list(theirs.score(targets[0], prediction).items())
    assert {type(number) for score in result.values() for number in score} == {float}
    assert ours.score_multi(targets, prediction) == theirs.score_multi(targets, prediction)
    assert tokenizers.DefaultTokenizer(stem).tokenize(prediction) == peer_tokenizers.DefaultTokenizer(stem).tokenize(
        prediction
    )


@pytest.mark.parametrize("split", [str.split, list, lambda text: text.split("a"), lambda text: list(map(ord, text))])
@given(texts, texts)
def test_a_tokenizer_of_ones_own_is_honoured_whatever_its_tokens_hold(split, target, prediction):
    ours, theirs = (each(TYPES, tokenizer=SimpleNamespace(tokenize=split)) for each in (RougeScorer, peer.RougeScorer))
    assert ours.score(target, prediction) == theirs.score(target, prediction)


def test_real_summaries_print_alike():
    ours, theirs = RougeScorer(TYPES, use_stemmer=True), peer.RougeScorer(TYPES, use_stemmer=True)
    for prediction, targets in list(zip(*summaries("summeval"), strict=True))[::200]:
        assert str(ours.score_multi(targets, prediction)) == str(theirs.score_multi(targets, prediction))


@pytest.mark.parametrize("tokenizer", [None, tokenizers.DefaultTokenizer()])
def test_split_summaries_finds_the_sentences(tokenizer):
    pair = "Dogs bark loudly. Dr. Ray sleeps.", "Dr. Ray sleeps. Dogs bark loudly."
    expected = peer.RougeScorer(TYPES).score("Dogs bark loudly.\nDr. Ray sleeps.", "Dr. Ray sleeps.\nDogs bark loudly.")
    assert RougeScorer(TYPES, split_summaries=True, tokenizer=tokenizer).score(*pair) == expected
    with pytest.warns(tg.ScoreWarning, match="split_summaries=True"):
        assert RougeScorer(TYPES).score(*pair)["rougeLsum"].fmeasure == 0.5


def test_dropped_letters_warn_and_can_be_kept():
    with pytest.warns(tg.ScoreWarning, match='Pass tokenize="unicode"'):
        assert RougeScorer(["rouge1"]).score("кот спит", "кот спит")["rouge1"].fmeasure == 0
    assert RougeScorer(["rouge1"], tokenize="unicode").score("кот спит", "кот спит")["rouge1"].fmeasure == 1
    with pytest.warns(tg.ScoreWarning, match="use_stemmer has no effect"):
        RougeScorer(["rouge1"], True, tokenizer=tokenizers.DefaultTokenizer())


@given(texts, texts)
def test_one_pair_warns_of_what_a_corpus_would(target, prediction):
    with warnings.catch_warnings(record=True, action="always") as caught:
        RougeScorer(TYPES).score(target, prediction)
    flagged = (
        tg.metric("rougeLsum", tokenize="ascii", sentences="newline", **AS_GIVEN).score([prediction], [target]).flagged
    )
    said = " ".join(str(each.message) for each in caught)
    gists = {"dropped_letters": "drops", "unsplit_sentences": "several sentences", "empty_prediction": "prediction is"}
    assert {flag for flag, gist in gists.items() if gist in said} == flagged.keys() & gists.keys()


@given(texts, texts)
def test_sentences_are_split_as_in_a_corpus(target, prediction):
    result = RougeScorer(TYPES, split_summaries=True).score(target, prediction)
    metrics = [tg.metric(name, tokenize="ascii", sentences="punctuation") for name in TYPES]
    scores = tg.evaluate(metrics, [prediction], [target]).values()
    assert list(result.values()) == [(each.parts["precision"], each.parts["recall"], each.value) for each in scores]


@given(texts, texts, st.booleans())
def test_a_filter_of_near_duplicates_finds_the_private_names_that_it_calls(target, prediction, stem):
    def likeness(module):
        split = module.RougeScorer(["rougeL"], stem)._tokenizer.tokenize
        return module._score_lcs(split(target), split(prediction))

    assert likeness(rouge_scorer) == likeness(peer)


@pytest.mark.parametrize("types", [set(TYPES), dict.fromkeys(TYPES), dict.fromkeys(TYPES).keys()])
def test_the_types_need_not_be_a_list(types):
    assert RougeScorer(types).score("a b c", "a c") == peer.RougeScorer(types).score("a b c", "a c")


def test_a_scorer_takes_bytes_and_pickles():
    scorer = RougeScorer(TYPES, use_stemmer=True)
    expected = scorer.score("the cats sat", "a cat sat")
    assert pickle.loads(pickle.dumps(scorer)).score(b"the cats sat", b"a cat sat") == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RougeScorer(["rougeW"]), "rougeW. is not a ROUGE type"),
        (lambda: RougeScorer(["rouge0"]), "not a ROUGE type"),
        (lambda: RougeScorer("rougeL"), r"give a list: \[.rougeL.\]"),
        (lambda: RougeScorer(TYPES, tokenizer=str.split), "no method tokenize"),
        (lambda: RougeScorer(TYPES, tokenizer=SimpleNamespace(tokenize=str.lower)).score("a", "a"), "list of tokens"),
        (lambda: RougeScorer(TYPES).score_multi("the cat", "a"), "one string"),
        (lambda: RougeScorer(TYPES).score_multi([], "a"), "empty list"),
        (lambda: RougeScorer(TYPES).score(["a"], "a"), "score_multi"),
        (lambda: RougeScorer(TYPES).score("a", None), "missing"),
        (lambda: scoring.BootstrapAggregator(95), "confidence_interval"),
        (lambda: scoring.BootstrapAggregator(n_samples=0), "n_samples"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(tg.InputError, match=message):
        call()


def aggregated(module, rows, **options):
    aggregator = module.BootstrapAggregator(**options)
    for row in rows:
        aggregator.add_scores({"rouge1": module.Score(*row)})
    return aggregator.aggregate()["rouge1"]


@pytest.mark.parametrize("level", [0.95, 0.5])
def test_the_aggregate_is_the_mean_with_the_peers_interval_and_repeats(level):
    rows = np.random.default_rng(0).beta(1, 3, size=(200, 3))
    np.random.seed(0)
    result = aggregated(scoring, rows, confidence_interval=level)
    assert np.random.random() == np.random.RandomState(0).random()
    assert result == aggregated(scoring, rows, confidence_interval=level)
    assert {type(number) for score in result for number in score} == {np.float64}
    assert result.mid == pytest.approx(rows.mean(axis=0))
    np.testing.assert_allclose(result, aggregated(peer_scoring, rows, confidence_interval=level), atol=0.004)


def test_a_large_corpus_keeps_its_interval():
    rows = np.random.default_rng(0).random((30_000, 3))
    low, _, high = aggregated(scoring, rows.tolist())
    assert high.fmeasure - low.fmeasure == pytest.approx(2 * 1.96 * rows[:, 2].std() / len(rows) ** 0.5, rel=0.15)


@pytest.mark.parametrize("pair", [(0, 0), (0.25, 1), (0.3, 0.7)])
def test_fmeasure(pair):
    assert scoring.fmeasure(*pair) == peer_scoring.fmeasure(*pair)
