"""The fewest edits from a reference to a prediction. The twin of native/levenshtein.hpp.

Many alignments are equally cheap, and they divide the edits differently among the kinds. The one here is jiwer's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import ClassVar, NamedTuple

import numpy as np

from textgauge import backend
from textgauge.kernels.overlap import Overlap
from textgauge.kernels.pairwise import NUMBERS, PairwiseKernel
from textgauge.kernels.sentences import Sentences, joined
from textgauge.text.characters import CharClass
from textgauge.text.pairs import TextPairs
from textgauge.text.tokenizers import Tokenizer

_LARGEST_TABLE = 1 << 22  # cells; a pair with more is halved first
# An edit is spelled as the reference's token and the prediction's, each ended by a byte that UTF-8 never has.
END_OF_THEIRS, END_OF_OURS = b"\xfe", b"\xff"


class Edit(NamedTuple):
    """A token's position on each side. A deletion has none in the prediction, and an insertion none in the other."""

    theirs: int | None
    ours: int | None

    @property
    def kind(self) -> str:
        return "deletion" if self.ours is None else "insertion" if self.theirs is None else "substitution"


def edits(reference: Sequence[str], prediction: Sequence[str]) -> list[Edit]:
    """In the order of the texts.

    >>> edits("a b c d".split(), "a x c d e".split())
    [Edit(theirs=1, ours=1), Edit(theirs=None, ours=4)]
    """
    return list(_align(reference, prediction, 0, 0, len(reference) + len(prediction)))[::-1]


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    differing = (k for k, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _align(theirs: Sequence[str], ours: Sequence[str], top: int, left: int, most: int) -> Iterator[Edit]:
    """From the last edit to the first. The texts start at `top` and `left`, and their distance is at most `most`."""
    start = _shared_start(theirs, ours)
    end = _shared_start(theirs[start:][::-1], ours[start:][::-1])
    theirs, ours = theirs[start : len(theirs) - end], ours[start : len(ours) - end]
    top, left, most = top + start, left + start, min(most, max(len(theirs), len(ours)))
    if len(theirs) <= 64 or len(ours) < 10 or min(len(theirs), 2 * most + 1) * len(ours) < _LARGEST_TABLE:
        yield from _trace(theirs, ours, top, left, most)
        return
    half = len(ours) // 2
    before, after = _last_column(theirs, ours[:half]), _last_column(theirs[::-1], ours[half:][::-1])[::-1]
    cut = min(range(len(theirs) + 1), key=lambda place: before[place] + after[place])
    yield from _align(theirs[cut:], ours[half:], top + cut, left + half, after[cut])
    yield from _align(theirs[:cut], ours[:half], top, left, before[cut])


def _columns(theirs: Sequence[str], ours: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Myers (1999). For each of our tokens, the rows where the cost rises from the row above, and where it falls."""
    masks: dict[str, int] = {}
    for row, token in enumerate(theirs):
        masks[token] = masks.get(token, 0) | 1 << row
    everywhere = (1 << len(theirs)) - 1
    rises, falls = everywhere, 0
    for token in ours:
        equal = masks.get(token, 0)
        free = (((equal & rises) + rises) ^ rises) | equal | falls
        up, down = (falls | ((free | rises) ^ everywhere)) << 1 | 1, (free & rises) << 1
        rises, falls = (down | ((free | up) ^ everywhere)) & everywhere, up & free & everywhere
        yield rises, falls


def _last_column(theirs: Sequence[str], ours: Sequence[str]) -> list[int]:
    """The distance from each start of `theirs` to all of `ours`, which is not empty."""
    for column in _columns(theirs, ours):
        last = column
    rises, falls = (map(int, reversed(f"{bits:0{len(theirs)}b}")) for bits in last)
    return list(accumulate((rise - fall for rise, fall in zip(rises, falls, strict=True)), initial=len(ours)))


def _trace(theirs: Sequence[str], ours: Sequence[str], top: int, left: int, most: int) -> Iterator[Edit]:
    """Each column is kept only near the diagonal, where a cheapest path can be."""
    window = (1 << 2 * most + 3) - 1
    table = []
    for column, (rises, falls) in enumerate(_columns(theirs, ours)):
        first = max(column - most - 1, 0)
        table.append((first, rises >> first & window, falls >> first & window))

    def is_set(column: int, row: int, *, falling: bool) -> bool:
        first, rises, falls = table[column]
        return bool((falls if falling else rises) >> row - first & 1)

    i, j = len(theirs), len(ours)
    while i or j:
        if not j or (i and is_set(j - 1, i - 1, falling=False)):
            i -= 1
            yield Edit(top + i, None)
        elif not i or (j > 1 and is_set(j - 2, i - 1, falling=True)):
            j -= 1
            yield Edit(None, left + j)
        else:
            i, j = i - 1, j - 1
            if theirs[i] != ours[j]:
                yield Edit(top + i, left + j)


def _counts(found: Sequence[Edit]) -> list[int]:
    kinds = [edit.kind for edit in found]
    return [kinds.count(kind) for kind in ("substitution", "deletion", "insertion")]


def _spelled(found: Sequence[Edit], theirs: Sequence[str], ours: Sequence[str]) -> bytes:
    def token(tokens: Sequence[str], position: int | None) -> bytes:
        return b"" if position is None else tokens[position].encode("utf-8", "surrogatepass")

    return b"".join(token(theirs, i) + END_OF_THEIRS + token(ours, j) + END_OF_OURS for i, j in found)


@dataclass(frozen=True)
class EditCounts(PairwiseKernel):
    """The substitutions, deletions and insertions. Its tokeniser cannot stem, or follow chrF's rule for words."""

    native_name: ClassVar[str] = "edit_counts"
    numbers: ClassVar[int] = 3

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        return _counts(edits(joined(reference), joined(prediction)))


class _Spelling(PairwiseKernel):
    """The twin of `EditCounts` as it is when it spells the edits too."""

    numbers = EditCounts.numbers

    def __init__(self) -> None:
        self.spelled: list[bytes] = []

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        theirs, ours = joined(reference), joined(prediction)
        found = edits(theirs, ours)
        self.spelled.append(_spelled(found, theirs, ours))
        return _counts(found)


def spelled_edits(
    pairs: TextPairs, tokenizer: Tokenizer, watch: CharClass, threads: int
) -> tuple[Overlap, list[bytes]]:
    """What `EditCounts` gives, and each pair's edits spelled out."""
    if (native := backend.native()) is None:
        twin = _Spelling()
        return twin.run(pairs, tokenizer, watch, threads), twin.spelled
    table = np.empty((NUMBERS + EditCounts.numbers, len(pairs.references)))
    return Overlap(table), native.spelled_edits(pairs, tokenizer, watch.value, threads, table)
