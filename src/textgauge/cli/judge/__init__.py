"""`textgauge judge`: its four commands."""

import typer

from textgauge.cli.judge import audit, calibrate, grade, pairwise

EXAMPLES = """\b
Examples:
  textgauge judge grade answers.jsonl --model openai:NAME --ratings judged.csv
  textgauge judge pairwise new.jsonl old.jsonl --model openai:NAME
  textgauge judge audit pairs.jsonl --model openai:NAME
  textgauge judge calibrate judged.csv --human ratings.csv"""

judge = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Grade and compare with a model as judge; audit and calibrate it.",
)
for module, command, summary in (
    (grade, grade.grade, "Score responses against a rubric."),
    (pairwise, pairwise.pairwise, "Compare responses, and give win rates."),
    (audit, audit.audit, "Measure a judge's biases."),
    (calibrate, calibrate.calibrate, "Hold a judge against people's labels."),
):
    judge.command(epilog=module.EXAMPLES, short_help=summary)(command)
