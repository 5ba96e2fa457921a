"""TER's greedy search for shifts, within sacrebleu's limits. The twin of native/shifts.hpp."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TypeVar

from textgauge import backend
from textgauge.kernels.edit_distance import BandedDistance, Edit
from textgauge.kernels.pairwise import PairwiseKernel
from textgauge.kernels.sentences import Sentences, joined
from textgauge.text.tokenizers import Tokenizer

T = TypeVar("T")

MOST_TRIES = 1000
_LONGEST_SHIFT = 10
_FARTHEST_MATCH = 50


class Shift(NamedTuple):
    """Move `length` words from `start` to just before `target`. A target within them moves them that far right."""

    start: int
    length: int
    target: int

    def apply(self, items: Sequence[T]) -> list[T]:
        end = self.start + self.length
        rest = [*items[: self.start], *items[end:]]
        landing = self.target - self.length if self.target > end else self.target
        return [*rest[:landing], *items[self.start : end], *rest[landing:]]


class Script(NamedTuple):
    """How a prediction becomes its reference: the shifts in turn, then the edits of the shifted words."""

    shifts: list[Shift]
    edits: list[Edit]
    cut_short: bool  # whether the search ran out of tries


def edit_script(words: Sequence[str], reference: Sequence[str]) -> Script:
    """Keep making the shift that saves the most edits, while one saves any. No word has white space in it.

    >>> edit_script("c d a b".split(), "a b c d".split()).shifts
    [Shift(start=0, length=2, target=2)]
    """
    if (native := backend.native()) is None:
        return _search(words, reference)
    found, cut_short = native.list_shifts(Tokenizer("whitespace"), " ".join(words), " ".join(reference))
    shifts = list(map(Shift._make, found))
    for shift in shifts:
        words = shift.apply(words)
    return Script(shifts, BandedDistance(words, reference).edits(), cut_short)


def _search(words: Sequence[str], reference: Sequence[str]) -> Script:
    shifts: list[Shift] = []
    tries_left = MOST_TRIES
    while True:
        table = BandedDistance(words, reference)
        edits = table.edits()
        candidates = list(islice(_candidates(words, reference, edits), tries_left))
        tries_left -= len(candidates)
        if not tries_left or (best := _best(candidates, words, table)) is None:
            return Script(shifts, edits, cut_short=not tries_left)
        shifts.append(best)
        words = best.apply(words)


def _best(candidates: list[Shift], words: Sequence[str], table: BandedDistance) -> Shift | None:
    """The shift that saves most; on a tie the longest, then the one from furthest left, then to furthest left."""
    distances = {
        candidate: table.distance_of(candidate.apply(words), min(candidate.start, candidate.target))
        for candidate in set(candidates)
    }
    saving = [shift for shift, distance in distances.items() if distance < table.distance]
    return min(saving, key=lambda shift: (distances[shift], -shift.length, shift.start, shift.target), default=None)


def _candidates(words: Sequence[str], reference: Sequence[str], edits: list[Edit]) -> Iterator[Shift]:
    """Each run that the reference has elsewhere, with an error on both sides, at each place where it may belong."""
    wrong = [edit.kind != "keep" for edit in edits if edit.kind != "insert"]
    missed = [edit.kind != "keep" for edit in edits if edit.kind != "delete"]
    places = [0, *(edit.words for edit in edits if edit.kind != "delete")]
    for start, match, length in _shared_runs(words, reference):
        in_place = start < places[match + 1] <= start + length
        if any(wrong[start : start + length]) and any(missed[match : match + length]) and not in_place:
            for target in dict.fromkeys(places[match : match + length + 1]):
                yield Shift(start, length, target)


def _shared_runs(words: Sequence[str], reference: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """Where each run starts in the words and in the reference, and its length."""
    for start in range(len(words)):
        for match in range(max(start - _FARTHEST_MATCH, 0), min(start + _FARTHEST_MATCH + 1, len(reference))):
            for offset in range(min(_LONGEST_SHIFT, len(words) - start, len(reference) - match)):
                if words[start + offset] != reference[match + offset]:
                    break
                yield start, match, offset + 1


@dataclass(frozen=True)
class ShiftSearch(PairwiseKernel):
    """Shifts, substitutions, deletions, insertions, and 1 if the search was cut short."""

    native_name = "shifts"
    numbers = 5

    def compare(self, prediction: Sentences, reference: Sentences) -> Sequence[float]:
        script = _search(joined(prediction), joined(reference))
        kinds = Counter(edit.kind for edit in script.edits)
        return len(script.shifts), kinds["substitute"], kinds["delete"], kinds["insert"], script.cut_short
