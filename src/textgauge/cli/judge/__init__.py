"""`textgauge judge`: its four commands."""

import typer

from textgauge.cli.judge import audit as judge_audit
from textgauge.cli.judge import calibrate as judge_calibrate
from textgauge.cli.judge import grade as judge_grade
from textgauge.cli.judge import pairwise as judge_pairwise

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
    (judge_grade, judge_grade.grade, "Score responses against a rubric."),
    (judge_pairwise, judge_pairwise.pairwise, "Compare responses, and give win rates."),
    (judge_audit, judge_audit.audit, "Measure a judge's biases."),
    (judge_calibrate, judge_calibrate.calibrate, "Hold a judge against people's labels."),
):
    judge.command(epilog=module.EXAMPLES, short_help=summary)(command)
