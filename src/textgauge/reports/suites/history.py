"""Stored runs for browsing: their history, and two outputs with their differences marked."""

import re
from collections.abc import Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from textgauge.render.blocks import Block, Cell, Highlighted, Lines, Report, Series, Table
from textgauge.reports.suites.costs import COST_COLUMN, cost_cells
from textgauge.reports.suites.rates import pass_rate, with_errors
from textgauge.suites.diff import PairedCase, Side
from textgauge.suites.history import Entry, Finished, Started
from textgauge.suites.results import STATUS, spelled_calls
from textgauge.suites.stored import cell_label
from textgauge.suites.summary import Tally, has_many_errors
from textgauge.text.offsets import Span

_PIECES = re.compile(r"\w+|\s+|.")
_MOST_COMPARED = 1000  # pieces on a side, since comparing takes quadratic time


class _Run(NamedTuple):
    """A finished run, with the figures of one of its suites."""

    started: Started
    finished: Finished
    figures: Tally

    @property
    def is_drawn(self) -> bool:
        """One that left cases out, or lost many to errors, is of other cases."""
        return not (self.started.tags or self.started.categories or has_many_errors(self.figures))


def _runs_of(entries: Sequence[Entry], suite: str) -> list[_Run]:
    return [
        _Run(entry.started, entry.finished, figures)
        for entry in entries
        if entry.started and entry.finished and (figures := entry.figures(suite))
    ]


def _label(run: Started) -> str:
    name = cell_label(run.model_name, run.prompt_version) if run.model_name else run.prompt_version
    return f"{name}, {datetime.fromisoformat(run.timestamp):%d %b %H:%M}"


def history_chart(entries: Sequence[Entry], suite: str) -> list[Lines]:
    """`entries` come newest first."""
    has_names = any(entry.started and entry.started.model_name for entry in entries)
    unnamed = "other runs" if has_names else "pass rate"
    points = [
        (_label(run.started), run.started.model_name or unnamed, pass_rate(run.figures))
        for run in reversed(_runs_of(entries, suite))
        if run.is_drawn
    ]
    if not points:
        return []
    labels, models, _ = zip(*points, strict=True)
    # The cells of a matrix are not steps in time, so no line leads from one model to another.
    series = [
        Series(model, [rate if own == model else None for _, own, rate in points]) for model in dict.fromkeys(models)
    ]
    return [Lines(suite, labels, series, "pass rate %, with its 95% interval", reach=(0, 1))]


def _passed(figures: Tally) -> str:
    return with_errors(f"{figures['passed']} of {figures['passed'] + figures['failed']}", figures)


def _runs_table(runs: Sequence[_Run], suite: str) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "time (UTC)": [run.started.timestamp.replace("T", " ")[:16] for run in runs],
        "prompt": [run.started.prompt_version for run in runs],
        "model": [run.started.model_name or run.started.model or "recorded outputs" for run in runs],
        "passed": [_passed(run.figures) + ("" if run.is_drawn else "*") for run in runs],
        "pass rate % [95% interval]": [pass_rate(run.figures) for run in runs],
        "gate": [STATUS[run.finished.gate["passed"]] for run in runs],
    }
    notes = []
    if not all(run.is_drawn for run in runs):
        notes.append("* Only some tags or categories, or errors in over a tenth; not in the chart.")
    costs = [run.finished.cost["per_1000_cases"] if run.finished.cost else None for run in runs]
    if any(cost is not None for cost in costs):
        columns[COST_COLUMN] = cost_cells(costs)
        notes.append("The cost is that of the system's own replies, over all the suites of the run.")
    return Table(f"Runs of {suite}", list(columns), list(zip(*columns.values(), strict=True)), notes)


def history_report(entries: Sequence[Entry], suites: Sequence[str]) -> Report:
    blocks: list[Block] = []
    for suite in suites:
        if own := [entry for entry in entries if entry.figures(suite)]:
            blocks += [*history_chart(own, suite), _runs_table(_runs_of(own, suite), suite)]
    if faults := [[entry.name, entry.state, entry.problem.cause] for entry in entries if entry.problem]:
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


def both_sides(case: PairedCase) -> tuple[Report, Report]:
    """A case of a diff, before and after."""
    before, after = case["before"], case["after"]
    old, new = (side["actual"] if side else None for side in (before, after))
    lost, gained = ([], []) if old is None or new is None else differences(old, new)
    return _side("Before", before, lost), _side("After", after, gained)


def _side(when: str, side: Side | None, spans: Sequence[Span]) -> Report:
    if side is None:
        return [f"{when}: this run does not have the case."]
    label, text = f"{when}: {side['status']}", side["actual"]
    blocks: list[Block] = [f"{label}, with no output." if text is None else Highlighted(label, text, spans)]
    if side.get("tool_calls"):
        blocks.append(Highlighted("Tool calls", spelled_calls(side["tool_calls"])))
    if side["status"] != "passed" and side["reason"]:
        blocks.append(side["reason"])
    return blocks
