"""`textgauge judge`: its four commands."""

import typer

from textgauge.cli import judge_audit, judge_calibrate, judge_grade, judge_pairwise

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
judge.command(epilog=judge_grade.EXAMPLES)(judge_grade.grade)
judge.command(epilog=judge_pairwise.EXAMPLES)(judge_pairwise.pairwise)
judge.command(epilog=judge_audit.EXAMPLES)(judge_audit.audit)
judge.command(epilog=judge_calibrate.EXAMPLES)(judge_calibrate.calibrate)
