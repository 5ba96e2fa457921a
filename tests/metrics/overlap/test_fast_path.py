"""One example a call gives exactly what the full path gives: the value, the warnings and the errors."""

import copy
import pickle
import threading
import unicodedata
import warnings
from dataclasses import dataclass
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import needs_native, using
from tests.shared import lines
from tests.strategies import ascii_text, awkward_text, sentence
from textgauge.core.metric import Metric
from textgauge.metrics import RougeL

PLAIN = ["bleu", "chrf", "chrf++", "ter", "meteor", "rouge1", "rouge3", "rougeL", "rougeW", "rougeS", "rougeSU4"]
SPECS = [
    *PLAIN,
    "bleu:smooth=floor,ref_length=shortest,lowercase=true",
    "bleu:smooth=add-k,tokenize=zh",
    "bleu:smooth=none,effective_order=true,tokenize=intl",
    "bleu:weights=[0.1,0,0.3,0.1,0.1,0.1,0.1,0.1,0.1]",
    "bleu:weights=[0,0.5,0.5],tokenize=none",
    "bleu:weights=[1,1]",
    "bleu:part=length_ratio,tokenize=char",
    "bleu:order=2|references=1",
    "chrf:eps_smoothing=true,word_order=3,whitespace=true",
    "chrf:char_order=0,word_order=2,part=recall",
    "ter:normalized=true,asian_support=true",
    "ter:no_punct=true,case_sensitive=true",
    "ter:asian_support=true",
    "meteor:tokenize=whitespace,part=penalty,beta=2",
    "rouge1:tokenize=ascii,stem=true,beta=2,part=precision",
    "rouge2:references=average",
    "rouge2:references=pooled,average=micro",
    "rougeL:stopwords=english,tokenize=whitespace,average=micro",
    "rougeLsum",
    "rougeLsum:sentences=punctuation",
    "rougeW:variant=perl,weight=2",
    "rougeSU:variant=perl",
]

texts = sentence | ascii_text | awkward_text
references = texts | st.lists(texts, min_size=1, max_size=4)


def outcome(call):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except tg.InputError as error:
            result = type(error), str(error)
    return result, [(str(each.message), each.filename) for each in caught]


def in_full(metric, prediction, reference):
    return Metric.score(metric, [prediction], [reference])


def assert_paths_agree(metric, prediction, reference):
    own = metric.for_one_example()
    expected = outcome(lambda: in_full(own, prediction, reference).per_example[0])
    assert outcome(lambda: metric.score_one(prediction, reference)) == expected
    expected = outcome(lambda: in_full(metric, prediction, reference).value)
    assert outcome(lambda: metric.score([prediction], [reference]).value) == expected


@pytest.mark.parametrize("metric", [tg.metric(spec) for spec in SPECS], ids=SPECS)
@given(prediction=texts, reference=references)
def test_any_example(metric, prediction, reference):
    assert_paths_agree(metric, prediction, reference)


