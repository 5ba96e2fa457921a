"""What the frame gives every pairwise kernel: threads and Ctrl-C."""

import random
import signal

import numpy as np
import pytest

import textgauge as tg
from tests.backends import needs_native, using
from textgauge.kernels.shifts import ShiftSearch
from textgauge.kernels.skip_bigrams import SkipBigrams
from textgauge.kernels.stages import StagedAlignment
from textgauge.kernels.weighted_lcs import WeightedLcs
from textgauge.text.characters import CharClass
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

pytestmark = needs_native

WORDS = ["the", "cars", "auto", "went", "go", "Häuser", "haus", "北京", "\n", *(f"w{n}" for n in range(20))]


def run(kernel, threads, examples=1500, size=20):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=size)) for _ in range(3 * examples)]
    pairs = TextPairs(texts[:examples], texts[examples:], 2 * np.arange(examples + 1))
    with using("native"):
        return kernel.run(pairs, Tokenizer("whitespace", lowercase=True), CharClass.UNSPACED, threads).table


@pytest.mark.parametrize(
    "kernel",
    [ShiftSearch(), SkipBigrams(4), WeightedLcs(1.2, perl=True), tg.metric("meteor").alignment()],
    ids=lambda kernel: kernel.native_name,
)
def test_threads_change_nothing(kernel):
    np.testing.assert_array_equal(run(kernel, threads=4), run(kernel, threads=1))


def test_an_error_in_a_callback_reaches_the_caller_from_any_thread():
    def broken(word):
        raise LookupError(word)

    with pytest.raises(LookupError):
        run(StagedAlignment(exact=True, stem=None, synonyms=broken, porter=False), threads=4)


def test_ctrl_c_ends_a_call_inside_one_long_pair():
    text = "a b c d " * 12_500
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.5)
    try:
        with using("native"), pytest.raises(KeyboardInterrupt):
            tg.score("rougeW", [text], [text])
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
