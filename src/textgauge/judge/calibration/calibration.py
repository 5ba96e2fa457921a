"""How far a judge can be trusted, criterion by criterion, and its scores corrected by people's labels."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from textgauge.data.joins import Join
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, shown, warn
from textgauge.judge.calibration.agreement import JudgeAgreement, ScoreMapping, judge_agreement, score_mapping
from textgauge.judge.calibration.correction import Correction, correction, system_corrections
from textgauge.judge.calibration.labels import Labels, labels_of_rows
from textgauge.judge.calibration.replacement import Replacement, replacement
from textgauge.judge.calibration.sample import Sample, subject_of
from textgauge.judge.to_json import to_json
from textgauge.messages import Advice, Option
from textgauge.ratings.records import Rating
from textgauge.rubrics.loading import RubricSource
from textgauge.rubrics.rubric import OVERALL
from textgauge.stats.intervals import check_level
from textgauge.stats.resampling import DEFAULT_SEED

_FEW_LABELS = 100
_SLACK = 0.5  # of the raters' range: a judge that goes this far beyond it is on another scale


@dataclass(frozen=True)
class CriterionCalibration:
    n: int  # the judge's verdicts
    n_scored: int
    n_labelled: int  # of those scored
    agreement: JudgeAgreement
    mapping: ScoreMapping | None
    mean: Correction
    systems: Mapping[str, Correction]  # those with ten labels or more
    replacement: Replacement


@dataclass(frozen=True)
class Calibration:
    """One judge. `calibration["coherence"]` is a criterion; without any it is "score", or for pairs "winner"."""

    judge: str
    pairwise: bool
    level: float
    criteria: Mapping[str, CriterionCalibration]
    pooled: Replacement | None  # over all the criteria at once, where there are several
    joins: Sequence[Join]  # of the judge's table to people's; none where the labels stand beside the verdicts
    warnings: Sequence[str]

    def __getitem__(self, criterion: str) -> CriterionCalibration:
        return self.criteria[criterion]

    def to_dict(self) -> dict[str, Any]:
        return {**to_json(self, self.level), "joins": [join.to_dict() for join in self.joins]}

    def __repr__(self) -> str:
        lines = (
            f"{name}: {each.n_scored} of {each.n} scored; corrected mean {each.mean.corrected}; "
            f"can it replace the raters? {each.replacement.verdict}"
            for name, each in self.criteria.items()
        )
        return "\n  ".join([self.judge, *lines])


def calibrate_judge(
    verdicts: Any,
    human: Any = None,
    *,
    rubric: RubricSource | None = None,
    scale: Any = None,
    epsilon: float = 0.2,
    level: float = 0.95,
    seed: int = DEFAULT_SEED,
) -> list[Calibration]:
    """Hold a judge's `verdicts` on many responses against people's labels of a random few, `human`.

    Both are rows with `item`, `rater` and `score`, and optionally `system` and `criterion`; for pairs, `id` and
    `winner`. Without `human`, the verdicts have such a field. Each rater among the verdicts is a judge, and gets
    a result. `epsilon` is the lead that a rater may have over the judge, given the rater's cost: 0.2 for experts,
    0.15 for skilled raters and 0.1 for crowd workers.

    >>> rows = [{"item": i, "score": 2 + i % 4, "human": 1 + i % 4 if i < 100 else None} for i in range(400)]
    >>> mean = calibrate_judge(rows)[0]["score"].mean
    >>> mean.judge_alone.value, round(mean.corrected.value, 6)
    (3.5, 2.5)
    """
    results = calibrations(labels_of_rows(verdicts, human, rubric, scale), epsilon, level, seed)
    warn(message for each in results for message in each.warnings)
    return results


def calibrations(given: Labels, epsilon: float, level: float, seed: int) -> list[Calibration]:
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real) or not 0 <= epsilon < 1:
        fix = "give 0.2 for experts, 0.15 for skilled raters or 0.1 for crowd workers."
        raise InputError(f"{shown(epsilon)} is not from 0 to below 1.", place="epsilon", fix=fix)
    judges = _grouped(given.verdicts, "rater")
    return [_calibration(name, own, given, epsilon, check_level(level), seed) for name, own in judges.items()]


def _grouped(labels: Sequence[Rating], field: str) -> dict[str, list[Rating]]:
    groups: dict[str, list[Rating]] = {}
    for label in labels:
        groups.setdefault(getattr(label, field), []).append(label)
    return groups


def _sample(verdicts: Sequence[Rating], labels: Sequence[Rating], pairwise: bool) -> Sample:
    return Sample.of([each for each in verdicts if not math.isnan(each.score)], labels, pairwise=pairwise)


def _calibration(
    judge: str, verdicts: Sequence[Rating], given: Labels, epsilon: float, level: float, seed: int
) -> Calibration:
    judged, rated = _grouped(verdicts, "criterion"), _grouped(given.labels, "criterion")
    criteria = {}
    cautions: dict[str, list[str]] = {}  # each with the criteria that it holds for
    for name, own in judged.items():
        sample = _sample(own, rated.get(name, ()), given.pairwise)
        if sample.labelled.any():
            criteria[name] = CriterionCalibration(
                n=len(own),
                n_scored=len(sample.judged),
                n_labelled=int(sample.labelled.sum()),
                agreement=judge_agreement(sample, seed),
                mapping=score_mapping(sample, seed),
                mean=correction(sample),
                systems=system_corrections(sample),
                replacement=replacement(sample, epsilon),
            )
            for message in _cautions(criteria[name], sample, len(rated[name])):
                cautions.setdefault(message, []).append(name)
    if not criteria:
        raise _nothing_shared(judge, verdicts, given.labels)
    warnings = [f"{judge} ({', '.join(names)}): {message}" for message, names in cautions.items()]
    if unmatched := [name for name in judged | rated if name not in criteria]:
        warnings.append(f"{judge}: no response has both its score and a label for {quoted(unmatched)}.")
    separate = [each for each in verdicts if each.criterion != OVERALL]
    pooled = (
        replacement(_sample(separate, given.labels, False), epsilon) if len(criteria.keys() - {OVERALL}) > 1 else None
    )
    return Calibration(judge, given.pairwise, level, criteria, pooled, given.joins, [*given.warnings, *warnings])


def _cautions(result: CriterionCalibration, sample: Sample, ratings: int) -> Iterator[str]:
    if result.n_scored < result.n:
        yield f"{result.n_scored} of {result.n} scored; every figure holds for those alone."
    if unused := ratings - len(sample.ratings):
        yield f"{counted(unused, 'label')} of {ratings} could not be used, for want of a verdict."
    if (labelled := result.mean.n_labelled) < _FEW_LABELS:
        yield f"people labelled only {counted(labelled, result.mean.unit)}; under {_FEW_LABELS}, the figures are rough."
    if not result.mean.looks_random:
        yield (
            "the judge scores the labelled responses plainly unlike the rest. The corrected mean is valid only if "
            "they were drawn at random."
        )
    low, high = sample.ratings.min(), sample.ratings.max()
    slack = _SLACK * (high - low)
    if not sample.pairwise and slack and not low - slack <= sample.judged.min() <= sample.judged.max() <= high + slack:
        yield (
            f"the judge's scores run from {sample.judged.min():g} to {sample.judged.max():g}, and people's from "
            f"{low:g} to {high:g}. If the scales differ, only the correlation, mapping and corrected mean hold."
        )


def _nothing_shared(judge: str, verdicts: Sequence[Rating], labels: Sequence[Rating]) -> InputError:
    def example(among: Sequence[Rating]) -> str:
        return quoted(filter(None, subject_of(among[0]))) if among else "none"

    cause = f"no response has both its score and a label: it has {example(verdicts)}, and people {example(labels)}."
    fix = (
        "name the items, systems and criteria alike on both sides"
        + Advice("; grade names a system by its file or ", Option("systems"))
        + "."
    )
    return InputError(cause, place=judge, fix=fix)
