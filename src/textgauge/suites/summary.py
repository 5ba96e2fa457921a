"""The figures of a run: pass rates, latencies, the means of the metric checks, and F1 where answers are labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Annotated, Any, NotRequired, TypeAlias

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from textgauge.arrays import Floats
from textgauge.core import registry
from textgauge.core.columns import cluster_codes
from textgauge.core.examples import Examples
from textgauge.core.measuring import measure_all
from textgauge.core.score import Score
from textgauge.data.conversations import CallRecord
from textgauge.grouping import grouped
from textgauge.models.chat import as_text
from textgauge.stats.estimate import Estimate, rate_estimate, win_rate_estimate
from textgauge.stats.intervals import percentile_interval
from textgauge.stats.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, bootstrap_weights
from textgauge.stats.sampling import all_pass_at_k, pass_at_k
from textgauge.suites.case import Case, Suite
from textgauge.suites.checks.exact import Exact
from textgauge.suites.checks.output import Bounded
from textgauge.suites.costs import latencies_of, percentile
from textgauge.suites.results import CheckRecord, Key, Outcome, Record, on_turn, unsupported_spans

LEVEL = 0.95

_EVERY_K_UP_TO, _ROUND_SIZES = 10, (16, 20, 32, 50, 64, 100, 128, 200, 256, 500, 1000)

OTHER = "(other)"  # an output that is none of the expected labels
EMPTY = "(empty)"  # the metric would take "" for a missing label
_MOST_CLASSES, _LONGEST_LABEL = 50, 60


# The limits are held against a stored file when it is read.
Count: TypeAlias = Annotated[int, Field(ge=0)]
Interval: TypeAlias = Annotated[list[float], Field(min_length=2, max_length=2)] | None


class PassRate(TypedDict):
    accuracy: Annotated[float, Field(ge=0, le=1)] | None  # of the cases that passed or failed
    interval: Interval


class _Counts(TypedDict):
    passed: Count
    failed: Count
    errors: Count
    total: Count


class Tally(_Counts, PassRate):
    """Of some cases."""


class Chance(TypedDict):
    value: float | None
    interval: Interval
    n: int  # the cases that have enough samples


class _OverRepeats(TypedDict, total=False):
    """Only where cases were repeated."""

    mean_pass_rate: Chance
    pass_at_k: dict[str, Chance]
    all_pass_at_k: dict[str, Chance]


class Figures(Tally, _OverRepeats):
    flaky: int
    avg_latency: float | None
    p50_latency: float | None
    p95_latency: float | None
    tokens: int | None


class Mean(TypedDict):
    """Of a check's values."""

    mean: float | None
    interval: Interval
    percent: bool


class CheckMean(Mean):
    n: int
    n_scored: int
    signature: str | None


class _Confusion(TypedDict):
    labels: list[str]
    matrix: list[list[int]]


class _ClassScores(TypedDict):
    precision: float | None
    recall: float | None
    f1: float | None
    support: int


class Classification(TypedDict):
    macro_f1: float | None
    interval: Interval
    per_class: dict[str, _ClassScores]
    confusion: _Confusion


class SuiteFigures(Figures):
    version: str | None
    metrics: dict[str, CheckMean]
    classification: Classification | None


class AnsweredCase(TypedDict):
    suite: str
    id: str
    category: str
    tags: list[str]
    critical: bool
    input: Any
    expected: Any
    actual: str | None
    reason: str | None


class Fault(AnsweredCase):
    """A case that did not pass."""

    tool_calls: list[CallRecord]
    passes: int
    repeats: int
    unsupported: NotRequired[list[list[int]]]  # spans of the answer


class Summary(TypedDict):
    level: float
    overall: Figures
    summary: dict[str, SuiteFigures]
    by_category: dict[str, Tally]
    by_tag: dict[str, Tally]
    failures: list[Fault]
    errors: list[Fault]
    flaky: list[Fault]


def tally(outcomes: Iterable[Outcome]) -> Tally:
    statuses = [outcome.status for outcome in outcomes]
    passed, failed = statuses.count("passed"), statuses.count("failed")
    rate = rate_estimate(np.repeat([1.0, 0.0], [passed, failed]))
    return {
        "passed": passed,
        "failed": failed,
        "errors": statuses.count("error"),
        "total": len(statuses),
        "accuracy": rate.value,
        "interval": interval_of(rate),
    }


