"""`textgauge ratings`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import TableFormat, protect, table_format, write_table
from textgauge.cli.options import StoreOption, option
from textgauge.cli.output import Destination, OutputOption, PlainDestination, print_warnings
from textgauge.errors import InputError
from textgauge.render.escaping import printable
from textgauge.stats.intervals import check_level
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.ratings.records import Ratings, Scheme, Votes
    from textgauge.ratings.tables import Rows
    from textgauge.studies.stored import Study as StoredStudy

RATINGS_EXAMPLES = """\b
Examples:
  textgauge ratings agreement ratings.csv --scale 1-5
  textgauge ratings import ana.xlsx ben.xlsx --rubric quality --study pilot
  textgauge ratings summary --study pilot
  textgauge ratings rank votes.csv
  textgauge ratings correlate ratings.csv --scores each.csv

\b
A table has the columns item, rater and score, and optionally system and criterion; or a column of
scores for each criterion, rater or item. Votes have system_a, system_b and winner."""


class Wide(StrEnum):
    CRITERIA = "criteria"
    RATERS = "raters"


class ScoreColumns(StrEnum):
    CRITERIA = "criteria"
    RATERS = "raters"
    ITEMS = "items"


Files = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE...]", help="Tables in any input format. Default: the store.")
]
Study = Annotated[str | None, option("NAME", "The study in the store, if it has several.")]
Rubric = Annotated[str | None, option("NAME|FILE", "Scales and weights: quality, reference, grounded, or a file.")]
Scale = Annotated[str | None, option("LEVELS", "As 1-5, or labels from worst to best, as bad,fair,good.")]
Fields = Annotated[
    list[str] | None,
    option(
        "ROLE=COLUMN",
        "The column of the item, system, rater, criterion, score, system_a, system_b or winner.",
        "--field",
    ),
]
Columns = Annotated[ScoreColumns | None, option(None, "What the score columns of a wide table stand for.")]
InputFormat = Annotated[str | None, option("NAME", "The files' format, where the name does not tell.")]


@dataclass(frozen=True)
class Source:
    """Files if there are any, or else a study in the store."""

    files: Files = None
    store: options.StoreOption = None
    study: Study = None
    rubric: Rubric = None
    scale: Scale = None
    fields: Fields = None
    columns: Columns = None
    input_format: InputFormat = None
    encodings: options.Encodings = None
    sheet: options.Sheet = None
    scores: Sequence[str] = field(default=(), kw_only=True)  # further files, of metrics or judges; not an option

    def __post_init__(self) -> None:
        if self.files and (self.store or self.study):
            fix = "give files or a study; to join them, import the files first."
            raise InputError("both files and the store are named.", place=self.files[0], fix=fix)

    def read(self, paths: Sequence[str], format: str | None = None, sheet: str | None = None) -> list["Rows"]:
        from textgauge.data.columns import Finder
        from textgauge.data.encodings import Encodings
        from textgauge.ratings.tables import RATINGS_OR_VOTES, read_files

        encodings = Encodings.parse(self.encodings or (), [*(self.files or ()), *self.scores])
        return read_files(paths, Finder.parse(RATINGS_OR_VOTES, self.fields or ()), format, encodings, sheet)

    @cached_property
    def stored(self) -> "StoredStudy":
        from textgauge.store.database import Store
        from textgauge.studies.stored import load_study

        study = load_study(Store(self.store, create=False), self.study)
        if not any(map(len, study.tables.values())):
            fix = "send the raters their links, which are on the Rate page of textgauge serve."
            raise InputError("nobody has rated anything yet.", place=study.tables["ratings"].name, fix=fix)
        return study

    @cached_property
    def tables(self) -> dict[str, list["Rows"]]:
        """Those of "ratings" and those of "votes"."""
        from textgauge.ratings.votes import holds_votes

        if not self.files:
            return {kind: [rows] if len(rows) else [] for kind, rows in self.stored.tables.items()}
        tables: dict[str, list[Rows]] = {"ratings": [], "votes": []}
        for rows in self.read(self.files, self.input_format, self.sheet):
            tables["votes" if holds_votes(rows) else "ratings"].append(replace(rows, wide=self.columns))
        return tables

    def scheme(self, otherwise: "Scheme | None" = None) -> "Scheme | None":
        """The options' rubric or scale, or else the study's, or else `otherwise`."""
        from textgauge.ratings.records import Scheme

        scheme = otherwise if self.files else self.stored.scheme
        if self.rubric is None and self.scale is None:
            return scheme
        labels = scheme.labels if scheme else ()  # other weights leave a study's labels as they are
        return Scheme.of(self.rubric, (labels or None) if self.scale is None else self.scale)

    def rating_tables(self) -> list["Rows"]:
        if (votes := self.tables["votes"]) and (self.files or not self.tables["ratings"]):
            fix = "run textgauge ratings rank on them."
            raise InputError("these are pairwise votes.", place=votes[0].name, fix=fix)
        return self.tables["ratings"]

    def keyed_rating_tables(self) -> list["Rows"]:
        """To join scores to. A study's have the columns by which its files named their items."""
        from textgauge.data.columns import Finder
        from textgauge.ratings.tables import RATINGS_OR_VOTES

        tables = self.rating_tables()
        if self.files:
            return tables
        keyed = self.stored.keyed_ratings()
        item = Finder.parse(RATINGS_OR_VOTES, self.fields or ()).named.get("item")
        return [keyed.naming("item", *item) if item and all(map(keyed.has_column, item)) else keyed]

    def vote_tables(self) -> list["Rows"]:
        if self.rubric is not None or self.scale is not None:
            place = "--scale" if self.rubric is None else "--rubric"
            raise InputError("pairwise votes have no rubric or scale.", place=place, fix="leave it out.")
        if self.files:  # a table that does not look like votes is refused for the column that it lacks
            return self.tables["ratings"] + self.tables["votes"]
        if not self.tables["votes"]:
            fix = "import some, or run textgauge ratings summary on its ratings."
            raise InputError("there are no pairwise votes.", place=self.stored.tables["votes"].name, fix=fix)
        return self.tables["votes"]

    def ratings(self) -> "Ratings":
        from textgauge.ratings.reading import read_ratings

        return read_ratings(self.rating_tables(), self.scheme())

    def votes(self) -> "Votes":
        from textgauge.ratings.votes import read_votes

        return read_votes(self.vote_tables())

    def protect(self, *results: str | None, also: Iterable[str] = ()) -> None:
        """Make sure that the results can be written, and not over a file that is read or over the store."""
        from textgauge.store.database import store_name

        protect((*(self.files or ()), *self.scores, *also, store_name(self.store), self.rubric), *results)


