"""`textgauge compare`."""

from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, print_warnings, progress_bar
from textgauge.cli.scores.request import request
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge compare old.txt new.txt -r ref.txt -m bleu
  textgauge compare runs.jsonl --systems model --baseline v1 -m rougeL --cluster doc_id
  textgauge compare answers.xlsx --field prediction=old,new -m rougeL
  textgauge compare base.txt a.txt b.txt -r ref.txt --test randomization --format latex"""


def compare(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The systems' outputs, as for score. The first is the baseline."),
    ],
    reference: options.References = None,
    metric: options.Metrics = None,
    task: options.TaskOption = None,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="The system to test the others against.")] = None,
    test: Annotated[str, typer.Option(metavar="NAME", help="bootstrap or randomization.")] = "bootstrap",
    resamples: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 1000, or 10000 for randomization.")
    ] = None,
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
    """Test whether systems differ from a baseline, and show where."""
    from textgauge.reports.scores.comparison import comparison_records, comparison_report, paper_table
    from textgauge.reports.scores.scores import with_joins
    from textgauge.scoring.files.dataset import Sources
    from textgauge.scoring.files.request import Comparing, score_files

    destination = Destination(format, output, digits)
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
    with progress_bar("Comparing") as progress:
        how = Comparing(baseline, test, level, resamples)
        settings = {"seed": seed, "threads": threads, "scheduler": scheduler, "progress": progress}
        outcome = score_files(request(sources, metric, lang, device, output, per_example, comparing=how, **settings))
    result, named = outcome.result.comparison, outcome.result.systems
    assert result is not None
    result.warnings[:0], result.joins = outcome.warnings, list(outcome.joins)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: with_joins(comparison_report(result, named, digits), outcome.joins, outcome.keyless),
        paper=lambda: [paper_table(result)],
        data=result.to_dict,
        records=lambda: comparison_records(result),
    )
