"""`pairwise` equals each pair's own score, and `mbr` picks by it."""

import random
import unicodedata
from dataclasses import dataclass
from unittest import mock

import fastchrf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import on_each_backend
from tests.strategies import any_text, sentence
from textgauge.metrics.overlap.chrf import Chrf
from textgauge.scoring import all_pairs

pytestmark = pytest.mark.filterwarnings("ignore::textgauge.ScoreWarning")

SAMPLES = ["a dog barked at 3", "the cat sat down at 2", "the cat sat at 2", "a cat sat at 2", "the cat sat at 2"]


def metrics(names, **options):
    chosen = st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in options.items()})
    return st.builds(lambda name, given: tg.metric(name, **given), st.sampled_from(names), chosen)


BOTH = [False, True]
SHARED = {"lowercase": BOTH, "normal_form": ["keep", "nfc"], "subwords": ["keep", "join"]}
KERNEL_METRICS = {
    "chrf": metrics(
        ["chrf", "chrf++", "chrf:char_order=0,word_order=3", "chrf:char_order=9"],
        beta=[0, 1, 3],
        whitespace=BOTH,
        eps_smoothing=BOTH,
        part=["precision", "recall"],
        **SHARED,
    ),
    "bleu": metrics(
        ["bleu", "bleu:order=1", "bleu:weights=[0.5,0,0.7]"],
        tokenize=["13a", "intl", "zh", "char", "none"],
        smooth=["exp", "floor", "add-k", "none"],
        effective_order=BOTH,
        ref_length=["closest", "shortest"],
        part=["brevity_penalty", "length_ratio"],
        **SHARED,
    ),
    "rouge": metrics(
        ["rouge1", "rouge2", "rouge4"],
        tokenize=["unicode", "ascii", "char", "whitespace"],
        stem=BOTH,
        stopwords=["english"],
        beta=[0, 2],
        references=["average", "pooled"],
        average=["micro"],
        part=["precision", "recall"],
        **SHARED,
    ),
}
texts = st.lists(any_text | sentence, min_size=1, max_size=4)


def pair_by_pair(metric, candidates, references):
    result = tg.score(metric, [text for text in candidates for _ in references], references * len(candidates))
    return result.example_values.reshape(len(candidates), -1)


@pytest.mark.parametrize("family", KERNEL_METRICS)
@settings(max_examples=100)
@given(data=st.data(), candidates=texts, references=st.none() | texts)
def test_the_kernel_gives_each_pairs_own_score(family, data, candidates, references):
    metric, references = data.draw(KERNEL_METRICS[family]), references or candidates
    metric = metric.fit(["the cat sat down"], ["the cat sat down"])  # so that both ways use one tokeniser
    with mock.patch.object(all_pairs, "_pair_by_pair", side_effect=AssertionError):
        matrices = on_each_backend(lambda: tg.pairwise(metric, candidates, references))
    for matrix in matrices:
        np.testing.assert_allclose(matrix, pair_by_pair(metric, candidates, references), rtol=1e-14)


def test_many_samples_and_long_ones_equal_fastchrf():
    generator, words = random.Random(0), [f"w{number}x" for number in range(300)]
    samples = [" ".join(generator.choices(words, k=generator.choice([3, 10, 20]))) for _ in range(100)]
    samples += ["ab" * 400, "ab" * 300, "ab" * 290 + "c"]  # more matches than a byte can count
    expected = np.array(fastchrf.pairwise_chrf([samples], [samples])[0]) / 100
    np.testing.assert_allclose(tg.pairwise("chrf", samples, samples), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("spec", "samples"),
    [
        ("bleu", ["我们今天去公园散步", "我们今天去商店", "他们明天去公园散步"]),
        ("bleu:tokenize=ja-mecab", ["猫が座っている。", "猫が寝ている。", "犬が座った。"]),
        ("chrf", ["<think>a dog</think>the cat", "the cat", "<think>never ends"]),
        *((spec, SAMPLES) for spec in ("ter", "wer", "rougeL", "rougeLsum", "cider", "exact_match", "numeric_match")),
    ],
)
def test_other_metrics_and_texts(spec, samples):
    with mock.patch.object(all_pairs, "_PAIRS_AT_ONCE", 4):
        for references in (samples, samples[1:2] + samples[:1], samples[1:2]):
            np.testing.assert_allclose(tg.pairwise(spec, samples, references), pair_by_pair(spec, samples, references))


