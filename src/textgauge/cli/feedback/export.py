"""The ways out of the feedback store: `sample`, `cases`, `export` and `delete`."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli.feedback.options import Since, Tags, Timezone, Until, Versions, open_store
from textgauge.cli.files import TableFormat, table_format, write_out, write_table
from textgauge.cli.output import Destination, FormatOption, OutputOption, complain, print_warnings
from textgauge.cli.store import StoreOption
from textgauge.errors import InputError, counted
from textgauge.render.records import write_json
from textgauge.stats.resampling import DEFAULT_SEED

Size = Annotated[int, typer.Option("--size", "-n", min=1, metavar="N", help="How many to draw, at most.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed draws the same interactions.")]
MaxRating = Annotated[
    float | None, typer.Option(metavar="NUMBER", help="A rating of this or less is a dislike, as thumbs down are.")
]


_READER_HAS_ENOUGH = suppress(BrokenPipeError)  # as `head` may


class SuiteFormat(StrEnum):
    YAML = "yaml"
    JSON = "json"


def _suffix(output: str | None, what: str, allowed: tuple[str, ...]) -> str:
    """A name must not promise another format than the file has."""
    suffix = Path(output or "").suffix.lower()
    if suffix and suffix not in allowed:
        raise InputError(f"{what} is not written as {suffix}.", place=output, fix=f"use {' or '.join(allowed)}.")
    return suffix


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
    with _READER_HAS_ENOUGH:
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

    chosen = format or _suffix(output, "a suite", (".yaml", ".yml", ".json")).removeprefix(".")
    if output and Path(output).is_file() and Path(output).stat().st_size:
        fix = "name a new file; --since leaves out the interactions that this one has."
        raise InputError("this file exists, and someone may have filled it in.", place=output, fix=fix)
    selection = Selection.of(Clock.of(timezone), since, until, version or (), tag or ())
    with open_store(store, output).reading() as db:
        drawn = draw_cases(db, Draw(selection, size, seed, True, max_rating))
    print_warnings(drawn.warnings)
    with _READER_HAS_ENOUGH:
        write_out(output, suite_text(drawn.records, as_json=chosen == SuiteFormat.JSON))
    made = f"{counted(len(drawn.records), 'case')} of {counted(drawn.population, 'disliked interaction')}"
    complain("note", f'made {made}. Fill in each "expected", then run the suite.')


def export(store: StoreOption = None, output: OutputOption = None) -> None:
    """Write every event as JSON Lines, which import reads back."""
    from textgauge.feedback.log import FeedbackLog

    _suffix(output, "an export", (".jsonl", ".ndjson"))
    events = FeedbackLog(open_store(store, output)).export()
    with _READER_HAS_ENOUGH:
        write_out(output, (write_json(event, indent=None) for event in events))


def delete(
    store: StoreOption = None,
    user: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="All of this user's. Repeat it for more.")
    ] = None,
    older_than: Annotated[str | None, typer.Option(metavar="AGE", help="An age such as 90d, or a time.")] = None,
    timezone: Timezone = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Delete by user or by age, and erase the text from the file."""
    from textgauge.feedback.log import FeedbackLog

    destination = Destination(format, output)
    result = FeedbackLog(open_store(store, output), timezone=timezone).delete(user=user, older_than=older_than)
    print_warnings(result.warnings)
    pieces = counted(result.feedback, "piece of feedback", "pieces of feedback")
    text = f"Deleted {counted(result.interactions, 'interaction')} and {pieces}."
    destination.send(report=lambda: [text], data=result.to_dict, records=lambda: [result.to_dict()])
