"""The alternative annotator test: does a judge stand in for the other raters as well as each rater does?

Reference: Calderon, Reichart and Dror (2025), arXiv:2501.10970.
"""

import math
from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.stats.distributions import t_tails

LEAST_ITEMS = 30  # for a rater's t-test
FALSE_DISCOVERY_RATE = 0.05

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Contest:
    """The judge against one rater, on the items that this rater shares with others."""

    items: int
    judge_advantage: float  # the share of items on which the judge is at least as close to the others
    rater_advantage: float
    p_value: float
    won: bool


def contests(
    units: Indices,
    raters: Indices,
    ratings: Floats,
    judged: Floats,
    epsilon: float,
    *,
    nominal: bool,
    items: Indices | None = None,
) -> dict[int, Contest]:
    """By rater. The arrays have an entry per rating; `judged` is the judge's score of that rating's unit.

    The judge wins against a rater whose advantage over it is significantly less than `epsilon`. Where several
    units belong to one of the `items`, as its responses and criteria do, they count once towards a rater's minimum.
    """
    shared = np.bincount(units)[units] > 1
    rater_of_each_item = np.unique(np.stack([raters, units if items is None else items])[:, shared], axis=1)[0]
    units, raters, ratings, judged = units[shared], raters[shared], ratings[shared], judged[shared]
    lead = _lead_in_votes(units, ratings, judged) if nominal else _lead_in_distance(units, ratings, judged)
    judge_holds, rater_holds = lead > -_ROUNDING, lead < _ROUNDING
    tested = {int(rater): raters == rater for rater in np.flatnonzero(np.bincount(rater_of_each_item) >= LEAST_ITEMS)}
    p_values = [_p_below(rater_holds[rated].astype(float) - judge_holds[rated], epsilon) for rated in tested.values()]
    cut = _largest_discovery(p_values)
    return {
        rater: Contest(
            int(rated.sum()), float(judge_holds[rated].mean()), float(rater_holds[rated].mean()), p, p <= cut
        )
        for (rater, rated), p in zip(tested.items(), p_values, strict=True)
    }


def _lead_in_distance(units: Indices, ratings: Floats, judged: Floats) -> Floats:
    """Of two scores, the one nearer the others' mean has the smaller root mean squared error against them."""
    others = (np.bincount(units, ratings)[units] - ratings) / (np.bincount(units)[units] - 1)
    return np.asarray(np.abs(ratings - others) - np.abs(judged - others))


def _lead_in_votes(units: Indices, ratings: Floats, judged: Floats) -> Floats:
    """How many more of the others chose the judge's label than the rater's."""
    lead = np.zeros(len(units))
    for label in np.unique(ratings):
        chose = ratings == label
        others = np.bincount(units, chose)[units] - chose
        lead += others * ((judged == label).astype(np.float64) - chose)
    return lead


def _p_below(values: Floats, bound: float) -> float:
    """The one-sided t-test that the mean is below `bound`."""
    gap, error = float(values.mean()) - bound, float(values.std(ddof=1)) / math.sqrt(len(values))
    if not error:
        return float(gap >= 0)
    tail = t_tails(gap / error, len(values) - 1) / 2
    return tail if gap < 0 else 1 - tail


def _largest_discovery(p_values: list[float]) -> float:
    """Benjamini and Yekutieli's cut, which allows for the tests sharing their ratings. -1 if no test passes."""
    count = len(p_values)
    harmonic = sum(1 / rank for rank in range(1, count + 1))
    passing = (p for rank, p in enumerate(sorted(p_values), 1) if p <= FALSE_DISCOVERY_RATE * rank / count / harmonic)
    return max(passing, default=-1.0)
