"""The report on production feedback, with its charts: over time, by version, and of the changes that were tested."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import date
from itertools import pairwise

from textgauge.core.to_json import jsonable
from textgauge.errors import counted
from textgauge.feedback.changes import Change, Split, Versions, Windows
from textgauge.feedback.directions import how_to_declare
from textgauge.feedback.report import FeedbackReport, as_data
from textgauge.feedback.traffic import UNNAMED, OutcomeEstimate, Summary
from textgauge.render.blocks import Bars, Block, Cell, Chart, Lines, Number, Report, Series, Table, Verdict
from textgauge.render.records import Record, with_summary
from textgauge.reports.estimates import p_cell
from textgauge.reports.plots import bars, panels
from textgauge.rounding import write_level, write_percent
from textgauge.stats.estimate import Estimate
from textgauge.stats.significance import POWER

_TEST_COLUMNS = ("difference", "p", "p (Holm)", "detectable", "verdict")
_DETECTABLE = (
    f"Detectable: the smallest true difference that this much feedback shows {write_level(POWER)} of the time."
)


def feedback_report(report: FeedbackReport) -> Report:
    share = f" ({write_percent(report.with_feedback / report.interactions)})" if report.interactions else ""
    users = f" from {counted(report.users, 'user')}" if report.users else ""
    blocks: list[Block] = [
        f"{counted(report.interactions, 'interaction')}{users}; {report.with_feedback} got feedback{share}."
    ]
    if report.outcomes:
        blocks += [_outcomes_table(report), *outcome_charts(report)]
    slices = {by: groups for by, groups in report.slices.items() if groups.keys() - {UNNAMED}}
    for by, groups in slices.items():
        blocks += [*slice_charts(report, by, groups), _slice_table(report, by, groups)]
    if report.latency.n or report.cost.n or report.tokens.n:
        blocks.append(_spending_table(report, slices))
    if report.split:
        blocks.append(_split_table(report.split))
    if report.versions and report.outcomes:
        blocks.append(_versions_table(report, report.versions))
        blocks += change_charts(report, report.versions.changes, report.versions.control)
    if report.windows:
        dropped = ", ".join(report.windows.dropped)
        outcome = f"Gate failed: significantly worse in {dropped}." if dropped else "Gate passed: no significant drop."
        blocks += [
            _windows_table(report, report.windows),
            *change_charts(report, {"Recent": report.windows.changes}, "baseline"),
            Verdict(outcome, not dropped),
            outcome,
        ]
    return blocks


def _outcomes_table(report: FeedbackReport) -> Table:
    rows: list[list[Cell]] = [
        [outcome_label(report, name), outcome_figure(report, name, outcome), outcome.n, outcome.users]
        for name, outcome in report.outcomes.items()
    ]
    title = f"Outcomes, with {write_level(report.level)} intervals clustered by user"
    lower = [name for name, higher_is_better in report.directions.items() if higher_is_better is False]
    notes = [f"Lower is better for {', '.join(lower)}."] if lower else []
    return Table(title, ["outcome", "value", "n", "users"], rows, [*notes, *_undeclared(report)])


def _undeclared(report: FeedbackReport) -> list[str]:
    names = [name for name, higher_is_better in report.directions.items() if higher_is_better is None]
    if not names:
        return []
    return [
        f"Not gated, and never called better or worse: {', '.join(names)}. To change that, " + how_to_declare(names[0])
    ]


def _slice_table(report: FeedbackReport, by: str, groups: Mapping[str, Summary]) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            part.interactions,
            part.with_feedback,
            *(outcome_figure(report, *outcome) for outcome in part.outcomes.items()),
        ]
        for name, part in groups.items()
    ]
    columns = [by, "interactions", "with feedback", *(outcome_label(report, name) for name in report.outcomes)]
    return Table(f"By day ({report.timezone})" if by == "day" else f"By {by}", columns, rows)


def _spending_table(report: FeedbackReport, slices: Mapping[str, Mapping[str, Summary]]) -> Table:
    def figures(part: Summary) -> dict[str, Cell]:
        latency = {f"latency {name}": getattr(part.latency, name) for name in ("p50", "p90", "p95", "p99")}
        numbers = {name: Number(value) for name, value in latency.items()} | {
            "total cost": Number(part.cost.total),
            "mean cost": Number(part.cost.mean, digits=6),
            "mean tokens": Number(part.tokens.mean, digits=0),
        }
        return {name: number for name, number in numbers.items() if number.value is not None}

    parts = {f"{by} {name}": part for by in ("version", "model") for name, part in slices.get(by, {}).items()}
    columns = list(figures(report))
    rows = [[name, *map(figures(part).get, columns)] for name, part in {"all": report, **parts}.items()]
    known = {"latency": report.latency.n, "cost": report.cost.n, "tokens": report.tokens.n}
    notes = [f"Only {n} interactions give their {name}." for name, n in known.items() if 0 < n < report.interactions]
    return Table("Latency and cost", ["", *columns], rows, notes)


def _split_table(split: Split) -> Table:
    rows: list[list[Cell]] = [
        [name, Number(share, True), Number(split.observed[name], True)] for name, share in split.declared.items()
    ]
    verdict = "NOT as declared" if split.mismatch else "no sign of a mismatch"
    title = f"Split of {counted(split.users, 'user')}: {verdict} (p = {split.p_value:.2g})"
    return Table(title, ["version", "declared %", "observed %"], rows)


def _change_cells(report: FeedbackReport, outcome: str, change: Change) -> list[Cell]:
    percent = outcome in report.rates
    return [
        outcome_label(report, outcome),
        *(Number(side.value, percent) if side.n else None for side in (change.before, change.after)),
        change_figure(report, outcome, change),
        *(None if p is None else p_cell(p) for p in (change.p_value, change.p_adjusted)),
        None if change.detectable is None else Number(change.detectable, percent),
        change.verdict,
    ]


def _versions_table(report: FeedbackReport, versions: Versions) -> Table:
    rows = [
        [version, *_change_cells(report, *change)]
        for version, changes in versions.changes.items()
        for change in changes.items()
    ]
    columns = ["version", "outcome", "control", "this", *_TEST_COLUMNS]
    return Table(f"Against version {versions.control}", columns, rows, [_DETECTABLE])


def _windows_table(report: FeedbackReport, windows: Windows) -> Table:
    notes = [
        f"{name}: {counted(window.interactions, 'interaction')} from {window.start[:19]}Z to {window.end[:19]}Z."
        for name, window in (("Baseline", windows.baseline), ("Recent", windows.recent))
    ]
    rows = [_change_cells(report, *change) for change in windows.changes.items()]
    columns = ["outcome", "baseline", "recent", *_TEST_COLUMNS]
    return Table("Recent against baseline", columns, rows, [*notes, _DETECTABLE, *_undeclared(report)])


def feedback_records(report: FeedbackReport) -> Iterator[Record]:
    """A record per slice and outcome. The first also has the comparisons."""
    parts = {"split": report.split, "versions": report.versions, "windows": report.windows}
    comparisons = {name: jsonable(as_data(part, report.level)) for name, part in parts.items() if part}
    return with_summary(_slice_records(report), comparisons)


def _slice_records(report: FeedbackReport) -> Iterator[Record]:
    slices = [(by, name, part) for by, groups in report.slices.items() for name, part in groups.items()]
    for by, name, part in [(None, None, report), *slices]:
        counts = {"by": by, "slice": name, "interactions": part.interactions, "with_feedback": part.with_feedback}
        measures = {"latency": asdict(part.latency), "cost": asdict(part.cost), "tokens": asdict(part.tokens)}
        spending = {
            f"{measure}_{key}": value for measure, figures in measures.items() for key, value in figures.items()
        }
        for outcome, estimate in part.outcomes.items() or [("", OutcomeEstimate.of(None))]:
            low, high = estimate.interval(report.level) or (None, None)
            figures = {"value": estimate.value, "low": low, "high": high, "n": estimate.n, "users": estimate.users}
            yield {**counts, "outcome": outcome, **figures, **spending}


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
        Series(label, [Number(getattr(part, key) if part else 0, digits=0) for part in parts.values()])
        for label, key in (("interactions", "interactions"), ("with feedback", "with_feedback"))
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
