"""`textgauge run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from textgauge.cli import options
from textgauge.cli.files import protect
from textgauge.cli.options import Alpha, ResultsOption, option, results_folder, with_limits
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, print_warnings, progress_bar
from textgauge.data.writing import check_writable, write_atomically
from textgauge.errors import InputError, counted

if TYPE_CHECKING:
    from textgauge.suites.runner import SuiteRun

EXAMPLES = """\b
Examples:
  textgauge run evaluation/test_cases --prompt evaluation/prompts/v1.0.0 --model openai:NAME
  textgauge run suite.yaml --model python:app:answer --save-baseline baseline.json
  textgauge run suite.yaml --model python:app:answer --baseline baseline.json --junit junit.xml
  textgauge run suite.yaml --outputs outputs.jsonl --min-pass-rate 0.9

\b
Any failed case exits 1, unless --min-pass-rate or --baseline is given. Too many errors, a model that
cannot be used and a spent budget exit 3. The same command goes on with a run that did not finish."""


@with_limits
def run(
    suites: Annotated[list[str], typer.Argument(metavar="SUITE...", help="Suite files, or folders of them.")],
    model: Annotated[
        str | None, option("MODEL", "openai:NAME, anthropic:NAME, hf:ORG/NAME, python:module:function or a URL.")
    ] = None,
    prompt: Annotated[Path | None, option("FILE", "Text, chat messages, or a folder with a file per suite.")] = None,
    outputs: Annotated[str | None, option("FILE", "Check these recorded outputs, or a run's, with no model.")] = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    tags: Annotated[list[str] | None, option("TAG", "Only cases with any such tag.", "--tag")] = None,
    categories: Annotated[list[str] | None, option("NAME", "Only cases in any such category.", "--category")] = None,
    repeats: Annotated[int, option("N", "Ask each case N times; it passes if all do.")] = 1,
    min_pass_rate: Annotated[float | None, option("FRACTION", "Fail below this pass rate, from 0 to 1.")] = None,
    baseline: Annotated[str | None, option("FILE", "Fail on a significant drop from this baseline or run.")] = None,
    max_regressions: Annotated[int | None, option("N", "Also fail if more than N cases broke.")] = None,
    max_errors: Annotated[int | None, option("N", "Exit 3 if more than N cases end in an error. Default: 0.")] = None,
    alpha: Alpha = None,
    save_baseline: Annotated[str | None, option("FILE", "Write the outcomes as a small file to commit.")] = None,
    results: ResultsOption = None,
    no_resume: Annotated[bool, option(None, "Start afresh, even if a run is unfinished.", "--no-resume")] = False,
    dry_run: Annotated[bool, option(None, "Estimate calls, tokens and cost; make no call.", "--dry-run")] = False,
    junit: Annotated[str | None, option("FILE", "Also write JUnit XML.")] = None,
    markdown: Annotated[str | None, option("FILE", "Also write a Markdown summary, for a pull request.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    digits: DigitsOption = None,
    *,
    limits: dict[str, Any],
) -> None:
    """Run test suites on a model, and hold the result against a gate."""
    from contextlib import redirect_stdout

    from textgauge.reports.suites.run import estimate_report, run_records, run_report
    from textgauge.suites.api import prepare
    from textgauge.suites.stored import files_of

    destination = Destination(format, output, digits)
    for path in filter(None, (save_baseline, junit, markdown)):
        if path == "-":
            raise InputError(
                "only the report goes to standard output.", place=path, fix="name a file, or use --format."
            )
        check_writable(path)
    # What the user's functions print must not end up in the report.
    with redirect_stdout(sys.stderr):
        runner = prepare(
            suites,
            model,
            prompt=prompt,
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
            resume=not no_resume,
            **limits,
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
    _write_extras(finished, junit, markdown, digits)
    if save_baseline:
        _save_baseline(finished, save_baseline, baseline, bool(tags or categories))
    destination.send(
        report=lambda: run_report(finished.report, str(finished.folder), digits),
        data=finished.to_dict,
        records=lambda: run_records(finished.report, finished.cases),
    )
    raise typer.Exit(finished.report["gate"]["exit_status"])


def _write_extras(finished: "SuiteRun", junit: str | None, markdown: str | None, digits: int | None) -> None:
    from textgauge.cli.wording import in_flags
    from textgauge.render.blocks import worded
    from textgauge.render.markdown import write_markdown
    from textgauge.reports.suites.junit import write_junit
    from textgauge.reports.suites.run import run_report

    if junit:
        write_atomically(junit, write_junit(finished.report, finished.cases))
    if markdown:
        write_atomically(markdown, write_markdown(worded(run_report(finished.report, None, digits), in_flags), digits))


def _save_baseline(finished: "SuiteRun", path: str, compared_with: str | None, filtered: bool) -> None:
    if compared_with and Path(path).resolve() == Path(compared_with).resolve():
        if not finished.passed:
            print_warnings([f"{path} was left as it is: the gate failed, and saving would make the next run pass."])
            return
        if filtered and (left_out := len(finished.report["baseline"]["removed"])):
            print_warnings([f"{path} was left as it is: saving would drop {counted(left_out, 'case')} not run now."])
            return
    if errors := finished.report["overall"]["errors"]:
        print_warnings([f"{errors} of the cases in {path} ended in an error, and will be left out of the paired test."])
    finished.save_baseline(path)
