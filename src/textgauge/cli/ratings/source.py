"""The options that say where ratings come from, and the way from them to ratings or votes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import typer

from textgauge.cli.files import protect
from textgauge.errors import InputError

if TYPE_CHECKING:
    from textgauge.data.table import Table
    from textgauge.ratings.records import Ratings, Scheme, Votes
    from textgauge.ratings.tables import Layout
    from textgauge.studies.stored import Study as StoredStudy


class Wide(StrEnum):
    CRITERIA = "criteria"
    RATERS = "raters"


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
Columns = Annotated[Wide | None, typer.Option(help="What the score columns of a wide table stand for.")]
InputFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="The files' format, where the name does not tell.")
]


@dataclass(frozen=True)
class Source:
    """Files if there are any, or else a study in the store."""

    files: Sequence[str] | None = None
    store: str | None = None
    study: str | None = None
    rubric: str | None = None
    scale: str | None = None
    fields: Sequence[str] | None = None
    columns: Wide | None = None
    input_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.files and (self.store or self.study):
            fix = "give files or a study; to join them, import the files first."
            raise InputError("both files and the store are named.", place=self.files[0], fix=fix)

    @cached_property
    def layout(self) -> "Layout":
        from textgauge.ratings.tables import Layout

        return Layout.parse(self.fields or (), self.columns)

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
    def tables(self) -> dict[str, list["Table"]]:
        """Those of "ratings" and those of "votes"."""
        from textgauge.ratings.tables import read_file
        from textgauge.ratings.votes import holds_votes

        if not self.files:
            return {kind: [table] if len(table) else [] for kind, table in self.stored.tables.items()}
        tables: dict[str, list[Table]] = {"ratings": [], "votes": []}
        for path in self.files:
            table = read_file(path, self.layout, self.input_format, self.encoding, self.sheet)
            tables["votes" if holds_votes(table, self.layout) else "ratings"].append(table)
        return tables

    def ratings(self, otherwise: "Scheme | None" = None) -> "Ratings":
        """Held to the options' rubric or scale, or else the study's, or else `otherwise`."""
        from textgauge.ratings.reading import read_ratings
        from textgauge.ratings.records import Scheme

        scheme = otherwise if self.files else self.stored.scheme
        if self.rubric is not None or self.scale is not None:
            labels = scheme.labels if scheme else ()  # other weights leave a study's labels as they are
            scheme = Scheme.of(self.rubric, (labels or None) if self.scale is None else self.scale)
        if votes := self.tables["votes"] if self.files or not self.tables["ratings"] else None:
            raise InputError(
                "these are pairwise votes.", place=votes[0].name, fix="run textgauge ratings rank on them."
            )
        return read_ratings(self.tables["ratings"], scheme, self.layout if self.files else None)

    def votes(self) -> "Votes":
        from textgauge.ratings.votes import read_votes

        if self.rubric is not None or self.scale is not None:
            place = "--scale" if self.rubric is None else "--rubric"
            raise InputError("pairwise votes have no rubric or scale.", place=place, fix="leave it out.")
        if self.files:  # a table that does not look like votes is refused for the column that it lacks
            return read_votes(self.tables["ratings"] + self.tables["votes"], self.layout)
        if not self.tables["votes"]:
            fix = "import some, or run textgauge ratings summary on its ratings."
            raise InputError("there are no pairwise votes.", place=self.stored.tables["votes"].name, fix=fix)
        return read_votes(self.tables["votes"])

    def protect(self, *results: str | None, also: Iterable[str] = ()) -> None:
        """Make sure that the results can be written, and not over a file that is read or over the store."""
        from textgauge.store.database import store_name

        protect((*(self.files or ()), *also, store_name(self.store), self.rubric), *results)
