"""What every reader returns: named columns, with the place of each row."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Final, Literal, SupportsIndex

from textgauge.errors import InputError, first_few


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


@dataclass(frozen=True)
class Reading:
    """What a reader may need to know beside the bytes."""

    name: str  # of the file, for messages
    is_field: Callable[[str], bool]  # whether a folded name is one that is looked for: that is how a header is found
    encoding: str | None = None
    sheet: str | None = None
    side: Literal["both", "prediction", "reference"] = "both"  # what the file is given as
    task: str | None = None  # where it is known: it tells what a format without a name can be

    def without_fields(self) -> "Reading":
        """For rows whose header is known: with nothing to look for, the first row is taken for it."""
        return replace(self, is_field=lambda name: False)


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, list[Any]]
    numbers: Sequence[int]  # of each row in the file, from 1
    noun: str = "line"
    textual: bool = False  # every cell is text that a metric's kind of input has yet to read
    sole: str | None = None  # the column that holds the examples, where the file gives it no name
    warnings: list[str] = field(default_factory=list)
    task: str | None = None  # the one that this format is made for
    tall: bool = False  # an example's items stand on a line each, from the line of its row
    aligned: bool = False  # its tags are spans over the words of the references

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int, item: int | None = None) -> str:
        number = self.numbers[row] + (item or 0) * self.tall
        return f"{self.name}:{number}" if self.noun == "line" else f"{self.name}, {self.noun} {number}"

    def take(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return replace(self, columns=columns, numbers=[self.numbers[row] for row in rows])

    def between(self, start: int, stop: int) -> "Table":
        """The warnings go with the first row."""
        columns = {name: cells[start:stop] for name, cells in self.columns.items()}
        return replace(self, columns=columns, numbers=self.numbers[start:stop], warnings=[] if start else self.warnings)

    @staticmethod
    def join(tables: Sequence["Table"]) -> "Table":
        """The rows of several pieces of one file."""
        if len(tables) == 1:
            return tables[0]
        names = dict.fromkeys(name for table in tables for name in table.columns)
        columns = {x: _chained(table.columns.get(x) or [ABSENT] * len(table) for table in tables) for x in names}
        numbers, warnings = _chained(x.numbers for x in tables), _chained(x.warnings for x in tables)
        return replace(tables[0], columns=columns, numbers=numbers, warnings=warnings)

    def cells(self, column: str, *, optional: bool = False) -> list[Any]:
        """A column's values. With `optional`, a row that lacks the field gives None."""
        cells = self.columns[column]
        if Unreadable not in set(map(type, cells)):
            return cells
        for row, cell in enumerate(cells):
            if cell is ABSENT and not optional:
                present = quoted(name for name, other in self.columns.items() if other[row] is not ABSENT)
                cause = f'the field "{column}" is missing; this {self.noun} has {present or "none"}.'
                raise InputError(cause, place=self.place(row), fix=f'add "{column}" to it.')
            if isinstance(cell, Unreadable) and cell is not ABSENT:
                raise InputError(f'"{column}": {cell.cause}', place=self.place(row), fix=cell.fix)
        return [None if cell is ABSENT else cell for cell in cells]


def _chained(pieces: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(pieces))


def quoted(names: Iterable[object], most: int = 12) -> str:
    return first_few((f'"{str(name)[:40]}"' for name in names), most)
