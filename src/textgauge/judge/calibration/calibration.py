"""How far a judge can be trusted, criterion by criterion, and its scores corrected by people's labels."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from statistics import fmean
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Mask
from textgauge.data.joins import Join
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, fixes_worded, shown, warn
from textgauge.grouping import grouped
from textgauge.judge.calibration.labels import Labels, Sample, labels_of_rows, subject_of
from textgauge.messages import Advice, Arguments, Option
from textgauge.ratings.records import Rating, to_json
from textgauge.results import Presentable, ResultList
from textgauge.rubrics.loading import RubricSource
from textgauge.rubrics.rubric import OVERALL, Bounds
from textgauge.stats.agreement import cohen_kappa, krippendorff_alpha, percent_agreement
from textgauge.stats.alternative_annotator import LEAST_ITEMS, Contest, contests
from textgauge.stats.correlation import correlations
from textgauge.stats.detection import Detection
from textgauge.stats.distributions import normal_quantile
from textgauge.stats.estimate import Bootstrap, Estimate, mean_estimate
from textgauge.stats.intervals import check_level
from textgauge.stats.monotone import FOLDS, Monotone, held_out
from textgauge.stats.panel import Panel, codes_of
from textgauge.stats.prediction_powered import (
    best_weight,
    judge_weight,
    plain_mean,
    powered_mean,
    powered_rate,
    predictor,
)
from textgauge.stats.resampling import DEFAULT_SEED, Units

_PAIR_LEVELS = ("B", "tie", "A")
_LEAST_FOR_A_SYSTEM = 10
_UNLIKELY = 0.001
_LEAST_RATERS = 3
_FEW_LABELS = 100
_SLACK = 0.5  # of the raters' range: a judge that goes this far beyond it is on another scale
_UNLIKE = 3  # and so is one whose highest score people pass this many times over
_NOT_RANDOM = "the labelled responses were not drawn at random"
_OTHER_SCALE = "the judge and people use different scales"
_ARGUMENTS = Arguments("human", "rubric", "scale", "metric")


@dataclass(frozen=True)
class JudgeAgreement:
    """How close a judge comes to people, beside how close they come to each other.

    Kappa is quadratic and alpha ordinal for scores; for pairs they are plain and nominal.
    """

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
    items, labelled = sample.items[sample.subjects], sample.labelled
    rated, judged = sample.comparable(sample.ratings), sample.comparable(sample.judged[sample.subjects])
    # Against single ratings, as a rater is: the mean of several is easier to agree with.
    side_by_side = np.column_stack([rated, judged])
    beside = Panel.of_matrix(side_by_side, items, seed)
    among = Panel.of(sample.subjects, sample.raters, rated, items, seed)
    if sample.without_sides:
        beside, among = beside.without_sides(1 - side_by_side.ravel()), among.without_sides(1 - rated)
    ceiling, n_labelled = _agreement(among, sample.pairwise), int(labelled.sum())
    correlation = {
        method: replace(found, n=n_labelled) for method, found in correlations(*sample.labelled_scores(), seed).items()
    }
    if not sample.on_one_scale:
        undefined = Estimate(None, n_labelled, _OTHER_SCALE)
        return JudgeAgreement(dict.fromkeys(ceiling, undefined), ceiling, correlation, undefined, [], [])
    size = len(sample.levels)
    rows, columns = (np.searchsorted(sample.levels, sample.rounded(scores)) for scores in (rated, judged))
    return JudgeAgreement(
        _agreement(beside, sample.pairwise),
        ceiling,
        correlation,
        mean_estimate((sample.judged - sample.human)[labelled], sample.items[labelled]),
        _PAIR_LEVELS if sample.pairwise else sample.levels.tolist(),
        np.bincount(rows * size + columns, minlength=size * size).reshape(size, size).tolist(),
    )


def detection(sample: Sample) -> Detection | None:
    """Against single ratings, where those are yeses and noes."""
    if not (sample.no_and_yes and sample.on_one_scale):
        return None
    right = sample.rounded(sample.judged[sample.subjects]) == sample.ratings
    return Detection.of(sample.ratings == sample.no_and_yes[1], right, sample.items[sample.subjects])


def score_mapping(sample: Sample, seed: int, sign: int = 1) -> ScoreMapping | None:
    """None with too few labelled items to hold any out. With a `sign` of -1, it falls."""
    judged, human, items = sample.labelled_scores()
    units = Units.of(len(judged), items)
    if units.count < 2 * FOLDS:
        return None
    guesses = np.column_stack([judged, *held_out(sign * judged, human, units, seed)])
    totals = units.totals(np.column_stack([np.square(guesses - human[:, None]), np.ones(len(human))]))

    def errors(weights: Floats) -> dict[str, Floats]:
        sums = weights @ totals
        raw, mapped, constant = np.sqrt(sums[:, :-1] / sums[:, -1:]).T
        return {"raw": raw, "mapped": mapped, "constant": constant, "gain": raw - mapped}

    bootstrap, fit = Bootstrap(errors, units.count, seed), Monotone.fit(sign * judged, human)
    points = sorted(zip((sign * fit.sources).tolist(), fit.targets.tolist(), strict=True))
    size = int(sample.labelled.sum())
    mapping = ScoreMapping(points, *(bootstrap.estimate(name, size, "") for name in bootstrap.observed))
    undefined = Estimate(None, size, _OTHER_SCALE)
    return mapping if sample.on_one_scale else replace(mapping, raw_error=undefined, gain=undefined)


@dataclass(frozen=True)
class Correction:
    """The mean that people would have given every response, from their few labels and the judge's many scores."""

    judge_alone: Estimate  # its interval allows for sampling, and not for the judge being wrong
    labels_alone: Estimate
    corrected: Estimate  # PPI++
    weight: float  # of the judge, from 0 (no use) to 1; for a metric or yes-or-no labels, of any size and sign
    narrowing: float | None  # the share by which the corrected interval is narrower than the labels' own
    worth_labels: float | None  # how many labels alone would give an interval as narrow
    n_labelled: int
    n_unlabelled: int
    unit: str  # "item" where people rated whole items, whose responses then count as one
    looks_random: bool  # false if the judge scores the labelled ones plainly unlike the rest


