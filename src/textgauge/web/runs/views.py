"""What the Runs page shows: the history of the runs, one run with its cases, and two runs side by side."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypeVar, get_args

from textgauge.errors import counted, shown
from textgauge.models.chat import as_text
from textgauge.render.blocks import Cell, Highlighted, Number, Table
from textgauge.render.html.blocks import Tile, write_blocks, write_tiles
from textgauge.reports.suites.changes import cost_changes, describe_test, score_changes
from textgauge.reports.suites.costs import amount
from textgauge.reports.suites.history import (
    Data,
    attempts,
    both_sides,
    differences,
    figures_of,
    given,
    history_chart,
    pass_rate,
    prompt_blocks,
)
from textgauge.reports.suites.run import run_report
from textgauge.suites.diff import CHANGES, Diff, described_run
from textgauge.suites.history import Entry, OpenRun
from textgauge.suites.results import Outcome
from textgauge.suites.summary import tally
from textgauge.web.problems import NotFoundError

T = TypeVar("T")

PER_PAGE = 25
_MOST_CHARTS = 6

Status: TypeAlias = Literal["passed", "failed", "error", "flaky"]

_PREVIEW = 200

Change: TypeAlias = Literal["broken", "fixed", "added", "removed", "errored", "passed", "failed"]


def paged(items: Sequence[T], page: int) -> tuple[Sequence[T], dict[str, Any]]:
    """A page past the end is the last one, since a list can shrink under a saved link."""
    pages = max(-(-len(items) // PER_PAGE), 1)
    page = min(page, pages)
    return items[(page - 1) * PER_PAGE : page * PER_PAGE], {"n": len(items), "page": page, "pages": pages}


def chosen_runs(entries: list[Entry], suite: str | None, model: str | None) -> tuple[list[Data], list[str]]:
    """The runs, and their suites with the latest first. A run that cannot say what it was of is always listed."""
    runs: list[Data] = [
        each.to_dict()
        for each in entries
        if not each.started or ((suite is None or suite in each.suites) and model in (None, each.started.model))
    ]
    return runs, list(dict.fromkeys(name for run in runs for name in run["suites"] if suite in (None, name)))


def _rate(figures: Data | None) -> dict[str, str] | None:
    if figures is None:
        return None
    rate = pass_rate(figures)
    return {"figure": rate.figure(None) + "%" * (rate.value is not None), "range": rate.range(None)}


def _cost(cost: Data | None) -> str | None:
    known = cost and cost["per_1000_cases"] is not None
    return f"{amount(cost['per_1000_cases'])} per 1,000 cases" if cost and known else None


def history(entries: list[Entry], suite: str | None, model: str | None, page: int) -> dict[str, Any]:
    runs, suites = chosen_runs(entries, suite, model)
    listed, paging = paged(runs, page)
    charts = [chart for name in suites[:_MOST_CHARTS] for chart in history_chart(runs, name)]
    return {
        "runs": listed,
        **paging,
        "choices": {
            "suite": sorted({name for each in entries for name in each.suites}),
            "model": sorted({each.started.model for each in entries if each.started and each.started.model}),
        },
        "html": {
            "charts": write_blocks(charts),
            "uncharted": suites[_MOST_CHARTS:],
            "rates": [_rate(figures_of(run, suite)) for run in listed],
            "costs": [_cost(run["cost"]) for run in listed],
        },
    }


def _previous(entry: Entry, entries: list[Entry]) -> str | None:
    """The latest earlier run that has one of its suites; for a cell of a matrix, its own model's if there is one."""
    names = [each.name for each in entries]
    earlier = entries[names.index(entry.name) + 1 :] if entry.name in names else []
    alike = [other for other in earlier if other.finished and set(other.suites) & set(entry.suites)]
    name = entry.started and entry.started.model_name
    of_model = [other for other in alike if name and other.started and other.started.model_name == name]
    return next((other.name for other in of_model or alike), None)


