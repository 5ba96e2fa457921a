"""Longest common subsequences, bit-parallel on Python's integers. The twin of native/subsequences.hpp.

Reference: Hyyrö (2004), Bit-parallel LCS-length computation revisited.
"""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from itertools import chain

from textgauge.kernels.sentences import Sentences, joined, with_offsets

_STRIPE = 4096  # reference tokens at a time, so that memory stays near linear even for whole books


def _columns(prediction: Sequence[str], stripe: Sequence[str], carries: bytearray) -> Iterator[int]:
    """The LCS table's column after each prediction token: bit i is 0 where the stripe's token i adds to the length.

    `carries` are those that the stripe before has left, and become this one's.
    """
    positions: dict[str, int] = {}
    for index, token in enumerate(stripe):
        positions[token] = positions.get(token, 0) | 1 << index
    column = every = (1 << len(stripe)) - 1
    yield column
    for index, token in enumerate(prediction):
        matched = column & positions.get(token, 0)
        if matched or carries[index]:
            total = column + matched + carries[index]
            carries[index] = total > every
            column = (total | (column - matched)) & every
        yield column


def _added_by(prediction: Sequence[str], stripe: Sequence[str], carries: bytearray) -> int:
    return len(stripe) - deque(_columns(prediction, stripe, carries), maxlen=1)[0].bit_count()


def lcs_length(prediction: Sequence[str], reference: Sequence[str]) -> int:
    carries = bytearray(len(prediction))
    return sum(_added_by(prediction, reference[at : at + _STRIPE], carries) for at in range(0, len(reference), _STRIPE))


def lcs_alignment(prediction: Sequence[str], reference: Sequence[str]) -> list[tuple[int, int]]:
    """The (prediction, reference) positions of the one LCS that ROUGE-1.5.5 and rouge-score choose.

    From the ends: take a match; else step back in the reference, unless that shortens the subsequence.
    """
    # Only the carries are kept on the way out; the way back computes each stripe's columns again.
    carries = [bytearray(len(prediction))]
    for end in range(_STRIPE, len(reference), _STRIPE):
        carries.append(carries[-1].copy())
        _added_by(prediction, reference[end - _STRIPE : end], carries[-1])
    alignment = []
    ours, theirs = len(prediction), len(reference)
    while ours and theirs:
        start = (len(carries) - 1) * _STRIPE
        columns = list(_columns(prediction[:ours], reference[start:theirs], carries.pop()))
        while ours and theirs > start:
            if prediction[ours - 1] == reference[theirs - 1]:
                ours, theirs = ours - 1, theirs - 1
                alignment.append((ours, theirs))
            elif columns[ours] >> (theirs - 1 - start) & 1:
                theirs -= 1
            else:
                ours -= 1
    return alignment[::-1]


def summary_lcs_length(prediction: Sentences, reference: Sentences) -> int:
    if len(prediction) <= 1 and len(reference) <= 1:
        return lcs_length(joined(prediction), joined(reference))
    return len(summary_lcs_hits(prediction, reference))


def summary_lcs_hits(prediction: Sentences, reference: Sentences) -> list[tuple[int, int]]:
    """The (prediction, reference) positions, in the whole texts, that count under summary-level ROUGE-L.

    Each reference sentence takes the union of its LCS with each prediction sentence. A hit uses up one occurrence
    of its token in the prediction: the aligned one, or if that is taken, the first that is left.
    """
    unused: dict[str, OrderedDict[int, None]] = {}  # a plain dict finds its first key slowly after deletions
    for position, token in enumerate(chain.from_iterable(prediction)):
        unused.setdefault(token, OrderedDict())[position] = None
    hits = []
    for sentence, offset in with_offsets(reference):
        union: dict[int, int] = {}
        for other, start in with_offsets(prediction):
            for ours, theirs in lcs_alignment(other, sentence):
                union.setdefault(theirs, start + ours)
        for theirs, ours in sorted(union.items()):
            if left := unused[sentence[theirs]]:
                ours = ours if ours in left else next(iter(left))
                del left[ours]
                hits.append((ours, offset + theirs))
    return hits