def correction(sample: Sample, among: Mask | slice = slice(None)) -> Correction:
    judged, human, items = sample.judged[among], sample.human[among], sample.items[among]
    units = Units.of(len(items), items)
    sizes, rated = (np.bincount(units.row_units, mask) for mask in (None, ~np.isnan(human)))
    # Labels drawn item by item are as independent as the items are, and no more.
    by_item = units.count < len(items) and bool(((rated == 0) | (rated == sizes)).all())
    if by_item:
        judged, human = (np.bincount(units.row_units, scores) / sizes for scores in (judged, human))
    known = ~np.isnan(human)
    labels, is_plain = human[known], sample.on_one_scale and not sample.no_and_yes
    guesses = judged if is_plain else predictor(judged, known, labels)
    paired, unlabelled = guesses[known], guesses[~known]
    weight = (judge_weight if is_plain else best_weight)(labels, paired, unlabelled)
    if sample.no_and_yes:
        no = sample.no_and_yes[0]
        alone, corrected = (
            powered_rate(labels - no, paired, unlabelled, own).estimate(method, no)
            for own, method in ((0, "wilson"), (weight, "ppi++ score"))
        )
    else:
        alone = plain_mean(labels).estimate("normal")
        corrected = powered_mean(labels, paired, unlabelled, weight).estimate("ppi++")
    looks_random = _alike(paired, unlabelled)
    wide, narrow = alone.interval(), corrected.interval()
    gain = ((wide[1] - wide[0]) / (narrow[1] - narrow[0])) ** 2 if looks_random and wide and narrow else None
    return Correction(
        plain_mean(judged).estimate("normal"),
        alone,
        corrected if looks_random else Estimate(None, len(labels), _NOT_RANDOM),
        weight,
        None if gain is None else 1 - gain**-0.5,
        None if gain is None else gain * len(labels),
        len(labels),
        len(unlabelled),
        "item" if by_item else "pair" if sample.pairwise else "response",
        looks_random,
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


@dataclass(frozen=True)
class Replacement:
    """`can_replace` is None where the test cannot be run, and `verdict` then says what it needs."""

    can_replace: bool | None
    verdict: str
    epsilon: float
    winning_rate: float | None = None  # the share of raters that the judge wins against
    advantage_probability: float | None = None  # that the judge is at least as good as a rater
    raters: Mapping[str, Contest] = field(default_factory=dict)


def replacement(sample: Sample, epsilon: float) -> Replacement:
    if not sample.on_one_scale:
        return Replacement(None, f"not tested: {_OTHER_SCALE}", epsilon)
    judged = sample.rounded(sample.judged) if sample.pairwise else sample.judged
    rated = sample.subjects, sample.raters, sample.ratings, judged[sample.subjects]
    held = contests(*rated, epsilon, nominal=sample.pairwise, items=sample.items[sample.subjects])
    if len(held) < _LEAST_RATERS:
        needs = f"{_LEAST_RATERS} raters who each share {LEAST_ITEMS} items with another, and has {len(held) or 'none'}"
        return Replacement(None, f"not tested: needs {needs}", epsilon)
    won = sum(contest.won for contest in held.values())
    passed = 2 * won >= len(held)
    verdict = f"{'yes' if passed else 'no'}: it wins against {won} of {counted(len(held), 'rater')}"
    if left_out := len(sample.rater_names) - len(held):
        verdict += f" ({left_out} more had under {LEAST_ITEMS} shared items)"
    advantage = fmean(contest.judge_advantage for contest in held.values())
    by_name = {sample.rater_names[rater]: contest for rater, contest in held.items()}
    return Replacement(passed, verdict, epsilon, won / len(held), advantage, by_name)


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
    detection: Detection | None = None  # where people answered yes or no, and the judge does too
    on_one_scale: bool = True  # false for a metric: there is then only the correlation, mapping and corrected mean
    yes_no: bool = False  # the means are shares of yeses


@dataclass(frozen=True)
class Calibration(Presentable):
    """One judge. `calibration["coherence"]` is a criterion; without any it is "score", or for pairs "winner"."""

    judge: str
    pairwise: bool
    level: float
    criteria: Mapping[str, CriterionCalibration]
    pooled: Replacement | None  # over all the criteria at once, where there are several
    joins: Sequence[Join]  # of the judge's table to people's; none where the labels stand beside the verdicts
    warnings: Sequence[str]
    side_a: str | None = None  # for pairs: whose win rate the means are

    def __getitem__(self, criterion: str) -> CriterionCalibration:
        return self.criteria[criterion]

    def to_dict(self) -> dict[str, Any]:
        return {**to_json(self, self.level), "joins": [join.to_dict() for join in self.joins]}

    def __repr__(self) -> str:
        def rates(found: Detection | None) -> str:
            if found is None:
                return ""
            return f"true-positive rate {found.true_positive_rate}; true-negative rate {found.true_negative_rate}; "

        lines = (
            f"{name}: {own.n_scored} of {own.n} scored; {rates(own.detection)}corrected mean {own.mean.corrected}; "
            f"can it replace the raters? {own.replacement.verdict}"
            for name, own in self.criteria.items()
        )
        return "\n  ".join([self.judge, *lines])


@fixes_worded(_ARGUMENTS)
def calibrate_judge(
    verdicts: Any,
    human: Any = None,
    *,
    rubric: RubricSource | None = None,
    scale: Any = None,
    metric: str | Sequence[str] = (),
    epsilon: float = 0.2,
    level: float = 0.95,
    seed: int = DEFAULT_SEED,
) -> ResultList[Calibration]:
    """Compare a judge's verdicts on many responses with people's labels of a random few, and correct its mean.

    A metric may stand for the judge, on any scale and in either direction. `verdicts` is then what `score` or
    `evaluate` returned, and `human` has a label or None for each example.

    Args:
        verdicts: Rows with `item`, `rater` and `score`, and optionally `system` and `criterion`; for pairs, `id` and
            `winner`. Each rater among them is a judge, and gets a result.
        human: People's labels, as rows of the same kind. Without it, the verdicts have a field `human`.
        rubric, scale: Either says what people rated on.
        metric: Columns of the verdicts that hold a metric's scores.
        epsilon: The lead that a rater may have over the judge, given the rater's cost: 0.2 for experts, 0.15 for
            skilled raters and 0.1 for crowd workers.
        level: The confidence of the intervals.
        seed: The seed of the resampling. The same seed gives the same intervals.

    >>> rows = [{"item": i, "score": 2 + i % 4, "human": 1 + i % 4 if i < 100 else None} for i in range(400)]
    >>> mean = calibrate_judge(rows)[0]["score"].mean
    >>> mean.judge_alone.value, round(mean.corrected.value, 6)
    (3.5, 2.5)
    """
    metrics = [metric] if isinstance(metric, str) else list(metric)
    results = calibrations(labels_of_rows(verdicts, human, rubric, scale, metrics), epsilon, level, seed)
    warn(_ARGUMENTS(message) for result in results for message in result.warnings)
    return ResultList(results)


def calibrations(given: Labels, epsilon: float, level: float, seed: int) -> list[Calibration]:
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real) or not 0 <= epsilon < 1:
        fix = "give 0.2 for experts, 0.15 for skilled raters or 0.1 for crowd workers."
        raise InputError(f"{shown(epsilon)} is not from 0 to below 1.", place="epsilon", fix=fix)
    judges = grouped((verdict.rater, verdict) for verdict in given.verdicts)
    return [_calibration(name, own, given, epsilon, check_level(level), seed) for name, own in judges.items()]