def test_a_column_may_have_several_references():
    references = [["the cat sat", "a dog barked"], "a cat"]
    np.testing.assert_allclose(tg.pairwise("bleu", SAMPLES, references), pair_by_pair("bleu", SAMPLES, references))


def test_a_subclass_keeps_its_own_way_of_measuring():
    @dataclass(frozen=True, kw_only=True)
    class Shouting(Chrf):
        def measure(self, examples, work):
            return super().measure(self.rewritten(examples, str.upper), work)

    assert tg.pairwise(Shouting(), ["cat"], ["CAT"]).tolist() == [[1]]


def test_a_side_that_is_decomposed_throughout_is_composed():
    references = ["Tiếng Việt rất đẹp", "Tôi yêu Việt Nam"] * 10
    candidates = [unicodedata.normalize("NFD", text) for text in references]
    np.testing.assert_allclose(
        tg.pairwise("chrf", candidates, references), pair_by_pair("chrf", candidates, references)
    )


@pytest.mark.parametrize("spec", ["chrf", "bleu", "rouge2", "rougeL", "ter", "wer"])
def test_mbr_picks_the_first_of_the_best(spec):
    assert tg.mbr(spec, SAMPLES) == 2
    assert tg.mbr(spec, ["alone"]) == 0


def test_repeats_vote_and_reasoning_does_not():
    assert tg.mbr("exact_match", ["Lima", "Cusco", "Quito", "Cusco"]) == 1
    thinking = "<think>let me think long and hard about this one</think>"
    assert tg.mbr("chrf", [thinking + "Lima", thinking + "Quito", "Cusco", "<think>so</think>Cusco"]) == 2


def test_a_reply_without_an_answer_has_no_vote():
    with pytest.warns(tg.ScoreWarning, match="cannot serve as a reference|no single final answer"):
        assert tg.mbr("numeric_match", ["No idea.", "It is 3.", "No idea.", "#### 4", "No idea.", "So 4."]) == 3
    with pytest.raises(tg.InputError, match="no sample can serve"):
        tg.mbr("numeric_match", ["No idea.", "None."])


@dataclass(frozen=True, kw_only=True)
class Picky(tg.ExampleMetric):
    """It scores "odd" only against itself, and "never" not at all."""

    def score_example(self, prediction, references):
        pair = {prediction, references[0]}
        if "never" in pair or ("odd" in pair and len(pair) > 1):
            return tg.Unscored("it is strange")
        return 1.0 if len(pair) == 1 else 0.5


def test_unscored_pairs_are_nan_and_never_win():
    with pytest.warns(tg.ScoreWarning, match=r"candidates\[0\] against references\[1\]; it is strange"):
        np.testing.assert_array_equal(tg.pairwise(Picky(), ["odd", "a"], ["odd", "b"]), [[1, np.nan], [np.nan, 0.5]])
    assert tg.mbr(Picky(), ["never", "odd", "a", "b"]) == 2
    with pytest.raises(tg.InputError, match=r"can score no pair.*it is strange"):
        tg.mbr(Picky(), ["never", "never"])


@pytest.mark.parametrize("spec", ["chrf", "ter"])
def test_warnings_and_errors_name_the_text(spec):
    with pytest.warns(tg.ScoreWarning, match=r"is empty, as for candidates\[2\]"):
        tg.pairwise(spec, ["a b", "a b", ""], ["a b"])
    with pytest.raises(tg.InputError, match=r"^references\[0\]: the text is missing"):
        tg.pairwise(spec, ["a", "b", "c"], [None, "a"])
    with pytest.raises(tg.InputError, match=r"^candidates\[1\]: 7 is not text"):
        tg.pairwise(spec, ["a", 7], ["a", "b", "c"])
    with pytest.raises(tg.InputError, match=r"^samples\[1\]"):
        tg.mbr(spec, ["a", None])


@pytest.mark.parametrize(
    ("spec", "samples", "message"),
    [("chrf", [], "empty"), ("chrf", "a cat", "one string"), ("distinct1", SAMPLES, "does not compare")],
)
def test_refusals(spec, samples, message):
    with pytest.raises(tg.InputError, match=message):
        tg.mbr(spec, samples)


def test_empty_samples_have_no_vote():
    assert tg.mbr("cer", ["", *SAMPLES, ""]) == 1 + tg.mbr("cer", SAMPLES)
    assert tg.mbr("exact_match", ["<think>a", "<think>b", "<think>c", "Lima", "Cusco", "Cusco"]) == 4
    assert tg.mbr("chrf", ["", " "]) == 0
