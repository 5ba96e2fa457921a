"""Tables of ratings, votes and verdicts, from files or from Python, and which column plays which role in them."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, Self, TypeVar

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.columns import as_list
from textgauge.data.cells import MAX_MAGNITUDE, as_key, as_number, is_gap
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.encodings import Encodings
from textgauge.data.files import bare_name, display_name
from textgauge.data.joins import Join, Pair, find_item_key
from textgauge.data.names import Precedence, Role, fold, key_rank, run_together
from textgauge.data.reading import read_table
from textgauge.data.table import ABSENT, Reading, Table, quoted
from textgauge.errors import InputError, shown
from textgauge.messages import Place

T = TypeVar("T")

RATINGS_FORMAT = "textgauge.ratings/1"
VOTES_FORMAT = "textgauge.votes/1"
VERDICTS_FORMAT = "textgauge.verdicts/1"
MEANS_FORMAT = "textgauge.mean-ratings/1"
EXAMPLES_FORMAT = "textgauge.examples/1"
SAMPLE_FORMAT = "textgauge.feedback-sample/1"  # drawn from production feedback, for raters to fill in

RATINGS = Precedence(
    "ratings",
    {
        "item": Role("example id", last="id doc_id line example prompt question pair_id custom_id hit_id qid"),
        "system": Role("system"),
        "rater": Role(("rater", "judge")),
        "criterion": Role("criterion"),
        "score": Role("score", last="label grade value", several=True),
    },
)
VOTES = Precedence(
    "votes",
    {
        # Beside a prompt, a vote's id names the pair, and votes on one prompt are not independent.
        "item": Role("example id", last="prompt question id doc_id line example pair_id custom_id hit_id qid"),
        "rater": RATINGS.roles["rater"],
        "criterion": RATINGS.roles["criterion"],
        "system_a": Role("first system", last="a first author_a generator_1"),
        "system_b": Role("second system", last="b second author_b generator_2"),
        "winner": Role("winner", last="verdict"),
        "loser": Role(first="loser"),
    },
)
# For a table of which it is not yet known which it holds.
RATINGS_OR_VOTES = Precedence("ratings or votes", {**RATINGS.roles, **VOTES.roles})

_READABLE = (None, RATINGS_FORMAT, VOTES_FORMAT, VERDICTS_FORMAT, MEANS_FORMAT, EXAMPLES_FORMAT, SAMPLE_FORMAT)
_QUESTION = Role("input")
_GUARDED = re.compile(r"'(?=\s*[=+@-])")  # how an export keeps a spreadsheet from running a name


@dataclass(frozen=True)
class Rows:
    """A table whose columns are asked for by role.

    Further tables add their columns to the first, row by row. Each keeps its own places, so that an error names the
    right file.
    """

    tables: Sequence[Table]
    finder: Finder
    owner: str | None = None  # the rater, where no column names one
    wide: str | None = None  # what the score columns stand for, if the user has said: raters, criteria or items

    @classmethod
    def of(cls, source: Any, precedence: Precedence, name: str = "rows", owner: str | None = None) -> Self:
        """From mappings, results that have `to_dict`, a data frame or a file's path."""
        finder = Finder(precedence)
        if isinstance(source, str | os.PathLike):
            (rows,) = read_files([os.fspath(source)], finder)
            return cls(rows.tables, finder, rows.owner)
        return cls([_as_table(source, name)], finder, owner)

    def __len__(self) -> int:
        return len(self.tables[0])

    @property
    def name(self) -> str:
        return self.tables[0].name

    @property
    def format(self) -> str | None:
        return format_of(self.tables[0])

    @property
    def warnings(self) -> list[str]:
        return [message for table in self.tables for message in table.warnings]

    def place(self, row: int) -> str:
        return self.tables[0].place(row)

    def take(self, rows: Sequence[int]) -> Self:
        return replace(self, tables=[table.take(rows) for table in self.tables])

    def with_columns(self, columns: Mapping[str, Sequence[Any]]) -> Self:
        """With these in place of the first table's."""
        return replace(self, tables=[replace(self.tables[0], columns=dict(columns)), *self.tables[1:]])

    def under(self, precedence: Precedence) -> Self:
        """With the roles of another kind of table. What the user named for those roles stays."""
        named = {role: columns for role, columns in self.finder.named.items() if role in precedence.roles}
        return replace(self, finder=Finder(precedence, named))

    def naming(self, role: str, *columns: str) -> Self:
        """With these columns in the role, or with none."""
        return replace(self, finder=replace(self.finder, named={**self.finder.named, role: list(columns)}))

    def with_own_fields(self) -> Self:
        """Without the columns that the user named for other files."""
        finder = self.finder
        named = {
            role: names
            for role, names in finder.named.items()
            if all(map(self.has_column, finder.given(self.table, role)))
        }
        return replace(self, finder=replace(finder, named=named))

    @cached_property
    def table(self) -> Table:
        """All the columns. Of two that have one name, the earlier table's counts."""
        first, *others = self.tables
        columns = dict(first.columns)
        for other in others:
            taken = set(map(fold, columns))
            columns |= {name: cells for name, cells in other.columns.items() if fold(name) not in taken}
        return replace(first, columns=columns) if others else first

    def _holder(self, column: str) -> Table:
        return next((table for table in self.tables if column in table.columns), self.table)

    def has_column(self, name: str) -> bool:
        return has_column(self.table, name)

    def column(self, role: str) -> str | None:
        return self.finder.column(self.table, role)

    def has(self, role: str) -> bool:
        return self.column(role) is not None

    def need(self, role: str, otherwise: str = "") -> str:
        return self.finder.need(self.table, role, otherwise)[0]

    def usual(self, role: str) -> list[str]:
        """Every column that could play the role, the likeliest first."""
        if role in self.finder.named:
            return self.finder.find(self.table, role)
        order = self.finder.precedence.roles[role].order
        named = {fold(name) for names in self.finder.named.values() for name in names}
        columns = [name for name in self.table.columns if run_together(name) in order and fold(name) not in named]
        return sorted(columns, key=lambda name: order[run_together(name)])

    def values(self, column: str, *, optional: bool = True) -> Sequence[Any]:
        return self._holder(column).cells(column, optional=optional)

    def cells(self, role: str) -> Sequence[Any]:
        """None where a row, or the whole table, lacks the role."""
        column = self.column(role)
        return [None] * len(self) if column is None else self.values(column)

    def names(self, role: str) -> list[str]:
        """Empty where a row, or the whole table, lacks the role."""
        return read_cells(as_name, self.cells(role))

    def keys(self, role: str, otherwise: str | None = None) -> list[str]:
        """A role that every row must have. `otherwise` stands in where it is absent or wholly empty."""
        if otherwise is not None and not any(self.names(role)):
            return [otherwise] * len(self)
        return self.filled(self.need(role))

    def labels(self, name: str, asked_by: str = "") -> list[str]:
        """Any column, by its own name."""
        return [as_key(cell) or "" for cell in self.values(column_named(self.table, name, asked_by))]

    def filled(self, name: str, asked_by: str = "") -> list[str]:
        """Any column in which every row must have a value."""
        column = name if name in self.table.columns else column_named(self.table, name, asked_by)
        found = read_cells(as_name, self.values(column))
        if "" in found:
            fix = "fill it in on every row; in a spreadsheet, unmerge the cells and remove any row of totals."
            raise InputError(f'"{column}" is empty.', place=self._holder(column).place(found.index("")), fix=fix)
        return found

    def numbers(self, role: str, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE) -> Floats:
        """NaN where a cell is empty."""
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self.cells(role)):
            if is_gap(cell):
                continue
            if (number := as_number(cell)) is None or not math.isfinite(number):
                raise self.refuse(role, row, "is not a number.", "write one, as in 0.5, or leave it empty.")
            if not low <= number <= high:
                raise self.refuse(role, row, "is off the scale.", f"give one from {low:g} to {high:g}.")
            values[row] = number
        return values

    def refuse(self, role: str, row: int, cause: str, fix: str) -> InputError:
        column = self.need(role)
        cause = f'"{column}" is {shown(self.values(column)[row])}, which {cause}'
        return InputError(cause, place=self._holder(column).place(row), fix=fix)