def _sample(verdicts: Sequence[Rating], labels: Sequence[Rating], given: Labels) -> Sample:
    scored = [verdict for verdict in verdicts if not math.isnan(verdict.score)]
    sample = Sample.of(scored, labels, pairwise=given.pairwise, without_sides=given.without_sides)
    if given.pairwise or not sample.labelled.any():
        return sample
    is_metric = verdicts[0].rater in given.metrics
    scales = {given.scheme.bounds(verdict.criterion) for verdict in scored}
    if len(scales) == 1 and not (sample.is_overall and given.scheme.rubric):
        sample = replace(sample, no_and_yes=_no_and_yes(sample, scales.pop(), is_metric))
    if is_metric:  # one such as exact match answers the same question as people do
        answers_alike = sample.no_and_yes and np.isin(sample.judged, sample.no_and_yes).all() and not _falls(sample)
        return replace(sample, on_one_scale=bool(answers_alike))
    return replace(sample, on_one_scale=given.has_scale or not _scales_differ(sample))


def _no_and_yes(sample: Sample, declared: Bounds | None, is_metric: bool) -> Bounds | None:
    low, high = declared or (0, 1)
    if high - low != 1 or not np.isin(sample.ratings, (low, high)).all():
        return None
    could_be_one_to_five = not (declared or is_metric) and sample.ratings.min() == 1 and sample.judged.max() > 1
    return None if could_be_one_to_five else (low, high)


