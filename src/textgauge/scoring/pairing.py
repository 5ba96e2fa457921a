"""Two systems' scores on the examples that both have, and the differences that resampling gives."""

from collections.abc import Sequence

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.score import Score, resample
from textgauge.stats.resampling import Units, coin_flips


def scored_in_all(scores: Sequence[Score]) -> Indices:
    return np.flatnonzero(np.logical_and.reduce([score.statistics.rows.scored for score in scores]))


def restricted(score: Score, indices: Indices) -> Score:
    return score if len(indices) == score.n else score.take(indices)


def subtract(values: Floats, baseline: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # infinity minus infinity is undefined, and that is the answer
        return values - baseline


def bootstrap_differences(baseline: Score, system: Score, resamples: int) -> Floats:
    before, after = resample([baseline, system], resamples)
    return subtract(after, before)


def swapped_differences(baseline: Score, system: Score, trials: int) -> Floats:
    """The differences when a coin decides, for each unit, whether the two systems trade their answers."""
    metric, units = system.metric, system.units.bounded(system.seed)
    both = np.concatenate([baseline.statistics.rows.values, system.statistics.rows.values])
    weigh = metric.weigher(
        both, Units(2 * units.count, np.concatenate([units.row_units, units.row_units + units.count]))
    )
    differences = []
    for swapped in coin_flips(units.count, trials, system.seed):
        sides = (np.hstack([swapped, ~swapped]), np.hstack([~swapped, swapped]))
        differences.append(subtract(*(metric.value_of(weigh(side.astype(np.float64))) for side in sides)))
    return np.concatenate(differences)
