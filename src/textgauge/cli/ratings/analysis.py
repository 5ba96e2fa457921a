"""The commands that analyse ratings and votes."""

from dataclasses import replace
from typing import Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import TableFormat, table_format, write_table
from textgauge.cli.options import StoreOption
from textgauge.cli.output import Destination, print_warnings
from textgauge.cli.ratings.source import Fields, Files, InputFormat, Source, Study
from textgauge.errors import InputError
from textgauge.stats.intervals import check_level
from textgauge.stats.resampling import DEFAULT_SEED


def summary(
    source: Source,
    per_example: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write each item's means, as .csv, .tsv, .json or .jsonl.")
    ] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
) -> None:
    """Show each system's mean rating, overall and on each criterion."""
    from textgauge.ratings.summary import Summary
    from textgauge.reports.ratings.analysis import summary_records, summary_report

    if per_example == "-":
        raise InputError("standard output has the report.", place="--per-example -", fix="name a file.")
    each_as = table_format(per_example, otherwise=TableFormat.JSONL)
    source.protect(destination.path, per_example)
    level = check_level(level)
    result = Summary(source.ratings())
    print_warnings(result.warnings)
    if per_example:
        write_table(list(result.per_example()), per_example, each_as)
    destination.send(
        report=lambda: summary_report(result, level),
        data=lambda: result.to_dict(level),
        records=lambda: summary_records(result, level),
    )


def agreement(
    source: Source,
    top: Annotated[int, typer.Option(min=0, metavar="N", help="How many pairs, raters and items to list.")] = 10,
    pooled: Annotated[bool, typer.Option("--pooled", help="Take all the criteria as one.")] = False,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
) -> None:
    """Show how far the raters agree, who stands apart, and what they dispute."""
    from textgauge.ratings.agreement import Agreement
    from textgauge.ratings.sides import as_ratings
    from textgauge.reports.ratings.agreement import agreement_records, agreement_report

    source.protect(destination.path)
    level = check_level(level)
    result = Agreement(source.ratings() if source.tables["ratings"] else as_ratings(source.votes()), seed)
    if source.tables["ratings"] and source.tables["votes"]:
        result.warnings.append("the study's votes are left out. For their agreement, export them with --votes.")
    result = result.pooled() if pooled else result
    print_warnings(result.warnings)
    destination.send(
        report=lambda: agreement_report(result, level, top),
        data=lambda: result.to_dict(level, top),
        records=lambda: agreement_records(result, level, top),
    )


def rank(
    files: Files = None,
    store: StoreOption = None,
    study: Study = None,
    field: Fields = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
    input_format: InputFormat = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
) -> None:
    """Rank systems by pairwise votes: win rates and Bradley-Terry strengths."""
    from textgauge.ratings.ranking import Ranking
    from textgauge.reports.ratings.analysis import ranking_records, ranking_report

    source = Source(files, store, study, fields=field, input_format=input_format, encodings=encoding, sheet=sheet)
    source.protect(destination.path)
    level = check_level(level)
    result = Ranking(source.votes(), seed)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: ranking_report(result, level),
        data=lambda: result.to_dict(level),
        records=lambda: ranking_records(result, level),
    )


def correlate(
    source: Source,
    scores: Annotated[
        list[str],
        typer.Option(
            metavar="FILE",
            help="What score --per-example wrote, or any table of metrics' or judges' scores. Repeat it.",
        ),
    ],
    metric: Annotated[
        list[str] | None, typer.Option("--metric", "-m", metavar="NAME", help="Only this metric or judge. Repeat it.")
    ] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
) -> None:
    """Show which metric or judge follows the ratings most closely."""
    from textgauge.ratings.correlation import Correlation
    from textgauge.reports.ratings.analysis import correlation_records, correlation_report

    source = replace(source, scores=scores)
    source.protect(destination.path)
    level = check_level(level)
    result = Correlation(source.keyed_rating_tables(), source.read(scores), source.scheme(), metric or (), seed)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: correlation_report(result, level),
        data=lambda: result.to_dict(level),
        records=lambda: correlation_records(result, level),
    )
