import itertools
import random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import TER
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

import textgauge as tg
from tests.backends import needs_native, on_each_backend, using
from tests.shared import lines
from tests.strategies import any_text, corpora, sentence
from textgauge.text.tercom import Tercom

OPTIONS = ("case_sensitive", "normalized", "no_punct", "asian_support")
options = st.fixed_dictionaries({name: st.booleans() for name in OPTIONS})
_PIECES = [
    *"ab5.,'\"(-&< \n\t北の。，・（",
    "'s",
    "'S",
    "\n-",
    "-\n",
    "&amp;",
    "&lt;",
    "quot;",
    "skipped>",
    "<skipped>",
]
tercom_text = st.lists(st.sampled_from(_PIECES), max_size=20).map("".join) | any_text


def canonical(predictions, references, **chosen):
    """sacrebleu's corpus score and sentence scores, as fractions. `references` has a list for each example."""
    peer = TER(**chosen)
    rows = peer._extract_corpus_statistics(predictions, list(zip(*references, strict=True)))
    each = [peer._compute_score_from_stats(row).score / 100 for row in rows]
    return peer._aggregate_and_compute(rows).score / 100, each


def assert_equals_sacrebleu(scores, predictions, references, **chosen):
    value, each = canonical(predictions, references, **chosen)
    for score in scores:
        assert score.per_example == pytest.approx(each, abs=1e-12)
        assert score.value == pytest.approx(value, abs=1e-12)
        assert (score.parts, score.flagged) == (scores[0].parts, scores[0].flagged)


@pytest.mark.parametrize(
    ("pair", "names", "step", "chosen"),
    [
        ("wmt22.de-en", "A", 1, {}),
        ("wmt22.de-en", "AB", 7, {"normalized": True, "case_sensitive": True}),
        ("wmt22.de-en", "B", 7, {"no_punct": True}),
        ("wmt22.en-zh", "A", 40, {"normalized": True, "asian_support": True}),
        ("wmt22.en-ja", "A", 40, {"normalized": True, "asian_support": True, "no_punct": True}),
    ],
)
def test_wmt22_equals_sacrebleu_on_every_line(pair, names, step, chosen):
    predictions = lines(f"translation/{pair}/systems/Online-{'W' if 'de' in pair else 'B'}.txt")[::step]
    references = list(zip(*(lines(f"translation/{pair}/ref.{name}.txt")[::step] for name in names), strict=True))
    score = tg.metric("ter", **chosen).score(predictions, references)
    assert_equals_sacrebleu([score], predictions, references, **chosen)


@given(corpora(tercom_text | sentence), options)
@example((["it's."], [["it's."]]), {"normalized": True})
def test_both_backends_equal_sacrebleu_on_any_text(corpus, chosen):
    metric = tg.metric("ter", tokenize="tercom", normal_form="keep", **chosen)
    assert_equals_sacrebleu(on_each_backend(lambda: metric.score(*corpus)), *corpus, **chosen)


@settings(max_examples=settings().max_examples * 10)
@given(tercom_text, options)
def test_the_words_are_sacrebleus(text, chosen):
    assert tg.metric("ter", **chosen).tercom(text) == TercomTokenizer(**chosen)(text.rstrip())


@pytest.mark.parametrize("no_punct", [False, True])
def test_every_asian_character_is_treated_as_sacrebleu_treats_it(no_punct):
    text = "a".join(map(chr, range(0x2000, 0x10100)))
    assert Tercom(True, True, no_punct, True)(text) == TercomTokenizer(True, no_punct, True)(text)


def scrambled(rng, size, other_size, vocabulary):
    """A text, and one that is cut or padded to another length, with some phrases moved and some words changed."""
    reference = [f"w{rng.randrange(vocabulary)}" for _ in range(size)]
    words = (reference + [f"w{rng.randrange(vocabulary)}" for _ in range(other_size)])[:other_size]
    for _ in range(rng.randrange(4)):
        start, end, target = sorted(rng.randrange(len(words) + 1) for _ in range(3))
        words[start:target] = words[end:target] + words[start:end]
    return " ".join(word if rng.random() < 0.9 else "x" for word in words), " ".join(reference)


