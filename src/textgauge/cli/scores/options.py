"""The options that `score` and `compare` share, and the way from them to metrics and systems."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgauge.cli.files import TableFormat, protect, table_format, write_table
from textgauge.core import registry
from textgauge.errors import InputError
from textgauge.scoring.files import preparing
from textgauge.scoring.system import System
from textgauge.scoring.tasks import Task

if TYPE_CHECKING:
    from textgauge.scoring.files.dataset import Dataset, Sources
    from textgauge.scoring.files.request import Request
    from textgauge.scoring.per_example import ExampleOutput

Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        "-m",
        metavar="SPEC",
        help="A metric, as in rougeL:stem=true. Repeat it for more. Default: the task's, or bleu and chrf.",
    ),
]
TaskOption = Annotated[
    Task | None,
    typer.Option("--task", "-t", case_sensitive=False, help="Use this task's usual metrics, after any that -m names."),
]
Align = Annotated[
    bool, typer.Option("--align", help="Match the words of CoNLL-U files by their text, where their tokens differ.")
]
References = Annotated[
    list[str] | None,
    typer.Option("--reference", "-r", metavar="FILE", help="References, one per example. Repeat it for several."),
]
Lang = Annotated[
    str | None,
    typer.Option(
        "--lang", "-l", metavar="CODE", help="The predictions' language. It picks the tokeniser and the stemmer."
    ),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="ROLE=COLUMN",
        help="The column of the prediction, reference, probability, id, input or context. "
        "Several predictions, as in prediction=old,new, are a system each.",
    ),
]
By = Annotated[list[str] | None, typer.Option(metavar="FIELD", help="Also score each value of this field apart.")]
Systems = Annotated[str | None, typer.Option(metavar="FIELD", help="Split one long file into systems by this field.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="FIELD", help="Resample together the examples that share this field, such as doc_id."),
]
PerExample = Annotated[
    str | None, typer.Option(metavar="FILE", help="Write each example's scores, as .csv, .tsv, .json or .jsonl.")
]
InputFormat = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The format of the systems' files and of -, where the name does not tell."),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="For files that are neither UTF-8 nor UTF-16.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read in a workbook.")]
Level = Annotated[float, typer.Option(metavar="FRACTION", help="The confidence level.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed for resampling.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Default: every core. It never changes a result.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Score on this Dask cluster, whose workers read the shards.")
]
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="Where models run: cpu, cuda or mps. Default: the best there is.")
]


def _guard(sources: "Sources", *results: str | None) -> None:
    """Make sure that no result will be written over a file that is read."""
    for path in sources.outputs:
        if path.partition(":")[0].lower() in registry.built_in() and not Path(path).exists():
            raise InputError("there is no such file.", place=path, fix=f"for the metric, write -m {path}.")
    protect((*sources.outputs, *sources.references), *results)


def load(sources: "Sources", *results: str | None) -> tuple["Dataset", dict[str, System]]:
    _guard(sources, *results)
    return preparing.load(sources)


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
    from textgauge.scoring.files.inputs import shards_of
    from textgauge.scoring.files.request import Request

    if per_example == "-":
        raise InputError("standard output has the report.", place="--per-example -", fix="name a file.")
    table_format(per_example)
    named = preparing.chosen_metrics(specs, lang, device) if specs else {}
    _guard(sources, output, per_example)
    if output or per_example:
        shards = (path for name in (*sources.outputs, *sources.references) for path in shards_of(sources, name))
        protect(shards, output, per_example)
    return Request(sources, named, lang, device, examples=_example_output(per_example), **settings)


def _example_output(path: str | None) -> "ExampleOutput | None":
    if path is None:
        return None
    from textgauge.reports.scores.per_example import example_records
    from textgauge.scoring.per_example import ExampleOutput

    format = table_format(path, otherwise=TableFormat.JSONL)
    return ExampleOutput(path, example_records, lambda records: write_table(records, path, format))
