"""The mean that people would have given every response, from their few labels and the judge's many scores."""

from dataclasses import dataclass

import numpy as np

from textgauge.arrays import Floats, Mask
from textgauge.judge.calibration.sample import Sample
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Estimate
from textgauge.stats.prediction_powered import judge_weight, plain_mean, powered_mean
from textgauge.stats.resampling import Units

_LEAST_FOR_A_SYSTEM = 10
_UNLIKELY = 0.001


@dataclass(frozen=True)
class Correction:
    judge_alone: Estimate  # its interval allows for sampling, and not for the judge being wrong
    labels_alone: Estimate
    corrected: Estimate  # PPI++
    weight: float  # of the judge, from 0 (no use) to 1
    narrowing: float | None  # the share by which the corrected interval is narrower than the labels' own
    worth_labels: float | None  # how many labels alone would give an interval as narrow
    n_labelled: int
    n_unlabelled: int
    unit: str  # "item" where people rated whole items, whose responses then count as one
    looks_random: bool  # false if the judge scores the labelled ones plainly unlike the rest


def correction(sample: Sample, among: Mask | slice = slice(None)) -> Correction:
    judged, human, items = sample.judged[among], sample.human[among], sample.items[among]
    units = Units.of(len(items), items)
    sizes, rated = (np.bincount(units.row_units, each) for each in (None, ~np.isnan(human)))
    # Labels drawn item by item are as independent as the items are, and no more.
    by_item = units.count < len(items) and bool(((rated == 0) | (rated == sizes)).all())
    if by_item:
        judged, human = (np.bincount(units.row_units, each) / sizes for each in (judged, human))
    known = ~np.isnan(human)
    labels, paired, unlabelled = human[known], judged[known], judged[~known]
    weight = judge_weight(labels, paired, unlabelled)
    alone, corrected = plain_mean(labels), powered_mean(labels, paired, unlabelled, weight)
    gain = alone.variance / corrected.variance if alone.varies and corrected.varies else None
    return Correction(
        plain_mean(judged).estimate("normal"),
        alone.estimate("normal"),
        corrected.estimate("ppi++"),
        weight,
        None if gain is None else 1 - gain**-0.5,
        None if gain is None else gain * alone.labels,
        len(labels),
        len(unlabelled),
        "item" if by_item else "pair" if sample.pairwise else "response",
        _alike(paired, unlabelled),
    )


def system_corrections(sample: Sample) -> dict[str, Correction]:
    names, counts = np.unique(sample.systems[sample.labelled], return_counts=True)
    if len(np.unique(sample.systems)) < 2:
        return {}
    return {name: correction(sample, sample.systems == name) for name in names[counts >= _LEAST_FOR_A_SYSTEM].tolist()}


def _alike(first: Floats, second: Floats) -> bool:
    if not len(second):
        return True
    error = np.sqrt(np.concatenate([first, second]).var() * (1 / len(first) + 1 / len(second)))
    return bool(abs(first.mean() - second.mean()) <= normal_quantile(1 - _UNLIKELY / 2) * error + 1e-12)
