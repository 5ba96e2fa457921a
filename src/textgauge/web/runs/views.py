"""What the Runs page shows: the history, a matrix, one run with its cases, and two runs side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict, TypeVar, get_args

from textgauge.data.conversations import Message
from textgauge.errors import counted, shown
from textgauge.models.chat import as_text
from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Report, Table
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.reports.suites.case import attempt, described, given, is_conversation, prompt_blocks
from textgauge.reports.suites.changes import cost_changes, describe_test, describe_unpaired, score_changes
from textgauge.reports.suites.costs import amount
from textgauge.reports.suites.history import both_sides, differences, history_chart
from textgauge.reports.suites.matrix import cost_for_sorting, matrix_report
from textgauge.reports.suites.rates import pass_rate, passed_of_all, with_errors
from textgauge.reports.suites.run import baseline_headline, run_report
from textgauge.suites.diff import CHANGES, ComparedRuns, Diff, Group, PairedCase, PairedTest, with_status
from textgauge.suites.gate import Decision
from textgauge.suites.history import Entry, ListedRun, OpenRun, Problem, described_problem
from textgauge.suites.matrix import MatrixReport, Row
from textgauge.suites.results import STATUS, Key, Outcome, Record
from textgauge.suites.runner import RunReport
from textgauge.suites.stored import Stored
from textgauge.suites.stored_matrices import StoredMatrix, matrix_by_run, run_before
from textgauge.suites.summary import Tally, tally
from textgauge.web.problems import NotFoundError

T = TypeVar("T")

PER_PAGE = 25
_MOST_CHARTS = 6
_PREVIEW = 200

Status: TypeAlias = Literal["passed", "failed", "error", "flaky"]


class Paging(TypedDict):
    n: int
    page: int
    pages: int


def paged(items: Sequence[T], page: int) -> tuple[Sequence[T], Paging]:
    """A page past the end is the last one, since a list can shrink under a saved link."""
    pages = max(math.ceil(len(items) / PER_PAGE), 1)
    page = min(page, pages)
    return items[(page - 1) * PER_PAGE : page * PER_PAGE], {"n": len(items), "page": page, "pages": pages}


def chosen_runs(entries: list[Entry], suite: str | None, model: str | None) -> tuple[list[Entry], list[str]]:
    """The runs, and their suites with the latest first. A run that cannot say what it was of is always listed."""
    runs = [
        entry
        for entry in entries
        if not entry.started or ((suite is None or suite in entry.suites) and model in (None, entry.started.model))
    ]
    return runs, list(dict.fromkeys(name for run in runs for name in run.suites if suite in (None, name)))


class _Rate(TypedDict):
    figure: str
    range: str


def _rate(figures: Tally | None) -> _Rate | None:
    if figures is None:
        return None
    if figures["errors"]:
        return {"figure": passed_of_all(figures), "range": ""}
    return {"figure": f"{pass_rate(figures).figure(None)}%", "range": pass_rate(figures).range(None)}


def _rate_tile(when: str, figures: Tally) -> Tile:
    """A rate of the checked cases alone would make a run that crashed look perfect."""
    if figures["errors"]:
        return Tile(f"Passed {when}".strip(), passed_of_all(figures), f"{figures['errors']:,} ended in an error")
    rate = pass_rate(figures)
    note = f"{passed_of_all(figures)}; 95% interval {rate.range(None)}"
    return Tile(f"Pass rate {when}".strip(), rate, note)


def _rate_cell(figures: Tally | None) -> Cell:
    if figures and figures["errors"]:
        return with_errors(passed_of_all(figures), figures)
    return pass_rate(figures) if figures else None


def _critical(run: Stored, keys: Sequence[Key]) -> list[str]:
    count = sum(run.outcomes[key].critical for key in keys)
    return [f"{count:,} critical"] if count else []


def _cost(per_1000_cases: float | None) -> str | None:
    return None if per_1000_cases is None else f"costs {amount(per_1000_cases)} per 1,000 cases"


def _cost_of_run(run: Entry) -> str | None:
    return _cost(run.finished.cost["per_1000_cases"]) if run.finished and run.finished.cost else None


class _ListedMatrix(TypedDict):
    matrix: str
    problem: Problem | None
    timestamp: str | None
    cells: list[str]
    best: list[str]
    tied: list[str]
    gate: Decision | None


class _HistoryHtml(TypedDict):
    charts: str
    uncharted: list[str]
    rates: list[_Rate | None]
    costs: list[str | None]


class HistoryView(Paging):
    runs: list[ListedRun]
    matrices: list[_ListedMatrix]
    choices: dict[str, list[str]]  # by filter
    html: _HistoryHtml


def _listed_matrix(matrix: StoredMatrix) -> _ListedMatrix:
    report = matrix.report
    return {
        "matrix": matrix.name,
        "problem": described_problem(matrix.problem),
        "timestamp": report["timestamp"] if report else None,
        "cells": [cell["cell"] for cell in matrix.cells],
        "best": [cell["cell"] for cell in matrix.cells if cell["rank"] == 1],
        "tied": [cell["cell"] for cell in matrix.cells if cell["tied_with_best"] and cell["rank"] != 1],
        "gate": report["gate"] if report else None,
    }


def _has_cell(matrix: StoredMatrix, suite: str | None, model: str | None) -> bool:
    return any((suite is None or suite in cell["summary"]) and model in (None, cell["model"]) for cell in matrix.cells)


def history(
    entries: list[Entry], matrices: Sequence[StoredMatrix], suite: str | None, model: str | None, page: int
) -> HistoryView:
    runs, suites = chosen_runs(entries, suite, model)
    listed, paging = paged(runs, page)
    charts = [chart for name in suites[:_MOST_CHARTS] for chart in history_chart(runs, name)]
    return {
        "runs": [run.to_dict() for run in listed],
        **paging,
        "matrices": [_listed_matrix(own) for own in matrices if own.problem or _has_cell(own, suite, model)],
        "choices": {
            "suite": sorted({name for entry in entries for name in entry.suites}),
            "model": sorted({entry.started.model for entry in entries if entry.started and entry.started.model}),
        },
        "html": {
            "charts": write_blocks(charts),
            "uncharted": suites[_MOST_CHARTS:],
            "rates": [_rate(run.figures(suite)) for run in listed],
            "costs": list(map(_cost_of_run, listed)),
        },
    }


class _ReportHtml(TypedDict):
    head: str
    report: str


class MatrixView(MatrixReport):
    matrix: str
    html: _ReportHtml


class RunView(ListedRun):
    previous: str | None
    matrix: str | None
    html: _ReportHtml


def _cell_tile(name: str, cell: Row) -> Tile:
    rate = passed_of_all(cell) if cell["errors"] else f"{pass_rate(cell).figure(None)}%"
    cost = _cost(cell["cost_per_1000_cases"])
    gate = [f"its gate failed: {reason}" for reason in cell["gate"]["reasons"][:1]]
    return Tile(name, cell["cell"], " · ".join(filter(None, [f"{rate} passed", cost, *gate])))


def matrix(name: str, report: MatrixReport) -> MatrixView:
    tied = sorted((cell for cell in report["cells"] if cell["tied_with_best"]), key=cost_for_sorting)
    best = [cell for cell in tied if cell["rank"] == 1]
    tiles = [_cell_tile("Highest pass rate" + (", shared" if len(best) > 1 else ""), cell) for cell in best[:1]]
    if best and cost_for_sorting(tied[0]) < cost_for_sorting(best[0]):
        tiles.append(_cell_tile("Cheapest that the test cannot tell from it", tied[0]))
    head = (write_tiles(tiles) if tiles else "") + write_blocks([], report["warnings"])
    return {"matrix": name, **report, "html": {"head": head, "report": write_blocks(matrix_report(report))}}


def report(entry: Entry, run: OpenRun, entries: list[Entry], matrices: Sequence[StoredMatrix]) -> RunView:
    overall, headline = run.report["overall"], baseline_headline(run.report)
    failed = _critical(run.stored, with_status(run.stored, "failed"))
    errors = _critical(run.stored, with_status(run.stored, "error"))
    if overall["flaky"]:
        failed.append(f"{overall['flaky']:,} flaky")
    if overall["errors"]:
        errors.append("neither passed nor failed")
    tiles = [
        _rate_tile("", overall),
        Tile("Failed", f"{overall['failed']:,}", ", ".join(failed)),
        Tile("Errors", f"{overall['errors']:,}", ", ".join(errors)),
    ]
    against = [f"Against its baseline. {headline}"] if headline else []
    head = write_tiles(tiles) + write_blocks(against, run.report["warnings"])
    matrix_of = matrix_by_run(matrices)
    before = run_before(entry, entries, matrix_of)
    return {
        **entry.to_dict(),
        "previous": before.name if before else None,
        "matrix": matrix_of.get(entry.name),
        "html": {"head": head, "report": write_blocks(run_report(run.report))},
    }


class _ListedCase(TypedDict):
    suite: str
    id: str
    category: str
    tags: list[str]
    critical: bool
    reason: str | None
    status: str
    flaky: bool
    passes: int
    repeats: int


class _CasesTally(Tally):
    flaky: int


class _CasesHtml(TypedDict):
    summary: str
    previews: list[str]


class CasesView(Paging):
    cases: list[_ListedCase]
    overall: _CasesTally
    choices: dict[str, list[str]]  # by filter
    html: _CasesHtml


def _has(outcome: Outcome, status: Status) -> bool:
    return outcome.flaky if status == "flaky" else outcome.status == status


def _described(outcome: Outcome) -> _ListedCase:
    record = outcome.example
    return {
        "suite": record["suite"],
        "id": record["id"],
        "category": record["category"],
        "tags": record["tags"],
        "critical": record["critical"],
        "reason": record["reason"],
        "status": outcome.status,
        "flaky": outcome.flaky,
        "passes": outcome.passes,
        "repeats": len(outcome.records),
    }


def _summary(figures: Tally) -> str:
    rate, checked = pass_rate(figures), figures["passed"] + figures["failed"]
    if figures["errors"]:
        return f"{passed_of_all(figures)} passed, {figures['failed']:,} failed and {figures['errors']:,} had an error."
    return f"{passed_of_all(figures)} passed: {rate.figure(None)}%, 95% interval {rate.range(None)}." if checked else ""


def cases(run: OpenRun, chosen: list[Outcome], status: Status | None, page: int, case: str | None) -> CasesView:
    """The page is that of `case`, where that is among the cases."""
    kept = [outcome for outcome in chosen if status is None or _has(outcome, status)]
    names = [f"{outcome.example['suite']}/{outcome.example['id']}" for outcome in kept] if case else []
    listed, paging = paged(kept, names.index(case) // PER_PAGE + 1 if case in names else page)
    figures: _CasesTally = {**tally(chosen), "flaky": sum(outcome.flaky for outcome in chosen)}
    inputs = (outcome.example["input"] for outcome in listed)
    return {
        "cases": list(map(_described, listed)),
        **paging,
        "overall": figures,
        "choices": run.choices | {"status": list(get_args(Status))},
        "html": {
            "summary": _summary(figures),
            "previews": ["" if text is None else as_text(text)[:_PREVIEW] for text in inputs],
        },
    }


class _CaseHtml(TypedDict):
    asked: str
    answered: str
    wide: bool


class CaseView(_ListedCase):
    records: Sequence[Record]
    prompt: list[Message] | None
    warnings: list[str]
    html: _CaseHtml


def _part(blocks: Report) -> str:
    return f'<div class="report">{write_blocks(blocks)}</div>' if blocks else ""


def _answered(records: Sequence[Record]) -> str:
    parts = []
    for number, record in enumerate(records, 1):
        if len(records) > 1:
            parts.append(write_blocks([Heading(f"Repeat {number} of {len(records)}: {STATUS[record['passed']]}")]))
        own = attempt(record)
        # A transcript is long and narrow, so its checks fit beside it.
        beside, below = (own.checks, ()) if is_conversation(record) and not own.evidence else (own.evidence, own.checks)
        parts += [f'<div class="columns">{_part(own.reply)}{_part(beside)}</div>', write_blocks(below)]
    return "".join(parts)


def case(run: OpenRun, suite: str, id: str) -> CaseView:
    if (outcome := run.stored.outcomes.get((suite, id))) is None:
        raise NotFoundError(f"this run has no case {shown(id)} in {shown(suite)}.", fix="choose one from its list.")
    record = outcome.example
    messages, warnings = run.messages(record)
    is_wide = any(is_conversation(own) or own.get("context") is not None for own in outcome.records)
    prompt = prompt_blocks(messages or ())
    if is_wide and prompt:  # it repeats much of the transcript or the passages
        asked = write_blocks(described(record), warnings)
        asked += f"<details><summary>The prompt</summary>{_part(prompt)}</details>"
    else:
        asked = write_blocks([*described(record), *prompt], warnings)
    html: _CaseHtml = {"asked": asked, "answered": _answered(outcome.records), "wide": is_wide}
    return {**_described(outcome), "records": outcome.records, "prompt": messages, "warnings": warnings, "html": html}


class _GroupedCase(PairedCase):
    change: Group


class _Sides(TypedDict):
    before: str
    after: str


class _ChangedCaseHtml(_Sides):
    given: str


class _ChangesHtml(TypedDict):
    head: str
    prompts: list[_Sides]
    cases: list[_ChangedCaseHtml]


class ChangesView(ComparedRuns, Paging):
    warnings: list[str]
    counts: dict[Group, int]
    cases: list[_GroupedCase]
    html: _ChangesHtml


def _head(diff: Diff, test: ComparedRuns, counts: Mapping[Group, int], before: RunReport, after: RunReport) -> str:
    notes = _critical(diff.after, diff.cases["broken"])
    if counts["errored"]:
        notes.append(f"{counts['errored']:,} more had an error")
    tiles = [
        _rate_tile("before", before["overall"]),
        _rate_tile("after", after["overall"]),
        Tile("Broken", f"{counts['broken']:,}", ", ".join(notes)),
        Tile(f"Change on {counted(test['n_paired'], 'paired case')}, in points", _points(test)),
    ]
    suites = dict.fromkeys([*after["summary"], *before["summary"]])
    rows: list[list[Cell]] = [
        [suite, *(_rate_cell(run["summary"].get(suite)) for run in (before, after))] for suite in suites
    ]
    table = [Table("", ["suite", "before % [95% interval]", "after % [95% interval]"], rows)] if len(rows) > 1 else []
    details = [*describe_unpaired(counts), describe_test(test), *score_changes(test), *cost_changes(test), *table]
    return write_blocks([Heading(test["headline"])]) + write_tiles(tiles) + write_blocks(details, diff.warnings)


def _points(test: PairedTest) -> Number:
    if test["delta"] is None:
        return Number(None)
    interval = (100 * test["interval"][0], 100 * test["interval"][1]) if test["interval"] else None
    return Number(100 * test["delta"], interval=interval, signed=True, digits=1)


def _prompts(before: OpenRun, after: OpenRun) -> list[_Sides]:
    """Each pair of prompts that differ, once."""
    pairs: dict[tuple[str, str], list[str]] = {}
    for suite in after.choices["suite"]:
        old, new = before.template(suite), after.template(suite)
        if old is not None and new is not None and old.splitlines() != new.splitlines():
            pairs.setdefault((old, new), []).append(suite)
    return [_marked_prompts(old, new, ", ".join(suites)) for (old, new), suites in pairs.items()]


def _marked_prompts(old: str, new: str, suites: str) -> _Sides:
    lost, gained = differences(old, new)
    return {
        "before": write_blocks([Highlighted(f"Before: {suites}", old, lost)]),
        "after": write_blocks([Highlighted(f"After: {suites}", new, gained)]),
    }


def _changed_case(case: PairedCase) -> _ChangedCaseHtml:
    before, after = map(write_blocks, both_sides(case))
    return {"given": write_blocks(given(case["input"], case["expected"])), "before": before, "after": after}


def changes(diff: Diff, before: OpenRun, after: OpenRun, change: Group | None, page: int) -> ChangesView:
    groups: Sequence[Group] = [change] if change else CHANGES
    listed, paging = paged([(group, key) for group in groups for key in diff.cases[group]], page)
    cases: list[_GroupedCase] = [{"change": group, **diff.describe(key)} for group, key in listed]
    compared, counts = diff.compared_runs(), {group: len(keys) for group, keys in diff.cases.items()}
    return {
        **compared,
        "warnings": diff.warnings,
        "counts": counts,
        "cases": cases,
        **paging,
        "html": {
            "head": _head(diff, compared, counts, before.report, after.report),
            "prompts": _prompts(before, after),
            "cases": list(map(_changed_case, cases)),
        },
    }
