"""`textgauge explain`."""

from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.output import Destination, FormatOption, OutputOption, print_warnings
from textgauge.errors import ExampleError, InputError
from textgauge.scoring.scores import chosen_metrics

EXAMPLES = """\b
Examples:
  textgauge explain -m rougeL "the cat sat on a mat" "a cat sat on the mat"
  textgauge explain -m bleu "the candidate" "one reference" "another reference" --format json
  textgauge explain -m chrf -- "- a text that starts with a dash" "its reference\""""


def explain(
    prediction: Annotated[str, typer.Argument(metavar="PREDICTION", help="The text itself, not a file.")],
    references: Annotated[list[str] | None, typer.Argument(metavar="[REFERENCE...]", help="One or more.")] = None,
    metric: Annotated[
        list[str] | None, typer.Option("--metric", "-m", metavar="SPEC", help="The metric. Default: rougeL.")
    ] = None,
    lang: options.Lang = None,
    format: FormatOption = None,
    output: OutputOption = None,
    device: options.Device = None,
) -> None:
    """Show how one example gets its score: the matches in both texts, and each step of the sum."""
    from textgauge.reports.scores.explanation import explanation_records, explanation_report
    from textgauge.scoring.explanation import explain

    destination = Destination(format, output)
    chosen, *others = chosen_metrics(metric or ["rougeL"], lang, device).values()
    if others:
        raise InputError("explain takes one metric.", place="-m", fix="run it once for each.")
    kind = chosen.traits.kind
    values = [kind.from_cell(reference, "references") for reference in references or ()]
    try:
        result = explain(
            chosen, kind.from_cell(prediction, "predictions"), values[0] if len(values) == 1 else values or None
        )
    except ExampleError as error:
        raise InputError(error.cause, place=f"the {error.column.removesuffix('s')}", fix=error.fix) from error
    print_warnings(result.warnings)
    destination.send(
        report=lambda: explanation_report(result), data=result.to_dict, records=lambda: explanation_records(result)
    )
