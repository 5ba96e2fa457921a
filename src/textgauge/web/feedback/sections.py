"""The Feedback page's controls, and the report's blocks dealt out over its tabs."""

from dataclasses import replace
from typing import Any

from textgauge.feedback.report import FeedbackReport
from textgauge.render.blocks import Block, Chart, Heading, Number
from textgauge.render.html.blocks import Tile, write_tiles
from textgauge.reports.feedback import feedback_report, outcome_figure, outcome_label
from textgauge.web.wording import Controls

PAGE_WORDS = Controls(
    {
        "since": "“From”",
        "until": "“Before”",
        "timezone": "“Time zone”",
        "control": "“Compare with”",
        "split": "“Intended split”",
        "split=v1=90,v2=10": "{value}",
        "recent": "“Recent period”",
        "recent=7d": "{value} as the “Recent period”",
        "baseline": "“Earlier period”",
        "outcome": "“Outcomes”",
        "higher_is_better": "“Higher is better”",
        "lower_is_better": "“Lower is better”",
        "no_direction": "“Forget them”",
        "by": "“by”",
        "max_rating": "“Highest rating that is a dislike”",
        "skip_bad": "“Skip bad rows”",
        "ignore": "“Columns to leave out”",
        "field=None": "“Columns with other names”",
        "field": "{key}={value} under “Columns with other names”",
        "date_order": "“Date order”",
        "date_order=dmy": "“Day first”",
        "date_order=mdy": "“Month first” as the “Date order”",
    },
    {"declare": "“Keep these directions”, under “More choices”,"},
)

_MOST_TILES = 4


def _tiles(report: FeedbackReport) -> str:
    tiles = [
        Tile(
            "interactions", f"{report.interactions:,}", f"from {report.users:,} named users" if report.users > 1 else ""
        ),
        Tile("with feedback", f"{report.with_feedback:,}"),
    ]
    for name, estimate in list(report.outcomes.items())[:_MOST_TILES]:
        if number := outcome_figure(report, name, estimate):
            tiles.append(Tile(outcome_label(report, name), number.figure(None), number.range(None)))
    if report.latency.n:
        median, slow = (Number(latency).figure(2) for latency in (report.latency.p50, report.latency.p95))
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
        "recent": [
            *_verdict(report),
            *(block for block in added(windows=report.windows) if not isinstance(block, str)),
        ],
    }
    shown = {name: PAGE_WORDS.html(section) for name, section in blocks.items()}
    return {"tiles": _tiles(report), "warnings": PAGE_WORDS.html([], report.warnings), **shown}