def summary(
    source: Source,
    per_example: Annotated[
        str | None, option("FILE", "Write each item's means, as .csv, .tsv, .json or .jsonl.")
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
    example_format = table_format(per_example, otherwise=TableFormat.JSONL)
    source.protect(destination.path, per_example)
    level = check_level(level)
    result = Summary(source.ratings())
    print_warnings(result.warnings)
    if per_example:
        write_table(list(result.per_example()), per_example, example_format)
    destination.send(
        report=lambda: summary_report(result, level),
        data=lambda: result.to_dict(level),
        records=lambda: summary_records(result, level),
    )


def agreement(
    source: Source,
    top: Annotated[int, option("N", "How many pairs, raters and items to list.", min=0)] = 10,
    pooled: Annotated[bool, option(None, "Take all the criteria as one.", "--pooled")] = False,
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
        option("FILE", "What score --per-example wrote, or any table of metrics' or judges' scores. Repeat it."),
    ],
    metric: Annotated[
        list[str] | None, option("NAME", "Only this metric or judge. Repeat it.", "--metric", "-m")
    ] = None,
    cluster: Annotated[
        str | None, option("FIELD", "Resample items that share this column together, such as a document's.")
    ] = None,
    *,
    destination: Destination,
    level: options.Level = 0.95,
    seed: options.Seed = DEFAULT_SEED,
) -> None:
    """Show which metric or judge follows the ratings most closely, and test the differences."""
    from textgauge.ratings.correlation import Correlation
    from textgauge.reports.ratings.analysis import correlation_records, correlation_report

    source = replace(source, scores=scores)
    source.protect(destination.path)
    level = check_level(level)
    people = source.keyed_rating_tables()
    result = Correlation(people, source.read(scores), source.scheme(), metric or (), seed, cluster)
    print_warnings(result.warnings)
    destination.send(
        report=lambda: correlation_report(result, level),
        data=lambda: result.to_dict(level),
        records=lambda: correlation_records(result, level),
    )


def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Ratings or votes, in any input format.")],
    store: StoreOption = None,
    study: Annotated[str, option("NAME", "The study to add to, or to make.")] = "default",
    rubric: Rubric = None,
    scale: Scale = None,
    replace: Annotated[bool, option(None, "Let a new answer replace a stored one.", "--replace")] = False,
    field: Fields = None,
    columns: Columns = None,
    *,
    destination: PlainDestination,
    input_format: InputFormat = None,
    encoding: options.Encodings = None,
    sheet: options.Sheet = None,
) -> None:
    """Add ratings or votes to the store: all of them, or after an error none."""
    from textgauge.ratings.reading import read_ratings
    from textgauge.ratings.records import Ratings, Votes
    from textgauge.ratings.tables import Rows
    from textgauge.ratings.votes import read_votes
    from textgauge.reports.ratings.studies import import_report
    from textgauge.store.database import Store, store_name
    from textgauge.studies.stored import add_to_study, stored_scheme

    source = Source(files, None, None, rubric, scale, field, columns, input_format, encoding, sheet)
    source.protect(destination.path, also=[store_name(store)])
    scheme = stored_scheme(Store(store), study) if Path(store_name(store)).expanduser().exists() else None
    read: Callable[[Sequence[Rows]], Ratings | Votes]
    if source.tables["ratings"]:
        tables, read = source.rating_tables(), partial(read_ratings, scheme=source.scheme(scheme))
    else:
        tables, read = source.vote_tables(), read_votes
    changes, warnings = add_to_study(partial(Store, store), study, tables, read, overwrite=replace)
    print_warnings(warnings)
    destination.send(
        report=lambda: import_report(changes, store_name(store)),
        data=lambda: {"format": "textgauge.ratings-import/1", "warnings": warnings, **vars(changes)},
        records=lambda: [vars(changes)],
    )


