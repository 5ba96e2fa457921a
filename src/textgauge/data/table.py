"""What every reader returns: named columns, with the place of each row."""

from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, pairwise, repeat
from typing import Any, Final, Literal, NamedTuple, Self, SupportsIndex

from textgauge.data.cells import as_key
from textgauge.errors import InputError, first_few
from textgauge.grouping import positions_of
from textgauge.kernels.survey import any_of_type
from textgauge.messages import Place

_RARE = 8  # a field that fewer than one row in this many has is kept by row


@dataclass(frozen=True)
class Unreadable:
    """A cell without a usable value. It is an error only if its column is used."""

    cause: str
    fix: str

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return "ABSENT" if self is ABSENT else super().__reduce_ex__(protocol)  # it is told by its identity


ABSENT: Final = Unreadable("this row has no such field.", "add it to the row.")


def unused(name: str, taken: Container[str]) -> str:
    """For a repeated column. It folds to the same name, so asking for it is refused as ambiguous."""
    while name in taken:
        name += " "
    return name


class Reading(NamedTuple):
    """What a reader may need to know beside the bytes."""

    name: str  # of the file, for messages
    is_field: Callable[[str], bool]  # whether a folded name is one that is looked for: that is how a header is found
    encoding: str | None = None
    sheet: str | None = None
    side: Literal["both", "prediction", "reference"] = "both"  # what the file is given as
    task: str | None = None  # where it is known: it tells what a format without a name can be
    id_name: str | None = None  # the column that the user named as the id
    has_empty_examples: bool = False  # whether a row of empty texts means something
    keeps_bad_rows: bool = False  # in `Table.bad_rows`, where the next row's start is clear
    takes_logs: bool = False  # whether other tools' results are read as such, and not as the JSON or text they are
    has_lists: bool = False  # whether an example is a list, as a source's samples are


class Recorded(NamedTuple):
    """A score that a log has for each example."""

    column: str
    name: str  # shorter, where it need not tell the filter or reducer
    higher_is_better: bool = True


class Log(NamedTuple):
    """What another tool's results tell beside their rows."""

    scores: Sequence[Recorded] | None = None  # None where the format never has any
    others: Sequence[str] = ()  # metrics that it records, but not as a number for each example
    details: Sequence[str] = ()  # columns of objects, whose fields can be named by themselves
    systems: str | None = None  # the column that tells several apart
    fingerprint: str | None = None  # a column that is equal wherever two logs have the same example
    is_ordered: bool = True  # as the examples were given
    covers_more: bool = False  # it has the references of a whole data set, of which a system may have a part
    has_traces: bool = False  # its rows are interactions, with the columns of formats/traces.py


class Unconverted(Sequence[Any]):
    """A column in its format's own form, whose cells become Python values only if they are used."""

    @abstractmethod
    def take(self, rows: Sequence[int]) -> Self: ...

    @abstractmethod
    def followed_by(self, others: Sequence[Any]) -> Sequence[Any]: ...


