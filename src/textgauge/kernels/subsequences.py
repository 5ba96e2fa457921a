"""Longest common subsequences, bit-parallel on Python's integers. The twin of native/subsequences.hpp.

Reference: Hyyrö (2004), Bit-parallel LCS-length computation revisited.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain


def _columns(prediction: Sequence[str], reference: Sequence[str]) -> Iterator[int]:
    """The LCS table's column after each prediction token: bit i is 0 where reference token i adds to the length."""
    positions: dict[str, int] = {}
    for index, token in enumerate(reference):
        positions[token] = positions.get(token, 0) | 1 << index
    column = every = (1 << len(reference)) - 1
    yield column
    for token in prediction:
        matched = column & positions.get(token, 0)
        column = ((column + matched) | (column - matched)) & every
        yield column


def lcs_length(prediction: Sequence[str], reference: Sequence[str]) -> int:
    return len(reference) - deque(_columns(prediction, reference), maxlen=1)[0].bit_count()


def lcs_alignment(prediction: Sequence[str], reference: Sequence[str]) -> list[tuple[int, int]]:
    """The (prediction, reference) positions of the one LCS that ROUGE-1.5.5 and rouge-score choose.

    From the ends: take a match; else step back in the reference, unless that shortens the subsequence.
    """
    columns = list(_columns(prediction, reference))
    alignment = []
    ours, theirs = len(prediction), len(reference)
    while ours and theirs:
        if prediction[ours - 1] == reference[theirs - 1]:
            ours, theirs = ours - 1, theirs - 1
            alignment.append((ours, theirs))
        elif columns[ours] >> (theirs - 1) & 1:
            theirs -= 1
        else:
            ours -= 1
    return alignment[::-1]


def summary_lcs_hits(prediction: Sequence[Sequence[str]], reference: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """The (prediction, reference) positions, in the whole texts, that count under summary-level ROUGE-L.

    Each reference sentence takes the union of its LCS with each prediction sentence. A hit uses up one occurrence
    of its token in the prediction: the aligned one, or if that is taken, the first that is left.
    """
    unused: dict[str, dict[int, None]] = {}
    for position, token in enumerate(chain.from_iterable(prediction)):
        unused.setdefault(token, {})[position] = None
    starts = [0, *accumulate(map(len, prediction))]
    hits = []
    offset = 0
    for sentence in reference:
        union: dict[int, int] = {}
        for start, other in zip(starts, prediction, strict=False):
            for ours, theirs in lcs_alignment(other, sentence):
                union.setdefault(theirs, start + ours)
        for theirs, ours in sorted(union.items()):
            if left := unused[sentence[theirs]]:
                ours = ours if ours in left else next(iter(left))
                del left[ours]
                hits.append((ours, offset + theirs))
        offset += len(sentence)
    return hits