def read_files(
    paths: Sequence[str],
    finder: Finder,
    format: str | None = None,
    encodings: Encodings | None = None,
    sheet: str | None = None,
) -> list[Rows]:
    """Each file by itself. Its name is its owner, with as many folders as tell it from the others."""
    files = []
    for path in paths:
        reading = Reading(display_name(path), finder.is_field, encodings(path) if encodings else None, sheet)
        table = read_table(path, reading, format)
        if (written_as := format_of(table)) == VERDICTS_FORMAT and "p_a" not in finder.precedence.roles:
            fix = "give them to textgauge judge pairwise, audit or calibrate."
            raise InputError("these are a judge's verdicts, with its replies.", place=table.name, fix=fix)
        if written_as not in _READABLE:
            fix = "give ratings, votes, verdicts or scores. If that is what it holds, upgrade textgauge."
            raise InputError(f"its format is {written_as}, which cannot be read here.", place=table.name, fix=fix)
        files.append(Rows([table], finder))
    known = [path_parts(rows.name) for rows in files]
    return [replace(rows, owner=owner_name(parts, known)) for rows, parts in zip(files, known, strict=True)]


def path_parts(path: str) -> tuple[str, ...]:
    """The folders from the root, and the file's name without its ending."""
    return *Path(path).absolute().parent.resolve().parts, bare_name(path).stem


