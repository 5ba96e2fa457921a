"""`textgauge diff`."""

from typing import Annotated

import typer

from textgauge.cli.files import protect
from textgauge.cli.options import Alpha
from textgauge.cli.output import Destination, DigitsOption, FormatOption, OutputOption, print_warnings

EXAMPLES = """\b
Examples:
  textgauge diff results/20260105T091500Z_v1.0.0 results/20260106T142200Z_v1.1.0
  textgauge diff baseline.json results/20260106T142200Z_v1.1.0 --format markdown"""


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="A run's folder, or a baseline file.")],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The same, of the later run.")],
    alpha: Alpha = None,
    format: FormatOption = None,
    output: OutputOption = None,
    digits: DigitsOption = None,
) -> None:
    """Say whether the later of two runs is better or worse, and show the cases that changed, with both outputs."""
    from textgauge.reports.suites.changes import diff_records, diff_report
    from textgauge.suites.diff import compare_runs
    from textgauge.suites.gate import Gate
    from textgauge.suites.stored import files_of, read_stored

    destination = Destination(format, output, digits)
    protect([*files_of(before), *files_of(after)], output)
    alpha = None if alpha is None else Gate(alpha=alpha).alpha
    changes = compare_runs(read_stored(before), read_stored(after), alpha).to_dict()
    print_warnings(changes["warnings"])
    destination.send(
        report=lambda: diff_report(changes, digits), data=lambda: changes, records=lambda: diff_records(changes)
    )
