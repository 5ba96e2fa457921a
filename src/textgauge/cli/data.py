"""The options that `score` and `compare` share, and the way from them to metrics and systems."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli.files import TableFormat, protect, table_format, write_table
from textgauge.cli.tasks import Task, implied_by, usual_specs
from textgauge.core import registry
from textgauge.core.metric import Metric
from textgauge.errors import InputError
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.scores import resolve
from textgauge.scoring.system import System

if TYPE_CHECKING:
    from textgauge.readers.dataset import Dataset, Sources

DEFAULT_METRICS = ("bleu", "chrf")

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
        help="The column of the prediction, reference, probability, id, input or context.",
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
Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="Where models run: cpu, cuda or mps. Default: the best there is.")
]


def chosen_metrics(specs: list[str] | None, lang: str | None, device: str | None) -> dict[str, Metric]:
    settings = {name: value for name, value in (("lang", lang), ("device", device)) if value is not None}
    return resolve(specs or DEFAULT_METRICS, settings)


def load(sources: "Sources", *results: str | None) -> tuple["Dataset", dict[str, System]]:
    """Read the files, after making sure that no result will be written over one of them."""
    from textgauge.readers import dataset

    for path in sources.outputs:
        if path.partition(":")[0].lower() in registry.built_in() and not Path(path).exists():
            raise InputError("there is no such file.", place=path, fix=f"for the metric, write -m {path}.")
    protect((*sources.outputs, *sources.references), *results)
    data = dataset.load(sources)
    return data, {
        name: System(each.examples, each.slices(sources.by), each.places) for name, each in data.systems.items()
    }


@dataclass(frozen=True)
class Run:
    metrics: dict[str, Metric]
    dataset: "Dataset"
    systems: dict[str, System]
    task: str | None  # as named, or else, where no metric was named either, as the files' format shows


def prepare(
    sources: "Sources",
    specs: list[str] | None,
    lang: str | None,
    device: str | None,
    output: str | None,
    per_example: str | None,
) -> Run:
    """The metrics and the data. Named metrics are checked before any file is read; a task's may depend on the data."""
    if per_example == "-":
        raise InputError("standard output has the report.", place="--per-example -", fix="name a file.")
    table_format(per_example)
    named = chosen_metrics(specs, lang, device) if specs else {}
    dataset, systems = load(replace(sources, task=sources.task or implied_by(named.values())), output, per_example)
    task = sources.task or (None if specs else dataset.task)
    if task is None:
        return Run(named or chosen_metrics(None, lang, device), dataset, systems, None)
    offers = []
    for name, system in dataset.systems.items():
        with dataset.naming_lines(name):
            offers.append(usual_specs(task, system))
    usual = [spec for spec in offers[0] if all(spec in offer for offer in offers)] or offers[0]
    # -m f1:positive=spam takes the place of the task's own f1.
    replaced = {spec.partition(":")[0].lower() for spec in named}
    others = [spec for spec in usual if spec.partition(":")[0].lower() not in replaced]
    return Run(chosen_metrics([*named, *others], lang, device), dataset, systems, task)


def write_examples(path: str | None, systems: Mapping[str, System], evaluations: Mapping[str, Evaluation]) -> None:
    if path is None:
        return
    from textgauge.render.examples import example_records

    write_table(list(example_records(systems, evaluations)), path, table_format(path, otherwise=TableFormat.JSONL))
