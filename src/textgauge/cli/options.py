"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

import typer

from textgauge.scoring.tasks import Task


def option(metavar: str | None, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, **more)


Metrics = Annotated[
    list[str] | None,
    option(
        "SPEC",
        "A metric, as in rougeL:stem=true. Repeat it for more. Default: a log's scores, the task's, or bleu and chrf.",
        "--metric",
        "-m",
    ),
]
TaskOption = Annotated[
    Task | None,
    option(None, "Use this task's usual metrics, after any that -m names.", "--task", "-t", case_sensitive=False),
]
Align = Annotated[
    bool, option(None, "Match the words of CoNLL-U files by their text, where their tokens differ.", "--align")
]
References = Annotated[
    list[str] | None, option("FILE", "References, one per example. Repeat it for several.", "--reference", "-r")
]
Lang = Annotated[
    str | None, option("CODE", "The predictions' language. It picks the tokeniser and the stemmer.", "--lang", "-l")
]
Fields = Annotated[
    list[str] | None,
    option(
        "ROLE=COLUMN",
        "The column of the prediction, reference, probability, id, input or context. "
        "Several predictions, as in prediction=old,new, are a system each.",
        "--field",
    ),
]
Values = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column of scores from elsewhere, to average and test. Repeat it for more."),
]
By = Annotated[list[str] | None, option("FIELD", "Also score each value of this field apart.")]
Systems = Annotated[str | None, option("FIELD", "Split one long file into systems by this field.")]
Cluster = Annotated[
    str | None, option("FIELD", "Resample together the examples that share this field, such as doc_id.")
]
PerExample = Annotated[str | None, option("FILE", "Write each example's scores, as .csv, .tsv, .json or .jsonl.")]
InputFormat = Annotated[
    str | None, option("NAME", "The format of the systems' files and of -, where the name does not tell.")
]
Encodings = Annotated[
    list[str] | None,
    option(
        "PATTERN=NAME",
        "The encoding of files that are not UTF-8, as in out.csv=cp1252. With one file, the name is enough.",
        "--encoding",
    ),
]
Sheet = Annotated[str | None, option("NAME", "The sheet to read in a workbook.")]
Level = Annotated[float, option("FRACTION", "The confidence level.")]
Seed = Annotated[int, option("N", "The seed for resampling.")]
Threads = Annotated[int | None, option("N", "Default: every core. It never changes a result.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Score on this Dask cluster, whose workers read the shards.")]
Device = Annotated[str | None, option("NAME", "Where models run: cpu, cuda or mps. Default: the best there is.")]
StoreOption = Annotated[
    str | None, option("FILE", "The SQLite store. Default: $TEXTGAUGE_STORE, or else textgauge.db.", "--store")
]
ResultsOption = Annotated[
    str | None, option("DIR", "The folder of runs. Default: evaluation/results if it exists, else results.")
]


Resume = Annotated[
    bool | None,
    option(
        None,
        "Go on after a stop, or start afresh. Default: go on, but a function or application only with --app-version.",
        "--resume/--no-resume",
    ),
]
Alpha = Annotated[float | None, option("P", "The paired test's rate of false alarms. Default: 0.05.")]


@dataclass(frozen=True)
class Limits:
    """The options that limit calls to models."""

    no_cache: Annotated[bool, option(None, "Neither read nor write the cache.", "--no-cache")] = False
    cache: Annotated[str | None, option("DIR", "The reply cache. Default: .textgauge/cache.")] = None
    app_version: Annotated[str | None, option("TEXT", "Cache a function or application under this version.")] = None
    concurrency: Annotated[int | None, option("N", "Calls under way at once. Default: 8.")] = None
    requests_per_minute: Annotated[float | None, option("N", "Start calls no faster than this.")] = None
    timeout: Annotated[float | None, option("SECONDS", "For each attempt. Default: 120.")] = None
    retries: Annotated[int | None, option("N", "Further attempts after a transient fault. Default: 7.")] = None
    max_calls: Annotated[int | None, option("N", "Stop after N calls, retries included.")] = None
    max_total_tokens: Annotated[int | None, option("N", "Stop before using more than N tokens.")] = None
    max_cost: Annotated[float | None, option("AMOUNT", "Stop before spending more, at the model's prices.")] = None

    def given(self) -> dict[str, Any]:
        """Those that the user set, as arguments of a `Policy`."""
        limits = {name: value for name, value in vars(self).items() if value is not None}
        if limits.pop("no_cache"):
            limits["cache"] = False
        return limits


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out each parameter that is a dataclass as an option for each of its fields, but the keyword-only."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: given.annotation for name, given in own.items() if is_dataclass(given.annotation)}
    members = {
        name: {
            key: field for key, field in inspect.signature(group).parameters.items() if field.kind != field.KEYWORD_ONLY
        }
        for name, group in groups.items()
    }

    @functools.wraps(command)
    def wrapped(**arguments: Any) -> None:
        built = {name: group(**{key: arguments.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**arguments, **built)

    spelled = [member for name in own for member in members.get(name, {name: own[name]}).values()]
    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in spelled]
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped
