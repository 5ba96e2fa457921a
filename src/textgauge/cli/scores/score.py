"""`textgauge score`."""

from typing import Annotated

import typer

from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.scores.request import Scoring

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
    scoring: Scoring,
    destination: Destination,
) -> None:
    """Score one system, or rank several, with intervals."""
    from textgauge.reports.scores.scores import scores_data, scores_records, scores_report, with_joins
    from textgauge.reports.scores.tasks import task_report
    from textgauge.scoring.evaluation import systems_warnings
    from textgauge.stats.intervals import check_level

    level = check_level(scoring.level)
    outcome = scoring.run(files, destination.path)
    results, named = outcome.result.evaluations, outcome.result.systems
    warnings = [*outcome.warnings, *systems_warnings(results)]
    print_warnings(warnings)
    destination.send(
        report=lambda: [
            *with_joins(scores_report(results, level), outcome.joins, outcome.keyless),
            *(task_report(results, named) if outcome.task else ()),
        ],
        data=lambda: scores_data(results, level, warnings, outcome.joins, bool(outcome.task)),
        records=lambda: scores_records(results, level, bool(outcome.task)),
    )
