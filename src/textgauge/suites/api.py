"""Suites from Python: one run, a matrix, or a project file."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textgauge.errors import InputError, fixes_worded, warn
from textgauge.messages import Arguments, Option
from textgauge.models.spec import Model
from textgauge.suites.cells import Cell, Models, Prompts, cells_of
from textgauge.suites.loading import Source
from textgauge.suites.matrix import Matrix
from textgauge.suites.preparing import FOR_THE_RESULT, OPTIONS, prepare_cells, prepare_settings, refuse_command_keys
from textgauge.suites.project import Project, find_project
from textgauge.suites.prompts import PromptSource
from textgauge.suites.runner import Runner, SuiteRun


class _Arguments(Arguments):
    """Advice in the terms of `run_suite`."""

    def option(self, option: Option) -> str:
        return "the result's save_baseline(path)" if option.name == "save_baseline" else str(option)


_WORDING = _Arguments(*OPTIONS, "model", "save_baseline")
_OBJECTS_PER_COLLECTION = 100_000


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """As the command does. A run makes many objects and little garbage, and would spend a fifth of its time looking."""
    usual = gc.get_threshold()[0]
    if not 0 < usual < _OBJECTS_PER_COLLECTION:
        yield
        return
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(usual)


def run_suite(suites: Source | Iterable[Source], model: Model | None = None, **options: Any) -> SuiteRun:
    """Run suites on a model, and see whether the result passes the gate.

    The options:

    - prompt, outputs, sheet, tags, categories, repeats
    - judge: the model, or a list for a panel, of the judged checks that name none
    - encoding: a name if one file is read, or a mapping such as {"*.csv": "cp1252"}
    - the gate: baseline, min_pass_rate, max_regressions, max_errors, alpha
    - the calls: concurrency, requests_per_minute, timeout, retries, cache, app_version, max_calls,
      max_total_tokens, max_cost
    - results (without it no run is stored), resume
    - send_key: a mapping from a variable to the address at which a judge in a suite file may use it

    Args:
        suites: A file, a folder, a mapping with a file's keys, or a list of these or of cases.
        model: A spec such as "openai:NAME", a function from a prompt to a reply, or a `Provider`. With `outputs`, none.
        options: Those listed above, which are named as in `textgauge run`.

    >>> cases = [{"id": "a", "input": "yes", "expected": "YES"}]
    >>> run_suite({"test_suite": "shout", "test_cases": cases}, str.upper)
    shout: 1 of 1 passed (95% interval 0.207 to 1.000)
    The gate passed.
    """
    with fixes_worded(_WORDING), _collecting_seldom():
        run = prepare(suites, model, **options).run()
    warn(run.warnings)
    return run


def assert_suite(suites: Source | Iterable[Source], model: Model | None = None, **options: Any) -> SuiteRun:
    """`run_suite` for a test: it raises `AssertionError`, with the cases at fault, unless the gate passes.

    Args:
        suites, model, options: As for `run_suite`.

    >>> assert_suite([{"id": "a", "input": "yes", "expected": "YES"}], str.upper).passed
    True
    """
    __tracebackhide__ = True
    run = run_suite(suites, model, **options)
    run.assert_passed()
    return run


def run_matrix(suites: Source | Iterable[Source], models: Models, prompts: Prompts = None, **options: Any) -> Matrix:
    """Run suites on each model with each prompt, under one budget and one cache.

    Args:
        models, prompts: Lists, or mappings from your own names.
        suites, options: As for `run_suite`.

    >>> cases = [{"id": word, "input": word, "expected": word.upper()} for word in "a b c d e f".split()]
    >>> matrix = run_matrix(cases, {"loud": str.upper, "quiet": str.lower})
    >>> [(row["cell"], row["accuracy"], row["tied_with_best"]) for row in matrix.report["cells"]]
    [('loud', 1.0, True), ('quiet', 0.0, False)]
    """
    with fixes_worded(_WORDING), _collecting_seldom():
        _refuse_singulars(options)
        matrix = prepare_cells(suites, cells_of(models, prompts, as_matrix=True), **options).run()
    warn(matrix.warnings)
    return matrix


def run_project(path: str | Path | None = None, **options: Any) -> SuiteRun | Matrix:
    """Run a project file. With several models or prompts it returns a `Matrix`, and otherwise a `SuiteRun`.

    The file's keys for writing reports and saving a baseline hold only for the command.

    Args:
        path: The file or its folder. By default, the textgauge.yaml of the working folder.
        options: `suites`, `models`, `prompts` and those of `run_suite`. They override the file's keys.

    >>> import tempfile
    >>> from textgauge.suites.scaffold import write_starter
    >>> with tempfile.TemporaryDirectory() as root:
    ...     _ = write_starter(Path(root))
    ...     run_project(root, tags=["injection"]).passed
    True
    """
    with fixes_worded(_WORDING), _collecting_seldom():
        _refuse_singulars(options)
        if misplaced := min(options.keys() & FOR_THE_RESULT.keys(), default=None):
            raise InputError(f'there is no option "{misplaced}".', fix=FOR_THE_RESULT[misplaced])
        settings = Project.read(path or find_project() or Path()).overridden(options)
        refuse_command_keys(settings, ("dry_run", "write_batch", "batch_results"))
        result = prepare_settings(settings).result()
    warn(result.warnings)
    return result


def _refuse_singulars(options: Mapping[str, Any]) -> None:
    if name := min(options.keys() & {"model", "prompt"}, default=None):
        raise InputError(f'there is no option "{name}".', fix=f"write {name}s, which takes one or several.")


def prepare(
    suites: Source | Iterable[Source], model: Model | None = None, *, prompt: PromptSource = None, **options: Any
) -> Runner:
    """Read and check everything for one run. No call is made and nothing is written."""
    if isinstance(model, list | tuple | Mapping):
        raise InputError("a run has one model.", place="model", fix="to compare several, call run_matrix.")
    return prepare_cells(suites, [Cell(model, prompt)], **options).runners[0]
