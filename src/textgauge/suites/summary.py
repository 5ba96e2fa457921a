"""The figures of a run: pass rates with their intervals, latencies, and the means of the metric checks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from textgauge.stats.estimate import Estimate, rate_estimate
from textgauge.stats.intervals import percentile_interval
from textgauge.stats.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, bootstrap_weights
from textgauge.suites.case import Suite
from textgauge.suites.checks.base import Bounded
from textgauge.suites.classification import classification
from textgauge.suites.results import Key, Outcome, Record

LEVEL = 0.95
_SHOWN = ("suite", "id", "category", "tags", "critical", "input", "expected", "actual", "reason")


def tally(outcomes: Iterable[Outcome]) -> dict[str, Any]:
    """`total` counts every case, and `accuracy` those that passed or failed."""
    statuses = [outcome.status for outcome in outcomes]
    passed, failed = statuses.count("passed"), statuses.count("failed")
    counts = {"passed": passed, "failed": failed, "errors": statuses.count("error"), "total": len(statuses)}
    return counts | stored_estimate("accuracy", rate_estimate(np.repeat([1.0, 0.0], [passed, failed])))


def stored_estimate(name: str, estimate: Estimate) -> dict[str, Any]:
    """As a report holds it."""
    interval = estimate.interval(LEVEL)
    return {name: estimate.value, "interval": interval and list(interval)}


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    records = [record for outcome in outcomes for record in outcome.records]
    latencies = [record["latency"] for record in records if record["latency"] is not None]
    median, tail = np.percentile(latencies, [50, 95]).tolist() if latencies else (None, None)
    tokens = [record["tokens"] for record in records if record["tokens"] is not None]
    return tally(outcomes) | {
        "flaky": sum(outcome.flaky for outcome in outcomes),
        "avg_latency": fmean(latencies) if latencies else None,
        "p50_latency": median,
        "p95_latency": tail,
        "tokens": sum(tokens) if tokens else None,
    }


def _mean(values: Sequence[float]) -> Estimate:
    if len(values) < 2 or not np.isfinite(values).all():
        return Estimate(fmean(values), len(values)) if values else Estimate(None, 0, "no case was scored")
    blocks = bootstrap_weights(len(values), DEFAULT_RESAMPLES, DEFAULT_SEED)
    means = np.concatenate([weights @ np.array(values) / weights.sum(axis=1) for weights in blocks])
    return Estimate(
        fmean(values), len(values), None, "bootstrap", partial(percentile_interval, means, units=len(values))
    )


def _metric_means(suite: Suite, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """A case counts once, with the mean of its repeats. A negated check has the value of the plain one."""
    found: dict[str, tuple[Bounded, dict[str, list[float]]]] = {}
    for case, outcome in zip(suite.cases, outcomes, strict=True):
        for check in case.checks:
            if isinstance(check, Bounded) and (check.min is not None or check.max is not None):
                entries = (
                    each for record in outcome.records for each in record["checks"] if each["check"] == check.label
                )
                values = [each["value"] for each in entries if each["value"] is not None]
                found.setdefault(check.subject_label, (check, {}))[1][case.id] = values
    means = {}
    for name, (check, by_case) in found.items():
        scored = [fmean(values) for values in by_case.values() if values]
        counts = {"n": len(by_case), "n_scored": len(scored)}
        means[name] = stored_estimate("mean", _mean(scored)) | counts | check.facts
    return means


def _grouped(outcomes: Iterable[Outcome], names: Callable[[Record], Iterable[str]]) -> dict[str, Any]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        for name in names(outcome.records[0]):
            groups.setdefault(name, []).append(outcome)
    return {name: tally(members) for name, members in sorted(groups.items())}


def _listed(outcomes: Iterable[Outcome]) -> list[dict[str, Any]]:
    return [
        {name: each.example[name] for name in _SHOWN} | {"passes": each.passes, "repeats": len(each.records)}
        for each in outcomes
    ]


def summarize(suites: Sequence[Suite], outcomes: Mapping[Key, Outcome]) -> dict[str, Any]:
    summary = {}
    for suite in suites:
        own = [outcomes[suite.name, case.id] for case in suite.cases]
        summary[suite.name] = {
            "version": suite.version,
            **_figures(own),
            "metrics": _metric_means(suite, own),
            "classification": classification(suite, own),
        }
    every = list(outcomes.values())
    return {
        "level": LEVEL,
        "overall": _figures(every),
        "summary": summary,
        "by_category": _grouped(every, lambda record: [record["category"]]),
        "by_tag": _grouped(every, lambda record: record["tags"]),
        "failures": _listed(each for each in every if each.status == "failed"),
        "errors": _listed(each for each in every if each.status == "error"),
        "flaky": _listed(each for each in every if each.flaky),
    }
