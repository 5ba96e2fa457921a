"""`textgauge ratings`."""

import typer

from textgauge.cli.ratings import analysis, studies

EXAMPLES = """\b
Examples:
  textgauge ratings agreement ratings.csv --scale 1-5
  textgauge ratings import ana.xlsx ben.xlsx --rubric quality --study pilot
  textgauge ratings summary --study pilot
  textgauge ratings rank votes.csv
  textgauge ratings correlate ratings.csv --scores each.csv

\b
A table has the columns item, rater and score, and optionally system and criterion; or a column of
scores for each criterion, rater or item. Votes have system_a, system_b and winner."""

ratings = typer.Typer(
    help="Keep and analyse human ratings: means, agreement, rankings, and which metric follows them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for _command in (analysis.summary, analysis.agreement, analysis.rank, analysis.correlate):
    ratings.command()(_command)
ratings.command("import")(studies.import_files)
ratings.command()(studies.export)
ratings.command("list")(studies.list_studies)
ratings.command()(studies.remove)
ratings.command()(studies.rubric)
