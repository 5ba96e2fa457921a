"""The report's blocks, dealt out over the page's tabs."""

from dataclasses import replace
from typing import Any

from textgauge.feedback.report import FeedbackReport
from textgauge.render.blocks import Block, Chart, Heading, Number
from textgauge.render.html.tiles import Tile, write_tiles
from textgauge.reports.feedback.charts import outcome_figure, outcome_label
from textgauge.reports.feedback.report import feedback_report
from textgauge.web.feedback.wording import PAGE_WORDS

_MOST_TILES = 4


def _tiles(report: FeedbackReport) -> str:
    tiles = [
        Tile("interactions", f"{report.interactions:,}", f"from {report.users:,} named users" * (report.users > 1)),
        Tile("with feedback", f"{report.with_feedback:,}"),
    ]
    for name, estimate in list(report.outcomes.items())[:_MOST_TILES]:
        if number := outcome_figure(report, name, estimate):
            tiles.append(Tile(outcome_label(report, name), number.figure(None), number.range(None)))
    if report.latency.n:
        median, slow = (Number(each).figure(2) for each in (report.latency.p50, report.latency.p95))
        tiles.append(Tile("median latency", median, f"95% within {slow}"))
    return write_tiles(tiles)


def _verdict(report: FeedbackReport) -> list[Heading]:
    if report.windows is None:
        return []
    dropped = ", ".join(report.windows.dropped)
    return [Heading(f"Significantly worse in the recent period: {dropped}" if dropped else "No significant drop")]


def sections(report: FeedbackReport) -> dict[str, str]:
    bare = replace(report, slices={}, versions=None, split=None, windows=None)
    overall = feedback_report(bare)

    def added(*by: str, **parts: Any) -> list[Block]:
        slices = {name: report.slices[name] for name in by if name in report.slices}
        return [block for block in feedback_report(replace(bare, slices=slices, **parts)) if block not in overall]

    blocks: dict[str, list[Block]] = {
        "time": [*added("day"), *(block for block in overall[1:] if not isinstance(block, Chart))],
        "versions": [*added(versions=report.versions, split=report.split), *added("version")],
        "groups": added("tag", "model"),
        "recent": [*_verdict(report), *(x for x in added(windows=report.windows) if not isinstance(x, str))],
    }
    shown = {name: PAGE_WORDS.html(each) for name, each in blocks.items()}
    return {"tiles": _tiles(report), "warnings": PAGE_WORDS.html([], report.warnings), **shown}
