"""`textgauge metrics`."""

from typing import Annotated

import typer

from textgauge.cli.output import Destination, FormatOption, OutputOption

EXAMPLES = """\b
Examples:
  textgauge metrics
  textgauge metrics bleu
  textgauge metrics --format json"""


def metrics(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this metric in full.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """List the metrics, or show one with its formula and options."""
    from textgauge.cli.output import print_warnings
    from textgauge.core.catalog import describe, describe_all
    from textgauge.reports.scores import catalog

    destination = Destination(format, output)
    described, problems = describe_all() if name is None else ([describe(name)], [])
    print_warnings(problems)
    destination.send(
        report=lambda: catalog.list_report(described) if name is None else catalog.metric_report(described[0]),
        data=lambda: {
            "format": "textgauge.metrics/1",
            "metrics": [each.to_dict() for each in described],
            "warnings": problems,
        },
        records=lambda: catalog.records(described),
    )
