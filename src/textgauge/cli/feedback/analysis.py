"""What the stored feedback shows: `report`, `sample` and `cases`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli import options as shared
from textgauge.cli.feedback.source import (
    HigherIsBetter,
    LowerIsBetter,
    Since,
    Tags,
    Timezone,
    Until,
    Versions,
    checked_suffix,
    open_store,
)
from textgauge.cli.files import TableFormat, table_format, write_out, write_table
from textgauge.cli.options import StoreOption
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, complain, print_warnings
from textgauge.errors import InputError, counted
from textgauge.stats.resampling import DEFAULT_SEED

Size = Annotated[int, typer.Option("--size", "-n", min=1, metavar="N", help="How many to draw, at most.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed draws the same interactions.")]
MaxRating = Annotated[
    float | None, typer.Option(metavar="NUMBER", help="A rating of this or less is a dislike, as thumbs down are.")
]


class SuiteFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


def report(
    store: StoreOption = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="version, model, tag or day. Repeat it for more. Default: all but model."),
    ] = None,
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Report on only this outcome. Repeat it for more.")
    ] = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    control: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Default: the first in --split, or else the oldest.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="A=90,B=10", help="How users were meant to be split between versions.")
    ] = None,
    recent: Annotated[
        str | None,
        typer.Option(metavar="WINDOW", help="7d, a start, or START..END. Exit with 1 if it is significantly worse."),
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="WINDOW", help="What --recent is held against. Default: all before it.")
    ] = None,
    since: Since = None,
    until: Until = None,
    version: Versions = None,
    tag: Tags = None,
    timezone: Timezone = None,
    level: shared.Level = 0.95,
    format: FormatOption = None,
    output: OutputOption = None,
    digits: DigitsOption = None,
) -> None:
    """Show outcomes and cost; compare versions; gate on a drop."""
    from textgauge.feedback.log import FeedbackLog
    from textgauge.reports.feedback.report import feedback_records, feedback_report

    destination = Destination(format, output, digits)
    result = FeedbackLog(open_store(store, output), timezone=timezone).report(
        by=by or None,
        outcomes=outcome,
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
        since=since,
        until=until,
        versions=version,
        tags=tag,
        control=control,
        split=split,
        recent=recent,
        baseline=baseline,
        level=level,
    )
    print_warnings(result.warnings)
    destination.send(
        report=lambda: feedback_report(result), data=result.to_dict, records=lambda: feedback_records(result)
    )
    if result.windows and result.windows.dropped:
        raise typer.Exit(1)


def sample(
    store: StoreOption = None,
    size: Size = 100,
    seed: Seed = DEFAULT_SEED,
    disliked: Annotated[bool, typer.Option("--disliked", help="Only interactions that were disliked.")] = False,
    max_rating: MaxRating = None,
    since: Since = None,
    until: Until = None,
    version: Versions = None,
    tag: Tags = None,
    timezone: Timezone = None,
    format: Annotated[
        TableFormat | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Default: jsonl, or what the name after -o says."),
    ] = None,
    output: OutputOption = None,
) -> None:
    """Draw interactions at random for a judge or for raters."""
    from textgauge.feedback.drawing import Draw, draw_sample
    from textgauge.feedback.selection import Selection
    from textgauge.feedback.times import Clock

    chosen = table_format(output, format, otherwise=TableFormat.JSONL)
    selection = Selection.of(Clock.of(timezone), since, until, version or (), tag or ())
    with open_store(store, output).reading() as db:
        drawn = draw_sample(db, Draw(selection, size, seed, disliked, max_rating))
    print_warnings(drawn.warnings)
    write_table(drawn.records, output, chosen)
    complain("note", f"drew {len(drawn.records)} of {counted(drawn.population, 'interaction')} with the seed {seed}.")


def cases(
    store: StoreOption = None,
    size: Size = 100,
    seed: Seed = DEFAULT_SEED,
    max_rating: MaxRating = None,
    since: Since = None,
    until: Until = None,
    version: Versions = None,
    tag: Tags = None,
    timezone: Timezone = None,
    format: Annotated[
        SuiteFormat | None,
        typer.Option("--format", "-f", case_sensitive=False, help="Default: yaml, or what the name after -o says."),
    ] = None,
    output: OutputOption = None,
) -> None:
    """Turn disliked interactions into a suite to fill in."""
    from textgauge.feedback.drawing import Draw, draw_cases, suite_text
    from textgauge.feedback.selection import Selection
    from textgauge.feedback.times import Clock

    chosen = format or checked_suffix(output, "a suite", (".yaml", ".yml", ".json")).removeprefix(".")
    if output and Path(output).is_file() and Path(output).stat().st_size:
        fix = "name a new file; --since leaves out the interactions that this one has."
        raise InputError("this file exists, and someone may have filled it in.", place=output, fix=fix)
    selection = Selection.of(Clock.of(timezone), since, until, version or (), tag or ())
    with open_store(store, output).reading() as db:
        drawn = draw_cases(db, Draw(selection, size, seed, True, max_rating))
    print_warnings(drawn.warnings)
    write_out(output, suite_text(drawn.records, as_json=chosen == SuiteFormat.JSON))
    made = f"{counted(len(drawn.records), 'case')} of {counted(drawn.population, 'disliked interaction')}"
    complain("note", f'made {made}. Fill in each "expected", then run the suite.')