def owner_name(parts: tuple[str, ...], others: Iterable[tuple[str, ...]]) -> str:
    """
    >>> owner_name(("/", "bob", "ratings"), [("/", "ana", "ratings")]), owner_name(("/", "cy"), [("/", "ana")])
    ('bob/ratings', 'cy')
    """
    rivals = set(others) - {parts}
    size = next(size for size in count(1) if all(other[-size:] != parts[-size:] for other in rivals))
    return PurePosixPath(*parts[-size:]).as_posix()


def owner_warnings(files: Iterable[Rows], raters: Iterable[str]) -> list[str]:
    if not (apart := sorted({rows.owner for rows in files if rows.owner and "/" in rows.owner}.intersection(raters))):
        return []
    return [f'files of one name are read as different raters: {quoted(apart)}. If not, add a "rater" column.']


def format_of(table: Table) -> str | None:
    """The format that textgauge wrote the table in, if it did."""
    first = next(iter(table.columns.get("format", ())), None)
    return first if isinstance(first, str) and first.startswith("textgauge.") else None


class _PythonTable(Table):
    def place(self, row: int, item: int | None = None) -> Place:
        return Place(f"{self.name}[{self.numbers[row]}]", unit=self.noun)


def _as_table(rows: Any, name: str) -> Table:
    if hasattr(type(rows), "columns"):  # Arrow, Polars, pandas
        if any(getattr(getattr(rows, "index", None), "names", ())):  # as after pandas' pivot or set_index
            rows = rows.reset_index([name for name in rows.index.names if name and name not in rows.columns])
        convert = getattr(rows, "to_pylist", None) or getattr(rows, "to_dicts", None)
        rows = convert() if convert else rows.to_dict("records")
    fix = 'give a list of rows such as {"item": 1, "rater": "ana", "score": 4}.'
    if isinstance(rows, Mapping) or not (listed := as_list(rows, name)):
        raise InputError("there are no rows of ratings here.", place=name, fix=fix)
    records = [row.to_dict() if hasattr(row, "to_dict") else row for row in listed]
    for at, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(f"{shown(record)} is not a mapping.", place=f"{name}[{at}]", fix=fix)
    keys = dict.fromkeys(key for record in records for key in record)
    columns: dict[str, Sequence[Any]] = {str(key): [record.get(key, ABSENT) for record in records] for key in keys}
    return _PythonTable(name, columns, range(len(records)), "row")


def as_name(cell: Any) -> str:
    name = as_key(cell) or ""
    return name[1:] if name.startswith("'") and _GUARDED.match(name) else name


def read_cells(read: Callable[[Any], T], cells: Sequence[Any]) -> list[T]:
    """Each distinct text is read once, since most repeat."""
    texts = {cell: read(cell) for cell in {cell for cell in cells if type(cell) is str}}
    return [texts[cell] if type(cell) is str else read(cell) for cell in cells]


def join_items(people: Sequence[Rows], scored: Sequence[Rows], option: str) -> tuple[list[Rows], list[Rows], Join]:
    """People's tables and a metric's or a judge's, with their items in the columns that belong together.

    Each side's first table decides. `option` is the one that names the column of people's items.
    """
    pair = item_columns(people[0], scored[0], option)

    def keyed(files: Sequence[Rows], column: str) -> list[Rows]:
        return [rows.naming("item", column) if rows.has_column(column) else rows for rows in files]

    return keyed(people, pair.ours), keyed(scored, pair.theirs), Join(people[0].name, scored[0].name, (pair,))


def item_columns(first: Rows, second: Rows, option: str = "field") -> Pair:
    """The column of each table that says which item a row is about. One that the user named for `first` stands."""
    if not (first.has("item") and second.has("item")):
        for column in _key_like(first):
            if second.has_column(column):
                return Pair(column, column_named(second.table, column, "to join on"))
    likeliest = Pair(first.need("item"), second.need("item"))
    if fold(likeliest.ours) == fold(likeliest.theirs) or "item" in first.finder.named:
        return likeliest
    return find_item_key(first.table, second.table, likeliest, [_key_like(first), _key_like(second)], option)


def item_keys(rows: Rows) -> dict[str, dict[str, str]]:
    """For each column that could name the items, its value for each item. One that varies within an item is none."""
    items, keys = rows.names("item"), {}
    if not all(items):
        return {}
    for column in _key_like(rows):
        pairs = set(zip(items, rows.labels(column), strict=True))
        if len(values := dict(pairs)) == len(pairs) and all(values.values()):
            keys[column] = values
    return keys


def _key_like(rows: Rows) -> list[str]:
    """The columns that are named as an item's id is, and hold no text, rater or system."""
    unnamed = replace(rows, finder=Finder(RATINGS))
    others = {*unnamed.usual("rater"), *unnamed.usual("system")}
    columns = [*unnamed.usual("item"), *(column for column in rows.table.columns if key_rank(column) is not None)]
    return [column for column in dict.fromkeys(columns) if column not in others and not is_text(column)]


def is_text(column: str) -> bool:
    """Whether this column names an item only by its question."""
    return run_together(column) in _QUESTION.order
