"""Charts of production feedback: over time, by version, and the changes that were tested."""

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import pairwise

from textgauge.core.to_json import write_level
from textgauge.feedback.changes import Change
from textgauge.feedback.report import FeedbackReport
from textgauge.feedback.summary import Summary
from textgauge.render.blocks import Bars, Chart, Lines, Number, Series
from textgauge.reports.plots import bars, panels
from textgauge.stats.estimate import Estimate


def outcome_label(report: FeedbackReport, outcome: str) -> str:
    return "thumbs up %" if outcome == "thumbs" else f"{outcome} %" if outcome in report.rates else outcome


def outcome_figure(report: FeedbackReport, outcome: str, estimate: Estimate) -> Number | None:
    return Number(estimate.value, outcome in report.rates, estimate.interval(report.level)) if estimate.n else None


def change_figure(report: FeedbackReport, outcome: str, change: Change) -> Number | None:
    if change.delta is None:
        return None
    return Number(change.delta, outcome in report.rates, change.interval(report.level), signed=True)


def _axis(report: FeedbackReport, subject: str) -> str:
    return f"{subject}, {write_level(report.level)} intervals"


def outcome_charts(report: FeedbackReport) -> list[Bars]:
    """Only the rates, since each mean has a scale of its own."""
    rates = {name: outcome_figure(report, name, report.outcomes[name]) for name in report.rates}
    values = {outcome_label(report, name): number for name, number in rates.items()}
    return bars("Rates", values, axis=_axis(report, "per cent"), reach=(0, 1))


def _with_gaps(groups: Mapping[str, Summary]) -> dict[int, Summary | None]:
    """By day number. The first and the last day of each silence are there too, so that no line crosses it."""
    days: dict[int, Summary | None] = {date.fromisoformat(day).toordinal(): part for day, part in groups.items()}
    silent = {day for before, after in pairwise(sorted(days)) if after > before + 1 for day in (before + 1, after - 1)}
    return {day: days.get(day) for day in sorted(days.keys() | silent)}


def _over_time(report: FeedbackReport, groups: Mapping[str, Summary]) -> Iterator[Lines]:
    parts = _with_gaps(groups)
    positions, days = list(parts), [date.fromordinal(day).isoformat() for day in parts]
    for name in report.outcomes:
        label = outcome_label(report, name)
        values = [outcome_figure(report, name, part.outcomes[name]) if part else None for part in parts.values()]
        if any(values):
            axis = f"{write_level(report.level)} intervals as a band"
            yield Lines(f"{label} by day", days, [Series("", values)], axis, positions)
    counts = [
        Series(
            name.replace("_", " "), [Number(getattr(part, name) if part else 0, digits=0) for part in parts.values()]
        )
        for name in ("interactions", "with_feedback")
    ]
    yield Lines("Interactions by day", days, counts, "", positions, reach=(0, 5))
    if report.latency.n:
        percentiles = {"median": "p50", "95th percentile": "p95"}
        waits = [
            Series(name, [Number(getattr(part.latency, key)) if part else None for part in parts.values()])
            for name, key in percentiles.items()
        ]
        yield Lines("Latency by day", days, waits, "", positions, reach=(0, 0))
    if report.cost.n:
        costs = [Number(part.cost.total if part else 0) for part in parts.values()]
        yield Lines("Cost by day", days, [Series("", costs)], "", positions, (0, 0))


def slice_charts(report: FeedbackReport, by: str, groups: Mapping[str, Summary]) -> Iterator[Chart]:
    if len(groups) < 2:
        return
    if by == "day":
        yield from _over_time(report, groups)
        return
    sizes = {name: part.interactions for name, part in groups.items()}
    for outcome in report.outcomes:
        label = outcome_label(report, outcome)
        values = {name: outcome_figure(report, outcome, part.outcomes[outcome]) for name, part in groups.items()}
        yield from bars(f"{label} by {by}", values, sizes, axis=_axis(report, label), dots=True)


def change_charts(report: FeedbackReport, changes: Mapping[str, Mapping[str, Change]], before: str) -> Iterator[Bars]:
    """`changes` is by what is compared with `before`, then by outcome."""
    outcomes = {outcome_label(report, name): name for name in report.outcomes}
    measures = {
        label: {after: change_figure(report, name, own[name]) for after, own in changes.items() if name in own}
        for label, name in outcomes.items()
    }
    scales = {label: name in report.rates or name for label, name in outcomes.items()}
    for labels, after, values in panels(measures, scales):
        title = f"{labels[0]}: difference from {before}" if after is None else f"{after} minus {before}"
        axis = _axis(report, "difference in points" if outcomes[labels[0]] in report.rates else "difference")
        yield from bars(title, values, axis=axis, dots=True, line=0)
