"""The native kernels equal their twins, on any text and any number of threads."""

import multiprocessing
import random
import signal
import subprocess
import sys
import threading
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgauge as tg
from tests.backends import needs_native, on_each_backend, using
from tests.strategies import any_text, boundary_text, corpora
from textgauge.core.examples import Examples
from textgauge.core.text_input import TEXT
from textgauge.kernels.overlap import Wanted, count_overlap
from textgauge.kernels.subsequences import lcs_alignment, lcs_length
from textgauge.kernels.survey import survey
from textgauge.text.characters import CharClass
from textgauge.text.stemming import PORTER, Stemmer
from textgauge.text.tokenizers import RULES, Tokenizer

pytestmark = needs_native

WATCHES = [CharClass.NONE, CharClass.UNSPACED, CharClass.UNSPACED_BEYOND_ZH, CharClass.BEYOND_ASCII]
wanted = st.builds(Wanted, st.integers(0, 7), st.booleans(), st.just(True), st.booleans(), st.sampled_from(WATCHES))


def assert_twins_agree(predictions, references, tokenizer, wanted):
    pairs = TEXT.of(Examples.of(predictions, references))
    native, twin = on_each_backend(lambda: count_overlap(pairs, tokenizer, wanted).table)
    np.testing.assert_array_equal(native, twin)


@pytest.mark.parametrize("rule", RULES)
@given(corpus=corpora(any_text), lowercase=st.booleans(), wanted=wanted)
def test_any_unicode(rule, corpus, lowercase, wanted):
    assert_twins_agree(*corpus, Tokenizer(rule, lowercase), wanted)


@pytest.mark.parametrize("rule", ["unicode", "ascii", "whitespace", "char"])
@given(
    corpus=corpora(any_text),
    lowercase=st.booleans(),
    stemmer=st.sampled_from([None, PORTER, Stemmer("russian")]),
    stopwords=st.frozensets(st.sampled_from(["the", "a", "кот", "\ud800"])),
    wanted=wanted,
)
def test_stems_and_stop_words(rule, corpus, lowercase, stemmer, stopwords, wanted):
    assert_twins_agree(*corpus, Tokenizer(rule, lowercase, stemmer, stopwords), wanted)


@given(corpora(boundary_text(), most_examples=2, most_references=2), st.sampled_from(["unicode", "char"]), wanted)
def test_around_the_word_boundaries(corpus, rule, wanted):
    assert_twins_agree(*corpus, Tokenizer(rule), wanted)


@given(corpora(st.lists(st.sampled_from(["a" * 8, "a" * 7, "b", "\0", "é", " "]), max_size=20).map("".join)))
def test_long_words_that_start_alike(corpus):
    assert_twins_agree(*corpus, Tokenizer("whitespace"), Wanted(2, lcs=True))


@pytest.mark.parametrize("rule", ["13a", "intl", "zh", "unicode", "ascii", "char"])
def test_every_assigned_character(rule):
    """Each character between letters, against the twin's tokens for it: they match in full only if both agree."""
    kept = (chr(code) for code in range(0x1FB00) if code < 0x3500 or code % 7 == 0)
    characters = [each for each in kept if unicodedata.category(each) not in ("Cn", "Co")]
    texts = ["".join(f"x{each}1. " for each in characters[at : at + 20]) for at in range(0, len(characters), 20)]
    tokenizer = Tokenizer(rule, lowercase=True)
    assert_twins_agree(texts, [text.lower() for text in texts], tokenizer, Wanted(2, watch=CharClass.UNSPACED))


@pytest.mark.parametrize("watch", WATCHES[1:])
def test_the_pages_of_signs_hold_no_watched_letter_that_is_missed(watch):
    signs = "".join(map(chr, [*range(0x1F00, 0x3100), *range(0xFD00, 0x10000), *range(0x1EF00, 0x20100)]))
    assert_twins_agree([signs], ["a"], Tokenizer("whitespace"), Wanted(watch=watch))


@given(st.lists(any_text | st.none(), max_size=4))
def test_the_survey(values):
    native, twin = on_each_backend(lambda: survey(values))
    assert native == twin


@given(*[st.lists(st.sampled_from("abc"), max_size=70)] * 2)
def test_the_twins_lcs_equals_the_textbook_table(ours, theirs):
    row = [0] * (len(theirs) + 1)
    for token in ours:
        before, row = row, [0]
        for at, other in enumerate(theirs):
            row.append(before[at] + 1 if token == other else max(row[-1], before[at + 1]))
    assert lcs_length(ours, theirs) == len(lcs_alignment(ours, theirs)) == row[-1]


def large_corpus():
    generator = random.Random(0)
    words = [f"{stem}{n}ing" for stem in ("w", "ж", "字") for n in range(300)]
    return [[" ".join(generator.choices(words, k=generator.randrange(60))) for _ in range(3000)] for _ in range(2)]


SPECS = ["bleu", "chrf++", "rouge2", "rougeLsum:stem=true", "rougeL:stopwords=english"]


def scores(threads):
    return [(each.value, each.per_example) for each in tg.evaluate(SPECS, *large_corpus(), threads=threads).values()]


def test_results_do_not_depend_on_the_threads():
    assert scores(1) == scores(2) == scores(7)


def test_calls_from_several_python_threads():
    results = []
    threads = [threading.Thread(target=lambda: results.append(scores(2))) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert results == [scores(1)] * 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_after_a_threaded_call():
    expected = scores(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(scores, [2]).get(timeout=120) == expected


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_call_inside_one_long_pair(threads):
    """Left alone, this call would take a quarter of a minute or more."""
    program = f"""
import signal, textgauge as tg, textgauge.backend
signal.signal(signal.SIGALRM, signal.default_int_handler)
native = tg.backend.native()
count_overlap = native.count_overlap

def timed(pairs, tokenizer, wanted, threads, table):
    table[:] = -1
    if wanted.lcs:
        signal.setitimer(signal.ITIMER_REAL, 0.5)  # from here, since a busy machine is slow to reach the kernel
    try:
        count_overlap(pairs, tokenizer, wanted, threads, table)
    finally:
        print(table[tg.kernels.overlap.LCS, -1])

native.count_overlap = timed
text = "a b c d " * 250_000
tg.score("rougeL", ["a", text], ["a", text], threads={threads})
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
    assert done.returncode == -signal.SIGINT
    assert int(done.stdout.split()[-1]) <= 0  # the long pair was never counted


def test_an_error_in_a_worker_thread_reaches_the_caller():
    class Failing(Tokenizer):
        def rewrite(self, word):
            raise LookupError(word)

    pairs = TEXT.of(Examples.of(*large_corpus()))
    with using("native"), pytest.raises(LookupError):
        count_overlap(pairs, Failing("unicode", stopwords=frozenset("a")), Wanted(1), threads=4)
