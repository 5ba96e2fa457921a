"""Edit distance within a band around the diagonal, as sacrebleu's TER has it. The twin of native/edit_distance.hpp."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

_REACH = 25
_UNREACHABLE = 1 << 29

_Row = dict[int, int]  # how many reference words are done -> the least cost, for the columns in the band


class Edit(NamedTuple):
    """One step of an alignment, and how many words of each text are done after it."""

    kind: Literal["keep", "substitute", "delete", "insert"]
    words: int
    reference_words: int


class BandedDistance:
    """The cheapest edits from some words to the reference.

    >>> [edit.kind for edit in BandedDistance("a x c d".split(), "a b c".split()).edits()]
    ['keep', 'substitute', 'keep', 'delete']
    """

    def __init__(self, words: Sequence[str], reference: Sequence[str]) -> None:
        self._words, self._reference = words, reference
        self._slope = len(reference) / max(len(words), 1)
        # On a steep diagonal the band widens, so that each row still touches the one above.
        self._reach = math.ceil(self._slope / 2 + _REACH) if self._slope / 2 > _REACH else _REACH
        self._rows = [{j: j for j in range(len(reference) + 1)}]
        for i, word in enumerate(words, 1):
            self._rows.append(self._row(i, word, self._rows[-1]))
        self.distance = self._rows[-1][len(reference)]

    def _row(self, i: int, word: str, above: _Row) -> _Row:
        diagonal = math.floor(i * self._slope)
        row, cost = {}, _UNREACHABLE
        for j in range(max(diagonal - self._reach, 0), min(diagonal + self._reach, len(self._reference) + 1)):
            paired = above[j - 1] + (word != self._reference[j - 1]) if j - 1 in above else _UNREACHABLE
            row[j] = cost = min(paired, above.get(j, _UNREACHABLE) + 1, cost + 1)
        return row

    def distance_of(self, words: Sequence[str], same: int) -> int:
        """The distance of as many other words, of which the first `same` are unchanged."""
        row = self._rows[same]
        for i, word in enumerate(words[same:], same + 1):
            row = self._row(i, word, row)
        return row[len(self._reference)]

    def edits(self) -> list[Edit]:
        """Found from the end. On a tie a pair of words comes first, then a deletion, then an insertion."""
        edits = []
        i, j = len(self._words), len(self._reference)
        while i or j:
            cost, above = self._rows[i][j], self._rows[i - 1] if i else {}
            if j - 1 in above and above[j - 1] + (differ := self._words[i - 1] != self._reference[j - 1]) == cost:
                edits.append(Edit("substitute" if differ else "keep", i, j))
                i, j = i - 1, j - 1
            elif above.get(j) == cost - 1:
                edits.append(Edit("delete", i, j))
                i -= 1
            else:
                edits.append(Edit("insert", i, j))
                j -= 1
        return edits[::-1]