def test_the_band_and_the_limits_of_the_search_are_sacrebleus():
    rng = random.Random(3)
    shapes = [(60, 60, 500), (90, 40, 500), (40, 90, 500), (30, 30, 2), (27, 24, 8), (1, 70, 3), (75, 75, 1000)]
    shapes += [(size, words, 40) for words in (1, 2, 3) for size in (50 * words, 50 * words + 1, 130 * words)]
    pairs = [scrambled(rng, *shape) for shape in shapes]
    pairs += [[" ".join(rng.choices("ab", k=size)) for _ in range(2)] for size in range(30, 42, 2)]  # many tries
    predictions, references = zip(*pairs, strict=True)
    scores = on_each_backend(lambda: tg.score("ter", predictions, references))
    assert_equals_sacrebleu(scores, predictions, [[each] for each in references])
    assert scores[0].flagged["shift_search_cut_short"]


def test_every_order_of_a_few_words_equals_sacrebleu():
    predictions = sorted({" ".join(order) for order in itertools.permutations("aabbcd")})
    references = [["a b c a d b"]] * len(predictions)
    assert_equals_sacrebleu(on_each_backend(lambda: tg.score("ter", predictions, references)), predictions, references)


def test_the_parts_count_each_kind_of_edit():
    score = tg.score("ter", ["on monday we all left early today"], ["we left early yesterday on monday evening"])
    kinds = {"shifts": 1, "substitutions": 1, "deletions": 1, "insertions": 1}
    assert (score.value, score.parts) == (4 / 7, {"edits": 4, **kinds, "reference_length": 7})
    assert score.to_dict()["higher_is_better"] is False


def test_several_references_give_the_fewest_edits_over_the_mean_length():
    assert tg.score("ter", ["a b c"], [["a b c d e f", "a b"]]).value == 1 / 4


def test_empty_texts_stay_in_the_score_and_are_flagged():
    score = tg.score("ter", ["", "a b c", "", "a"], ["a b", "", "", "a"])
    assert (score.value, score.per_example) == (5 / 3, [1, 1, 0, 0])
    assert score.flagged == {"empty_prediction": 2, "empty_reference": 2}
    assert tg.score("ter:no_punct=true", ["?!"], ["a"]).flagged == {"wordless_prediction": 1}


@pytest.mark.parametrize(
    "spec", ["ter:tokenize=tercom", "ter:tokenize=tercom,normalized=true", "ter:asian_support=true"]
)
def test_unsplit_chinese_is_flagged(spec):
    score = tg.score(spec, ["我们明天去北京"], ["我们明天去上海"])
    assert (score.value, score.flagged) == (1, {"unsplit_script": 1})
    assert any("does nothing by itself" in warning for warning in score.warnings) == ("asian" in spec)


def test_the_language_turns_on_asian_support():
    score = tg.score("ter:lang=zh", ["我们明天去北京"], ["我们明天去上海"])
    assert (score.value, score.warnings) == (2 / 7, [])
    assert "normalized=true,no_punct=false,asian_support=true" in score.signature
    assert tg.metric("ter:lang=de") == tg.metric("ter")


def test_a_reference_that_sacrebleu_splits_twice_is_flagged():
    score = tg.score("ter:normalized=true", ["it's.", "it's ."], ["it's.", "it's ."])
    assert (score.per_example, score.flagged) == ([2 / 3, 0], {"reference_split_twice": 1})


@needs_native
def test_a_long_text_is_edited_within_its_band():
    words = [f"w{index}" for index in range(50_000)]
    with using("native"):
        score = tg.score(
            "ter", [" ".join(words[:100] + words[105:120] + words[100:105] + words[120:])], [" ".join(words)]
        )
    assert (score.parts["edits"], score.parts["shifts"]) == (1, 1)
