"""A judge's scores beside people's labels of the same responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio
from textgauge.ratings.records import Rating, numbered

_MOST_LEVELS = 11
_BANDS = 5


def subject_of(rating: Rating) -> tuple[str, str, str]:
    return rating.item, rating.system, rating.criterion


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
    def of(cls, verdicts: Sequence[Rating], labels: Sequence[Rating], *, pairwise: bool) -> "Sample":
        """From one judge's scored verdicts, one for each subject. Labels of any other subject are left out."""
        at = {subject_of(verdict): row for row, verdict in enumerate(verdicts)}
        labels = [label for label in labels if subject_of(label) in at]
        rater_names, raters = numbered(label.rater for label in labels)
        return cls(
            pairwise,
            np.array([verdict.score for verdict in verdicts]),
            numbered(verdict.item for verdict in verdicts)[1],
            np.array([verdict.system for verdict in verdicts]),
            np.array([at[subject_of(label)] for label in labels], dtype=np.intp),
            raters,
            np.array([label.score for label in labels]),
            rater_names,
        )

    @cached_property
    def human(self) -> Floats:
        """Each subject's mean rating; NaN if it has none."""
        totals, counts = (np.bincount(self.subjects, weights, len(self.judged)) for weights in (self.ratings, None))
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
