"""`textgauge feedback`."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import TableFormat, protect, store_files, table_format, write_out, write_table
from textgauge.cli.options import StoreOption, option
from textgauge.cli.output import (
    Destination,
    OutputOption,
    PlainDestination,
    complain,
    print_warnings,
)
from textgauge.errors import InputError, counted
from textgauge.render.blocks import Cell, Table
from textgauge.render.records import json_lines
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.feedback.selection import Selection
    from textgauge.store.database import Store

FEEDBACK_EXAMPLES = """\b
Examples:
  textgauge feedback import events.jsonl
  textgauge feedback declare --higher-is-better resolved
  textgauge feedback report --split v1=50,v2=50
  textgauge feedback report --recent 7d --baseline 28d
  textgauge feedback sample -n 200 -o sample.jsonl
  textgauge feedback cases -o suites/disliked.yaml
  textgauge feedback delete --user u17"""

Timezone = Annotated[
    str | None, option("ZONE", "Of days, and of times that name none, as in Asia/Tokyo. Default: UTC.")
]
HigherIsBetter = Annotated[list[str] | None, option("NAME", "Gate on a drop in this outcome, such as resolved.")]
LowerIsBetter = Annotated[list[str] | None, option("NAME", "Gate on a rise in this outcome, such as escalated.")]

Size = Annotated[int, option("N", "How many to draw, at most.", "--size", "-n", min=1)]
Seed = Annotated[int, option("N", "The same seed draws the same interactions.")]
MaxRating = Annotated[float | None, option("NUMBER", "A rating of this or less is a dislike, as thumbs down are.")]


@dataclass(frozen=True)
class Filters:
    """The options that select interactions."""

    since: Annotated[str | None, option("TIME", "From this time, or from this long ago, as in 7d.")] = None
    until: Annotated[str | None, option("TIME", "Up to this time, which is not included.")] = None
    version: Annotated[list[str] | None, option("NAME", "Only this version. Repeat it for more.")] = None
    tag: Annotated[list[str] | None, option("NAME", "Only this tag. Repeat it for more.")] = None
    timezone: Timezone = None

    def selection(self) -> "Selection":
        from textgauge.feedback.selection import Selection
        from textgauge.feedback.times import Clock

        return Selection.of(Clock.of(self.timezone), self.since, self.until, self.version or (), self.tag or ())


def open_store(path: str | None, output: str | None, *, create: bool = False, inputs: Sequence[str] = ()) -> "Store":
    """The store, after making sure that the command's result will not be written over it or over an input."""
    from textgauge.store.database import Store

    protect([*store_files(path), *inputs], output)
    return Store(path, create=create)


def checked_suffix(output: str | None, what: str, allowed: tuple[str, ...]) -> str:
    """A name must not promise another format than the file has."""
    suffix = Path(output or "").suffix.lower()
    if suffix and suffix not in allowed:
        raise InputError(f"{what} is not written as {suffix}.", place=output, fix=f"use {' or '.join(allowed)}.")
    return suffix


def import_events(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="JSON Lines, CSV, TSV, JSON, Parquet or xlsx. - is standard input."),
    ],
    store: StoreOption = None,
    skip_bad: Annotated[bool, option(None, "Import the good rows, and name the bad ones.", "--skip-bad")] = False,
    field: Annotated[
        list[str] | None,
        option(
            "ROLE=COLUMN",
            "The column, or a path such as meta.account, of the id, time, user, version, model, input, output, "
            "thumbs, rating, comment, latency, tokens, cost or tags.",
        ),
    ] = None,
    ignore: Annotated[list[str] | None, option("COLUMN", "Leave this column out. Repeat it for more.")] = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    timezone: Timezone = None,
    date_order: Annotated[str | None, option("dmy|mdy", "How to read 01/02/2026.")] = None,
    *,
    destination: PlainDestination,
    input_format: Annotated[str | None, option("NAME", "The files' format, where the name does not tell.")] = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
) -> None:
    """Add interactions and feedback to the store: all of them, or none.

    Any other column of numbers, or of yes and no, is an outcome. It is gated once its direction is declared.
    """
    from textgauge.data.encodings import Encodings
    from textgauge.feedback import directions
    from textgauge.feedback.events import EventReader, named_columns
    from textgauge.feedback.importing import Importer
    from textgauge.feedback.times import Clock

    clock, named = Clock.of(timezone, date_order), named_columns(field or [])
    declared = directions.named(higher_is_better or (), lower_is_better or ())
    encodings = Encodings.parse(encoding or (), files)
    opened = open_store(store, destination.path, create=True, inputs=files)
    new_reader = partial(EventReader, clock, named, ignore or ())
    result = Importer(opened, new_reader, encodings, skip_bad, input_format, sheet, declared).run(files)
    print_warnings(result.warnings)
    text = f"Added {counted(result.added, 'event')} to {opened.name}; {result.duplicates} were there already"
    text += f"; skipped {counted(result.skipped, 'bad row')}." if result.skipped else "."
    if result.directions:
        text += f" Outcomes that report --recent gates on: {', '.join(sorted(result.directions))}."
    if others := sorted(result.outcomes - result.directions.keys()):
        text += f" Not gated until `textgauge feedback declare` gives them a direction: {', '.join(others)}."
    destination.send(report=lambda: [text], data=result.to_dict, records=lambda: [result.to_dict()])