def _falls(sample: Sample) -> bool:
    judged, human, _ = sample.labelled_scores()
    return bool(np.mean(codes_of(judged) * (human - human.mean())) < 0)


def _calibration(
    judge: str, verdicts: Sequence[Rating], given: Labels, epsilon: float, level: float, seed: int
) -> Calibration:
    judged = grouped((verdict.criterion, verdict) for verdict in verdicts)
    rated = grouped((label.criterion, label) for label in given.labels)
    criteria = {}
    cautions: dict[str, list[str]] = {}  # each with the criteria that it holds for
    for name, own in judged.items():
        sample = _sample(own, rated.get(name, ()), given)
        if sample.labelled.any():
            criteria[name] = CriterionCalibration(
                n=len(own),
                n_scored=len(sample.judged),
                n_labelled=int(sample.labelled.sum()),
                agreement=judge_agreement(sample, seed),
                mapping=score_mapping(sample, seed, -1 if not sample.on_one_scale and _falls(sample) else 1),
                mean=correction(sample),
                systems=system_corrections(sample),
                replacement=replacement(sample, epsilon),
                detection=detection(sample),
                on_one_scale=sample.on_one_scale,
                yes_no=sample.no_and_yes == (0, 1),
            )
            for message in _cautions(criteria[name], sample, len(rated[name]), judge in given.metrics):
                cautions.setdefault(message, []).append(name)
    if not criteria:
        raise _nothing_shared(judge, verdicts, given.labels)
    warnings = [f"{judge} ({', '.join(names)}): " + message for message, names in cautions.items()]
    if unmatched := [name for name in judged | rated if name not in criteria]:
        warnings.append(f"{judge}: no response has both its score and a label for {quoted(unmatched)}.")
    separate = [verdict for verdict in verdicts if verdict.criterion != OVERALL]
    pooled = None
    if len(criteria.keys() - {OVERALL}) > 1:
        on_one_scale = all(result.on_one_scale for result in criteria.values())
        pooled = replacement(replace(_sample(separate, given.labels, given), on_one_scale=on_one_scale), epsilon)
    warnings, side_a = [*given.warnings, *warnings], given.side_a if given.pairwise else None
    return Calibration(judge, given.pairwise, level, criteria, pooled, given.joins, warnings, side_a)


