"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from textgauge.scoring.tasks import Task

_STARTER_RESULTS = Path("evaluation/results")
_LIMITS = {
    "cache": (str, "DIR", "The reply cache. Default: .textgauge/cache."),
    "app_version": (str, "TEXT", "Cache a function or application under this version."),
    "concurrency": (int, "N", "Calls under way at once. Default: 8."),
    "requests_per_minute": (float, "N", "Start calls no faster than this."),
    "timeout": (float, "SECONDS", "For each attempt. Default: 120."),
    "retries": (int, "N", "Further attempts after a transient fault. Default: 7."),
    "max_calls": (int, "N", "Stop after N calls, retries included."),
    "max_total_tokens": (int, "N", "Stop before using more than N tokens."),
    "max_cost": (float, "AMOUNT", "Stop before spending more, at the model's prices."),
}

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
Encodings = Annotated[
    list[str] | None,
    typer.Option(
        "--encoding",
        metavar="PATTERN=NAME",
        help="The encoding of files that are not UTF-8, as in out.csv=cp1252. With one file, the name is enough.",
    ),
]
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
StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="FILE", help="The SQLite store. Default: $TEXTGAUGE_STORE, or else textgauge.db."),
]
ResultsOption = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="The folder of runs. Default: evaluation/results if it exists, else results."),
]


def results_folder(given: str | None) -> Path:
    return Path(given or (_STARTER_RESULTS if _STARTER_RESULTS.is_dir() else "results"))


def option(metavar: str | None, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Resume = Annotated[
    bool | None,
    option(
        None,
        "Go on after a stop, or start afresh. Default: go on, but a function or application only with --app-version.",
        "--resume/--no-resume",
    ),
]
Alpha = Annotated[float | None, option("P", "The paired test's rate of false alarms. Default: 0.05.")]


def _parameter(name: str, kind: Any, default: Any, *names: str, **described: Any) -> inspect.Parameter:
    annotation = Annotated[kind, typer.Option(*names, show_default=False, **described)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_limits(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that limit calls to models. Its `limits` gets those that the user set."""

    @functools.wraps(command)
    def wrapped(*, no_cache: bool, **arguments: Any) -> None:
        limits = {name: value for name in _LIMITS if (value := arguments.pop(name)) is not None}
        command(**arguments, limits=limits | ({"cache": False} if no_cache else {}))

    parameters = [
        parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "limits"
    ]
    parameters.append(_parameter("no_cache", bool, False, "--no-cache", help="Neither read nor write the cache."))
    for name, (kind, metavar, help) in _LIMITS.items():
        parameters.append(_parameter(name, kind | None, None, metavar=metavar, help=help))
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapped


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out each parameter that is a dataclass as an option for each of its fields, but the keyword-only."""
    own = inspect.signature(command).parameters
    groups = {name: given.annotation for name, given in own.items() if is_dataclass(given.annotation)}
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
