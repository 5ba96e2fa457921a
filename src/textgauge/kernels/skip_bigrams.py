"""Clipped matches of ordered word pairs. The twin of native/skip_bigrams.hpp."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from textgauge.arrays import Number
from textgauge.kernels.pairwise import PairwiseKernel
from textgauge.kernels.sentences import Sentences, joined

_BEYOND_ANY_TEXT = 1 << 30


@dataclass(frozen=True)
class SkipBigrams(PairwiseKernel):
    """The matching pairs, the matching words, and the matching words without each text's last.

    >>> SkipBigrams(skip=None).compare([["a", "b", "c"]], [["a", "c", "b"]])
    (2, 3, 1)
    """

    native_name = "skip_bigrams"
    numbers = 3

    skip: int | None  # the most words between the two of a pair

    @property
    def reach(self) -> int:
        """How far after the first word the second may stand."""
        return _BEYOND_ANY_TEXT if self.skip is None else min(self.skip + 1, _BEYOND_ANY_TEXT)

    def totals(self, lengths: Number) -> Number:
        """How many pairs texts of these lengths have: length - d at each distance d."""
        reach = self.reach
        farthest = (lengths - 1) * (lengths > 0) - (lengths - 1 - reach) * (lengths - 1 > reach)
        return farthest * lengths - farthest * (farthest + 1) / 2

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        ours, theirs = joined(prediction), joined(reference)
        our_places, their_places = places_of(ours), places_of(theirs)
        # One first word at a time, because all the pairs of a long text would not fit in memory.
        pairs = sum(
            (self._followers(ours, our_places[word]) & self._followers(theirs, their_places[word])).total()
            for word in our_places.keys() & their_places.keys()
        )
        return pairs, _shared(ours, theirs), _shared(ours[:-1], theirs[:-1])

    def _followers(self, words: list[str], places: list[int]) -> Counter[str]:
        """Each word counts once for every one of `places` that has it within reach."""
        edges = Counter(place + 1 for place in places)
        edges.subtract(place + 1 + self.reach for place in places)
        followers: Counter[str] = Counter()
        times = 0
        for start, stop in pairwise(sorted(edges)):
            times += edges[start]
            if times:
                for word in words[start:stop]:
                    followers[word] += times
        return followers


def places_of(words: Sequence[str]) -> dict[str, list[int]]:
    """Where each word stands, ascending."""
    places: dict[str, list[int]] = {}
    for place, word in enumerate(words):
        places.setdefault(word, []).append(place)
    return places


def _shared(ours: list[str], theirs: list[str]) -> int:
    return (Counter(ours) & Counter(theirs)).total()
