"""How close a judge comes to people, beside how close they come to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats
from textgauge.judge.calibration.sample import Sample
from textgauge.stats.agreement import cohen_kappa, krippendorff_alpha, percent_agreement
from textgauge.stats.correlation import correlations
from textgauge.stats.estimate import Bootstrap, Estimate, mean_estimate
from textgauge.stats.monotone import FOLDS, Monotone, held_out
from textgauge.stats.panel import Panel
from textgauge.stats.resampling import Units

_PAIR_LEVELS = ("B", "tie", "A")


@dataclass(frozen=True)
class JudgeAgreement:
    """Kappa is quadratic and alpha ordinal for scores; for pairs they are plain and nominal."""

    judge: Mapping[str, Estimate]  # percent, kappa and alpha, between the judge and one rater
    ceiling: Mapping[str, Estimate]  # the same between two raters
    correlation: Mapping[str, Estimate]  # with the raters' mean
    offset: Estimate  # the judge's score minus the raters' mean
    levels: Sequence[float | str]
    confusion: Sequence[Sequence[int]]  # ratings by the rater's level, then by the judge's


@dataclass(frozen=True)
class ScoreMapping:
    """From the judge's score to the raters' mean. The errors are root mean squares on items held out of the fit."""

    points: Sequence[tuple[float, float]]
    raw_error: Estimate
    mapped_error: Estimate
    constant_error: Estimate  # of ignoring the judge, and always saying the raters' mean
    gain: Estimate  # raw minus mapped

    def __call__(self, score: float) -> float:
        sources, targets = np.array(self.points).T
        return float(Monotone(sources, targets)(np.array(score)))


def _agreement(panel: Panel, pairwise: bool) -> dict[str, Estimate]:
    return {
        "percent": percent_agreement(panel),
        "kappa": cohen_kappa(panel)["plain" if pairwise else "quadratic"],
        "alpha": krippendorff_alpha(panel)["nominal" if pairwise else "ordinal"],
    }


def judge_agreement(sample: Sample, seed: int) -> JudgeAgreement:
    items = sample.items[sample.subjects]
    rated, judged = sample.rounded(sample.ratings), sample.rounded(sample.judged[sample.subjects])
    # Against single ratings, as a rater is: the mean of several is easier to agree with.
    beside = Panel.of_matrix(np.column_stack([rated, judged]), items, seed)
    among = Panel.of(sample.subjects, sample.raters, rated, items, seed)
    ours, theirs, clusters = (
        sample.judged[sample.labelled],
        sample.human[sample.labelled],
        sample.items[sample.labelled],
    )
    size = len(sample.levels)
    cells = np.searchsorted(sample.levels, rated) * size + np.searchsorted(sample.levels, judged)
    return JudgeAgreement(
        _agreement(beside, sample.pairwise),
        _agreement(among, sample.pairwise),
        correlations(ours, theirs.round(12), clusters, seed),
        mean_estimate(ours - theirs, clusters),
        _PAIR_LEVELS if sample.pairwise else sample.levels.tolist(),
        np.bincount(cells, minlength=size * size).reshape(size, size).tolist(),
    )


def score_mapping(sample: Sample, seed: int) -> ScoreMapping | None:
    """None with too few labelled items to hold any out."""
    judged, human = sample.judged[sample.labelled], sample.human[sample.labelled]
    units = Units.of(len(judged), sample.items[sample.labelled])
    if units.count < 2 * FOLDS:
        return None
    guesses = np.column_stack([judged, *held_out(judged, human, units, seed)])
    totals = units.totals(np.column_stack([np.square(guesses - human[:, None]), np.ones(len(human))]))

    def errors(weights: Floats) -> dict[str, Floats]:
        sums = weights @ totals
        raw, mapped, constant = np.sqrt(sums[:, :-1] / sums[:, -1:]).T
        return {"raw": raw, "mapped": mapped, "constant": constant, "gain": raw - mapped}

    bootstrap, fit = Bootstrap(errors, units.count, seed), Monotone.fit(judged, human)
    points = list(zip(fit.sources.tolist(), fit.targets.tolist(), strict=True))
    return ScoreMapping(points, *(bootstrap.estimate(name, len(human), "") for name in bootstrap.observed))
