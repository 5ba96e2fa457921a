"""`textgauge run` and `diff`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgauge.cli import options
from textgauge.cli.batches import Batches
from textgauge.cli.files import protect
from textgauge.cli.options import Alpha, Limits, ResultsOption, option
from textgauge.cli.output import (
    Destination,
    Format,
    complain,
    print_warnings,
    progress_bar,
)
from textgauge.data.writing import check_writable, write_atomically
from textgauge.errors import InputError

if TYPE_CHECKING:
    from textgauge.render.blocks import Report
    from textgauge.suites.matrix import Matrix, MatrixRunner
    from textgauge.suites.runner import SuiteRun

RUN_EXAMPLES = """\b
Examples:
  textgauge run
  textgauge run evaluation/test_cases --prompt evaluation/prompts/v1.0.0 --model openai:NAME
  textgauge run suite.yaml --model openai:A --model openai:B --prompt v1.txt --prompt v2.txt
  textgauge run suite.yaml --model python:app:answer --save-baseline baseline.json
  textgauge run suite.yaml --model python:app:answer --baseline baseline.json --junit junit.xml
  textgauge run suite.yaml --outputs outputs.jsonl --min-pass-rate 0.9

\b
Any failed case exits 1, unless --min-pass-rate or --baseline is given. A critical case is excused only
by a baseline in which it failed too. Too many errors, a model that cannot be used and a spent budget
exit 3. The same command goes on with a run that did not finish; that of a function or an application
needs --app-version or --resume."""

DIFF_EXAMPLES = """\b
Examples:
  textgauge diff results/20260105T091500Z_v1.0.0 results/20260106T142200Z_v1.1.0
  textgauge diff baseline.json results/20260106T142200Z_v1.1.0 --format markdown"""


@dataclass(frozen=True)
class RunFlags:
    """Each is named as its key in a project file, and is None unless it is given."""

    suites: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE...]", help="Suite files or folders, or a project file. Default: textgauge.yaml."
        ),
    ] = None
    models: Annotated[
        list[str] | None,
        option(
            "MODEL",
            "openai:NAME, anthropic:NAME, hf:ORG/NAME, python:module:function or a URL. Repeat it to compare; "
            "NAME=MODEL names one.",
            "--model",
        ),
    ] = None
    prompts: Annotated[
        list[str] | None,
        option("FILE", "Text, chat messages, or a folder with a file per suite. Repeat it to compare.", "--prompt"),
    ] = None
    judge: Annotated[
        list[str] | None,
        option("MODEL", "The model for assert, and for judged checks that name none. Repeat it for a panel."),
    ] = None
    outputs: Annotated[str | None, option("FILE", "Check these recorded outputs, or a run's, with no model.")] = None
    encoding: options.Encodings = None
    sheet: options.Sheet = None
    tags: Annotated[list[str] | None, option("TAG", "Only cases with any such tag.", "--tag")] = None
    categories: Annotated[list[str] | None, option("NAME", "Only cases in any such category.", "--category")] = None
    repeats: Annotated[int | None, option("N", "Ask each case N times; it passes if all do.")] = None
    min_pass_rate: Annotated[float | None, option("FRACTION", "Fail below this pass rate, from 0 to 1.")] = None
    baseline: Annotated[str | None, option("FILE", "Fail if the run is worse than this baseline or run.")] = None
    max_regressions: Annotated[int | None, option("N", "Also fail if more than N cases broke.")] = None
    max_errors: Annotated[int | None, option("N", "Exit 3 if more than N cases end in an error. Default: 0.")] = None
    alpha: Alpha = None
    save_baseline: Annotated[str | None, option("FILE", "Write the outcomes as a small file to commit.")] = None
    accept: Annotated[
        bool | None, option(None, "Save over --baseline even if this run is worse.", "--accept/--no-accept")
    ] = None
    results: ResultsOption = None
    resume: options.Resume = None
    send_key: Annotated[
        list[str] | None,
        option("NAME=ADDRESS", "Let a model in a suite or a project file send this variable's key to this address."),
    ] = None
    dry_run: Annotated[
        bool | None, option(None, "Estimate calls, tokens and cost; make no call.", "--dry-run/--no-dry-run")
    ] = None
    junit: Annotated[str | None, option("FILE", "Also write JUnit XML.")] = None
    markdown: Annotated[str | None, option("FILE", "Also write a Markdown summary, for a pull request.")] = None


def run(
    *,
    flags: RunFlags,
    no_project: Annotated[bool, option(None, "Do not read textgauge.yaml.", "--no-project")] = False,
    destination: Destination,
    limits: Limits,
    batches: Batches,
) -> None:
    """Run test suites on one model or several, and hold the result against a gate."""
    from textgauge.suites.preparing import prepare_settings

    reporting = {"format": destination.format, "output": destination.path, "digits": destination.digits}
    settings, project_file = _settings(vars(flags) | vars(batches) | reporting | limits.given(), no_project)
    format = settings.get("format")
    destination = Destination(format and Format(format), settings.get("output"), settings.get("digits"))
    batches = Batches(settings.get("write_batch"), settings.get("batch_results"))
    save_baseline, junit, markdown = (settings.get(key) for key in ("save_baseline", "junit", "markdown"))
    for path in filter(None, (save_baseline, junit, markdown)):
        if path == "-":
            fix = "name a file, or use --format."
            raise InputError("only the report goes to standard output.", place=path, fix=fix)
        check_writable(path)
    if flags.accept and not save_baseline:
        fix = "add --save-baseline FILE."
        raise InputError("there is nothing to accept the results into.", place="--accept", fix=fix)
    # What the user's functions print must not end up in the report.
    with redirect_stdout(sys.stderr):
        runner = prepare_settings(settings)
    _protect_inputs([project_file, *runner.files], settings)
    if settings.get("dry_run"):
        if batches != Batches():
            raise InputError(
                "an estimate neither writes nor reads a batch.", place="--dry-run", fix="give one of them."
            )
        _send_estimate(runner, destination)
        return
    inputs = [project_file, *runner.files, settings.get("outputs"), settings.get("baseline")]
    with batches.in_use(inputs), redirect_stdout(sys.stderr), progress_bar("cases") as progress:
        finished = runner.result(progress)
    del runner  # the cases of a large suite make room for its report
    print_warnings(finished.warnings)
    failures: list[InputError] = []
    with _noting(failures):
        if junit:
            _write_junit(finished, junit)
    with _noting(failures):
        if markdown:
            _write_markdown(finished, markdown, destination.digits)
    with _noting(failures):
        if save_baseline:
            print_warnings(finished._save_baseline(save_baseline, bool(settings.get("accept"))))
    try:
        _send(finished, destination)
    except InputError as error:
        failures.append(error)
        if destination.path not in (None, "-"):
            _send(finished, Destination(digits=destination.digits))
    for failure in failures:
        complain("error", failure.message)
    raise typer.Exit(finished.report["gate"]["exit_status"] or (InputError.exit_status if failures else 0))


def _settings(flags: dict[str, Any], no_project: bool) -> tuple[dict[str, Any], Path | None]:
    """The flags over the keys of the project file, with that file."""
    from textgauge.suites.cells import named_model
    from textgauge.suites.project import Project, find_project, project_in, results_folder

    given = {key: value for key, value in flags.items() if value not in (None, [])}
    if "models" in given:
        given["models"] = list(map(named_model, given["models"]))
    named = [] if no_project else [path for path in given.get("suites", ()) if project_in(path)]
    if len(named) > 1:
        raise InputError(f"{named[0]} and {named[1]} are both projects.", fix="run one at a time.")
    if suites := [path for path in given.pop("suites", ()) if path not in named]:
        given["suites"] = suites
    path = project_in(named[0]) if named else None if no_project else find_project()
    project = Project.read(path) if path else None
    settings = project.overridden(given) if project else given
    if "prompts" in settings:  # as paths, so that a missing file is not taken for a prompt's text
        settings["prompts"] = [Path(item) if isinstance(item, str) else item for item in settings["prompts"]]
    return settings | {"results": results_folder(settings.get("results"), path.parent if path else Path())}, path


def _protect_inputs(read: list[Path | None], settings: dict[str, Any]) -> None:
    from textgauge.suites.stored import files_of

    outputs, baseline, save_baseline = (settings.get(key) for key in ("outputs", "baseline", "save_baseline"))
    inputs = [*read, *(files_of(outputs) if outputs else ())]
    earlier = files_of(baseline) if baseline else []
    # A baseline file may be brought up to date, but not a run's own files.
    is_run = len(earlier) > 1
    protect([*inputs, *earlier] if is_run else inputs, save_baseline)
    protect([*inputs, *earlier, save_baseline], *(settings.get(key) for key in ("junit", "markdown", "output")))


@contextmanager
def _noting(failures: list[InputError]) -> Iterator[None]:
    """A file that cannot be written must not cost the report or the other files."""
    try:
        yield
    except InputError as error:
        failures.append(error)


def _send_estimate(runner: "MatrixRunner", destination: Destination) -> None:
    from textgauge.reports.suites.matrix import matrix_estimate_report
    from textgauge.reports.suites.run import estimate_report

    if len(runner.runners) > 1:
        matrix = runner.estimate()
        print_warnings(matrix["warnings"])
        destination.send(
            report=lambda: matrix_estimate_report(matrix), data=lambda: matrix, records=lambda: matrix["cells"]
        )
    else:
        single = runner.runners[0].estimate()
        print_warnings(single["warnings"])
        destination.send(report=lambda: estimate_report(single), data=lambda: single, records=lambda: [single])


def _report(finished: "SuiteRun | Matrix", digits: int | None, *, with_folder: bool) -> "Report":
    from textgauge.reports.suites.matrix import matrix_report
    from textgauge.reports.suites.run import run_report
    from textgauge.suites.matrix import Matrix

    if isinstance(finished, Matrix):
        return matrix_report(
            finished.report, str(finished.file.parent) if with_folder and finished.file else None, digits
        )
    return run_report(finished.report, str(finished.folder) if with_folder else None, digits)


def _send(finished: "SuiteRun | Matrix", destination: Destination) -> None:
    from textgauge.reports.suites.matrix import matrix_records
    from textgauge.reports.suites.run import run_records
    from textgauge.suites.matrix import Matrix

    destination.send(
        report=lambda: _report(finished, destination.digits, with_folder=True),
        data=finished.to_dict,
        records=lambda: (
            matrix_records(finished.report)
            if isinstance(finished, Matrix)
            else run_records(finished.report, finished.cases)
        ),
    )


def _write_junit(finished: "SuiteRun | Matrix", path: str) -> None:
    from textgauge.reports.suites.junit import write_junit

    write_atomically(path, write_junit(finished))


def _write_markdown(finished: "SuiteRun | Matrix", path: str, digits: int | None) -> None:
    from textgauge.cli.wording import in_flags
    from textgauge.render.blocks import worded
    from textgauge.render.markdown import write_markdown

    write_atomically(path, write_markdown(worded(_report(finished, digits, with_folder=False), in_flags), digits))


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A run's folder, or a baseline file.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The same, of the later run.")],
    cell: Annotated[str | None, option("NAME", "Of a matrix or its baseline, the cell to compare.")] = None,
    alpha: Alpha = None,
    *,
    destination: Destination,
) -> None:
    """Say whether the later of two runs is better or worse, and show the cases that changed, with both outputs."""
    from textgauge.reports.suites.changes import diff_records, diff_report
    from textgauge.suites.diff import compare_runs, pair_of_cells
    from textgauge.suites.gate import Gate
    from textgauge.suites.matrix import stored_cells
    from textgauge.suites.stored import files_of

    protect([*files_of(before), *files_of(after)], destination.path)
    alpha = None if alpha is None else Gate(alpha=alpha).alpha
    changes = compare_runs(*pair_of_cells(stored_cells(before), stored_cells(after), cell), alpha).to_dict()
    print_warnings(changes["warnings"])
    destination.send(
        report=lambda: diff_report(changes, destination.digits),
        data=lambda: changes,
        records=lambda: diff_records(changes),
    )
