"""`textgauge judge`, with its commands."""

import typer

from textgauge.cli.judge import audit, calibrate, grade, pairwise, validate

JUDGE_EXAMPLES = """\b
Examples:
  textgauge judge grade answers.jsonl --model openai:NAME --ratings judged.csv
  textgauge judge pairwise new.jsonl old.jsonl --model openai:NAME
  textgauge judge test labels.jsonl --assert "promises no refund" --model openai:NAME
  textgauge judge audit pairs.jsonl --model openai:NAME
  textgauge judge calibrate judged.csv --human ratings.csv"""

judge = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Grade and compare with a model as judge; test, audit and calibrate it.",
)
judge.command(epilog=grade.EXAMPLES, short_help="Score responses against a rubric.")(grade.grade)
judge.command(epilog=pairwise.EXAMPLES, short_help="Compare responses, and give win rates.")(pairwise.pairwise)
judge.command("test", epilog=validate.EXAMPLES, short_help="Test a judge against pass-or-fail labels.")(
    validate.validate
)
judge.command(epilog=audit.EXAMPLES, short_help="Measure a judge's biases.")(audit.audit)
judge.command(epilog=calibrate.EXAMPLES, short_help="Hold a judge against people's labels.")(calibrate.calibrate)