def has_many_errors(figures: Tally) -> bool:
    """Whether over a tenth of the cases ended in an error, so that the pass rate says little of them all."""
    return 10 * figures["errors"] > figures["total"]


def interval_of(estimate: Estimate) -> Interval:
    interval = estimate.interval(LEVEL)
    return list(interval) if interval else None


def _figures(outcomes: Sequence[Outcome]) -> Figures:
    records = [record for outcome in outcomes for record in outcome.records]
    latencies = latencies_of(outcomes)
    tokens = [record["tokens"] for record in records if record["tokens"] is not None]
    return {
        **tally(outcomes),
        "flaky": sum(outcome.flaky for outcome in outcomes),
        "avg_latency": fmean(latencies) if latencies else None,
        "p50_latency": percentile(latencies, 50),
        "p95_latency": percentile(latencies, 95),
        "tokens": sum(tokens) if tokens else None,
        **_over_repeats(outcomes),
    }


def _over_repeats(outcomes: Sequence[Outcome]) -> _OverRepeats:
    """A repeat in error is no sample, and a case counts for k only if it has k samples."""
    repeats = max(len(outcome.records) for outcome in outcomes)
    if repeats < 2:
        return {}
    samples = np.array([len(outcome.results) for outcome in outcomes])
    passes = np.array([outcome.passes for outcome in outcomes])

    def over_cases(chance: Callable[..., Floats], k: int) -> Chance:
        values = chance(samples[samples >= k], passes[samples >= k], k)
        mean = win_rate_estimate(values, np.arange(len(values)))
        return {"value": mean.value, "interval": interval_of(mean), "n": len(values)}

    sizes = [k for k in range(1, repeats + 1) if k <= _EVERY_K_UP_TO or k in _ROUND_SIZES or k == repeats]
    return {
        "mean_pass_rate": over_cases(pass_at_k, 1),
        "pass_at_k": {str(k): over_cases(pass_at_k, k) for k in sizes},
        "all_pass_at_k": {str(k): over_cases(all_pass_at_k, k) for k in sizes},
    }


def mean_estimate(values: Sequence[float]) -> Estimate:
    if len(values) < 2 or not np.isfinite(values).all():
        return Estimate(fmean(values), len(values)) if values else Estimate(None, 0, "no case was scored")
    blocks = bootstrap_weights(len(values), DEFAULT_RESAMPLES, DEFAULT_SEED)
    means = np.concatenate([weights @ np.array(values) / weights.sum(axis=1) for weights in blocks])
    return Estimate(
        fmean(values), len(values), None, "bootstrap", partial(percentile_interval, means, units=len(values))
    )


def _metric_means(suite: Suite, outcomes: Sequence[Outcome]) -> dict[str, CheckMean]:
    """A case counts once, with the mean of its repeats and turns. A negated check has the value of the plain one."""
    found: dict[str, tuple[Bounded, dict[str, list[float]]]] = {}
    for case, outcome in zip(suite.cases, outcomes, strict=True):
        for check in case.all_checks:
            if isinstance(check, Bounded) and (check.min is not None or check.max is not None):
                entries = (entry for record in outcome.records for entry in record["checks"] if _is_of(check, entry))
                values = [entry["value"] for entry in entries if entry["value"] is not None]
                found.setdefault(check.subject_label, (check, {}))[1][case.id] = values
    means: dict[str, CheckMean] = {}
    for name, (check, by_case) in found.items():
        scored = [fmean(values) for values in by_case.values() if values]
        mean = mean_estimate(scored)
        means[name] = {
            "mean": mean.value,
            "interval": interval_of(mean),
            "n": len(by_case),
            "n_scored": len(scored),
            **check.facts,
        }
    return means


def _is_of(check: Bounded, entry: CheckRecord) -> bool:
    return entry["check"] == (on_turn(check.label, entry["turn"]) if "turn" in entry else check.label)


