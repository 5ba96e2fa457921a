"""Systems in order, and which of them the test set cannot separate."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.score import Score, resample
from textgauge.core.text_input import TEXT
from textgauge.core.to_json import json_record
from textgauge.scoring.averages import RunAverage
from textgauge.scoring.difference import paired, subtract
from textgauge.scoring.evaluation import Evaluation
from textgauge.stats.experiments import Noise, run_spreads
from textgauge.stats.significance import holm, p_by_standard_error

if TYPE_CHECKING:
    from typing import TypedDict

    class RankingRecord(TypedDict):
        metrics: list[str]
        level: float
        systems: list[dict[str, Any]]  # each `Standing`, as `asdict` gives it


@dataclass(frozen=True)
class Standing:
    rank: int | None  # equal means share a rank; None without a mean
    name: str
    mean: float | None
    from_best: float | None
    tied_with: list[str]


@dataclass(frozen=True)
class Ranking:
    specs: list[str]  # the metrics that the mean is over
    level: float
    standings: list[Standing]

    def to_dict(self) -> "RankingRecord":
        record: RankingRecord = {
            "metrics": self.specs,
            "level": self.level,
            "systems": list(map(asdict, self.standings)),
        }
        return json_record(record)


def rank(evaluations: Mapping[str, Evaluation], level: float = 0.95, by: str | None = None) -> Ranking:
    """Rank by one metric: `by`, or the first. Text metrics on its scale are averaged with it, as BLEU and chrF are.

    Other metrics are not: a mean of BLEU and TER, or of precision, recall and F1, would mean nothing.
    """
    metrics = {spec: score.metric for spec, score in next(iter(evaluations.values())).items()}
    lead = by or next(iter(metrics))
    scale = metrics[lead].scale
    alike = [spec for spec, metric in metrics.items() if metric.traits.kind is TEXT and metric.scale == scale]
    specs = alike if lead in alike and by is None else [lead]
    scores = {name: [evaluation[spec] for spec in specs] for name, evaluation in evaluations.items()}
    means = {name: mean for name, own_scores in scores.items() if (mean := _mean(own_scores)) is not None}
    order = sorted(means, key=means.__getitem__, reverse=scale.higher_is_better)

    resample([score for own_scores in scores.values() for score in own_scores])
    pairs = list(combinations(order, 2))
    adjusted = holm([_p_value(scores[a], scores[b]) for a, b in pairs])
    tied = {frozenset(pair) for pair, p in zip(pairs, adjusted, strict=True) if p is None or p > 1 - level}
    standings = [
        Standing(
            1 + [means[other] for other in order].index(means[name]),
            name,
            means[name],
            0.0 if means[name] == means[order[0]] else means[name] - means[order[0]],
            [other for other in order if frozenset((name, other)) in tied],
        )
        for name in order
    ]
    unranked = [Standing(None, name, None, None, []) for name in evaluations if name not in means]
    return Ranking(specs, level, standings + unranked)


def _mean(scores: Sequence[Score]) -> float | None:
    values = [score.value for score in scores if score.value is not None]
    return sum(values) / len(values) if len(values) == len(scores) else None


def _p_value(ours: Sequence[Score], theirs: Sequence[Score]) -> float | None:
    """From the paired bootstrap's standard error: counting resamples is too coarse for a correction over all pairs."""
    both = paired([*ours, *theirs])
    ours, theirs = both[: len(ours)], both[len(ours) :]
    first, second, units = _mean(ours), _mean(theirs), ours[0].buckets.count
    if first is None or second is None or units < 2 or not math.isfinite(first - second):
        return None
    differences = subtract(np.mean(resample(ours), axis=0), np.mean(resample(theirs), axis=0))
    sides = [_by_run(side) for side in (ours, theirs) if isinstance(side[0], RunAverage)]
    noise = Noise.of(differences, units, run_spreads(sides, units))
    if noise.spreads and noise.error:
        return noise.p_value(first - second)
    return p_by_standard_error(first - second, differences, units)


def _by_run(scores: Sequence[Score]) -> tuple[Floats, Floats]:
    """Each run's mean over the metrics, and its resamples."""
    runs = [score for score in scores if isinstance(score, RunAverage)]
    return np.mean([average.values for average in runs], axis=0), np.mean(
        [average.resampled_runs() for average in runs], axis=0
    )
