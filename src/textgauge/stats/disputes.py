"""Where disagreement lies: with which subjects, and with which raters."""

from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.estimate import Estimate, StudentMean, mean_estimate
from textgauge.stats.panel import Panel, pairs_within
from textgauge.stats.significance import holm

_FALSE_ALARMS = 0.05
_NOTABLE = 0.25  # with many ratings, any rater differs a little from the rest


@dataclass(frozen=True)
class Standing:
    """One rater beside the others who rated the same subjects."""

    offset: Estimate  # the rating minus the mean of theirs: above 0 is lenient
    distance: Estimate  # the mean absolute difference from theirs; for labels, the share that differ
    excess: Estimate  # that distance minus theirs from each other, which takes three ratings of a subject
    stands_apart: bool


def _summed_distances(panel: Panel) -> Floats:
    """For each rating, its distances from the other ratings of its subject."""
    tally = panel.tally
    first, second = pairs_within(tally.subjects)
    levels = panel.levels.astype(np.float64) if panel.is_numeric else None
    apart = 1.0 if levels is None else levels[tally.values[second]] - levels[tally.values[first]]
    size = len(tally.counts)
    to_higher = np.bincount(first, apart * tally.counts[second], size)
    sums = to_higher + np.bincount(second, apart * tally.counts[first], size)
    return np.asarray(sums[tally.of_rating], dtype=np.float64)


def subject_distances(panel: Panel) -> Floats:
    """For each subject, the mean distance between two of its ratings."""
    return np.bincount(panel.subjects, _summed_distances(panel)) / (panel.sizes * (panel.sizes - 1))


def standings(panel: Panel) -> dict[int, Standing]:
    """By rater. One stands apart whose excess is significant after Holm's correction, and a quarter or more."""
    summed, others = _summed_distances(panel), panel.sizes[panel.subjects] - 1
    distances, clusters = summed / others, panel.clusters[panel.subjects]
    among_others = np.bincount(panel.subjects, summed)[panel.subjects] - 2 * summed
    excesses = distances - among_others / np.maximum(others * (others - 1), 1)
    offsets = _offsets(panel)
    order = np.argsort(panel.raters, kind="stable")
    raters, starts = np.unique(panel.raters[order], return_index=True)
    owned = np.split(order, starts[1:])
    comparable = [rated[others[rated] > 1] for rated in owned]
    p_values = holm(
        [StudentMean.of(excesses[rated], clusters[rated]).p_value if len(rated) else None for rated in comparable]
    )
    result = {}
    for rater, rated, trios, p in zip(raters.tolist(), owned, comparable, p_values, strict=True):
        offset = Estimate(None, len(rated), "labels have no mean")
        excess = Estimate(None, 0, "it takes three ratings of an item to tell who stands apart")
        notable = excesses[trios].sum() > _NOTABLE * (distances[trios] - excesses[trios]).sum()
        result[rater] = Standing(
            offset if offsets is None else mean_estimate(offsets[rated], clusters[rated]),
            mean_estimate(distances[rated], clusters[rated], (0, np.inf if panel.is_numeric else 1)),
            mean_estimate(excesses[trios], clusters[trios]) if len(trios) else excess,
            bool(p is not None and p < _FALSE_ALARMS and notable),
        )
    return result


def _offsets(panel: Panel) -> Floats | None:
    if not panel.is_numeric:
        return None
    numbers = panel.levels.astype(np.float64)[panel.values]
    others = np.bincount(panel.subjects, numbers)[panel.subjects] - numbers
    return np.asarray(numbers - others / (panel.sizes[panel.subjects] - 1))
