"""From the options of `score` and `compare` to what the driver is asked."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from textgauge.cli.files import TableFormat, protect, table_format, write_table
from textgauge.core import registry
from textgauge.errors import InputError
from textgauge.messages import Option

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import Request
    from textgauge.scoring.per_example import ExampleOutput


def guard(sources: "Sources", *results: str | None) -> None:
    """Make sure that no result will be written over a file that is read."""
    for path in sources.outputs:
        if path.partition(":")[0].lower() in registry.built_in() and not Path(path).exists():
            raise InputError(
                "there is no such file.", place=path, fix="for the metric, write " + Option("metric", path) + "."
            )
    protect((*sources.outputs, *sources.references), *results)


def request(
    sources: "Sources",
    specs: list[str] | None,
    lang: str | None,
    device: str | None,
    output: str | None,
    per_example: str | None,
    **settings: Any,
) -> "Request":
    """`settings` are the other fields of the request. Named metrics are checked before any file is read."""
    from textgauge.scoring.files.request import Request
    from textgauge.scoring.scores import chosen_metrics

    if per_example == "-":
        raise InputError("standard output has the report.", place=Option("per_example", "-"), fix="name a file.")
    table_format(per_example)
    named = chosen_metrics(specs, lang, device) if specs else {}
    guard(sources, output, per_example)
    if output or per_example:
        protect(sources.paths(), output, per_example)
    return Request(sources, named, lang, device, examples=_example_output(per_example), **settings)


def _example_output(path: str | None) -> "ExampleOutput | None":
    if path is None:
        return None
    from textgauge.reports.scores.per_example import example_records
    from textgauge.scoring.per_example import ExampleOutput

    format = table_format(path, otherwise=TableFormat.JSONL)
    return ExampleOutput(path, example_records, lambda records: write_table(records, path, format))
