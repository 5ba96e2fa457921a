"""The options that say where ratings come from, and the way from them to ratings or votes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli import options
from textgauge.cli.files import protect
from textgauge.errors import InputError

if TYPE_CHECKING:
    from textgauge.ratings.records import Ratings, Scheme, Votes
    from textgauge.ratings.tables import Rows
    from textgauge.studies.stored import Study as StoredStudy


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
Study = Annotated[str | None, typer.Option(metavar="NAME", help="The study in the store, if it has several.")]
Rubric = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="Scales and weights: quality, reference, grounded, or a file.")
]
Scale = Annotated[
    str | None, typer.Option(metavar="LEVELS", help="As 1-5, or labels from worst to best, as bad,fair,good.")
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="ROLE=COLUMN",
        help="The column of the item, system, rater, criterion, score, system_a, system_b or winner.",
    ),
]
Columns = Annotated[ScoreColumns | None, typer.Option(help="What the score columns of a wide table stand for.")]
InputFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' format, where the name does not tell.")
]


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
        from textgauge.ratings.tables import ratings_or_votes, read_files

        encodings = Encodings.parse(self.encodings or (), [*(self.files or ()), *self.scores])
        return read_files(paths, Finder.parse(ratings_or_votes(), self.fields or ()), format, encodings, sheet)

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
        from textgauge.ratings.tables import ratings_or_votes

        tables = self.rating_tables()
        if self.files:
            return tables
        keyed = self.stored.keyed_ratings()
        item = Finder.parse(ratings_or_votes(), self.fields or ()).named.get("item")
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
