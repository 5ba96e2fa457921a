import csv
import hashlib

import numpy as np
import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from rouge_score import rouge_scorer

import textgauge as tg
from tests.backends import on_each_backend
from tests.shared import records, shared_path, summaries
from tests.strategies import any_text, ascii_text, boundary_text, corpora

KINDS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
FOX = ["The brown fox leaps over a lazy dog."], ["The quick brown fox jumps over the lazy dog."]


def ours(kinds, options, predictions, references):
    """Shape (kinds, precision recall F, examples)."""
    specs = [f"{kind}:{options}{part}" for kind in kinds for part in (",part=precision", ",part=recall", "")]
    result = tg.evaluate(specs, predictions, references)
    return np.array([score.per_example for score in result.values()]).reshape(len(kinds), 3, -1)


def in_shape(kinds, scores):
    return np.array([[score[kind] for score in scores] for kind in kinds]).transpose(0, 2, 1)


@given(corpora(any_text | ascii_text) | corpora(boundary_text(), 1, 2), st.booleans(), st.integers(3, 9))
def test_equals_rouge_score(corpus, stem, order):
    kinds = [*KINDS, f"rouge{order}"]
    peer = rouge_scorer.RougeScorer(kinds, use_stemmer=stem)
    expected = in_shape(kinds, list(map(peer.score_multi, corpus[1], corpus[0])))
    for result in on_each_backend(lambda: ours(kinds, f"tokenize=ascii,stem={stem}", *corpus)):
        np.testing.assert_array_equal(result, expected)


# Digests of rouge-score's figures for every pair, without and with stemming. It takes eight minutes to give them.
PEERS_DIGESTS = {
    "realsumm": ("fa2900f6c440b5a5", "66dde4363eeb7602"),
    "summeval": ("d91ebcd3d7bab865", "b14b0a4d94784dd4"),
    "squality": ("21ced3faa1ad8363", "5bf419d0d2e4e923"),
    "long_books": ("2713fe6679f81494", "b613356acdea7630"),
}


@pytest.mark.parametrize("stem", [False, True])
@pytest.mark.parametrize("name", PEERS_DIGESTS)
def test_every_real_pair_equals_rouge_score(name, stem):
    """The peer runs on a sample, and on all the pairs whenever our figures are not its recorded ones."""
    predictions, references = summaries(name)
    choices = [references, [group[:1] for group in references]] if len(references[0]) > 1 else [references]
    figures = np.stack([ours(KINDS, f"tokenize=ascii,stem={stem}", predictions, groups) for groups in choices])
    is_recorded = hashlib.sha256(figures.astype("<f8").tobytes()).hexdigest()[:16] == PEERS_DIGESTS[name][stem]
    sample = slice(None, None, 50 if is_recorded else 1)
    peer = rouge_scorer.RougeScorer(KINDS, use_stemmer=stem)
    for own, groups in zip(figures, choices, strict=True):
        expected = in_shape(KINDS, list(map(peer.score_multi, groups[sample], predictions[sample])))
        np.testing.assert_array_equal(own[..., sample], expected)


def test_the_fox_pair():
    result = tg.evaluate(["rouge1", "rouge2", "rougeL"], *FOX)
    assert [score.parts["recall"] for score in result.values()] == [6 / 9, 2 / 8, 6 / 9]
    assert [score.parts["precision"] for score in result.values()] == [6 / 8, 2 / 7, 6 / 8]
    assert tg.score("rouge1", ["the the the"], ["the cat the"]).parts["matches"] == 2


def test_text_that_is_not_english():
    assert tg.score(
        "rouge1", ["кот спит дома", "кот спит 7"], ["кот спит дома", "пёс бежит 7"]
    ).per_example == pytest.approx([1, 1 / 3])
    copied = tg.score("rouge1:tokenize=ascii", ["кот спит 7", "plain"], ["пёс бежит 7", "“plain”"])
    assert (copied.per_example, copied.flagged) == ([1, 1], {"dropped_letters": 1})
    assert (
        "tokenize=unicode" in tg.score("rouge1:tokenize=whitespace", ["我们明天去北京"], ["我们明天去上海"]).warnings[0]
    )


def test_empty_predictions_stay_in_the_mean_and_are_counted():
    score = tg.score("rouge1", ["rain fell", "", "..."], ["rain fell"] * 3)
    assert (score.value, score.n_scored) == (pytest.approx(1 / 3), 3)
    assert score.flagged == {"empty_prediction": 1, "wordless_prediction": 1}
    assert "empty in 1 of 3 examples (index 1)" in score.warnings[0]


