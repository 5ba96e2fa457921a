"""`textgauge feedback`."""

import typer

from textgauge.cli.feedback import analysis, events

EXAMPLES = """\b
Examples:
  textgauge feedback import events.jsonl
  textgauge feedback declare --higher-is-better resolved
  textgauge feedback report --split v1=50,v2=50
  textgauge feedback report --recent 7d --baseline 28d
  textgauge feedback sample -n 200 -o sample.jsonl
  textgauge feedback cases -o suites/disliked.yaml
  textgauge feedback delete --user u17"""

feedback = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Record what real users thought, report on it, and turn it into tests.",
)
feedback.command("import")(events.import_events)
for _command in (events.declare, analysis.report, analysis.sample, analysis.cases, events.export, events.delete):
    feedback.command()(_command)
