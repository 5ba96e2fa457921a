"""`textgauge feedback`: import and report here, and the ways out of the store in `feedback_exits`."""

from functools import partial
from typing import Annotated

import typer

from textgauge.cli import options as shared
from textgauge.cli.feedback import export as feedback_exits
from textgauge.cli.feedback.options import Since, Tags, Timezone, Until, Versions, open_store
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, complain, print_warnings
from textgauge.cli.ratings.source import InputFormat
from textgauge.cli.store import StoreOption
from textgauge.errors import counted

EXAMPLES = """\b
Examples:
  textgauge feedback import events.jsonl
  textgauge feedback report --split v1=50,v2=50
  textgauge feedback report --recent 7d --baseline 28d
  textgauge feedback sample -n 200 -o sample.jsonl
  textgauge feedback cases -o suites/disliked.yaml
  textgauge feedback delete --user u17"""

feedback = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Record what real users thought, report on it, and turn it into tests.",
)


@feedback.command("import")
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
    timezone: Timezone = None,
    date_order: Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read 01/02/2026.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    input_format: InputFormat = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
) -> None:
    """Add interactions and feedback to the store: all of them, or none.

    Any other column of numbers, or of yes and no, is an outcome, which report --recent gates on.
    """
    from textgauge.feedback.columns import named_columns
    from textgauge.feedback.events import EventReader
    from textgauge.feedback.importing import Importer
    from textgauge.feedback.times import Clock

    destination = Destination(format, output)
    clock, named = Clock.of(timezone, date_order), named_columns(field or [])
    opened = open_store(store, output, create=True, inputs=files)
    new_reader = partial(EventReader, clock, named, ignore or ())
    result = Importer(opened, new_reader, encoding, skip_bad, input_format, sheet).run(files)
    print_warnings(result.warnings)
    text = f"Added {counted(result.added, 'event')} to {opened.name}; {result.duplicates} were there already"
    text += f"; skipped {counted(result.skipped, 'bad row')}." if result.skipped else "."
    if result.outcomes:
        text += f" Outcomes, which report --recent gates on: {', '.join(sorted(result.outcomes))}."
    destination.send(report=lambda: [text], data=result.to_dict, records=lambda: [result.to_dict()])


@feedback.command()
def report(
    store: StoreOption = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="version, model, tag or day. Repeat it for more. Default: all but model."),
    ] = None,
    outcome: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Report and gate on only this outcome. Repeat it for more.")
    ] = None,
    lower_is_better: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An outcome such as escalated, where a rise is the harm.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Default: the first in --split, or else the oldest.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="A=90,B=10", help="How users were meant to be split between versions.")
    ] = None,
    recent: Annotated[
        str | None,
        typer.Option(metavar="WINDOW", help="7d, a start, or START..END. Exit with 1 if an outcome dropped in it."),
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
        if not (outcome or lower_is_better) and {"thumbs", "rating"}.isdisjoint(result.windows.dropped):
            complain("note", "a drop in any outcome fails the gate. See --outcome and --lower-is-better.")
        raise typer.Exit(1)


for _command in (feedback_exits.sample, feedback_exits.cases, feedback_exits.export, feedback_exits.delete):
    feedback.command()(_command)