@dataclass(frozen=True)
class Sparse(Sequence[Any]):
    """A column that most rows lack, so that memory stays in proportion to the file."""

    size: int
    present: Mapping[int, Any]

    @staticmethod
    def unless_common(size: int, present: Mapping[int, Any]) -> Sequence[Any]:
        column = Sparse(size, present)
        return column if len(present) * _RARE < size else list(column)

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.present.get, range(self.size), repeat(ABSENT))

    def __getitem__(self, index: Any) -> Any:
        rows = range(self.size)[index]
        if isinstance(rows, int):
            return self.present.get(rows, ABSENT)
        return Sparse(len(rows), {rows.index(row): cell for row, cell in self.present.items() if row in rows})


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Sequence[Any]]
    numbers: Sequence[int]  # of each row in the file, from 1
    noun: str = "line"
    textual: bool = False  # every cell is text that a metric's kind of input has yet to read
    sole: str | None = None  # the column that holds the examples, where the file gives it no name
    warnings: list[str] = field(default_factory=list)
    task: str | None = None  # the one that this format is made for
    tall: bool = False  # an example's items stand on a line each, from the line of its row
    aligned: bool = False  # its tags are spans over the words of the references
    # Where cells run over lines: each row's number in a spreadsheet, or 0 where its line says the same.
    sheet_rows: Sequence[int] | None = None
    id_column: str | None = None  # to name a spreadsheet's row by
    bad_rows: Sequence[tuple[int, InputError]] = ()  # by number
    log: Log | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int, item: int | None = None) -> Place:
        sheet_row = self.sheet_rows[row] if self.sheet_rows else 0
        if not sheet_row:
            return Place(self.name, self.numbers[row] + ((item or 0) if self.tall else 0), self.noun)
        cell = self.columns[self.id_column][row] if self.id_column in self.columns and self.id_column else None
        return Place(self.name, sheet_row, "row", as_key(cell) if isinstance(cell, str) else None)

    def take(self, rows: Sequence[int]) -> "Table":
        @cache
        def destinations() -> dict[int, list[int]]:
            return positions_of(rows)

        def picked(cells: Sequence[Any]) -> Sequence[Any]:
            if isinstance(cells, Sparse):
                moved = {new: cell for old, cell in cells.present.items() for new in destinations().get(old, ())}
                return Sparse(len(rows), moved)
            return cells.take(rows) if isinstance(cells, Unconverted) else list(map(cells.__getitem__, rows))

        return self._with_rows(picked)

    def between(self, start: int, stop: int) -> "Table":
        """The warnings go with the first row."""
        return replace(self._with_rows(lambda cells: cells[start:stop]), warnings=[] if start else self.warnings)

    def _with_rows(self, pick: Callable[[Sequence[Any]], Sequence[Any]]) -> "Table":
        columns = {name: pick(cells) for name, cells in self.columns.items()}
        sheet_rows = self.sheet_rows and pick(self.sheet_rows)
        return replace(self, columns=columns, numbers=pick(self.numbers), sheet_rows=sheet_rows)

    @staticmethod
    def join(tables: Sequence["Table"]) -> "Table":
        """The rows of several chunks of one file."""
        if len(tables) == 1:
            return tables[0]
        starts = list(accumulate(map(len, tables), initial=0))
        pieces: dict[str, dict[int, Sequence[Any]]] = {}
        for start, table in zip(starts, tables, strict=False):
            if len(table) or not pieces:
                for name, cells in table.columns.items():
                    pieces.setdefault(name, {})[start] = cells
        sheet_rows = None
        if any(table.sheet_rows for table in tables):
            sheet_rows = _chained([table.sheet_rows or [0] * len(table) for table in tables])
        return replace(
            tables[0],
            columns={name: _joined_column(own, starts[-1]) for name, own in pieces.items()},
            numbers=_chained([table.numbers for table in tables]),
            warnings=[message for table in tables for message in table.warnings],
            sheet_rows=sheet_rows,
        )

    def cells(self, column: str, *, optional: bool = False) -> list[Any]:
        """A column's values. With `optional`, a row that lacks the field gives None."""
        given = self.columns[column]
        cells = given if isinstance(given, list) else list(given)
        if not any_of_type(cells, Unreadable):
            return cells
        for row, cell in enumerate(cells):
            if cell is ABSENT and not optional:
                present = quoted(name for name, other in self.columns.items() if other[row] is not ABSENT)
                place = self.place(row)
                cause = f'the field "{column}" is missing; this {place.unit} has {present or "none"}.'
                raise InputError(cause, place=place, fix=f'add "{column}" to it.')
            if isinstance(cell, Unreadable) and cell is not ABSENT:
                raise InputError(f'"{column}": {cell.cause}', place=self.place(row), fix=cell.fix)
        return [None if cell is ABSENT else cell for cell in cells]

    def readable(self, column: str) -> list[Any]:
        """The values that a column has, at a cost that does not grow with the rows that lack it."""
        return [cell for _, cell in _present(self.columns[column]) if not isinstance(cell, Unreadable)]

    def records(self) -> list[dict[str, Any]]:
        """Each row's fields by name, without those that it lacks."""
        if self.columns and not any(isinstance(cells, Sparse) for cells in self.columns.values()):
            names, rows = list(self.columns), zip(*self.columns.values(), strict=True)
            return [{name: cell for name, cell in zip(names, row) if cell is not ABSENT} for row in rows]  # noqa: B905
        records: list[dict[str, Any]] = [{} for _ in self.numbers]
        for name, cells in self.columns.items():
            for row, cell in _present(cells):
                records[row][name] = cell
        return records


def _present(cells: Sequence[Any]) -> Iterable[tuple[int, Any]]:
    if isinstance(cells, Sparse):
        return cells.present.items()
    return ((row, cell) for row, cell in enumerate(cells) if cell is not ABSENT)


def _joined_column(pieces: Mapping[int, Sequence[Any]], size: int) -> Sequence[Any]:
    """`pieces` go by their first rows."""
    first, *others = parts = list(pieces.values())
    if sum(map(len, parts)) == size and not any(isinstance(part, Sparse) for part in parts):
        return first.followed_by(others) if isinstance(first, Unconverted) else _chained(parts)
    present = {start + row: cell for start, cells in pieces.items() for row, cell in _present(cells)}
    return Sparse.unless_common(size, present)


def _chained(pieces: Sequence[Sequence[Any]]) -> Sequence[Any]:
    ranges = [piece for piece in pieces if isinstance(piece, range)]
    if len(ranges) == len(pieces) and all(earlier.stop == later.start for earlier, later in pairwise(ranges)):
        return range(ranges[0].start, ranges[-1].stop)
    cells: list[Any] = []
    for piece in pieces:
        cells += piece  # far quicker than `chain` on cells that have left the processor's cache
    return cells


def quoted(names: Iterable[object], most: int = 12) -> str:
    return first_few((f'"{str(name)[:40]}"' for name in names), most)
