"""`textgauge mbr`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import protect, table_format, write_out, write_table
from textgauge.cli.options import option
from textgauge.cli.output import OutputOption, complain, names_a_format, print_warnings, progress_bar
from textgauge.errors import counted

MBR_EXAMPLES = """\b
Examples:
  textgauge mbr samples.txt --samples 128 -o picks.txt
  textgauge mbr samples.jsonl -m bleu -o picks.jsonl
  textgauge mbr answers.csv -m numeric_match --field id=problem --field prediction=reply"""


class PicksFormat(StrEnum):
    TEXT = "text"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    JSONL = "jsonl"


def mbr(
    file: Annotated[str, typer.Argument(metavar="FILE", help="The samples, or - for standard input.")],
    metric: Annotated[str, option("SPEC", "How two samples' agreement is measured.", "--metric", "-m")] = "chrf",
    samples: Annotated[
        int | None, option("N", "Each source has N lines or rows, one after another.", "--samples", "-n", min=1)
    ] = None,
    fields: Annotated[
        list[str] | None,
        option("ROLE=COLUMN", "The column of the prediction (the samples), id, input or reference.", "--field"),
    ] = None,
    keep: Annotated[list[str] | None, option("FIELD", "Write this field of the picked row too.")] = None,
    lang: options.Lang = None,
    output: OutputOption = None,
    format: Annotated[
        PicksFormat | None,
        option(
            None,
            "Default: what the name after -o suggests, or else text for lines of text and jsonl for a table.",
            "--format",
            "-f",
            case_sensitive=False,
        ),
    ] = None,
    input_format: Annotated[str | None, option("NAME", "The file's format, where its name does not tell.")] = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    device: options.Device = None,
    threads: options.Threads = None,
) -> None:
    """Pick the sample of each source that agrees best with all of its samples (minimum Bayes risk).

    A source's samples are the rows that share an id or an input, a list in one cell, or N lines in a row.
    """
    from textgauge.core.registry import build
    from textgauge.data.columns import Finder
    from textgauge.data.encodings import Encodings
    from textgauge.data.files import display_name
    from textgauge.data.reading import read_table
    from textgauge.data.table import Reading
    from textgauge.scoring.all_pairs import comparing
    from textgauge.scoring.files.mbr import MBR, Sources

    protect([file], output)
    settings = {name: value for name, value in (("lang", lang), ("device", device)) if value}
    chosen, finder = comparing(build(metric, where_taken=settings)), Finder.parse(MBR, fields or [], keep or [])
    encoded_in = Encodings.parse(encoding or [], [file])(file)
    reading = Reading(
        display_name(file),
        finder.is_field,
        encoded_in,
        sheet,
        "prediction",
        has_empty_examples=True,
        takes_logs=True,
        has_lists=not samples,
    )
    sources = Sources.of(read_table(file, reading, input_format), finder, samples, keep or [])
    written_as = format or _usual_format(output, is_text=bool(sources.table.sole))
    with progress_bar("Picking") as progress:
        picks = sources.picks(chosen, threads, progress)
    print_warnings(sources.warnings(picks))
    if written_as == PicksFormat.TEXT:
        write_out(output, sources.lines(picks))
    else:
        write_table(list(sources.records(picks)), output, written_as)
    total = counted(sum(map(len, sources.samples)), "sample")
    complain("note", f"{chosen} picked among {total} of {counted(len(picks), 'source')} ({sources.layout}).")


def _usual_format(output: str | None, is_text: bool) -> str:
    """A name such as picks.de suggests no format, but picks.xlsx suggests one that cannot be written."""
    suffix = Path(output or "").suffix.lower()
    if suffix == ".txt":
        return PicksFormat.TEXT
    if names_a_format(suffix):
        return table_format(output)
    return PicksFormat.TEXT if is_text else PicksFormat.JSONL