def test_sentences():
    pair = ["dogs bark loudly. cats sleep."], ["cats sleep. dogs bark loudly."]
    result = tg.evaluate(["rougeL", "rougeLsum:sentences=newline", "rougeLsum"], *pair)
    assert [score.value for score in result.values()] == pytest.approx([0.6, 0.6, 1])
    assert [len(score.warnings) for score in result.values()] == [0, 1, 0]
    assert "sentences=punctuation" in result.warnings[0]
    split = tg.score("rougeLsum", *([text.replace(". ", ".\n")] for (text,) in pair))
    assert (split.value, split.warnings) == (1, [])


def test_the_value_is_the_plain_mean_and_leaves_the_global_generator_alone():
    predictions = [" ".join(["a"] * n + ["x"] * (10 - n)) for n in (1, 2, 4, 9)]
    before = np.random.get_state()[1].copy()
    score = tg.score("rouge1", predictions, ["a " * 10] * 4)
    assert (score.value, score.per_example) == (pytest.approx(0.4), pytest.approx([0.1, 0.2, 0.4, 0.9]))
    assert score.interval() == tg.score("rouge1", predictions, ["a " * 10] * 4).interval()
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(("mode", "expected"), [("best", 8 / 9), ("pooled", 0.8), ("average", (2 / 3 + 8 / 9) / 2)])
def test_several_references(mode, expected):
    assert tg.score(f"rouge1:references={mode}", ["a b c d"], [["a b", "a b c d e"]]).value == pytest.approx(expected)


def test_pooled_references_equal_the_perl_script():
    rows = {row["id"]: row for row in records("summarization/summeval.jsonl")}
    with (shared_path("summarization/summeval.perl.tsv")).open() as file:
        figures = list(csv.DictReader(file, delimiter="\t"))
    texts = ([rows[each["id"]][field] for each in figures] for field in ("prediction", "references"))
    result = ours(["rouge1", "rouge2", "rougeLsum"], "tokenize=ascii,references=pooled", *texts)
    expected = [[[float(each[f"A.ROUGE-{kind}.{part}"]) for each in figures] for part in "PRF"] for kind in "12L"]
    np.testing.assert_allclose(result, expected, atol=2e-5)


def test_micro_average_and_beta():
    pairs = ["a b c d", "x"], ["a b", "y"]
    assert tg.score("rouge1:average=micro", *pairs).value == pytest.approx(2 * 2 / (5 + 3))
    assert tg.score("rouge1:beta=2", *pairs).per_example[0] == pytest.approx(5 * 0.5 / (4 * 0.5 + 1))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", 0.5),
        ("lowercase=false", 0),
        ("stem=true", 1),
        ("stem=true,lowercase=false", 0.5),
        ("tokenize=whitespace,stem=true", 0.5),
    ],
)
def test_case_stems_and_tokenisers(options, expected):
    assert tg.score(f"rouge1:{options}", ["The Running!"], ["the Runs"]).value == expected


def test_stop_words_go_before_ngrams_are_formed(tmp_path):
    pair = ["The cat of Anna is not here"], ["a cat Anna not"]
    assert tg.score("rouge2:stopwords=english", *pair).value == tg.score("rouge2:stopwords=true", *pair).value == 1
    file = tmp_path / "stop words, mine.txt"
    file.write_bytes("# mine\r\nTHE\r\nof, is\r\n\r\nhere a\r\n".encode("utf-8-sig"))
    score = tg.metric("rouge2", stopwords=file).score(*pair)
    assert (score.value, score.warnings, tg.score(score.signature, *pair).warnings) == (1, [], [])
    file.write_text("don't\nthe")
    assert [
        "never match" in message or "stopwords_sha256" in message
        for message in tg.score(score.signature, *pair).warnings
    ] == [True, True]
    with pytest.raises(tg.InputError, match="no file"):
        tg.metric("rouge1:stopwords=englsh")


def test_lang_picks_the_snowball_stemmer():
    pair = ["die Häuser der Kinder"], ["das Haus des Kindes"]
    stemmed = ([" ".join(Stemmer.Stemmer("german").stemWords(text.lower().split()))] for (text,) in pair)
    score = tg.score("rouge1:stem=true,lang=German", *pair)
    assert score.value == tg.score("rouge1", *stemmed).value == 0.5
    assert "lang=de" in score.signature
    assert "no stemmer" in tg.score("rouge1:stem=true,lang=uk", *pair).warnings[0]


def test_whole_books():
    words = np.random.default_rng(0).integers(20_000, size=60_000).astype(str).tolist()
    book, every_other = " ".join(words), " ".join(words[::2])
    assert tg.score("rougeL", [every_other], [book]).parts["matches"] == 30_000
    assert tg.score("rougeLsum", [every_other + "\nend"], [book]).parts["matches"] == 30_000


def test_stop_words_in_another_encoding_get_only_advice_that_works(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_bytes("café".encode("cp1252"))
    with pytest.raises(tg.InputError, match=r"stop.txt:1: byte 0xe9") as caught:
        tg.metric("rouge1", stopwords=str(path))
    assert caught.value.fix == "save it as UTF-8."
