"""ROUGE-S, ROUGE-SU and ROUGE-W."""

import csv
import itertools
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import needs_native, on_each_backend, using
from tests.peers.rouge_perl import needs_perl, perl_rouge
from tests.shared import lines, records
from tests.strategies import any_text, ascii_text, corpora
from textgauge.kernels import weighted_lcs

FOX = ["The brown fox leaps over a lazy dog."], ["The quick brown fox jumps over the lazy dog."]
PERL = {"ROUGE-S4": "rougeS4", "ROUGE-SU4": "rougeSU4:variant=perl", "ROUGE-W-1.2": "rougeW:variant=perl"}

repetitive_text = st.lists(st.sampled_from(["a ", "a ", "b ", "c ", "d ", "\n"]), max_size=30).map("".join)
texts = repetitive_text | ascii_text | any_text
skips = st.none() | st.integers(0, 5)
weights = st.sampled_from([1, 1.2, 2, 5])
shared_options = st.fixed_dictionaries(
    {
        "tokenize": st.sampled_from(["unicode", "ascii", "char", "whitespace"]),
        "lowercase": st.booleans(),
        "stem": st.booleans(),
        "stopwords": st.sampled_from([None, "english"]),
        "beta": st.sampled_from([1, 3]),
        "sentences": st.sampled_from(["newline", "punctuation"]),
        "references": st.sampled_from(["best", "average", "pooled"]),
        "average": st.sampled_from(["macro", "micro"]),
    }
)


def columns(metric, predictions, references):
    """Precision, recall and F of each example."""
    parts = (tg.metric(metric, part=part) for part in ("precision", "recall", None))
    return np.array([part.score(predictions, references).per_example for part in parts]).T


@pytest.mark.parametrize("measure", PERL)
@pytest.mark.parametrize(("name", "prefix", "size"), [("realsumm", "", 2500), ("summeval", "A.", 80)])
def test_the_recorded_scores_of_the_perl_script(measure, name, prefix, size):
    examples = {row["id"]: row for row in records(f"summarization/{name}.jsonl")}
    rows = list(csv.DictReader(lines(f"summarization/{name}.perl.tsv"), delimiter="\t"))
    expected = np.array([[float(row[f"{prefix}{measure}.{part}"]) for part in "PRF"] for row in rows])
    corpus = ([examples[row["id"]][field] for row in rows] for field in ("prediction", "references"))
    metric = tg.metric(PERL[measure], tokenize="ascii", **({"references": "pooled"} if prefix else {}))
    assert len(rows) == size
    np.testing.assert_allclose(columns(metric, *corpus), expected, rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("spec", "precision", "recall"),
    [
        ("rougeS", 15 / 28, 15 / 36),
        ("rougeS4", 12 / 25, 12 / 30),
        ("rougeSU", 21 / 36, 21 / 45),
        ("rougeSU4", 18 / 33, 18 / 39),
        ("rougeSU:variant=perl", 20 / 35, 20 / 44),
        ("rougeSU4:variant=perl", 17 / 32, 17 / 38),
        ("rougeW:variant=perl", 0.60197, 0.34481),
        ("rougeW:weight=2", 10**0.5 / 8, 10**0.5 / 9),  # the, brown fox, over, lazy dog
    ],
)
def test_the_fox_pair(spec, precision, recall):
    for score in on_each_backend(lambda: tg.score(spec, *FOX)):
        assert (score.parts["precision"], score.parts["recall"]) == pytest.approx((precision, recall), abs=5e-6)


