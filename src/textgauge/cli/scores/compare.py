"""`textgauge compare`."""

from typing import Annotated

import typer

from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.scores.request import Scoring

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
    scoring: Scoring,
    destination: Destination,
    baseline: Annotated[str | None, typer.Option(metavar="NAME", help="The system to test the others against.")] = None,
    test: Annotated[str, typer.Option(metavar="NAME", help="bootstrap or randomization.")] = "bootstrap",
    resamples: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 1000, or 10000 for randomization.")
    ] = None,
) -> None:
    """Test whether systems differ from a baseline, and show where."""
    from textgauge.reports.scores.comparison import comparison_records, comparison_report
    from textgauge.reports.scores.scores import with_joins
    from textgauge.scoring.files.request import Comparing

    outcome = scoring.run(files, destination.path, Comparing(baseline, test, scoring.level, resamples))
    result, named = outcome.result.comparison, outcome.result.systems
    assert result is not None
    result.warnings[:0], result.joins = outcome.warnings, list(outcome.joins)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: with_joins(comparison_report(result, named, destination.digits), outcome.joins, outcome.keyless),
        data=result.to_dict,
        records=lambda: comparison_records(result),
    )