def export(
    store: StoreOption = None,
    study: Study = None,
    columns: Annotated[Wide | None, option(None, "Write a wide table, with a column for each of these.")] = None,
    votes: Annotated[bool, option(None, "The votes of a study that has ratings too.", "--votes")] = False,
    format: Annotated[
        TableFormat | None, option(None, "Default: csv, or what the name after -o says.", "--format", "-f")
    ] = None,
    output: OutputOption = None,
) -> None:
    """Write a study's ratings or votes as a table."""
    from textgauge.ratings.reading import rating_records
    from textgauge.ratings.votes import vote_records

    source = Source(store=store, study=study)
    source.protect(output)
    if votes or not source.tables["ratings"]:
        if columns:
            raise InputError("votes have no wide form.", place="--columns", fix="leave it out.")
        write_table(vote_records(source.votes()), output, format)
    else:
        write_table(rating_records(source.ratings(), columns), output, format)
        print_warnings(["the study also has votes: export those with --votes."] if source.tables["votes"] else [])


def list_studies(store: StoreOption = None, *, destination: PlainDestination) -> None:
    """List the studies in the store."""
    from textgauge.reports.ratings.studies import studies_report
    from textgauge.store.database import Store
    from textgauge.studies.stored import load_study, study_names

    Source(store=store).protect(destination.path)
    opened = Store(store, create=False)
    studies = [load_study(opened, name).counts() for name in study_names(opened)]
    destination.send(
        report=lambda: studies_report(studies, opened.name),
        data=lambda: {"format": "textgauge.studies/1", "studies": studies},
        records=lambda: studies,
    )


def remove(study: Annotated[str, typer.Argument(help="Its name.")], store: StoreOption = None) -> None:
    """Delete a study from the store, with all its ratings and votes."""
    from textgauge.store.database import Store
    from textgauge.studies.stored import remove_study

    remove_study(Store(store, create=False), study)
    print(printable(f'Removed the study "{study}".'))


def rubric(
    name: Annotated[str, typer.Argument(metavar="NAME|FILE", help="quality, reference, grounded, or a file to check.")],
    *,
    destination: PlainDestination,
) -> None:
    """Show a rubric. Save it with -o mine.json to start your own from it."""
    from textgauge.reports.ratings.studies import rubric_report
    from textgauge.rubrics.loading import load_rubric

    Source(rubric=name).protect(destination.path)
    loaded = load_rubric(name)
    destination.send(report=lambda: rubric_report(loaded), data=loaded.to_dict)


ratings = typer.Typer(
    help="Keep and analyse human ratings: means, agreement, rankings, and which metric follows them.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for _command in (summary, agreement, rank, correlate):
    ratings.command()(_command)
ratings.command("import")(import_files)
ratings.command()(export)
ratings.command("list")(list_studies)
ratings.command()(remove)
ratings.command()(rubric)
