"""Two runs side by side."""

from typing import Any, Literal, TypeAlias

from textgauge.render.blocks import Cell, Highlighted, Number, Table
from textgauge.render.html.blocks import write_blocks
from textgauge.render.html.tiles import Tile, write_tiles
from textgauge.reports.suites.changes import describe_test, score_changes
from textgauge.reports.suites.history import Data, both_sides, differences, given, pass_rate
from textgauge.suites.browsing import OpenRun
from textgauge.suites.diff import CHANGES, Diff
from textgauge.web.runs.finding import paged

Change: TypeAlias = Literal["broken", "fixed", "added", "removed", "errored", "passed", "failed"]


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
        [test["headline"], describe_test(test), *score_changes(test), *table], warnings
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
    return {
        **{name: {"run": s.name, "prompt_version": s.prompt_version, "model": s.model} for name, s in sides.items()},
        **diff.test,
        "warnings": warnings,
        "counts": {kind: len(each) for kind, each in diff.cases.items()},
        "cases": cases,
        **paging,
        "html": {
            "head": _head(diff.test, warnings, before.report, after.report),
            "prompts": _prompts(before, after),
            "cases": [
                {name: write_blocks(blocks) for name, blocks in {"given": given(case), **both_sides(case)}.items()}
                for case in cases
            ],
        },
    }
