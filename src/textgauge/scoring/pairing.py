"""Two systems' scores on the examples that both have, and the differences that resampling gives."""

from collections.abc import Sequence

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.mean import MeanMetric
from textgauge.core.metric import Metric
from textgauge.core.score import Score, resample
from textgauge.stats.resampling import Units, coin_flips


def paired(scores: Sequence[Score]) -> list[Score]:
    """Each of the scores on the examples that all have a score for."""
    return [score.among(scores) for score in scores]


def rows_mix(before: Metric, after: Metric) -> bool:
    """Rows under different fitted states (two label sets) mean different things, unless each is a score already."""
    return before == after or isinstance(before, MeanMetric)


def subtract(values: Floats, baseline: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # infinity minus infinity is undefined, and that is the answer
        return values - baseline


def bootstrap_differences(baseline: Score, system: Score, resamples: int) -> Floats:
    before, after = resample([baseline, system], resamples)
    return subtract(after, before)


def swapped_differences(baseline: Score, system: Score, trials: int) -> Floats:
    """The differences when a coin decides, for each unit, whether the two systems trade their answers."""
    before, after = baseline.weighable(), system.weighable()
    metric, units = system.metric, after.units
    owners = np.concatenate([before.units.row_units, units.row_units + units.count])
    weigh = after.weigher(np.concatenate([before.rows, after.rows]), Units(2 * units.count, owners))
    differences = []
    for swapped in coin_flips(units.count, trials, system.seed):
        sides = (np.hstack([swapped, ~swapped]), np.hstack([~swapped, swapped]))
        differences.append(subtract(*(metric.value_of(weigh(side.astype(np.float64))) for side in sides)))
    return np.concatenate(differences)