def _grouped(outcomes: Iterable[Outcome], names: Callable[[Record], Iterable[str]]) -> dict[str, Tally]:
    groups = grouped((name, outcome) for outcome in outcomes for name in names(outcome.records[0]))
    return {name: tally(members) for name, members in sorted(groups.items())}


def _fault(outcome: Outcome) -> Fault:
    record = outcome.example
    fault: Fault = {
        "suite": record["suite"],
        "id": record["id"],
        "category": record["category"],
        "tags": record["tags"],
        "critical": record["critical"],
        "input": record["input"],
        "expected": record["expected"],
        "actual": record["actual"],
        "reason": record["reason"],
        "tool_calls": record["tool_calls"],
        "passes": outcome.passes,
        "repeats": len(outcome.records),
    }
    failed = (entry for entry in record["checks"] if entry["passed"] is False and "turn" not in entry)
    if spans := {span for entry in failed for span in unsupported_spans(entry)}:
        fault["unsupported"] = list(map(list, sorted(spans)))
    return fault


def summarize(suites: Sequence[Suite], outcomes: Mapping[Key, Outcome]) -> Summary:
    by_suite: dict[str, SuiteFigures] = {}
    for suite in suites:
        own = [outcomes[suite.name, case.id] for case in suite.cases]
        by_suite[suite.name] = {
            "version": suite.version,
            **_figures(own),
            "metrics": _metric_means(suite, own),
            "classification": classification(suite, own),
        }
    every = list(outcomes.values())
    return {
        "level": LEVEL,
        "overall": _figures(every),
        "summary": by_suite,
        "by_category": _grouped(every, lambda record: [record["category"]]),
        "by_tag": _grouped(every, lambda record: record["tags"]),
        "failures": [_fault(outcome) for outcome in every if outcome.status == "failed"],
        "errors": [_fault(outcome) for outcome in every if outcome.status == "error"],
        "flaky": [_fault(outcome) for outcome in every if outcome.flaky],
    }


def _label_check(case: Case) -> Exact | None:
    if isinstance(case.expected, list | dict):
        return None
    checks = (check for check in case.checks if isinstance(check, Exact))
    return next(
        (check for check in checks if check.needs_expected and check.field == "output" and not check.negate), None
    )


def _classifies(suite: Suite, labels: Sequence[str]) -> bool:
    """It says so, its name or folder does, or a few short answers recur."""
    if suite.classifies or "classif" in f"{suite.name} {suite.path.parent.name if suite.path else ''}".lower():
        return True
    distinct = set(labels)
    recur = 2 <= len(distinct) <= min(_MOST_CLASSES, len(labels) * 2 / 3)
    return recur and len(labels) == len(suite.cases) and max(map(len, distinct)) <= _LONGEST_LABEL


def classification(suite: Suite, outcomes: Sequence[Outcome]) -> Classification | None:
    """An output is read as its case's check reads it, so the matrix agrees with the passes."""
    labelled = [
        (check, as_text(case.expected).strip() or EMPTY, outcome)
        for case, outcome in zip(suite.cases, outcomes, strict=True)
        if (check := _label_check(case))
    ]
    labels = [label for _, label, _ in labelled]
    if not labels or not _classifies(suite, labels):
        return None
    spellings = {
        check: {check.canonical(label): label for label in reversed(dict.fromkeys(labels))}
        for check in {check for check, _, _ in labelled}
    }
    rows = [
        (
            spellings[check].get(check.canonical((record["actual"] or "").strip() or EMPTY), OTHER),
            spellings[check][check.canonical(label)],
            at,
        )
        for at, (check, label, outcome) in enumerate(labelled)
        for record in outcome.records
        if record["passed"] is not None
    ]
    if not rows:
        return None
    predictions, references, cases = map(list, zip(*rows, strict=True))
    metric = registry.metric("f1", average="macro", labels=sorted(set(references)))
    statistics = measure_all([(metric, Examples(predictions, references))], 1)[0]
    score = Score(statistics, cluster_codes(cases if len(set(cases)) < len(cases) else None, len(cases)))
    interval = score.interval()
    return {
        "macro_f1": score.value,
        "interval": list(interval) if interval else None,
        "per_class": {label: scores for label, scores in score.parts["per_class"].items() if label != OTHER},
        "confusion": score.parts["confusion"],
    }
