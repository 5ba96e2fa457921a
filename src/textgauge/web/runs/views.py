"""What the Runs page shows: the history, a matrix, one run with its cases, and two runs side by side."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from textgauge.errors import counted, shown
from textgauge.models.chat import as_text
from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Report, Table
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.reports.suites.case import attempt, described, given, is_conversation, prompt_blocks
from textgauge.reports.suites.changes import cost_changes, describe_test, describe_unpaired, score_changes
from textgauge.reports.suites.costs import amount
from textgauge.reports.suites.history import (
    Data,
    both_sides,
    differences,
    figures_of,
    history_chart,
    pass_rate,
    passed_of_all,
)
from textgauge.reports.suites.matrix import matrix_report
from textgauge.reports.suites.run import run_report
from textgauge.suites.diff import CHANGES, Diff, described_run, with_status
from textgauge.suites.history import Entry, OpenRun
from textgauge.suites.results import STATUS, Key, Outcome
from textgauge.suites.stored import Stored
from textgauge.suites.stored_matrices import StoredMatrix, matrix_by_run, run_before
from textgauge.suites.summary import tally
from textgauge.web.problems import NotFoundError

T = TypeVar("T")

PER_PAGE = 25
_MOST_CHARTS = 6

Status: TypeAlias = Literal["passed", "failed", "error", "flaky"]

_PREVIEW = 200

Change: TypeAlias = Literal["broken", "fixed", "added", "removed", "errored", "passed", "failed"]


def paged(items: Sequence[T], page: int) -> tuple[Sequence[T], dict[str, int]]:
    """A page past the end is the last one, since a list can shrink under a saved link."""
    pages = max(-(-len(items) // PER_PAGE), 1)
    page = min(page, pages)
    return items[(page - 1) * PER_PAGE : page * PER_PAGE], {"n": len(items), "page": page, "pages": pages}


def chosen_runs(entries: list[Entry], suite: str | None, model: str | None) -> tuple[list[Data], list[str]]:
    """The runs, and their suites with the latest first. A run that cannot say what it was of is always listed."""
    runs: list[Data] = [
        entry.to_dict()
        for entry in entries
        if not entry.started or ((suite is None or suite in entry.suites) and model in (None, entry.started.model))
    ]
    return runs, list(dict.fromkeys(name for run in runs for name in run["suites"] if suite in (None, name)))


def _rate(figures: Data | None) -> dict[str, str] | None:
    if figures is None:
        return None
    if figures["errors"]:
        return {"figure": passed_of_all(figures), "range": ""}
    return {"figure": f"{pass_rate(figures).figure(None)}%", "range": pass_rate(figures).range(None)}


def _rate_tile(when: str, figures: Data) -> Tile:
    """A rate of the checked cases alone would make a run that crashed look perfect."""
    if figures["errors"]:
        return Tile(f"Passed {when}".strip(), passed_of_all(figures), f"{figures['errors']:,} ended in an error")
    rate = pass_rate(figures)
    note = f"{passed_of_all(figures)}; 95% interval {rate.range(None)}"
    return Tile(f"Pass rate {when}".strip(), rate, note)


def _rate_cell(figures: Data | None) -> Cell:
    if figures and figures["errors"]:
        return f"{passed_of_all(figures)}, {counted(figures['errors'], 'error')}"
    return pass_rate(figures) if figures else None


def _critical(run: Stored, keys: Sequence[Key]) -> list[str]:
    count = sum(run.outcomes[key].critical for key in keys)
    return [f"{count:,} critical"] if count else []


def _cost(cost: Data | None) -> str | None:
    known = cost and cost["per_1000_cases"] is not None
    return f"costs {amount(cost['per_1000_cases'])} per 1,000 cases" if cost and known else None


def _listed_matrix(matrix: StoredMatrix) -> dict[str, Any]:
    report, problem = matrix.report, matrix.problem
    return {
        "matrix": matrix.name,
        "problem": problem and {"cause": problem.cause, "place": problem.place, "fix": problem.fix},
        "timestamp": report and report["timestamp"],
        "cells": [cell["cell"] for cell in matrix.cells],
        "best": [cell["cell"] for cell in matrix.cells if cell["rank"] == 1],
        "tied": [cell["cell"] for cell in matrix.cells if cell["tied_with_best"] and cell["rank"] != 1],
        "gate": report and report["gate"],
    }


def _has_cell(matrix: StoredMatrix, suite: str | None, model: str | None) -> bool:
    return any((suite is None or suite in cell["summary"]) and model in (None, cell["model"]) for cell in matrix.cells)


def history(
    entries: list[Entry], matrices: Sequence[StoredMatrix], suite: str | None, model: str | None, page: int
) -> dict[str, Any]:
    runs, suites = chosen_runs(entries, suite, model)
    listed, paging = paged(runs, page)
    charts = [chart for name in suites[:_MOST_CHARTS] for chart in history_chart(runs, name)]
    return {
        "runs": listed,
        **paging,
        "matrices": [_listed_matrix(own) for own in matrices if own.problem or _has_cell(own, suite, model)],
        "choices": {
            "suite": sorted({name for entry in entries for name in entry.suites}),
            "model": sorted({entry.started.model for entry in entries if entry.started and entry.started.model}),
        },
        "html": {
            "charts": write_blocks(charts),
            "uncharted": suites[_MOST_CHARTS:],
            "rates": [_rate(figures_of(run, suite)) for run in listed],
            "costs": [_cost(run["cost"]) for run in listed],
        },
    }


def _cell_tile(name: str, cell: Data) -> Tile:
    rate = passed_of_all(cell) if cell["errors"] else f"{pass_rate(cell).figure(None)}%"
    cost = _cost({"per_1000_cases": cell["cost_per_1000_cases"]})
    gate = [f"its gate failed: {reason}" for reason in cell["gate"]["reasons"][:1]]
    return Tile(name, cell["cell"], " · ".join(filter(None, [f"{rate} passed", cost, *gate])))


def matrix(stored: StoredMatrix, report: Data) -> dict[str, Any]:
    def cost(cell: Data) -> float:
        return float("inf") if cell["cost_per_1000_cases"] is None else float(cell["cost_per_1000_cases"])

    tied = sorted((cell for cell in stored.cells if cell["tied_with_best"]), key=cost)
    best = [cell for cell in tied if cell["rank"] == 1]
    tiles = [_cell_tile("Highest pass rate" + (", shared" if len(best) > 1 else ""), cell) for cell in best[:1]]
    if best and cost(tied[0]) < cost(best[0]):
        tiles.append(_cell_tile("Cheapest that the test cannot tell from it", tied[0]))
    head = (write_tiles(tiles) if tiles else "") + write_blocks([], report["warnings"])
    return {"matrix": stored.name, **report, "html": {"head": head, "report": write_blocks(matrix_report(report))}}


def report(entry: Entry, run: OpenRun, entries: list[Entry], matrices: Sequence[StoredMatrix]) -> dict[str, Any]:
    overall, baseline = run.report["overall"], run.report["baseline"]
    failed, errors = (_critical(run.stored, with_status(run.stored, status)) for status in ("failed", "error"))
    failed += [f"{overall['flaky']:,} flaky"] if overall["flaky"] else []
    errors += ["neither passed nor failed"] if overall["errors"] else []
    tiles = [
        _rate_tile("", overall),
        Tile("Failed", f"{overall['failed']:,}", ", ".join(failed)),
        Tile("Errors", f"{overall['errors']:,}", ", ".join(errors)),
    ]
    against = [f"Against its baseline. {baseline['headline']}"] if baseline and "headline" in baseline else []
    head = write_tiles(tiles) + write_blocks(against, run.report["warnings"])
    matrix_of = matrix_by_run(matrices)
    before = run_before(entry, entries, matrix_of)
    related = {"previous": before and before.name, "matrix": matrix_of.get(entry.name)}
    return entry.to_dict() | related | {"html": {"head": head, "report": write_blocks(run_report(run.report))}}


def _has(outcome: Outcome, status: Status) -> bool:
    return outcome.flaky if status == "flaky" else outcome.status == status


def _described(outcome: Outcome) -> dict[str, Any]:
    named = {key: outcome.example[key] for key in ("suite", "id", "category", "tags", "critical", "reason")}
    counts = {"passes": outcome.passes, "repeats": len(outcome.records)}
    return named | {"status": outcome.status, "flaky": outcome.flaky} | counts


def _summary(figures: Data) -> str:
    rate, checked = pass_rate(figures), figures["passed"] + figures["failed"]
    if figures["errors"]:
        return f"{passed_of_all(figures)} passed, {figures['failed']:,} failed and {figures['errors']:,} had an error."
    return f"{passed_of_all(figures)} passed: {rate.figure(None)}%, 95% interval {rate.range(None)}." if checked else ""


def cases(run: OpenRun, chosen: list[Outcome], status: Status | None, page: int, case: str | None) -> dict[str, Any]:
    """The page is that of `case`, where that is among the cases."""
    kept = [outcome for outcome in chosen if status is None or _has(outcome, status)]
    names = [f"{outcome.example['suite']}/{outcome.example['id']}" for outcome in kept] if case else []
    listed, paging = paged(kept, names.index(case) // PER_PAGE + 1 if case in names else page)
    figures = tally(chosen) | {"flaky": sum(outcome.flaky for outcome in chosen)}
    inputs = (outcome.example["input"] for outcome in listed)
    return {
        "cases": list(map(_described, listed)),
        **paging,
        "overall": figures,
        "choices": run.choices | {"status": get_args(Status)},
        "html": {
            "summary": _summary(figures),
            "previews": ["" if text is None else as_text(text)[:_PREVIEW] for text in inputs],
        },
    }


def _part(blocks: Report) -> str:
    return f'<div class="report">{write_blocks(blocks)}</div>' if blocks else ""


def _answered(records: Sequence[Data]) -> str:
    parts = []
    for number, record in enumerate(records, 1):
        if len(records) > 1:
            parts.append(write_blocks([Heading(f"Repeat {number} of {len(records)}: {STATUS[record['passed']]}")]))
        own = attempt(record)
        # A transcript is long and narrow, so its checks fit beside it.
        beside, below = (own.checks, ()) if is_conversation(record) and not own.evidence else (own.evidence, own.checks)
        parts += [f'<div class="columns">{_part(own.reply)}{_part(beside)}</div>', write_blocks(below)]
    return "".join(parts)


def case(run: OpenRun, suite: str, id: str) -> dict[str, Any]:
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
    html = {"asked": asked, "answered": _answered(outcome.records), "wide": is_wide}
    return _described(outcome) | {"records": outcome.records, "prompt": messages, "warnings": warnings, "html": html}


def _head(diff: Diff, test: Data, counts: Mapping[str, int], before: Data, after: Data) -> str:
    notes = _critical(diff.after, diff.cases["broken"])
    notes += [f"{counts['errored']:,} more had an error"] if counts["errored"] else []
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


def _points(test: Data) -> Number:
    if test["delta"] is None:
        return Number(None)
    interval = test["interval"] and (100 * test["interval"][0], 100 * test["interval"][1])
    return Number(100 * test["delta"], interval=interval, signed=True, digits=1)


def _prompts(before: OpenRun, after: OpenRun) -> list[dict[str, str]]:
    """Each pair of prompts that differ, once."""
    pairs: dict[tuple[str, str], list[str]] = {}
    for suite in after.choices["suite"]:
        old, new = before.template(suite), after.template(suite)
        if old is not None and new is not None and old.splitlines() != new.splitlines():
            pairs.setdefault((old, new), []).append(suite)
    return [
        {
            side: write_blocks([Highlighted(f"{side.title()}: {', '.join(suites)}", text, spans)])
            for side, text, spans in zip(("before", "after"), texts, differences(*texts), strict=True)
        }
        for texts, suites in pairs.items()
    ]


def changes(diff: Diff, before: OpenRun, after: OpenRun, change: Change | None, page: int) -> dict[str, Any]:
    keys = [(kind, key) for kind in ([change] if change else CHANGES) for key in diff.cases[kind]]
    listed, paging = paged(keys, page)
    cases = [{"change": kind} | diff.describe([key])[0] for kind, key in listed]
    sides = {"before": described_run(diff.before), "after": described_run(diff.after)}
    counts = {kind: len(own) for kind, own in diff.cases.items()}
    return {
        **sides,
        **diff.test,
        "warnings": diff.warnings,
        "counts": counts,
        "cases": cases,
        **paging,
        "html": {
            "head": _head(diff, diff.test | sides, counts, before.report, after.report),
            "prompts": _prompts(before, after),
            "cases": [
                {name: write_blocks(blocks) for name, blocks in {"given": given(case), **both_sides(case)}.items()}
                for case in cases
            ],
        },
    }
