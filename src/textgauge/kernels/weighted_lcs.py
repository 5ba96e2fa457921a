"""The weighted longest common subsequence, in which a run of k words is worth k^weight.

Reference: Lin (2004), ROUGE: A Package for Automatic Evaluation of Summaries, section 4.
The twin of native/weighted_lcs.hpp.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from textgauge.kernels.pairwise import PairwiseKernel
from textgauge.kernels.sentences import Sentences, joined, with_offsets

Run = list[tuple[int, int]]  # the positions of its words in the prediction and in the reference
_Row = list[tuple[float, int]]  # for each length of the prediction: the best total, and the run that ends there

_MOST_CELLS = 1 << 24


@dataclass(frozen=True)
class WeightedLcs(PairwiseKernel):
    """What the matching runs are worth, and what the prediction and the reference are.

    >>> WeightedLcs(weight=2.0, perl=False).compare([list("abxc")], [list("abc")])
    (5.0, 16.0, 9.0)
    """

    native_name = "weighted_lcs"
    numbers = 3

    weight: float
    perl: bool

    @property
    def by_line(self) -> bool:
        return self.perl

    def worth(self, length: float) -> float:
        return float(length**self.weight)

    def total(self, lengths: Iterable[int]) -> float:
        # Added one by one, as the native kernel does; sum() compensates for rounding from Python 3.12 on.
        return reduce(add, map(self.worth, lengths), 0.0)

    def units(self, prediction: Sentences, reference: Sentences) -> tuple[float, float]:
        theirs = self.total(map(len, reference))
        return self.worth(len(joined(prediction))), self.worth(theirs) if self.perl else theirs

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        return self.total(map(len, self.runs(prediction, reference))), *self.units(prediction, reference)

    def runs(self, prediction: Sentences, reference: Sentences) -> list[Run]:
        if self.perl:
            return list(self._perl_runs(prediction, reference))
        runs: list[Run] = []
        for ours, theirs in self._alignment(joined(prediction), joined(reference)):
            if not runs or runs[-1][-1] != (ours - 1, theirs - 1):
                runs.append([])
            runs[-1].append((ours, theirs))
        return runs

    def _perl_runs(self, prediction: Sentences, reference: Sentences) -> Iterator[Run]:
        """ROUGE-1.5.5's runs: of reference words that are in the subsequence with any sentence of the prediction.

        A word of the prediction counts once. One that is used up does not end its run, which then goes on into
        the sentence's next run, or is lost if there is none.
        """
        unused = Counter(joined(prediction))
        for sentence, offset in with_offsets(reference):
            partners = {
                theirs: start + ours
                for words, start in with_offsets(prediction)
                for ours, theirs in self._alignment(words, sentence)
            }
            run: Run = []
            for position in sorted(partners):
                if unused[sentence[position]]:
                    unused[sentence[position]] -= 1
                    run.append((partners[position], offset + position))
                    if position + 1 not in partners:
                        yield run
                        run = []

    def _alignment(self, prediction: Sequence[str], reference: Sequence[str]) -> Run:
        found: Run = []
        self._walk_back(prediction, reference, range(len(reference)), [(0.0, 0)] * (len(prediction) + 1), found)
        return found[::-1]

    def _walk_back(self, words: Sequence[str], reference: Sequence[str], rows: range, row: _Row, found: Run) -> int:
        """Follow the subsequence up through `rows`, which start below `row`. Returns how many words are left.

        Too large a table is halved, so that memory stays near linear.
        """
        if len(rows) > 1 and len(rows) * len(words) > _MOST_CELLS:
            upper, lower, middle = rows[: len(rows) // 2], rows[len(rows) // 2 :], row
            for i in upper:
                middle, _ = self._advance(words, reference[i], middle)
            left = self._walk_back(words, reference, lower, middle, found)
            return self._walk_back(words[:left], reference, upper, row, found)
        upwards = {}
        for i in rows:
            row, upwards[i] = self._advance(words, reference[i], row)
        left = len(words)
        for i in reversed(rows):
            while left and words[left - 1] != reference[i] and not upwards[i][left - 1]:
                left -= 1
            if left and words[left - 1] == reference[i]:
                left -= 1
                found.append((left, i))
        return left

    def _advance(self, words: Sequence[str], reference_word: str, above: _Row) -> tuple[_Row, bytearray]:
        """The next row, and where the way back leads up. Equal words are always paired, as in the paper."""
        row, upwards, total = [(0.0, 0)], bytearray(len(words)), 0.0
        for j, word in enumerate(words):
            if word == reference_word:
                before, run = above[j]
                total = before + self.worth(run + 1) - self.worth(run)  # in this order: rounding decides ties
                row.append((total, run + 1))
            else:
                upwards[j] = above[j + 1][0] >= total
                total = max(total, above[j + 1][0])
                row.append((total, 0))
        return row, upwards