@needs_perl
@settings(max_examples=settings().max_examples // 4)
@given(corpora(texts, most_examples=12), skips, weights)
def test_both_backends_equal_the_perl_script_on_any_text(corpus, skip, weight):
    """The script reads only ASCII, so it is given a name for each token. An empty reference would crash it."""
    predictions, references = corpus[0], [[f"{text} end" for text in group] for group in corpus[1]]
    tokenize, names = tg.metric("rougeS").tokenizer, {}

    def renamed(text):
        sentences = filter(None, map(tokenize, text.split("\n")))
        return "\n".join(" ".join(names.setdefault(word, f"w{len(names)}") for word in each) for each in sentences)

    examples = [list(map(renamed, [one, *group])) for one, group in zip(predictions, references, strict=True)]
    expected = perl_rouge(examples, "-2", -1 if skip is None else skip, "-U", "-w", weight)
    limit = "*" if skip is None else skip
    metrics = {
        f"ROUGE-S{limit}": tg.metric("rougeS", skip=skip, references="pooled"),
        f"ROUGE-SU{limit}": tg.metric("rougeSU", skip=skip, variant="perl", references="pooled"),
        f"ROUGE-W-{weight}": tg.metric(
            "rougeW", weight=weight, variant="perl", references="pooled", sentences="newline"
        ),
    }
    for found in on_each_backend(lambda: {key: columns(m, predictions, references) for key, m in metrics.items()}):
        for measure, scores in found.items():
            np.testing.assert_allclose(scores[:, :2], expected[measure], rtol=0, atol=5.1e-6, err_msg=measure)


@pytest.mark.parametrize("spec", ["rougeS4", "rougeSU", "rougeSU:variant=perl", "rougeW", "rougeW:variant=perl"])
@given(corpus=corpora(texts), options=shared_options)
def test_the_backends_agree_under_every_shared_option(spec, corpus, options):
    first, *others = on_each_backend(lambda: tg.metric(spec, **options).score(*corpus))
    for other in others:
        assert (other.per_example, other.parts, other.flagged) == (first.per_example, first.parts, first.flagged)


@given(texts, texts, skips)
def test_su_counts_the_pairs_after_a_start_marker_as_in_the_paper(prediction, reference, skip):
    metric = tg.metric("rougeSU", skip=skip)

    def units(text):
        pairs = itertools.combinations(enumerate([None, *metric.tokenizer(text)]), 2)
        return Counter((a, b) for (i, a), (j, b) in pairs if i == 0 or skip is None or j - i - 1 <= skip)

    ours, theirs = units(prediction), units(reference)
    for score in on_each_backend(lambda: metric.score([prediction], [reference])):
        counts = [score.parts[name] for name in ("matches", "prediction_units", "reference_units")]
        assert counts == [(ours & theirs).total(), ours.total(), theirs.total()]


@given(texts, texts, weights)
def test_w_is_the_last_cell_of_the_papers_table(prediction, reference, weight):
    metric = tg.metric("rougeW", weight=weight)
    x, y = metric.tokenizer(reference), metric.tokenizer(prediction)
    c, w = Counter(), Counter()
    for i, j in itertools.product(range(len(x)), range(len(y))):
        if x[i] == y[j]:
            w[i, j] = w[i - 1, j - 1] + 1
            c[i, j] = c[i - 1, j - 1] + w[i, j] ** weight - w[i - 1, j - 1] ** weight
        else:
            c[i, j] = max(c[i - 1, j], c[i, j - 1])
    for score in on_each_backend(lambda: metric.score([prediction], [reference])):
        assert score.parts["matches"] == pytest.approx(c[len(x) - 1, len(y) - 1])


@pytest.mark.parametrize(("spec", "same"), [("rougeS:skip=0", "rouge2"), ("rougeW:weight=1", "rougeL")])
@given(corpus=corpora(texts), options=shared_options)
def test_the_limiting_cases_are_other_metrics(spec, same, corpus, options):
    ours, theirs = (tg.metric(each, **options).score(*corpus) for each in (spec, same))
    assert (ours.per_example, ours.parts, ours.flagged) == (theirs.per_example, theirs.parts, theirs.flagged)


@pytest.mark.parametrize("spec", ["rougeS", "rougeSU", "rougeSU4", "rougeW"])
@given(text=texts)
def test_by_default_identical_texts_score_exactly_1(spec, text):
    assert tg.score(spec, [f"two words {text}"], [f"two words {text}"]).value == 1


def test_only_the_perl_variant_of_w_reads_sentences():
    corpus = ["dogs bark loudly. cats sleep."], ["cats sleep. dogs bark loudly."]
    assert not tg.score("rougeW", *corpus).flagged
    assert tg.score("rougeW:variant=perl,weight=1,sentences=newline", *corpus).flagged == {"unsplit_sentences": 1}
    assert tg.score("rougeW:variant=perl,weight=1", *corpus).value == 1


def test_the_name_follows_the_skip():
    specs = ["rougeS:skip=4", "rougeSU4", "rougeSU4:skip=2", "rougeS4:skip=none"]
    assert [str(tg.metric(spec)) for spec in specs] == ["rougeS4", "rougeSU4", "rougeSU:skip=2", "rougeS"]
    assert tg.score("rougeS", *FOX).value == tg.score(f"rougeS:skip={10**30}", *FOX).value


@given(repetitive_text, repetitive_text, st.booleans())
def test_halving_the_table_finds_the_same_runs(prediction, reference, perl):
    kernel = weighted_lcs.WeightedLcs(1.2, perl)
    whole = kernel.runs([prediction.split()], [reference.split()])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(weighted_lcs, "_MOST_CELLS", 8)
        assert kernel.runs([prediction.split()], [reference.split()]) == whole


@needs_native
def test_a_table_too_large_for_memory_is_halved():
    rng = random.Random(0)
    prediction, reference = (" ".join(rng.choices("abcdefgh", k=size)) for size in (9000, 8000))
    with using("native"):
        scores = tg.evaluate(["rougeW:weight=1", "rougeL"], [prediction], [reference])
        assert scores["rougeW:weight=1"].parts == scores["rougeL"].parts
        assert tg.score("rougeW", [prediction], [prediction]).value == 1


@needs_native
def test_more_pairs_than_32_bits_hold():
    with using("native"):
        assert tg.score("rougeS", ["a b " * 50_000], ["a b " * 50_000]).parts["matches"] == 100_000 * 99_999 // 2
