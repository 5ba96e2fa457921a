"""Refuse an example that would cost too much, before any example is measured."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from textgauge import backend
from textgauge.arrays import Array
from textgauge.kernels.overlap import Wanted, count_overlap
from textgauge.text.limits import Limit
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

_TOKENS_PER_CHARACTER = 2  # at most: İ becomes two in lower case


class Size(NamedTuple):
    """Of one text, or of several as arrays."""

    characters: Any
    words: Any
    sentences: Any
    longest_sentence: Any

    @staticmethod
    def at_most(characters: Any) -> "Size":
        return Size(characters, *[_TOKENS_PER_CHARACTER * characters] * 3)


Costs: TypeAlias = Iterable[tuple[Limit, Any]]  # what a pair adds under each limit; never less for a larger pair
Cost: TypeAlias = Callable[[Size, Size], Costs]


def measured(text: str, prepared: str, tokenizer: Tokenizer, by_line: bool) -> Size:
    """Stop words count too, and nothing is stemmed."""
    lines = prepared.split("\n") if by_line else [prepared]
    pairs = TextPairs([""], lines, np.array([0, len(lines)]))
    words = count_overlap(pairs, Tokenizer(tokenizer.rule, tokenizer.lowercase), Wanted()).reference_length
    return Size(len(text), int(words.sum()), np.count_nonzero(words), int(words.max()))


def check_sizes(pairs: TextPairs, cost: Cost, size_of: Callable[[str], Size], task: str) -> None:
    """Bounds from the lengths clear nearly every example, so only the very large ones are tokenised twice."""
    in_python = backend.native() is None

    def threshold(limit: Limit) -> float:
        return min(limit.most, limit.slow_in_python) if in_python else limit.most

    largest = Size.at_most(float(pairs.longest))
    if all(amount * pairs.most_references <= threshold(limit) for limit, amount in cost(largest, largest)):
        return
    suspect = np.zeros(len(pairs), np.bool_)
    for limit, amounts in cost(*map(Size.at_most, pairs.lengths())):
        suspect |= pairs.reduce(np.add, amounts) > threshold(limit)
    slow = False
    for index in np.flatnonzero(suspect).tolist():
        prediction, references = pairs.example(index)
        sizes: Array = np.array(list(map(size_of, chain([prediction], references))), dtype=np.float64)
        for limit, amounts in cost(Size(*sizes[0]), Size(*sizes[1:].T)):
            if (amount := float(np.sum(amounts))) > limit.most:
                raise limit.refusal(amount, task, index)
            slow |= amount > threshold(limit)
    if slow:
        _announce_slowness(task)


@cache
def _announce_slowness(task: str) -> None:
    """A log line and not a warning on the score, which must be the same under either backend."""
    import logging

    logging.getLogger("textgauge").warning(
        "textgauge: an example is so large that the Python kernels may need minutes or hours %s. "
        "The native kernels, which need a C++20 compiler at install time, are far faster.",
        task,
    )
