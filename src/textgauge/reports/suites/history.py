"""Stored runs for browsing: their history, one case in full, and two outputs with their differences marked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, TypeAlias

from textgauge.data.conversations import attachments, text_of, tool_calls_in, transcript
from textgauge.errors import counted
from textgauge.models.chat import Message, as_text
from textgauge.render.blocks import Block, Cell, Heading, Highlighted, Lines, Number, Report, Series, Table
from textgauge.reports.suites.costs import COST_COLUMN, amount, cost_cells
from textgauge.suites.results import spelled_calls, unsupported_spans
from textgauge.suites.stored import cell_label
from textgauge.text.offsets import Span

Data: TypeAlias = Mapping[str, Any]

_WORDS = {True: "passed", False: "failed", None: "error"}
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


def history_chart(runs: Sequence[Data], suite: str) -> list[Lines]:
    """`runs` come newest first. One that chose cases by tag or category is of other cases, and is not drawn."""
    points = [
        (_label(run), run["model_name"] or "pass rate", pass_rate(figures))
        for run in reversed(runs)
        if (figures := figures_of(run, suite)) and not (run["tags"] or run["categories"])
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
    errors = f", {counted(figures['errors'], 'error')}" * bool(figures["errors"])
    return f"{figures['passed']} of {figures['passed'] + figures['failed']}{errors}"


def history_report(runs: Sequence[Data], suites: Sequence[str]) -> Report:
    blocks: list[Block] = []
    for suite in suites:
        rows: list[list[Cell]] = [
            [
                run["timestamp"].replace("T", " ")[:16],
                run["prompt_version"],
                run["model_name"] or run["model"] or "recorded outputs",
                _passed(figures) + "*" * bool(run["tags"] or run["categories"]),
                pass_rate(figures),
                _WORDS[run["gate"]["passed"]],
            ]
            for run in runs
            if (figures := figures_of(run, suite))
        ]
        columns = ["time (UTC)", "prompt", "model", "passed", "pass rate % [95% interval]", "gate"]
        costs = [run["cost"] and run["cost"]["per_1000_cases"] for run in runs if figures_of(run, suite)]
        notes = ["* Only some tags or categories; not in the chart."] * any(str(row[3]).endswith("*") for row in rows)
        if any(cost is not None for cost in costs):
            columns.append(COST_COLUMN)
            rows = [[*row, cost] for row, cost in zip(rows, cost_cells(costs), strict=True)]
            notes.append("The cost is that of the system's own replies, over all the suites of the run.")
        blocks += [*history_chart(runs, suite), Table(f"Runs of {suite}", columns, rows, notes)] if rows else []
    if faults := [[run["run"], run["state"], run["problem"]["cause"]] for run in runs if run["problem"]]:
        blocks.append(Table("Runs without figures", ["run", "state", "reason"], faults))
    return blocks or ["There are no runs."]


def given(case: Data) -> list[Block]:
    """What a case asks and expects."""
    return [Highlighted(key.title(), as_text(case[key])) for key in ("input", "expected") if case[key] is not None]


def prompt_blocks(messages: Sequence[Message]) -> list[Block]:
    return [Highlighted(f"Prompt, {message['role']} message", _said(message)) for message in messages]


def _said(message: Message) -> str:
    calls = (f"calls {call}" for call in tool_calls_in([message]))
    return "\n".join(filter(None, [text_of(message), *attachments(message), *calls]))


def _attempt(record: Data) -> Iterator[Block]:
    yield (
        "No output arrived."
        if record["actual"] is None
        else Highlighted("Output", record["actual"], unsupported_spans(record), marks_faults=True)
    )
    if record.get("tool_calls") or len(record.get("messages", ())) > 1:
        yield Highlighted("Conversation", transcript(record["messages"]))
    for key, label in (
        ("reasoning", "Reasoning"),
        ("context", "Retrieved context"),
        ("retrieved_ids", "Retrieved ids"),
    ):
        if record.get(key) is not None:
            yield Highlighted(label, as_text(record[key]))
    facts = [] if record["latency"] is None else [f"{record['latency']:.3f} s"]
    facts += [] if record["tokens"] is None else [counted(record["tokens"], "token")]
    facts += [] if record.get("cost") is None else [f"cost {amount(record['cost'])}"]
    facts += ["a stored reply"] * bool(record.get("cached"))
    if rows := [[each["check"], _WORDS[each["passed"]], each["reason"]] for each in record["checks"]]:
        yield Table("", ["check", "result", "reason"], rows, [" · ".join(facts)] * bool(facts))
    elif record["reason"]:
        yield Highlighted("Not checked, because", record["reason"])


def attempts(records: Sequence[Data]) -> Report:
    """Each time that a case was asked: its output and its checks."""
    blocks: list[Block] = []
    for number, record in enumerate(records, 1):
        heading = Heading(f"Repeat {number} of {len(records)}: {_WORDS[record['passed']]}")
        blocks += [*[heading] * (len(records) > 1), *_attempt(record)]
    return blocks


def differences(before: str, after: str) -> tuple[list[Span], list[Span]]:
    """The stretches of each text that the other lacks. Of long texts, all between their common start and end.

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