def declare(
    store: StoreOption = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    no_direction: Annotated[
        list[str] | None, option("NAME", "Stop gating on this outcome, and only report it.")
    ] = None,
    *,
    destination: PlainDestination,
) -> None:
    """Say which way is better for an outcome, so that reports gate on it.

    Repeat an option for more outcomes. With none, it lists the directions.
    """
    from textgauge.feedback.directions import FORMAT
    from textgauge.feedback.log import FeedbackLog

    directions = FeedbackLog(open_store(store, destination.path)).declare(
        higher_is_better=higher_is_better, lower_is_better=lower_is_better, no_direction=no_direction
    )
    rows: list[list[Cell]] = [[name, "higher" if higher else "lower"] for name, higher in directions.items()]
    destination.send(
        report=lambda: [Table("Directions", ["outcome", "better when"], rows)],
        data=lambda: {"format": FORMAT, "directions": directions},
        records=lambda: [{"outcome": name, "higher_is_better": higher} for name, higher in directions.items()],
    )


def export(store: StoreOption = None, output: OutputOption = None) -> None:
    """Write every event as JSON Lines, which import reads back."""
    from textgauge.feedback.log import FeedbackLog

    checked_suffix(output, "an export", (".jsonl", ".ndjson"))
    events = FeedbackLog(open_store(store, output)).export()
    write_out(output, json_lines(events))


def delete(
    store: StoreOption = None,
    user: Annotated[list[str] | None, option("NAME", "All of this user's. Repeat it for more.")] = None,
    older_than: Annotated[str | None, option("AGE", "An age such as 90d, or a time.")] = None,
    cache: Annotated[
        list[str] | None, option("DIR", "A reply cache to clean of the user's texts, beside the usual one.")
    ] = None,
    timezone: Timezone = None,
    *,
    destination: PlainDestination,
) -> None:
    """Delete by user or by age, and erase the text from the file.

    A user's texts also leave rating rounds and the reply cache, and no import brings them back.
    """
    from textgauge.feedback.log import FeedbackLog

    log = FeedbackLog(open_store(store, destination.path), timezone=timezone)
    result = log.delete(user=user, older_than=older_than, cache=cache)
    print_warnings(result.warnings)
    pieces = counted(result.feedback, "piece of feedback", "pieces of feedback")
    text = f"Deleted {counted(result.interactions, 'interaction')} and {pieces}."
    if result.round_items:
        text += f" Rating rounds lost {counted(result.round_items, 'item')}, with the ratings of those."
    if result.cached_replies:
        text += f" The cache lost {counted(result.cached_replies, 'reply', 'replies')}."
    destination.send(report=lambda: [text], data=result.to_dict, records=lambda: [result.to_dict()])


class SuiteFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


def report(
    store: StoreOption = None,
    by: Annotated[
        list[str] | None, option("NAME", "version, model, tag or day. Repeat it for more. Default: all but model.")
    ] = None,
    outcome: Annotated[list[str] | None, option("NAME", "Report on only this outcome. Repeat it for more.")] = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    control: Annotated[str | None, option("VERSION", "Default: the first in --split, or else the oldest.")] = None,
    split: Annotated[str | None, option("A=90,B=10", "How users were meant to be split between versions.")] = None,
    recent: Annotated[
        str | None, option("WINDOW", "7d, a start, or START..END. Exit with 1 if it is significantly worse.")
    ] = None,
    baseline: Annotated[str | None, option("WINDOW", "What --recent is held against. Default: all before it.")] = None,
    *,
    filters: Filters,
    level: options.Level = 0.95,
    destination: Destination,
) -> None:
    """Show outcomes and cost; compare versions; gate on a drop."""
    from textgauge.feedback.log import FeedbackLog
    from textgauge.reports.feedback import feedback_records, feedback_report

    result = FeedbackLog(open_store(store, destination.path), timezone=filters.timezone).report(
        by=by or None,
        outcomes=outcome,
        higher_is_better=higher_is_better,
        lower_is_better=lower_is_better,
        since=filters.since,
        until=filters.until,
        versions=filters.version,
        tags=filters.tag,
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
    disliked: Annotated[bool, option(None, "Only interactions that were disliked.", "--disliked")] = False,
    max_rating: MaxRating = None,
    *,
    filters: Filters,
    format: Annotated[
        TableFormat | None,
        option(None, "Default: jsonl, or what the name after -o says.", "--format", "-f", case_sensitive=False),
    ] = None,
    output: OutputOption = None,
) -> None:
    """Draw interactions at random for a judge or for raters."""
    from textgauge.feedback.drawing import Draw, draw_sample

    chosen = table_format(output, format, otherwise=TableFormat.JSONL)
    selection = filters.selection()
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
    *,
    filters: Filters,
    format: Annotated[
        SuiteFormat | None,
        option(None, "Default: yaml, or what the name after -o says.", "--format", "-f", case_sensitive=False),
    ] = None,
    output: OutputOption = None,
) -> None:
    """Turn disliked interactions into a suite to fill in."""
    from textgauge.feedback.drawing import Draw, draw_cases, suite_text

    chosen = format or checked_suffix(output, "a suite", (".yaml", ".yml", ".json")).removeprefix(".")
    if output and Path(output).is_file() and Path(output).stat().st_size:
        fix = "name a new file; --since leaves out the interactions that this one has."
        raise InputError("this file exists, and someone may have filled it in.", place=output, fix=fix)
    selection = filters.selection()
    with open_store(store, output).reading() as db:
        drawn = draw_cases(db, Draw(selection, size, seed, True, max_rating))
    print_warnings(drawn.warnings)
    write_out(output, suite_text(drawn.records, as_json=chosen == SuiteFormat.JSON))
    made = f"{counted(len(drawn.records), 'case')} of {counted(drawn.population, 'disliked interaction')}"
    complain("note", f'made {made}. Fill in each "expected", then run the suite.')


feedback = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Record what real users thought, report on it, and turn it into tests.",
)
feedback.command("import")(import_events)
for _command in (declare, report, sample, cases, export, delete):
    feedback.command()(_command)
