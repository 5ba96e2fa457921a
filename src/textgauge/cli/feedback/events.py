"""Events into and out of the store: `import`, `declare`, `export` and `delete`."""

from functools import partial
from typing import Annotated

import typer

from textgauge.cli import options as shared
from textgauge.cli.feedback.source import HigherIsBetter, LowerIsBetter, Timezone, checked_suffix, open_store
from textgauge.cli.files import write_out
from textgauge.cli.options import StoreOption
from textgauge.cli.output import Destination, FormatOption, OutputOption, print_warnings
from textgauge.errors import counted
from textgauge.render.blocks import Cell, Table
from textgauge.render.records import json_lines


def import_events(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="JSON Lines, CSV, TSV, JSON, Parquet or xlsx. - is standard input."),
    ],
    store: StoreOption = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Import the good rows, and name the bad ones.")] = False,
    field: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=COLUMN",
            help="The column, or a path such as meta.account, of the id, time, user, version, model, input, output, "
            "thumbs, rating, comment, latency, tokens, cost or tags.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave this column out. Repeat it for more.")
    ] = None,
    higher_is_better: HigherIsBetter = None,
    lower_is_better: LowerIsBetter = None,
    timezone: Timezone = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read 01/02/2026.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    input_format: Annotated[
        str | None, shared.option("NAME", "The files' format, where the name does not tell.")
    ] = None,
    encoding: shared.Encodings = None,
    sheet: shared.Sheet = None,
) -> None:
    """Add interactions and feedback to the store: all of them, or none.

    Any other column of numbers, or of yes and no, is an outcome. It is gated once its direction is declared.
    """
    from textgauge.data.encodings import Encodings
    from textgauge.feedback import directions
    from textgauge.feedback.events import EventReader
    from textgauge.feedback.fields import named_columns
    from textgauge.feedback.importing import Importer
    from textgauge.feedback.times import Clock

    destination = Destination(format, output)
    clock, named = Clock.of(timezone, date_order), named_columns(field or [])
    declared = directions.named(higher_is_better or (), lower_is_better or ())
    encodings = Encodings.parse(encoding or (), files)
    opened = open_store(store, output, create=True, inputs=files)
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
        list[str] | None, typer.Option(metavar="NAME", help="Stop gating on this outcome, and only report it.")
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Say which way is better for an outcome, so that reports gate on it.

    Repeat an option for more outcomes. With none, it lists the directions.
    """
    from textgauge.feedback.directions import FORMAT
    from textgauge.feedback.log import FeedbackLog

    destination = Destination(format, output)
    directions = FeedbackLog(open_store(store, output)).declare(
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
    user: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="All of this user's. Repeat it for more.")
    ] = None,
    older_than: Annotated[str | None, typer.Option(metavar="AGE", help="An age such as 90d, or a time.")] = None,
    cache: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="A reply cache to clean of the user's texts, beside the usual one."),
    ] = None,
    timezone: Timezone = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Delete by user or by age, and erase the text from the file.

    A user's texts also leave rating rounds and the reply cache, and no import brings them back.
    """
    from textgauge.feedback.log import FeedbackLog

    destination = Destination(format, output)
    result = FeedbackLog(open_store(store, output), timezone=timezone).delete(
        user=user, older_than=older_than, cache=cache
    )
    print_warnings(result.warnings)
    pieces = counted(result.feedback, "piece of feedback", "pieces of feedback")
    text = f"Deleted {counted(result.interactions, 'interaction')} and {pieces}."
    if result.round_items:
        text += f" Rating rounds lost {counted(result.round_items, 'item')}, with the ratings of those."
    if result.cached_replies:
        text += f" The cache lost {counted(result.cached_replies, 'reply', 'replies')}."
    destination.send(report=lambda: [text], data=result.to_dict, records=lambda: [result.to_dict()])