def report(entry: Entry, run: OpenRun, entries: list[Entry]) -> dict[str, Any]:
    overall = run.report["overall"]
    tiles = [Tile("Pass rate", pass_rate(overall)), Tile("Passed", f"{overall['passed']:,}")]
    tiles += [Tile("Failed", f"{overall['failed']:,}", f"{overall['flaky']:,} flaky" * bool(overall["flaky"]))]
    tiles += [Tile("Errors", f"{overall['errors']:,}", "neither passed nor failed" * bool(overall["errors"]))]
    head = write_tiles(tiles) + write_blocks([], run.report["warnings"])
    html = {"head": head, "report": write_blocks(run_report(run.report))}
    return entry.to_dict() | {"previous": _previous(entry, entries), "html": html}


def _has(outcome: Outcome, status: Status) -> bool:
    return outcome.flaky if status == "flaky" else outcome.status == status


def _described(outcome: Outcome) -> dict[str, Any]:
    named = {key: outcome.example[key] for key in ("suite", "id", "category", "tags", "critical", "reason")}
    counts = {"passes": outcome.passes, "repeats": len(outcome.records)}
    return named | {"status": outcome.status, "flaky": outcome.flaky} | counts


def cases(run: OpenRun, chosen: list[Outcome], status: Status | None, page: int) -> dict[str, Any]:
    listed, paging = paged([each for each in chosen if status is None or _has(each, status)], page)
    figures = tally(chosen) | {"flaky": sum(each.flaky for each in chosen)}
    rate, checked = pass_rate(figures), figures["passed"] + figures["failed"]
    summary = (
        f"{figures['passed']:,} of {counted(checked, 'checked case')} passed: {rate.figure(None)}%, "
        f"95% interval {rate.range(None)}."
    )
    inputs = (each.example["input"] for each in listed)
    return {
        "cases": list(map(_described, listed)),
        **paging,
        "overall": figures,
        "choices": run.choices | {"status": get_args(Status)},
        "html": {
            "summary": summary if checked else "",
            "previews": ["" if each is None else as_text(each)[:_PREVIEW] for each in inputs],
        },
    }


def case(run: OpenRun, suite: str, id: str) -> dict[str, Any]:
    if (outcome := run.stored.outcomes.get((suite, id))) is None:
        raise NotFoundError(f"this run has no case {shown(id)} in {shown(suite)}.", fix="choose one from its list.")
    messages, warnings = run.messages(outcome.example)
    asked = [*given(outcome.example), *prompt_blocks(messages or ())]
    html = {"asked": write_blocks(asked, warnings), "answered": write_blocks(attempts(outcome.records))}
    return _described(outcome) | {"records": outcome.records, "prompt": messages, "warnings": warnings, "html": html}


def _head(test: Data, warnings: list[str], before: Data, after: Data) -> str:
    tiles = [
        Tile("Pass rate before", pass_rate(before["overall"])),
        Tile("Pass rate after", pass_rate(after["overall"])),
        Tile("Change on the paired cases, in points", _points(test)),
    ]
    suites = dict.fromkeys([*after["summary"], *before["summary"]])
    rows: list[list[Cell]] = [
        [suite, *(pass_rate(run["summary"][suite]) if suite in run["summary"] else None for run in (before, after))]
        for suite in suites
    ]
    table = [Table("", ["suite", "before % [95% interval]", "after % [95% interval]"], rows)] * (len(rows) > 1)
    return write_tiles(tiles) + write_blocks(
        [test["headline"], describe_test(test), *score_changes(test), *cost_changes(test), *table], warnings
    )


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
    sides, warnings = {"before": diff.before, "after": diff.after}, diff.warnings
    described = {name: described_run(run) for name, run in sides.items()}
    return {
        **described,
        **diff.test,
        "warnings": warnings,
        "counts": {kind: len(each) for kind, each in diff.cases.items()},
        "cases": cases,
        **paging,
        "html": {
            "head": _head(diff.test | described, warnings, before.report, after.report),
            "prompts": _prompts(before, after),
            "cases": [
                {name: write_blocks(blocks) for name, blocks in {"given": given(case), **both_sides(case)}.items()}
                for case in cases
            ],
        },
    }
