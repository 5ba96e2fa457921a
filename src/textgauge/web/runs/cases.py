"""One run: its figures, its cases under filters, and one case in full."""

from typing import Any, Literal, TypeAlias, get_args

from textgauge.errors import counted, shown
from textgauge.models.chat import as_text
from textgauge.render.html.blocks import write_blocks
from textgauge.render.html.tiles import Tile, write_tiles
from textgauge.reports.suites.history import attempts, given, pass_rate, prompt_blocks
from textgauge.reports.suites.run import run_report
from textgauge.suites.browsing import OpenRun
from textgauge.suites.history import Entry
from textgauge.suites.results import Outcome
from textgauge.suites.summary import tally
from textgauge.web.problems import NotFoundError
from textgauge.web.runs.finding import paged

Status: TypeAlias = Literal["passed", "failed", "error", "flaky"]

_PREVIEW = 200


def _previous(entry: Entry, entries: list[Entry]) -> str | None:
    """The latest earlier run that has one of its suites."""
    names = [each.name for each in entries]
    earlier = entries[names.index(entry.name) + 1 :] if entry.name in names else []
    return next((each.name for each in earlier if each.finished and set(each.suites) & set(entry.suites)), None)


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
