"""`textgauge score`."""

from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, print_warnings, progress_bar
from textgauge.cli.scores.request import request
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge score out.txt -r ref.A.txt -r ref.B.txt -m bleu -m chrf
  textgauge score systems/*.txt -r ref.txt --lang zh --format latex
  textgauge score data.jsonl -m rougeL:stem=true --by topic --systems model
  textgauge score labels.csv --task classification
  textgauge score system.run -r qrels.txt --task ranking
  textgauge score "shards/*.parquet" -m bleu --scheduler tcp://10.0.0.5:8786
  translate < source.txt | textgauge score - -r ref.txt --format json"""


def score(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Each system's output: text, JSON Lines, JSON, CSV, TSV, Parquet, xlsx, a TREC run, CoNLL or "
            "CoNLL-U. - is standard input. A folder or a quoted pattern is one system in shards.",
        ),
    ],
    reference: options.References = None,
    metric: options.Metrics = None,
    task: options.TaskOption = None,
    lang: options.Lang = None,
    field: options.Fields = None,
    by: options.By = None,
    systems: options.Systems = None,
    cluster: options.Cluster = None,
    format: FormatOption = None,
    output: OutputOption = None,
    per_example: options.PerExample = None,
    digits: DigitsOption = None,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    input_format: options.InputFormat = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
    align: options.Align = False,
    threads: options.Threads = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score one system, or rank several, with intervals."""
    from textgauge.reports.scores.scores import scores_data, scores_records, scores_report, with_joins
    from textgauge.reports.scores.tasks import task_report
    from textgauge.scoring.evaluation import systems_warnings
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import score_files
    from textgauge.stats.intervals import check_level

    destination, level = Destination(format, output, digits), check_level(level)
    sources = Sources(
        files,
        reference or (),
        field or (),
        by or (),
        systems,
        cluster,
        input_format,
        sheet=sheet,
        task=task,
        align=align,
    ).with_encodings(encoding)
    with progress_bar("Scoring") as progress:
        settings = {"seed": seed, "threads": threads, "scheduler": scheduler, "progress": progress}
        outcome = score_files(request(sources, metric, lang, device, output, per_example, **settings))
    results, named = outcome.result.evaluations, outcome.result.systems
    warnings = [*outcome.warnings, *systems_warnings(results)]
    print_warnings(warnings)
    destination.send(
        report=lambda: [
            *with_joins(scores_report(results, level), outcome.joins, outcome.keyless),
            *(task_report(results, named) if outcome.task else ()),
        ],
        data=lambda: scores_data(results, level, warnings, outcome.joins),
        records=lambda: scores_records(results, level),
    )
