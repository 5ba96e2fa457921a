"""A judge's scores beside people's labels of the same responses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio
from textgauge.data.names import fold
from textgauge.ratings.records import Rating, numbered
from textgauge.rubrics.rubric import OVERALL
from textgauge.stats.content_order import content_order
from textgauge.stats.panel import codes_of

_MOST_LEVELS = 11
_BANDS = 5
_DIGITS = 12  # weighted means that differ only after this many are equal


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
    is_overall: bool = False  # the scores are weighted means, which lie between the points of the scale
    without_sides: bool = False  # either response of a pair might be called A

    @classmethod
    def of(
        cls, verdicts: Sequence[Rating], labels: Sequence[Rating], *, pairwise: bool, without_sides: bool = False
    ) -> "Sample":
        """From one judge's scored verdicts, one for each subject. Labels of any other subject are left out."""
        at = {subject_of(verdict): row for row, verdict in enumerate(verdicts)}
        labels = [label for label in labels if subject_of(label) in at]
        rater_names, raters = numbered(label.rater for label in labels)
        sample = cls(
            pairwise,
            np.array([verdict.score for verdict in verdicts]),
            numbered(verdict.item for verdict in verdicts)[1],
            np.array([verdict.system for verdict in verdicts]),
            np.array([at[subject_of(label)] for label in labels], dtype=np.intp),
            raters,
            np.array([label.score for label in labels]),
            rater_names,
            all(fold(verdict.criterion) == OVERALL for verdict in verdicts),
            without_sides,
        )
        return replace(sample, items=sample._items_by_content())

    def _items_by_content(self) -> Indices:
        """From a row for each verdict and each rating. The sides of a pair are names too."""
        subjects = np.concatenate([np.arange(len(self.judged)), self.subjects])
        scores = np.concatenate([self.judged, self.ratings])
        is_rating = np.arange(len(scores)) >= len(self.judged)
        shared, own = [self.items[subjects], np.concatenate([np.full(len(self.judged), -1), self.raters])], [subjects]
        if self.pairwise:
            sides, scores = np.sign(scores - 0.5), np.abs(scores - 0.5)
            if self.without_sides:
                own.append(3 * subjects + sides)
            else:
                shared.append(sides)
        values = 2 * codes_of(scores.round(_DIGITS)) + is_rating
        return content_order(values, shared, own)[0][: len(self.judged)]

    def labelled_scores(self) -> tuple[Floats, Floats, Indices]:
        """Of each labelled subject: the judge's score, the raters' mean, the item. Without sides, both ways round."""
        judged, human, items = self.judged[self.labelled], self.human[self.labelled], self.items[self.labelled]
        if self.without_sides:
            judged, human, items = np.append(judged, 1 - judged), np.append(human, 1 - human), np.tile(items, 2)
        return judged.round(_DIGITS), human.round(_DIGITS), items

    @cached_property
    def human(self) -> Floats:
        """Each subject's mean rating; NaN if it has none."""
        totals, counts = (np.bincount(self.subjects, weights, len(self.judged)) for weights in (self.ratings, None))
        return ratio(totals, counts, np.nan)

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(~np.isnan(self.human))

    @cached_property
    def _seen(self) -> Floats:
        return np.unique(np.concatenate([self.ratings, self.judged[self.labelled]]).round(_DIGITS))

    @cached_property
    def has_points(self) -> bool:
        """Whether people chose among a few points of a scale, so that a judge can at best pick the same one."""
        return self.pairwise or not (self.is_overall or (self.ratings % 1).any() or np.ptp(self._seen) >= _MOST_LEVELS)

    @cached_property
    def levels(self) -> Floats:
        """Of the confusion matrix: the scale's points, or the values seen, or even steps where those are many."""
        if self.pairwise:
            return np.array([0, 0.5, 1])
        seen = self._seen
        if self.has_points:
            return np.arange(np.floor(seen[0] + 0.5), np.floor(seen[-1] + 0.5) + 1)
        return seen if len(seen) <= _MOST_LEVELS else np.linspace(seen[0], seen[-1], _BANDS)

    def rounded(self, scores: Floats) -> Floats:
        """To the nearest level, and up from halfway. A probability goes to the side that it leans to."""
        if self.pairwise:
            return np.asarray((np.sign(scores.round(_DIGITS) - 0.5) + 1) / 2)
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, scores, side="right")]

    def comparable(self, scores: Floats) -> Floats:
        """As agreement takes them: as they are, unless people could only give the points of a scale."""
        return self.rounded(scores) if self.has_points else scores.round(_DIGITS)