def _cautions(result: CriterionCalibration, sample: Sample, ratings: int, is_metric: bool) -> Iterator[str]:
    if result.n_scored < result.n:
        yield f"{result.n_scored} of {result.n} scored; every figure holds for those alone."
    if unused := ratings - len(sample.ratings):
        yield f"{counted(unused, 'label')} of {ratings} could not be used, for want of a verdict."
    if (labelled := result.mean.n_labelled) < _FEW_LABELS:
        yield f"people labelled only {counted(labelled, result.mean.unit)}; under {_FEW_LABELS}, the figures are rough."
    if not result.mean.looks_random:
        yield (
            "no corrected mean: the judge scores the labelled responses plainly unlike the rest. Have people label "
            "some that are drawn at random."
        )
    _, highest = result.agreement.correlation["spearman"].interval() or (0, 0)
    if sample.on_one_scale and not sample.pairwise and highest < 0:
        yield "the judge's scores fall as people's rise." + Advice(
            " If they are meant to, as a count of errors does, name their column with ", Option("metric"), "."
        )
    if not sample.on_one_scale and not is_metric:
        yield (
            f"the judge's scores run from {sample.judged.min():g} to {sample.judged.max():g}, and people's from "
            f"{sample.ratings.min():g} to {sample.ratings.max():g}, so there is only the correlation, mapping and "
            "corrected mean. If they are on one scale, give it with " + Option("scale") + "."
        )


def _scales_differ(sample: Sample) -> bool:
    if sample.no_and_yes:
        return bool(sample.judged.min() < sample.no_and_yes[0] or sample.judged.max() > sample.no_and_yes[1])
    low, high = sample.ratings.min(), sample.ratings.max()
    slack = _SLACK * (high - low)
    overshoots = slack and (sample.judged.max() > high + slack or sample.judged.min() < min(low - slack, 0))
    return bool(overshoots or high > _UNLIKE * max(sample.judged.max(), 1))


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
