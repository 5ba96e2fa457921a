"""Stored runs for browsing: their history, and two outputs with their differences marked."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, TypeAlias

from textgauge.errors import counted
from textgauge.render.blocks import Block, Cell, Highlighted, Lines, Number, Report, Series, Table
from textgauge.reports.suites.costs import COST_COLUMN, cost_cells
from textgauge.suites.results import STATUS, spelled_calls
from textgauge.suites.stored import cell_label
from textgauge.suites.summary import has_many_errors
from textgauge.text.offsets import Span

Data: TypeAlias = Mapping[str, Any]

_PIECES = re.compile(r"\w+|\s+|.")
_MOST_COMPARED = 1000  # pieces on a side, since comparing takes quadratic time


def pass_rate(figures: Data) -> Number:
    return Number(figures["accuracy"], True, figures["interval"])


def figures_of(run: Data, suite: str | None) -> Data | None:
    """Of one suite, or of all. None for a run that has no report."""
    figures: Data | None = run["overall"] and (run["overall"] if suite is None else run["summary"].get(suite))
    return figures


def _label(run: Data) -> str:
    name = cell_label(run["model_name"], run["prompt_version"]) if run["model_name"] else run["prompt_version"]
    return f"{name}, {datetime.fromisoformat(run['timestamp']):%d %b %H:%M}"


def passed_of_all(figures: Data) -> str:
    """For a headline where cases ended in an error, since the pass rate leaves those out."""
    return f"{figures['passed']:,} of {figures['total']:,}"


def _is_partial(run: Data) -> bool:
    return bool(run["tags"] or run["categories"])


def history_chart(runs: Sequence[Data], suite: str) -> list[Lines]:
    """`runs` come newest first. One that left cases out, or lost many to errors, is of other cases and is not drawn."""
    unnamed = "other runs" if any(run["model_name"] for run in runs) else "pass rate"
    points = [
        (_label(run), run["model_name"] or unnamed, pass_rate(figures))
        for run in reversed(runs)
        if (figures := figures_of(run, suite)) and not _is_partial(run) and not has_many_errors(figures)
    ]
    if not points:
        return []
    labels, models, _ = zip(*points, strict=True)
    # The cells of a matrix are not steps in time, so no line leads from one model to another.
    series = [
        Series(model, [rate if own == model else None for _, own, rate in points]) for model in dict.fromkeys(models)
    ]
    return [Lines(suite, labels, series, "pass rate %, with its 95% interval", reach=(0, 1))]


def _passed(figures: Data) -> str:
    checked = f"{figures['passed']} of {figures['passed'] + figures['failed']}"
    return f"{checked}, {counted(figures['errors'], 'error')}" if figures["errors"] else checked


def _runs_table(runs: Sequence[Data], suite: str) -> Table:
    tallies = [run["summary"][suite] for run in runs]
    undrawn = [_is_partial(run) or has_many_errors(figures) for run, figures in zip(runs, tallies, strict=True)]
    columns: dict[str, Sequence[Cell]] = {
        "time (UTC)": [run["timestamp"].replace("T", " ")[:16] for run in runs],
        "prompt": [run["prompt_version"] for run in runs],
        "model": [run["model_name"] or run["model"] or "recorded outputs" for run in runs],
        "passed": [_passed(figures) + ("*" if star else "") for figures, star in zip(tallies, undrawn, strict=True)],
        "pass rate % [95% interval]": list(map(pass_rate, tallies)),
        "gate": [STATUS[run["gate"]["passed"]] for run in runs],
    }
    notes = ["* Only some tags or categories, or errors in over a tenth; not in the chart."] if any(undrawn) else []
    costs = [run["cost"] and run["cost"]["per_1000_cases"] for run in runs]
    if any(cost is not None for cost in costs):
        columns[COST_COLUMN] = cost_cells(costs)
        notes.append("The cost is that of the system's own replies, over all the suites of the run.")
    return Table(f"Runs of {suite}", list(columns), list(zip(*columns.values(), strict=True)), notes)


def history_report(runs: Sequence[Data], suites: Sequence[str]) -> Report:
    blocks: list[Block] = []
    for suite in suites:
        if own := [run for run in runs if figures_of(run, suite)]:
            blocks += [*history_chart(own, suite), _runs_table(own, suite)]
    if faults := [[run["run"], run["state"], run["problem"]["cause"]] for run in runs if run["problem"]]:
        blocks.append(Table("Runs without figures", ["run", "state", "reason"], faults))
    return blocks or ["There are no runs."]


def differences(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """The spans of each text that the other lacks. Of long texts, all between their common start and end.

    >>> [[(span.start, span.end) for span in side] for side in differences("in 30 days", "in 90 days or so")]
    [[(3, 5)], [(3, 5), (10, 16)]]
    """
    old, new = _PIECES.findall(before), _PIECES.findall(after)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    changes = [(0, len(middles[0]), 0, len(middles[1]))]
    if max(map(len, middles)) <= _MOST_COMPARED:
        matcher = SequenceMatcher(str.isspace, *middles)
        changes = [change[1:] for change in matcher.get_opcodes() if change[0] != "equal"]
    starts, later_starts = (list(accumulate(map(len, side), initial=0))[head:] for side in (old, new))
    return (
        [Span(starts[start], starts[end]) for start, end, _, _ in changes if start < end],
        [Span(later_starts[start], later_starts[end]) for _, _, start, end in changes if start < end],
    )


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def both_sides(case: Data) -> dict[str, Report]:
    """For a case of a diff: its "before" and its "after"."""
    texts = [case[name] and case[name]["actual"] for name in ("before", "after")]
    marks = ([], []) if None in texts else differences(*texts)
    sides: dict[str, Report] = {}
    for name, text, spans in zip(("before", "after"), texts, marks, strict=True):
        if (side := case[name]) is None:
            sides[name] = [f"{name.title()}: this run does not have the case."]
            continue
        label = f"{name.title()}: {side['status']}"
        output = f"{label}, with no output." if text is None else Highlighted(label, text, spans)
        calls = [Highlighted("Tool calls", spelled_calls(side["tool_calls"]))] if side.get("tool_calls") else []
        sides[name] = [output, *calls, *([side["reason"]] if side["status"] != "passed" and side["reason"] else [])]
    return sides
