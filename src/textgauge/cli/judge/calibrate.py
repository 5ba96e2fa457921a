"""`textgauge judge calibrate`."""

from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.judge import shared
from textgauge.cli.options import option
from textgauge.cli.output import Destination, print_warnings
from textgauge.stats.resampling import DEFAULT_SEED

EXAMPLES = """\b
Examples:
  textgauge judge calibrate judged.csv --human ratings.csv --rubric quality
  textgauge judge calibrate judges.csv --human ratings.csv --where rater=gpt-4o --epsilon 0.1
  textgauge judge calibrate verdicts.jsonl --human votes.csv
  textgauge judge calibrate per-example.csv --human labels.csv

\b
No model is called. The judge's file comes from `judge grade --ratings` or `judge pairwise --per-example`,
or is any table of ratings. A metric's comes from `score --per-example`.
People should have labelled a random sample of what the judge scored."""


def calibrate(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The judge's scores, its verdicts on pairs, or a metric's scores."),
    ],
    human: Annotated[list[str] | None, option("FILE", 'People\'s labels. Default: the field "human".')] = None,
    rubric: Annotated[str | None, option("NAME|FILE", "Check the scales, and add the overall score.")] = None,
    scale: Annotated[str | None, option("LEVELS", "As 1-5, or labels from worst to best, as fail,pass.")] = None,
    metric: Annotated[
        list[str] | None, option("COLUMN", "A metric's scores, on any scale, in place of a judge's.", "--metric", "-m")
    ] = None,
    epsilon: Annotated[
        float, option("X", "A rater's allowed lead: 0.2 for experts, 0.15 if skilled, 0.1 for crowds.")
    ] = 0.2,
    human_field: Annotated[list[str] | None, option("ROLE=COLUMN", "As --field, for people's files.")] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    reader: shared.Reader,
) -> None:
    """Hold a judge against people's labels, correct its mean, and test whether it can replace them."""
    from textgauge.data.encodings import Encodings
    from textgauge.judge.calibration.calibration import calibrations
    from textgauge.judge.calibration.labels import read_labels
    from textgauge.judge.tables import read_judge_files
    from textgauge.ratings.records import Scheme
    from textgauge.reports.judge.calibration import calibration_records, calibration_report

    shared.check_results([*files, *(human or ()), rubric], destination.path)
    encodings = Encodings.parse(reader.encoding or (), [*files, *(human or ())])
    judged = read_judge_files(files, reader.field or (), reader.input_format, encodings, reader.sheet)
    people = read_judge_files(human, human_field or (), None, encodings, reader.sheet) if human else []
    labels = read_labels(judged, people, Scheme.of(rubric, scale), reader.where or (), metrics=metric or ())
    results = calibrations(labels, epsilon, level, seed)
    warnings = list(dict.fromkeys(message for result in results for message in result.warnings))
    print_warnings(warnings)
    head = {"format": "textgauge.calibration/1", "warnings": warnings}
    destination.send(
        report=lambda: calibration_report(results),
        data=lambda: {**head, "results": [result.to_dict() for result in results]},
        records=lambda: calibration_records(results),
    )
