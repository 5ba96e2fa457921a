"""Past a limit the refusal comes soon, and within one the cost is bounded: both under caps on memory and time."""

import logging
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import textgauge as tg
from tests.backends import BACKENDS, needs_native, using
from textgauge.core.examples import Examples
from textgauge.errors import ExampleError
from textgauge.judge.material import GRADED
from textgauge.metrics.embedding import base as embedding
from textgauge.metrics.overlap import base as overlap
from textgauge.text import limits

_START = """
import random, resource, warnings
import textgauge as tg
from textgauge.metrics.embedding import base as embedding
from textgauge.errors import ExampleError
warnings.simplefilter("ignore")
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (45, 45))

def distinct(size):
    return " ".join(map(str, range(size)))

def score(spec, prediction, reference):
    return tg.score(spec, ["a", prediction], ["a", reference], threads=1).per_example[1]

def refused(words, call, *arguments):
    try:
        call(*arguments)
    except ExampleError as error:
        assert error.index == (call is score) and words in error.cause and error.fix, error
    else:
        raise AssertionError(f"{arguments[0]} was not refused")
"""


def capped(program, backend):
    """Run it in a child process with 1 GB of memory and 45 seconds of processor time."""
    environment = {**os.environ, "TEXTGAUGE_BACKEND": backend, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _START + textwrap.dedent(program)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("backend", BACKENDS)
def test_examples_past_a_limit_are_refused(backend):
    program = """
        for spec in ("bleu", "chrf", "rouge1", "meteor", "ter"):
            refused("10,000,001 characters", score, spec, "a" * 10_000_001, "a")
            refused("10,000,001 characters", score, spec, "a", ["a", "a" * 10_000_001])
            refused("limit is 100,000,000", score, spec, "a " * 10_000, ["a"] * 5_000)
        refused("is 1,210,000,000,000,", score, "rougeL:tokenize=char", "a" * 1_100_000, "a" * 1_100_000)
        refused("sentences", score, "rougeLsum:tokenize=char", "a" * 1_000_000, "a\\n" * 20_000)
        refused("sentences", score, "rougeLsum:sentences=punctuation", "ab " * 200_000, "ab! " * 60_000)
        refused("longest sentence", score, "rougeLsum", "a " * 110_000, "a " * 110_000 + "\\nb")
        refused("rougeW", score, "rougeW", "字" * 51_000, "字" * 51_000)
        refused("rougeW", score, "rougeW:variant=perl", "a\\n" * 10_000, ["a " * 100] * 3_000)
        for spec in ("rougeSU:tokenize=whitespace", "rougeS:tokenize=whitespace,skip=1000000000000"):
            refused("word pairs", score, spec, distinct(210_000), distinct(210_000))
        refused("400,002", score, "ter", "a " * 200_001, "b " * 200_001)
        refused("ter", score, "ter:normalized=true", "!" * 400_001, "a")
        refused("ter", score, "ter", "a " * 100, ["b " * 100] * 3_000)
    """
    capped(program, backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_explanations_past_a_limit_are_refused_before_the_score_is_computed(backend):
    program = """
        for spec in ("bleu", "chrf", "rouge1", "rougeL", "meteor", "ter"):
            refused("to explain", tg.explain, spec, "a " * 900_000, "a " * 900_000)
            refused("to explain", tg.explain, spec, "a " * 100, ["a"] * 5_000)
        refused("orders", tg.explain, "chrf:char_order=32,word_order=32", "a" * 40_000, "a" * 40_000)
        refused("orders", tg.explain, "bleu:order=32", "a " * 40_000, "a " * 40_000)
        refused("words", tg.explain, "rougeL", "a " * 110_000, "a " * 110_000)
        refused("sentences", tg.explain, "rougeLsum", "a\\n" * 4_000, "a\\n" * 4_000)
        refused("words", tg.explain, "rougeW", "a " * 40_000, "a " * 40_000)
        refused("longer text", tg.explain, "rougeSU", "a a", "a " * 100_000)
        refused("words", tg.explain, "ter", "a " * 11_000, "a " * 11_000)
    """
    capped(program, backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_awkward_shapes_within_the_limits_are_scored(backend):
    program = """
        assert score("rougeL", distinct(150_000), "1 2") > 0 and score("rougeL", "1 2", distinct(150_000)) > 0
        assert score("rougeLsum", "1\\n2", distinct(150_000)) > 0
        assert score("rougeS", "a " * 200_000, "a a") > 0
        assert score("rougeW:variant=perl", "\\n" * 20_000 + "a", "\\n" * 20_000 + "a") == 1
        assert score("bleu", distinct(500), [f"{n} {n + 1}" for n in range(5_000)]) > 0
        for spec in ("bleu", "rougeL:stem=true", "meteor", "ter:normalized=true"):
            assert score(spec, "y" * 200_000, "y" * 200_000) is not None
        assert score("chrf:char_order=1", "a" + "\\u0301\\u0316" * 200_000, "\\xe1") == 0
        for spec in ("token_f1", "exact_match:normalize=strict"):
            assert score(spec, "b" + "\\u0301\\u0316" * 150_000, "\\xe1") == 0
        assert tg.explain("rougeLsum", "\\n" * 20_000 + "a", "\\n" * 20_000 + "a").value == 1
    """
    capped(program, backend)


@pytest.mark.parametrize("spec", ["exact_match", "token_f1", "choice_accuracy", "perplexity", "bpc"])
def test_the_limit_on_one_text_holds_beyond_the_overlap_metrics(spec):
    long = "a" * (limits.LONGEST_TEXT + 1)
    for prediction in (long, {"text": long})[: 1 if spec == "choice_accuracy" else 2]:
        with pytest.raises(ExampleError, match=r"predictions\[1\].*10,000,001 characters"):
            tg.score(spec, ["A", prediction], ["A", "A"])


def test_a_judge_is_shown_no_text_past_that_limit():
    with pytest.raises(ExampleError, match=r"contexts\[0\].*10,000,001 characters"):
        GRADED.of(Examples(["a"], contexts=["a" * (limits.LONGEST_TEXT + 1)]))


def test_a_gold_answer_has_that_limit_too():
    with pytest.raises(ExampleError, match=r"references\[0\].*10,000,001 characters"):
        tg.score("token_f1", ["a"], [["a", "a" * (limits.LONGEST_TEXT + 1)]])


@needs_native
def test_a_whole_book():
    program = """
        words = random.Random(0).choices(distinct(20_000).split(), k=200_000)
        book = " ".join(words)
        assert abs(score("rougeL", " ".join(words[::2]), book) - 2 / 3) < 1e-12
        assert score("rougeSU4", book, book) == score("bleu", book, book) == 1
        assert score("chrf:char_order=32", book[:300_000], book[:300_000]) == 1
    """
    capped(program, "native")


@pytest.mark.parametrize("spec", ["bleu:order=33", f"bleu:weights={[0.1] * 33}", "chrf:char_order=1000000000"])
def test_a_huge_order_is_refused(spec):
    with pytest.raises(tg.InputError, match="32"):
        tg.metric(spec)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_limit_counts_words_and_not_characters(backend, monkeypatch):
    monkeypatch.setattr(limits, "ROUGE_W", limits.ROUGE_W._replace(most=12))
    references = [["a"], ["long words here", "again"]]
    with using(backend):
        assert tg.score("rougeW", ["a", "three long words"], references).n_scored == 2
        with pytest.raises(ExampleError, match=r"predictions\[1\].* is 16, and the limit is 12"):
            tg.score("rougeW", ["a", "now four long words"], references)


def test_the_command_names_the_file_and_the_line(cli, write):
    short, long = ["a"] * 50, [*["a"] * 49, "a " * 500_000]
    files = write("one.txt", short), write("two.txt", long), "-r", write("ref.txt", short)
    assert "two.txt:50: this example is too large for ter" in cli("score", *files, "-m", "ter").error


def test_the_python_kernels_say_when_they_will_be_slow(caplog, monkeypatch):
    monkeypatch.setattr(limits, "TER", limits.TER._replace(slow_in_python=5))
    overlap._announce_slowness.cache_clear()
    with using("python"), caplog.at_level(logging.WARNING, "textgauge"):
        tg.score("ter", ["several words"], ["several words"])
        assert not caplog.text
        assert tg.score("ter", ["a b c"], ["a b c"]).warnings == []
    assert "minutes or hours for ter" in caplog.text


def test_thousands_of_spans_in_one_heap_are_refused():
    heap = [(start, 10_000 + start, "X") for start in range(5_001)]
    with pytest.raises(ExampleError, match=r"predictions\[1\].*25,010,001"):
        tg.score("partial_f1", [heap[:2], heap], [heap[:2], heap])


def test_a_text_too_long_for_an_embedding_metric_is_unscored(monkeypatch):
    monkeypatch.setattr(tg.metrics.MoverScore, "size_limit", limits.MOVERSCORE._replace(most=5))
    score = tg.score("moverscore", ["a b c", "a"], [["a", "b"], ["a", "a b c d"]])
    assert (score.n_scored, score.per_example[1]) == (1, None)
    assert "tokens is over 5" in score.warnings[0]


def test_an_embedding_metric_explains_less_than_it_scores(monkeypatch):
    monkeypatch.setattr(embedding, "EXPLAINED_EMBEDDING", limits.EXPLAINED_EMBEDDING._replace(most=5))
    with pytest.raises(ExampleError, match="is 6, and the limit is 5"):
        tg.explain("moverscore", "a", "a b c d")


def test_the_manual_states_every_limit():
    stated = set(re.findall(r"\d[\d,]*\d", (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()))
    numbers = [getattr(value, "most", value) for name, value in vars(limits).items() if re.match("[A-Z][A-Z]", name)]
    assert {f"{number:,}" for number in numbers} <= stated
