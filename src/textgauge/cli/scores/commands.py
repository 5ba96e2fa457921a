"""`textgauge score`, `compare`, `explain`, `calculate` and `metrics`."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import TableFormat, protect, table_format, write_out, write_table
from textgauge.cli.options import option
from textgauge.cli.output import Destination, Format, PlainDestination, complain, print_warnings
from textgauge.cli.scores.calls import Calls, JudgeOption, refuse_idle_judge
from textgauge.cli.scores.output import ErrorAnalysis, Paper, bare_scores
from textgauge.core import registry
from textgauge.errors import ExampleError, InputError
from textgauge.messages import Option
from textgauge.render.records import Record, with_summary
from textgauge.scoring.scores import chosen_metrics
from textgauge.scoring.tasks import Task
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.render.blocks import Block, Report
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import Comparing, Request
    from textgauge.scoring.per_example import ExampleOutput

SCORE_EXAMPLES = """\b
Examples:
  textgauge score out.txt -r ref.A.txt -r ref.B.txt -m bleu -m chrf
  textgauge score systems/*.txt -r ref.txt --lang zh --format latex
  textgauge score data.jsonl -m rougeL:stem=true --by topic --systems model
  textgauge score labels.csv --task classification
  textgauge score system.run -r qrels.txt --task ranking
  textgauge score "shards/*.parquet" -m bleu --scheduler tcp://10.0.0.5:8786
  translate < source.txt | textgauge score - -r ref.txt --format json"""

COMPARE_EXAMPLES = """\b
Examples:
  textgauge compare old.txt new.txt -r ref.txt -m bleu
  textgauge compare runs.jsonl --systems model --baseline v1 -m rougeL --cluster doc_id
  textgauge compare all.jsonl --systems system --sets pair --runs seed --detect 0.01 --fail-if-worse
  textgauge compare scores.csv --systems system --value comet
  textgauge compare old.eval new.eval
  textgauge compare answers.xlsx --field prediction=old,new -m rougeL
  textgauge compare base.txt a.txt b.txt -r ref.txt --test randomization --format latex"""

EXPLAIN_EXAMPLES = """\b
Examples:
  textgauge explain -m rougeL "the cat sat on a mat" "a cat sat on the mat"
  textgauge explain -m bleu "the candidate" "one reference" "another reference" --format json
  textgauge explain -m chrf -- "- a text that starts with a dash" "its reference\""""

CALCULATE_EXAMPLES = """\b
Examples:
  textgauge calculate "the cat sat on a mat" "a cat lay down" -r "a cat sat on the mat"
  textgauge calculate "the cat sat" -r "a cat sat" -r "the cat lay" -m rougeL -m bleu --mode individual"""

METRICS_EXAMPLES = """\b
Examples:
  textgauge metrics
  textgauge metrics bleu
  textgauge metrics --format json"""


Languages = Annotated[
    list[str] | None,
    option(
        "[SET=]CODE",
        "The predictions' language, or one test set's. It picks the tokeniser and the stemmer.",
        "--lang",
        "-l",
    ),
]


def guard(sources: "Sources", *results: str | None) -> None:
    """Make sure that no result will be written over a file that is read."""
    for path in sources.outputs:
        if path.partition(":")[0].lower() in registry.built_in() and not Path(path).exists():
            raise InputError(
                "there is no such file.", place=path, fix="for the metric, write " + Option("metric", path) + "."
            )
    protect((*sources.outputs, *sources.references), *results)


@dataclass(frozen=True)
class Scoring:
    """The options of both `score` and `compare`."""

    reference: options.References = None
    metric: options.Metrics = None
    value: options.Values = None
    task: options.TaskOption = None
    lang: Languages = None
    field: options.Fields = None
    by: options.By = None
    systems: options.Systems = None
    sets: Annotated[
        str | None, option("FIELD", "Score each test set that this field names by itself, and average them.")
    ] = None
    runs: Annotated[str | None, option("FIELD", "Average each system's training runs, which this field names.")] = None
    cluster: options.Cluster = None
    per_example: options.PerExample = None
    keep: Annotated[list[str] | None, option("FIELD", "Copy this column to --per-example too. Repeat it.")] = None
    level: options.Level = 0.95
    seed: options.Seed = DEFAULT_SEED
    input_format: options.InputFormat = None
    encoding: options.Encodings = None
    sheet: options.Sheet = None
    align: options.Align = False
    threads: options.Threads = None
    device: options.Device = None
    scheduler: options.Scheduler = None

    def sources(self, files: list[str], source_texts: str | None = None) -> "Sources":
        from textgauge.scoring.files.dataset import Sources

        columns = self.field or (), self.by or (), self.systems, self.cluster
        sources = Sources(files, self.reference or (), *columns, self.input_format, sheet=self.sheet, task=self.task)
        sources = sources._replace(align=self.align, sets=self.sets, runs=self.runs, values=self.value or ())
        return sources._replace(keep=self.keep or (), source_texts=source_texts).with_encodings(self.encoding)

    def request(
        self, sources: "Sources", output: str | None, judge: str | None, comparing: "Comparing | None" = None
    ) -> "Request":
        """Named metrics and the destinations are checked before any file is read."""
        from textgauge.scoring.files.request import Request
        from textgauge.scoring.scores import chosen_metrics

        if self.keep and self.per_example is None:
            raise InputError("there is no file to keep it in.", place=Option("keep"), fix="add --per-example FILE.")
        if self.per_example == "-":
            raise InputError("standard output has the report.", place=Option("per_example", "-"), fix="name a file.")
        examples = _example_output(self.per_example)
        assignments = [text.rpartition("=") for text in self.lang or ()]
        languages = {name: code for name, equals, code in assignments if equals}
        lang, *others = {code for _, equals, code in assignments if not equals} or [None]
        if others:
            fix = "give one, or say which test set each is for: " + Option("lang", "CODE", key="SET") + "."
            raise InputError("several languages are named.", place=Option("lang"), fix=fix)
        named = chosen_metrics(self.metric, lang, self.device, judge) if self.metric else {}
        if self.task != Task.RAG:
            refuse_idle_judge(judge, named.values())
        guard(sources, output, self.per_example)
        if output or self.per_example:
            protect(sources.paths(), output, self.per_example)
        request = Request(sources, named, lang, self.device, comparing, self.seed, self.threads, self.scheduler)
        request = request._replace(specs=self.metric or (), languages=languages, languages_option="lang")
        return request._replace(examples=examples, judge=judge)


def _example_output(path: str | None) -> "ExampleOutput | None":
    if path is None:
        return None
    from textgauge.reports.scores.per_example import example_records
    from textgauge.scoring.per_example import ExampleOutput

    format = table_format(path, otherwise=TableFormat.JSONL)
    return ExampleOutput(path, example_records, lambda records: write_table(records, path, format))


def score(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Each system's output: text, JSON Lines, JSON, CSV, TSV, Parquet, xlsx, a TREC run, CoNLL, "
            "CoNLL-U, or another tool's log. - is standard input. A folder or a quoted pattern is one system in "
            "shards.",
        ),
    ],
    scoring: Scoring,
    destination: Destination,
    paper: Paper,
    score_only: Annotated[
        bool,
        option(None, "Print only the number: a line for each system, a tab between metrics.", "--score-only", "-b"),
    ] = False,
    *,
    calls: Calls,
) -> None:
    """Score one system, or rank several, with intervals."""
    from textgauge.reports.scores.scores import (
        scores_data,
        scores_records,
        scores_report,
        set_slice_tables,
        slice_tables,
    )
    from textgauge.reports.scores.tasks import task_report
    from textgauge.scoring.evaluation import systems_warnings
    from textgauge.stats.intervals import check_level

    level = check_level(scoring.level)
    paper.check(destination)
    if score_only and (scoring.by or destination.chosen_format is not Format.TABLE):
        raise InputError("a bare number has no slices and no format.", place="--score-only", fix="leave one out.")
    request = scoring.request(scoring.sources(files), destination.path, calls.judge)
    if calls.dry_run:
        calls.estimate(request, destination)
        return
    outcome, spent = calls.score(request)
    results, named = outcome.result.evaluations, outcome.result.systems
    warnings = [*outcome.warnings, *systems_warnings(results)]
    print_warnings(warnings)
    if score_only:
        write_out(destination.path, bare_scores(results, destination.digits))
        return
    slices = chain(slice_tables(results, level), set_slice_tables(results, level))
    # Under the task rag, the faults take the place of the usual worst examples.
    has_task = bool(outcome.task)
    faults: list[Block] = []
    summary: Record = spent.data
    if outcome.task == Task.RAG:
        from textgauge.reports.scores.rag_faults import faults_data, faults_report
        from textgauge.scoring.rag_faults import faults_of

        found = {name: faults_of(evaluation, named[name]) for name, evaluation in results.items()}
        has_task, faults, summary = False, list(faults_report(found, named)), {**faults_data(found), **summary}
    destination.send(
        report=lambda: [
            *paper.arrange(scores_report(results, level), slices, outcome, level, destination),
            *(task_report(results, named) if has_task else faults),
            *(() if paper.is_alone(destination) else spent.report),
        ],
        data=lambda: {**scores_data(results, level, warnings, outcome.joins, has_task), **summary},
        records=lambda: with_summary(scores_records(results, level, has_task), summary),
    )


def compare(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The systems' outputs, as for score. The first is the baseline."),
    ],
    scoring: Scoring,
    destination: Destination,
    paper: Paper,
    analysis: ErrorAnalysis,
    baseline: Annotated[str | None, option("NAME", "The system to test the others against.")] = None,
    test: Annotated[str, option("NAME", "bootstrap or randomization.")] = "bootstrap",
    resamples: Annotated[int | None, option("N", "Default: 1000, or 10000 for randomization.")] = None,
    detect: Annotated[
        float | None, option("SIZE", "Say how many examples a difference of this size needs. A BLEU point is 0.01.")
    ] = None,
    fail_if_worse: Annotated[
        bool, option(None, "Exit with 1 if a system is worse than the baseline, or untestable.", "--fail-if-worse")
    ] = False,
    *,
    calls: Calls,
) -> None:
    """Test whether systems differ from a baseline, and show where."""
    from textgauge.reports.scores.claims import unsupported_data
    from textgauge.reports.scores.comparison import comparison_records, comparison_report, sliced_differences
    from textgauge.reports.scores.tasks import task_records
    from textgauge.reports.scores.wins_and_losses import LISTED_COLUMNS
    from textgauge.scoring.files.request import Comparing

    paper.check(destination)
    sources = scoring.sources(files, analysis.source)
    comparing = Comparing(baseline, test, scoring.level, resamples, detect, lists_examples=bool(analysis.listed))
    request = scoring.request(sources, destination.path, calls.judge, comparing)
    if calls.dry_run:
        calls.estimate(request, destination)
        return
    outcome, spent = calls.score(request)
    result, named = outcome.result.comparison, outcome.result.systems
    assert result is not None
    result.warnings[:0], result.joins = outcome.warnings, list(outcome.joins)
    print_warnings(result.warnings)
    listings = analysis.listings(outcome, sources)
    listed = [record for listing in listings for record in listing.records()]
    examples_data = {"examples": listed} if listings else {}
    tables = list(task_records(result.scores)) if outcome.task else []

    def report() -> "Report":
        whole = comparison_report(result, named, destination.digits)
        blocks = paper.arrange(whole, sliced_differences(result), outcome, result.level, destination)
        examples = (block for listing in listings for block in listing.blocks(destination.digits))
        return [*blocks, *examples, *(() if paper.is_alone(destination) else spent.report)]

    destination.send(
        report=report,
        data=lambda: {**result.to_dict(), **unsupported_data(result.scores), **examples_data, **spent.data},
        records=lambda: listed if listings else with_summary(chain(comparison_records(result), tables), spent.data),
        columns=LISTED_COLUMNS if listings else (),
    )
    if detect is not None and paper.is_alone(destination):
        for difference in result.differences:
            complain("note", difference.needs_sentence(detect, percent=True))
    if fail_if_worse and (reasons := result.regressions):
        for reason in reasons:
            complain("failed", reason)
        raise typer.Exit(1)


def explain(
    prediction: Annotated[str, typer.Argument(metavar="PREDICTION", help="The text itself, not a file.")],
    references: Annotated[list[str] | None, typer.Argument(metavar="[REFERENCE...]", help="One or more.")] = None,
    metric: Annotated[list[str] | None, option("SPEC", "The metric. Default: rougeL.", "--metric", "-m")] = None,
    lang: options.Lang = None,
    *,
    question: Annotated[str | None, option("TEXT", "What was asked, for the metrics that read it.")] = None,
    context: Annotated[list[str] | None, option("TEXT", "A retrieved passage. Repeat it for more.")] = None,
    judge: JudgeOption = None,
    destination: PlainDestination,
    device: options.Device = None,
) -> None:
    """Show how one example gets its score: the matches in both texts, and each step of the sum."""
    from textgauge.reports.scores.explanation import explanation_records, explanation_report
    from textgauge.scoring.explanation import explain

    chosen, *others = chosen_metrics(metric or ["rougeL"], lang, device, judge).values()
    if others:
        raise InputError("explain takes one metric.", place="-m", fix="run it once for each.")
    refuse_idle_judge(judge, [chosen])
    kind = chosen.traits.kind
    if (question or context) and kind.name not in ("response", "graded"):
        place = Option("question" if question else "context")
        raise InputError(f"{chosen.name} does not read it.", place=place, fix="leave it out.")
    values = [kind.from_cell(reference, "references") for reference in references or ()]
    reference = values[0] if len(values) == 1 else values or None
    try:
        with redirect_stdout(sys.stderr):  # what a judge's function prints
            result = explain(
                chosen, kind.from_cell(prediction, "predictions"), reference, input=question, context=context
            )
    except ExampleError as error:
        if flag := {"inputs": "question", "contexts": "context"}.get(error.column):
            raise InputError(error.cause, fix="give " + Option(flag, "TEXT") + ".") from error
        raise InputError(error.cause, place=f"the {error.column.removesuffix('s')}", fix=error.fix) from error
    print_warnings(result.warnings)
    destination.send(
        report=lambda: explanation_report(result), data=result.to_dict, records=lambda: explanation_records(result)
    )


class Mode(StrEnum):
    BEST = "best"
    AVERAGE = "average"
    INDIVIDUAL = "individual"


class Average(StrEnum):
    MACRO = "macro"
    MICRO = "micro"


def calculate(
    candidates: Annotated[list[str], typer.Argument(metavar="CANDIDATE...", help="The texts themselves, not files.")],
    reference: Annotated[
        list[str] | None, option("TEXT", "A reference. Repeat it for several.", "--reference", "-r")
    ] = None,
    context: Annotated[
        list[str] | None, option("TEXT", "A source that faithfulness checks against. Repeat it for more.")
    ] = None,
    metric: Annotated[
        list[str] | None, option("SPEC", "Repeat it for more. Default: rouge1, rouge2 and rougeL.", "--metric", "-m")
    ] = None,
    mode: Annotated[
        Mode, option(None, "A row for the best reference, for their average, or for each individual one.")
    ] = Mode.BEST,
    average: Annotated[
        Average, option(None, "macro is the mean of the rows' scores; micro pools their counts.")
    ] = Average.MACRO,
    lang: options.Lang = None,
    *,
    destination: Destination,
    device: options.Device = None,
) -> None:
    """Score and rank a few candidates for one text, as the workbench's calculator does."""
    from textgauge.reports.scores.calculation import calculation_records, calculation_report
    from textgauge.scoring.calculator.calculation import USUAL_METRICS, calculate_with

    metrics = chosen_metrics(metric or USUAL_METRICS, lang, device)
    result = calculate_with(metrics, candidates, reference, mode.value, average.value, context)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: calculation_report(result), data=result.to_dict, records=lambda: calculation_records(result)
    )


def metrics(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this metric in full.")] = None,
    *,
    destination: PlainDestination,
) -> None:
    """List the metrics, or show one with its formula and options."""
    from textgauge.core.catalog import describe, describe_all
    from textgauge.reports.scores import catalog

    described, problems = describe_all() if name is None else ([describe(name)], [])
    print_warnings(problems)
    destination.send(
        report=lambda: catalog.list_report(described) if name is None else catalog.metric_report(described[0]),
        data=lambda: {
            "format": "textgauge.metrics/1",
            "metrics": [description.to_dict() for description in described],
            "warnings": problems,
        },
        records=lambda: catalog.records(described),
    )
