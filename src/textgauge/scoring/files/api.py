"""`evaluate` and `compare` for files and shards, on this machine or on a cluster."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from textgauge.errors import InputError, fixes_worded, shown, warn
from textgauge.messages import Arguments
from textgauge.scoring.comparison import Comparison
from textgauge.scoring.difference import Test
from textgauge.scoring.evaluation import Evaluation
from textgauge.scoring.files.dataset import Sources
from textgauge.scoring.files.request import Comparing, Outcome, Request, score_files
from textgauge.scoring.scores import Specs, listed, resolve
from textgauge.stats.resampling import DEFAULT_SEED

# A file, a folder of shards, a pattern that matches them, or a list of any of these.
Files: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
# One set of references, or several under any names.
References: TypeAlias = Files | Mapping[str, Files] | None
# Each role's column, or its columns.
Columns: TypeAlias = Mapping[str, str | Iterable[str]] | None
_ARGUMENTS = Arguments(
    "reference", "value", "field", "by", "cluster", "sets", "runs", "input_format", "encoding", "sheet"
)


@fixes_worded(_ARGUMENTS)
def evaluate_files(
    metrics: Specs | None,
    predictions: Files,
    references: References = None,
    *,
    values: str | Iterable[str] = (),
    fields: Columns = None,
    by: str | Iterable[str] = (),
    cluster: str | None = None,
    sets: str | None = None,
    runs: str | None = None,
    languages: Mapping[str, str] | None = None,
    input_format: str | None = None,
    encoding: str | Mapping[str, str] | None = None,
    sheet: str | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    client: Any = None,
) -> Evaluation:
    r"""`evaluate`, reading files as `textgauge score` does.

    Args:
        metrics: As for `evaluate`. With None they are the command's: a log's own scores, or the mean of each column in
            `values`.
        predictions: A file, or a list of files that are the shards of one input.
        references: The same, if the predictions' file has none. Several sets of references are a mapping, as in {"A":
            "ref.A.txt", "B": "ref.B.txt"}.
        values: Columns that hold scores from elsewhere.
        fields: The column of each role whose name is not a usual one, as in {"prediction": "reply"}.
        by: Columns to slice by.
        cluster, sets, runs: The column that names each example's cluster, test set or training run.
        input_format: The files' format, where their names and content do not tell.
        encoding: Encodings by file or pattern, as in {"out.csv": "cp1252"}. For one file, the name is enough.
        sheet: The sheet to read from a workbook.
        languages, seed, threads: As for `evaluate`.
        client: A Dask client or a scheduler's address. The cluster's workers then read and score the shards.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "out.csv")
    ...     _ = path.write_text("prediction,reference\nParis,Paris\nBonn,Berlin\n")
    ...     evaluate_files("exact_match", path)["exact_match"].value
    0.5
    """
    systems = {"predictions": predictions}
    sources = _sources(systems, references, values, fields, by, cluster, sets, runs, input_format, encoding, sheet)
    outcome = _score(metrics, sources, None, languages, seed, threads, client)
    (result,) = outcome.result.evaluations.values()
    _report_reading(result, outcome)
    return result


@fixes_worded(_ARGUMENTS)
def compare_files(
    metrics: Specs | None,
    systems: Mapping[str, Files],
    references: References = None,
    *,
    values: str | Iterable[str] = (),
    fields: Columns = None,
    by: str | Iterable[str] = (),
    cluster: str | None = None,
    sets: str | None = None,
    runs: str | None = None,
    languages: Mapping[str, str] | None = None,
    input_format: str | None = None,
    encoding: str | Mapping[str, str] | None = None,
    sheet: str | None = None,
    test: Test = "bootstrap",
    level: float = 0.95,
    resamples: int | None = None,
    seed: int = DEFAULT_SEED,
    threads: int | None = None,
    client: Any = None,
) -> Comparison:
    r"""`compare`, reading files as `textgauge compare` does.

    Args:
        systems: Each system's file or shards, by its name. The first is the baseline.
        fields: As for `evaluate_files`. In a table with a column for each system, {"prediction": ["old", "new"]} names
            them.
        test, level, resamples: As for `compare`.
        metrics, references, values, by, cluster, sets, runs, languages: As for `evaluate_files`.
        input_format, encoding, sheet, seed, threads, client: As for `evaluate_files`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     old, new = pathlib.Path(folder, "old.csv"), pathlib.Path(folder, "new.csv")
    ...     _ = old.write_text("prediction,reference\nParis,Paris\nBonn,Berlin\n")
    ...     _ = new.write_text("prediction,reference\nParis,Paris\nBerlin,Berlin\n")
    ...     compare_files("exact_match", {"old": old, "new": new})["new"]["exact_match"].delta
    0.5
    """
    if not isinstance(systems, Mapping) or not systems:
        fix = 'give {"old": files, "new": files}; the first is the baseline.'
        raise InputError(f"{shown(systems)} does not map names to files.", place="systems", fix=fix)
    sources = _sources(systems, references, values, fields, by, cluster, sets, runs, input_format, encoding, sheet)
    outcome = _score(metrics, sources, Comparing(None, test, level, resamples), languages, seed, threads, client)
    comparison = outcome.result.comparison
    assert comparison is not None
    _report_reading(comparison, outcome)
    return comparison


def _report_reading(result: Evaluation | Comparison, outcome: Outcome) -> None:
    result.warnings = [*map(_ARGUMENTS, outcome.warnings), *result.warnings]
    result.joins = list(outcome.joins)
    warn(result.warnings)


def _score(
    metrics: Specs | None,
    sources: Sources,
    comparing: Comparing | None,
    languages: Mapping[str, str] | None,
    seed: int,
    threads: int | None,
    client: Any,
) -> Outcome:
    specs = [] if metrics is None else listed(metrics)
    request = Request(
        sources,
        {} if metrics is None else resolve(specs),
        specs=specs,
        languages=languages,
        comparing=comparing,
        takes_one_system=comparing is None,
        seed=seed,
        threads=threads,
        scheduler=client,
    )
    return score_files(request)


def _sources(
    systems: Mapping[str, Files],
    references: References,
    values: str | Iterable[str],
    fields: Columns,
    by: str | Iterable[str],
    cluster: str | None,
    sets: str | None,
    runs: str | None,
    input_format: str | None,
    encoding: str | Mapping[str, str] | None,
    sheet: str | None,
) -> Sources:
    lists: dict[str, list[str]] = {}

    def named(files: Any, name: str) -> str:
        paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
        if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
            fix = "give a file, a folder, a pattern such as data/*.jsonl, or a list of files."
            raise InputError(f"{shown(files)} does not name files.", place=name, fix=fix)
        if len(paths) == 1:
            return str(os.fspath(paths[0]))
        lists[key := f"{name} ({len(lists) + 1})"] = list(map(os.fspath, paths))
        return key

    if not isinstance(references, Mapping):
        references = {} if references is None else {"references": references}
    sources = Sources(
        [named(files, str(name)) for name, files in systems.items()],
        [named(files, str(name)) for name, files in references.items()],
        [f"{role}={column}" for role, columns in (fields or {}).items() for column in _listed(columns)],
        _listed(by),
        values=_listed(values),
        cluster=cluster,
        sets=sets,
        runs=runs,
        format=input_format,
        sheet=sheet,
    )
    if isinstance(encoding, Mapping):
        encodings = [f"{pattern}={name}" for pattern, name in encoding.items()]
    else:
        encodings = [] if encoding is None else [str(encoding)]
    return sources._replace(lists=lists, names=list(map(str, systems))).with_encodings(encodings)


def _listed(names: str | Iterable[str]) -> list[str]:
    return [str(names)] if isinstance(names, str) or not isinstance(names, Iterable) else list(map(str, names))
