"""`textgauge calculate`."""

from enum import StrEnum
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.output import Destination, print_warnings
from textgauge.scoring.scores import chosen_metrics

EXAMPLES = """\b
Examples:
  textgauge calculate "the cat sat on a mat" "a cat lay down" -r "a cat sat on the mat"
  textgauge calculate "the cat sat" -r "a cat sat" -r "the cat lay" -m rougeL -m bleu --mode individual"""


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
        list[str], typer.Option("--reference", "-r", metavar="TEXT", help="A reference. Repeat it for several.")
    ],
    metric: Annotated[
        list[str] | None,
        typer.Option("--metric", "-m", metavar="SPEC", help="Repeat it for more. Default: rouge1, rouge2 and rougeL."),
    ] = None,
    mode: Annotated[
        Mode, typer.Option(help="A row for the best reference, for their average, or for each individual one.")
    ] = Mode.BEST,
    average: Annotated[
        Average, typer.Option(help="macro is the mean of the rows' scores; micro pools their counts.")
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
    result = calculate_with(metrics, candidates, reference, mode.value, average.value)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: calculation_report(result), data=result.to_dict, records=lambda: calculation_records(result)
    )
