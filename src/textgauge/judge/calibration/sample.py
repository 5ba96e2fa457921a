"""A judge's scores beside people's labels of the same responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio
from textgauge.ratings.records import numbered

_MOST_LEVELS = 11
_BANDS = 5


class Label(NamedTuple):
    """One score by a person or a judge. For a pair it is A's share of the win, and `systems` has two names."""

    item: str
    systems: tuple[str, ...]
    rater: str
    criterion: str
    score: float  # NaN if unscored


@dataclass(frozen=True)
class Sample:
    """A subject is a response or a pair that the judge scored. Some subjects have ratings by people."""

    pairwise: bool
    judged: Floats  # of each subject
    items: Indices  # of each subject
    systems: Array  # of each subject, by name
    subjects: Indices  # of each rating
    raters: Indices  # of each rating, as a position in `rater_names`
    ratings: Floats
    rater_names: Sequence[str]

    @classmethod
    def of(cls, verdicts: Sequence[Label], labels: Sequence[Label], *, pairwise: bool) -> "Sample":
        """From one judge's scored verdicts, one for each subject. Labels of any other subject are left out."""
        at = {(each.item, each.systems, each.criterion): row for row, each in enumerate(verdicts)}
        labels = [each for each in labels if (each.item, each.systems, each.criterion) in at]
        rater_names, raters = numbered(each.rater for each in labels)
        return cls(
            pairwise,
            np.array([each.score for each in verdicts]),
            numbered(each.item for each in verdicts)[1],
            np.array([" against ".join(each.systems) for each in verdicts]),
            np.array([at[each.item, each.systems, each.criterion] for each in labels], dtype=np.intp),
            raters,
            np.array([each.score for each in labels]),
            rater_names,
        )

    @cached_property
    def human(self) -> Floats:
        """Each subject's mean rating; NaN if it has none."""
        totals, counts = (np.bincount(self.subjects, each, len(self.judged)) for each in (self.ratings, None))
        return ratio(totals, counts, np.nan)

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(~np.isnan(self.human))

    @cached_property
    def levels(self) -> Floats:
        """The values that can agree or not: the scale's own, or even steps where the scores are continuous."""
        if self.pairwise:
            return np.array([0, 0.5, 1])
        seen = np.unique(np.concatenate([self.ratings, self.judged[self.labelled]]))
        if not (self.ratings % 1).any() and np.ptp(seen) < _MOST_LEVELS:
            return np.arange(np.floor(seen[0] + 0.5), np.floor(seen[-1] + 0.5) + 1)
        return seen if len(seen) <= _MOST_LEVELS else np.linspace(seen[0], seen[-1], _BANDS)

    def rounded(self, scores: Floats) -> Floats:
        """To the nearest level, and up from halfway. A probability goes to the side that it leans to."""
        if self.pairwise:
            return np.asarray((np.sign(scores - 0.5) + 1) / 2)
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, scores, side="right")]
