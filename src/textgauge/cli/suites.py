"""The commands that start, run and compare test suites."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import protect
from textgauge.cli.options import Alpha, Limits, ResultsOption, option, results_folder
from textgauge.cli.output import (
    Destination,
    complain,
    print_warnings,
    progress_bar,
)
from textgauge.data.writing import check_writable, write_atomically
from textgauge.errors import InputError
from textgauge.render.escaping import printable

if TYPE_CHECKING:
    from textgauge.suites.runner import SuiteRun

INIT_EXAMPLES = """\b
Examples:
  textgauge init
  textgauge init my-project"""

FIRST_RUN = (
    "textgauge run evaluation/test_cases --prompt evaluation/prompts/v1.0.0 --model python:evaluation/app.py:answer"
)

RUN_EXAMPLES = """\b
Examples:
  textgauge run evaluation/test_cases --prompt evaluation/prompts/v1.0.0 --model openai:NAME
  textgauge run suite.yaml --model python:app:answer --save-baseline baseline.json
  textgauge run suite.yaml --model python:app:answer --baseline baseline.json --junit junit.xml
  textgauge run suite.yaml --outputs outputs.jsonl --min-pass-rate 0.9

\b
Any failed case exits 1, unless --min-pass-rate or --baseline is given. Too many errors, a model that
cannot be used and a spent budget exit 3. The same command goes on with a run that did not finish;
that of a function or an application needs --app-version or --resume."""

DIFF_EXAMPLES = """\b
Examples:
  textgauge diff results/20260105T091500Z_v1.0.0 results/20260106T142200Z_v1.1.0
  textgauge diff baseline.json results/20260106T142200Z_v1.1.0 --format markdown"""


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's root.")] = Path()) -> None:
    """Write a small project of test suites that runs at once, with no key. No file is overwritten."""
    import shlex

    from textgauge.suites.scaffold import write_starter

    for path, written in write_starter(folder).items():
        print(printable(f"{'wrote' if written else 'kept '} {path}"))
    enter = "" if folder == Path() else f"  cd {shlex.quote(str(folder))}\n"
    print(printable(f"\nRun it:\n{enter}  {FIRST_RUN}"))


def run(
    suites: Annotated[list[str], typer.Argument(metavar="SUITE...", help="Suite files, or folders of them.")],
    model: Annotated[
        str | None, option("MODEL", "openai:NAME, anthropic:NAME, hf:ORG/NAME, python:module:function or a URL.")
    ] = None,
    prompt: Annotated[Path | None, option("FILE", "Text, chat messages, or a folder with a file per suite.")] = None,
    judge: Annotated[str | None, option("MODEL", "The model for assert, and for judged checks that name none.")] = None,
    outputs: Annotated[str | None, option("FILE", "Check these recorded outputs, or a run's, with no model.")] = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    tags: Annotated[list[str] | None, option("TAG", "Only cases with any such tag.", "--tag")] = None,
    categories: Annotated[list[str] | None, option("NAME", "Only cases in any such category.", "--category")] = None,
    repeats: Annotated[int, option("N", "Ask each case N times; it passes if all do.", show_default=False)] = 1,
    min_pass_rate: Annotated[float | None, option("FRACTION", "Fail below this pass rate, from 0 to 1.")] = None,
    baseline: Annotated[str | None, option("FILE", "Fail if the run is worse than this baseline or run.")] = None,
    max_regressions: Annotated[int | None, option("N", "Also fail if more than N cases broke.")] = None,
    max_errors: Annotated[int | None, option("N", "Exit 3 if more than N cases end in an error. Default: 0.")] = None,
    alpha: Alpha = None,
    save_baseline: Annotated[str | None, option("FILE", "Write the outcomes as a small file to commit.")] = None,
    accept: Annotated[bool, option(None, "Save over --baseline even if this run is worse.", "--accept")] = False,
    results: ResultsOption = None,
    resume: options.Resume = None,
    send_key: Annotated[
        list[str] | None, option("NAME=ADDRESS", "Let a judge in a suite send this variable's key to this address.")
    ] = None,
    dry_run: Annotated[bool, option(None, "Estimate calls, tokens and cost; make no call.", "--dry-run")] = False,
    junit: Annotated[str | None, option("FILE", "Also write JUnit XML.")] = None,
    markdown: Annotated[str | None, option("FILE", "Also write a Markdown summary, for a pull request.")] = None,
    *,
    destination: Destination,
    limits: Limits,
) -> None:
    """Run test suites on a model, and hold the result against a gate."""
    from textgauge.reports.suites.run import estimate_report
    from textgauge.suites import gate
    from textgauge.suites.api import prepare
    from textgauge.suites.stored import files_of

    output, digits = destination.path, destination.digits
    for path in filter(None, (save_baseline, junit, markdown)):
        if path == "-":
            fix = "name a file, or use --format."
            raise InputError("only the report goes to standard output.", place=path, fix=fix)
        check_writable(path)
    if accept and not save_baseline:
        fix = "add --save-baseline FILE."
        raise InputError("there is nothing to accept the results into.", place="--accept", fix=fix)
    # What the user's functions print must not end up in the report.
    with redirect_stdout(sys.stderr):
        runner = prepare(
            suites,
            model,
            prompt=prompt,
            judge=judge,
            outputs=outputs,
            encoding=encoding,
            sheet=sheet,
            tags=tags,
            categories=categories,
            repeats=repeats,
            baseline=baseline,
            min_pass_rate=min_pass_rate,
            max_regressions=max_regressions,
            max_errors=max_errors,
            alpha=alpha,
            results=results_folder(results),
            resume=resume,
            send_key=send_key,
            **limits.given(),
        )
    inputs = [*runner.plan.files, *(files_of(outputs) if outputs else ())]
    earlier = files_of(baseline) if baseline else []
    # A baseline file may be brought up to date, but not a run's own files.
    protect([*inputs, *(earlier if len(earlier) > 1 else ())], save_baseline)
    protect([*inputs, *earlier, save_baseline], junit, markdown, output)
    if dry_run:
        estimate = runner.estimate()
        print_warnings(estimate["warnings"])
        destination.send(report=lambda: estimate_report(estimate), data=lambda: estimate, records=lambda: [estimate])
        return
    with redirect_stdout(sys.stderr), progress_bar("cases") as progress:
        finished = runner.run(progress)
    print_warnings(finished.warnings)
    failures: list[InputError] = []
    with _noting(failures):
        if junit:
            from textgauge.reports.suites.junit import write_junit

            write_atomically(junit, write_junit(finished.report, finished.cases))
    with _noting(failures):
        if markdown:
            _write_markdown(finished, markdown, digits)
    with _noting(failures):
        if save_baseline:
            print_warnings(gate.save_baseline(save_baseline, [finished._gated], accept))
    try:
        _send(finished, destination)
    except InputError as error:
        failures.append(error)
        if output not in (None, "-"):
            _send(finished, Destination(digits=digits))
    for failure in failures:
        complain("error", failure.message)
    raise typer.Exit(finished.report["gate"]["exit_status"] or (InputError.exit_status if failures else 0))


@contextmanager
def _noting(failures: list[InputError]) -> Iterator[None]:
    """A file that cannot be written must not cost the report or the other files."""
    try:
        yield
    except InputError as error:
        failures.append(error)


def _send(finished: "SuiteRun", destination: Destination) -> None:
    from textgauge.reports.suites.run import run_records, run_report

    destination.send(
        report=lambda: run_report(finished.report, str(finished.folder), destination.digits),
        data=finished.to_dict,
        records=lambda: run_records(finished.report, finished.cases),
    )


def _write_markdown(finished: "SuiteRun", path: str, digits: int | None) -> None:
    from textgauge.cli.wording import in_flags
    from textgauge.render.blocks import worded
    from textgauge.render.markdown import write_markdown
    from textgauge.reports.suites.run import run_report

    write_atomically(path, write_markdown(worded(run_report(finished.report, None, digits), in_flags), digits))


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A run's folder, or a baseline file.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The same, of the later run.")],
    alpha: Alpha = None,
    *,
    destination: Destination,
) -> None:
    """Say whether the later of two runs is better or worse, and show the cases that changed, with both outputs."""
    from textgauge.reports.suites.changes import diff_records, diff_report
    from textgauge.suites.diff import compare_runs
    from textgauge.suites.gate import Gate
    from textgauge.suites.stored import files_of, read_stored

    protect([*files_of(before), *files_of(after)], destination.path)
    alpha = None if alpha is None else Gate(alpha=alpha).alpha
    changes = compare_runs(read_stored(before), read_stored(after), alpha).to_dict()
    print_warnings(changes["warnings"])
    destination.send(
        report=lambda: diff_report(changes, destination.digits),
        data=lambda: changes,
        records=lambda: diff_records(changes),
    )