@pytest.mark.parametrize("spec", ["bleu", "chrf++", "rougeL", "ter", "meteor"])
@pytest.mark.parametrize(
    ("prediction", "reference"),
    [
        (None, "a"),
        (b"a", "a"),
        (["a"], "a"),
        ("a", float("nan")),
        ("a", []),
        ("a", ["a", None]),
        ("a", {"a": 1}),
        ("a b c d", np.array(["a b", "c d"])),
        (np.str_("a b c d"), ("a b", "c d")),
        ("the cat sat down", ["the", "cat", "sat", "down"]),
        ("un café très bon", unicodedata.normalize("NFD", "un café très bon")),
        ("ΟΔΟΣ İki a b", "οδος i̇ki a b"),
        ("我们今天下午一起去北京看看", "我们明天下午一起去上海看看"),
        ("a b c d " * 2000, "a b d"),
        ("a b c d", ["a b"] * 100),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_odd_and_bad_examples(spec, prediction, reference):
    assert_paths_agree(tg.metric(spec), prediction, reference)


@pytest.mark.parametrize("settings", [{"seed": -1}, {"seed": True}, {"threads": 0}, {"inputs": []}, {"clusters": [1]}])
def test_settings_are_still_checked(settings):
    metric = tg.metric("rouge1")
    expected = outcome(lambda: Metric.score(metric, ["a"], ["a"], **settings).value)
    assert outcome(lambda: metric.score(["a"], ["a"], **settings).value) == expected


@pytest.mark.parametrize("spec", [*PLAIN, "rougeL:stem=true", "bleu:tokenize=ja-mecab"])
def test_real_sentences_score_as_in_a_corpus_to_the_last_bit(spec):
    folder = "translation/wmt22.de-en"
    predictions, references = lines(f"{folder}/systems/Online-W.txt")[:500], lines(f"{folder}/ref.A.txt")[:500]
    metric = tg.metric(spec)
    assert list(map(metric.score_one, predictions, references)) == metric.score(predictions, references).per_example


@needs_native
@pytest.mark.parametrize("spec", [*PLAIN, "rougeLsum"])
@pytest.mark.parametrize("reference", ["The cat sat on a mat.", ["The cat sat.", "किताब पर cat sat", "The cat"]])
def test_an_ordinary_example_meets_no_array(spec, reference):
    with using("native"), mock.patch("textgauge.core.examples.Examples.of", side_effect=AssertionError):
        assert tg.metric(spec).score_one("The cat sat on it.", reference) > 0
        score = tg.score(spec, ["The cat sat on it."], [reference])
        assert ([score.value], score.warnings) == (score.per_example, [])


@needs_native
def test_the_twins_can_be_forced_on_a_metric_that_has_run_natively():
    metric = tg.metric("rouge1")
    with using("native"):
        assert metric.fast_value("a", "a", own=True) == 1
    with using("python"):
        assert metric.fast_value("a", "a", own=True) is None


@pytest.mark.parametrize("spec", ["bleu", "rougeL"])
@pytest.mark.parametrize("through", [lambda score: score, copy.copy, lambda score: pickle.loads(pickle.dumps(score))])
def test_the_fast_result_is_a_whole_score(spec, through):
    metric, reference = tg.metric(spec), ["a secret b c d", "a b"]
    full, fast = in_full(metric, "a b c d e", reference), metric.score(["a b c d e"], [reference])
    reference.clear()
    fast = through(fast)
    assert isinstance(fast, tg.Score)
    assert (fast.per_example, fast.to_dict(), repr(fast)) == (full.per_example, full.to_dict(), repr(full))
    assert not hasattr(fast, "nonsense")
    assert b"secret" not in pickle.dumps(metric.score(["a b c d"], ["a secret b"]))


def test_a_metric_that_has_run_still_pickles():
    metric = tg.metric("meteor")
    value = metric.score_one("a car", "an auto")
    assert pickle.loads(pickle.dumps(metric)).score_one("a car", "an auto") == value


def test_a_subclass_keeps_its_own_steps():
    @dataclass(frozen=True, kw_only=True)
    class Halved(RougeL):
        def aggregate(self, totals):
            return {name: each / 2 for name, each in super().aggregate(totals).items()}

    assert Halved().score_one("a", "a") == Halved().score(["a"], ["a"]).value == 0.5
    assert not Halved().reusable


def test_a_spec_that_names_a_file_reads_it_each_time(tmp_path):
    path = tmp_path / "stop.txt"
    for word, value in [("b", 1), ("a", 0)]:
        path.write_text(word)
        assert tg.score(f"rouge1:stopwords={path}", ["a b"], ["a"]).value == value


def test_a_metric_keeps_the_stop_words_that_it_has_read(tmp_path):
    path = tmp_path / "stop.txt"
    path.write_text("b")
    metric = tg.metric("rouge1", stopwords=str(path), part="precision")
    path.unlink()
    assert metric.score_one("a b", "a") == pickle.loads(pickle.dumps(metric)).score(["a b"] * 2, ["a"] * 2).value == 1


def test_threads_may_share_a_metric_whose_kernel_calls_python():
    metric = tg.metric("rouge2", stem=True, stopwords="english")
    predictions = [" ".join(f"кот{n}x{k}" for k in range(20)) for n in range(300)]
    references = [text[: len(text) // 2 + n % 40] for n, text in enumerate(predictions)]
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(list(map(metric.score_one, predictions, references))))
        for _ in range(4)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert results == [metric.score(predictions, references).per_example] * 4
