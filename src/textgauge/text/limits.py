"""The largest input that is scored or explained. Each limit holds for one example, under either backend.

docs/reference/limits.md says what they allow.
"""

from math import inf
from typing import NamedTuple

from textgauge.errors import ExampleError
from textgauge.messages import with_options

LONGEST_TEXT = 10_000_000  # characters
LONGEST_NGRAM = 32


class Limit(NamedTuple):
    most: int
    what: str  # the quantity, in words
    fix: str
    slow_in_python: float = inf  # from here on, the Python kernels may take over a minute

    def refusal(self, amount: float, task: str, index: int) -> ExampleError:
        cause = f"this example is too large {task}: {self.what} is {amount:,.0f}, and the limit is {self.most:,}."
        return ExampleError(cause, "predictions", index, fix=self.fix)


_SPLIT = "split the texts into sections and score those"
_OR_LINEAR = f"{_SPLIT}, or use rouge1 or rouge2, whose cost grows only with the length."
_SHORTER = "explain a part of the texts. The whole can still be scored."
_BOTH = "the prediction and a reference, summed over the references,"
_PRODUCT = "the number of the prediction's words times that of the references'"
_BY_LINES = "the number of the prediction's words times that of the references' sentences"

EXAMPLE = Limit(100_000_000, f"the number of characters in {_BOTH}", f"give it fewer references, or {_SPLIT}.")

ROUGE_L = Limit(10**12, _PRODUCT, _OR_LINEAR, 2e11)
ROUGE_LSUM_SENTENCES = Limit(10**10, _BY_LINES, f"{_SPLIT}, or use rougeL.", 5e7)
ROUGE_LSUM_LONGEST = Limit(
    10**10,
    "the number of the prediction's words times that of each reference's longest sentence",
    with_options("put each sentence on a line of its own, add {sentences=punctuation}, or use rougeL."),
)
ROUGE_W = Limit(2_500_000_000, _PRODUCT, f"{_SPLIT}, or use rougeL.", 5e7)
ROUGE_S = Limit(
    4 * 10**10, "the number of word pairs to compare", with_options("{}, or give a small skip: {skip=4}.", _SPLIT), 2e8
)
TER = Limit(400_000, f"the number of words in {_BOTH}", f"{_SPLIT}: TER is meant for sentences.", 1e4)
ERROR_RATE = Limit(
    10**12, "the length of the prediction times that of the references, in what is counted,", f"{_SPLIT}.", 2e10
)

EXPLAINED = Limit(500_000, f"the number of characters in {_BOTH}", _SHORTER)
EXPLAINED_NGRAMS = Limit(4_000_000, "the number of characters times that of n-gram orders", _SHORTER)
EXPLAINED_ROUGE_L = Limit(10**10, _PRODUCT, _SHORTER)
EXPLAINED_ROUGE_LSUM = Limit(
    20_000_000, "the number of each side's words times that of the other's sentences, summed,", _SHORTER
)
EXPLAINED_ROUGE_W = Limit(25_000_000, _PRODUCT, _SHORTER)
_FEWER_PAIRS = with_options("explain shorter texts, or limit the pairs with an option such as {skip=4}.")
EXPLAINED_MATCHING_PAIRS = Limit(2_000_000, "the number of word pairs that could match", _FEWER_PAIRS)
EXPLAINED_PAIRS = Limit(8_000_000, "the number of word pairs in the longer text", _FEWER_PAIRS)
EXPLAINED_ERROR_RATE = Limit(10**10, ERROR_RATE.what, _SHORTER)
EXPLAINED_TER = Limit(20_000, TER.what, _SHORTER)

_ENCODED = "the number of a text's tokens"
EXPLAINED_EMBEDDING = Limit(16_384, _ENCODED, _SHORTER)
BERTSCORE = Limit(131_072, _ENCODED, f"{_SPLIT}.")
MOVERSCORE = Limit(8_192, _ENCODED, f"{_SPLIT}.")
CROWDED_SPANS = Limit(
    25_000_000,
    "within one run of overlapping spans, the number of predicted ones times that of gold ones",
    "check the offsets: spans seldom overlap so much.",
)
