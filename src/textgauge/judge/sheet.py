"""Pairs, verdicts and labels in tables, with columns found by their usual names."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from textgauge.arrays import Floats
from textgauge.core.columns import as_list
from textgauge.data.cells import MAX_MAGNITUDE, as_key, look_alikes
from textgauge.data.columns import column_named, has_column
from textgauge.data.files import bare_name, display_name
from textgauge.data.names import fold
from textgauge.data.reading import read_table
from textgauge.data.table import Reading, Table, quoted
from textgauge.errors import InputError, shown, suggest
from textgauge.judge.selection import rows_where
from textgauge.judge.sheet_roles import ROLES, SIDES, USUAL
from textgauge.ratings.reading import as_scores, is_gap
from textgauge.ratings.tables import EXAMPLES_FORMAT, RATINGS_FORMAT, VOTES_FORMAT, as_name, as_table, format_of, names

VERDICTS_FORMAT = "textgauge.verdicts/1"

_FORMATS = (None, VERDICTS_FORMAT, RATINGS_FORMAT, VOTES_FORMAT, EXAMPLES_FORMAT)


def read_file(
    path: str,
    columns: Iterable[str] = (),
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """A file as one of a sheet's tables. Its header is known by the roles' usual names, or by `columns`."""
    wanted = USUAL | set(map(fold, columns))
    table = read_table(path, Reading(display_name(path), wanted.__contains__, encoding, sheet), format)
    if format_of(table) not in _FORMATS:
        fix = "give what --per-example or --ratings wrote. If it is that, in a newer format, upgrade textgauge."
        raise InputError(f"its format is {format_of(table)}, which cannot be read here.", place=table.name, fix=fix)
    return table


@dataclass(frozen=True)
class Sheet:
    """Tables whose rows line up. Each keeps its own line numbers, so that an error names the right file."""

    tables: Sequence[Table]
    named: Mapping[str, str] = field(default_factory=dict)  # role -> the user's column

    @classmethod
    def of_rows(cls, rows: Any, name: str = "rows") -> Self:
        """From mappings, results that have `to_dict`, a data frame or a file's path."""
        if isinstance(rows, str | os.PathLike):
            return cls([read_file(os.fspath(rows))])
        if not hasattr(type(rows), "columns"):
            rows = [row.to_dict() if hasattr(row, "to_dict") else row for row in as_list(rows, name)]
        table = as_table(rows, name)
        return cls([Table(name, table.columns, table.numbers, "index")])

    def __len__(self) -> int:
        return len(self.tables[0])

    @property
    def warnings(self) -> list[str]:
        systems = [name for role in ("system_a", "system_b") if self.has(role) for name in self.names(role)]
        return [*(message for table in self.tables for message in table.warnings), *look_alikes("system", systems)]

    @property
    def verdicts_name(self) -> str:
        """For whoever gave these verdicts, where no field says."""
        return self.named.get("winner") or bare_name(self.tables[0].name).stem

    def place(self, row: int) -> str:
        return self.tables[0].place(row)

    def take(self, rows: Sequence[int]) -> Self:
        return replace(self, tables=[table.take(rows) for table in self.tables])

    def _column(self, name: str, option: str) -> tuple[Table, str]:
        table = next((each for each in self.tables if has_column(each, name)), None)
        if table is None:
            fix = suggest(name, dict.fromkeys(column for each in self.tables for column in each.columns))
            raise InputError(f'there is no field "{name}" ({option}).', place=self.tables[0].name, fix=fix)
        return table, column_named(table, name, option)

    def find(self, role: str) -> tuple[Table, str] | None:
        claimed = set(map(fold, self.named.values()))
        usual = [name for name in ROLES[role].split() if name not in claimed]
        for name in [self.named[role]] if role in self.named else usual:
            if any(has_column(table, name) for table in self.tables):
                return self._column(name, f"--field {role}")
        return None

    def has(self, role: str) -> bool:
        return self.find(role) is not None

    def need(self, role: str) -> tuple[Table, str]:
        if found := self.find(role):
            return found
        present = quoted(dict.fromkeys(column for table in self.tables for column in table.columns))
        fix = f"rename the one that holds it, or name it with --field {role}=COLUMN."
        raise InputError(f'there is no "{role}" field; the fields are {present}.', place=self.tables[0].name, fix=fix)

    def cells(self, role: str) -> list[Any]:
        """None where a row, or the whole sheet, lacks the role."""
        found = self.find(role)
        return found[0].cells(found[1], optional=True) if found else [None] * len(self)

    def names(self, role: str) -> list[str | None]:
        return [as_name(cell) or None for cell in self.cells(role)]

    def keys(self, role: str) -> list[str]:
        """A role that every row must have."""
        return names(*self.need(role))

    def labels(self, column: str, option: str) -> list[str]:
        """Any column, by its own name."""
        table, column = self._column(column, option)
        return [as_key(cell) or "" for cell in table.cells(column, optional=True)]

    def filled(self, column: str, option: str) -> list[str]:
        """Any column in which every row must have a value."""
        return names(*self._column(column, option))

    def refuse(self, role: str, row: int, cause: str, fix: str) -> InputError:
        table, column = self.need(role)
        return InputError(
            f'"{column}" is {shown(table.columns[column][row])}, {cause}', place=table.place(row), fix=fix
        )

    def numbers(self, role: str, low: float = -MAX_MAGNITUDE, high: float = MAX_MAGNITUDE) -> Floats:
        """NaN where a cell is empty."""
        values = np.full(len(self), np.nan)
        for row, number in enumerate(as_scores(self.cells(role))):
            if is_gap(number):
                continue
            if not isinstance(number, float) or not math.isfinite(number):
                raise self.refuse(role, row, "which is not a number.", "write one, as in 0.5, or leave it empty.")
            if not low <= number <= high:
                raise self.refuse(role, row, "which is off the scale.", f"give one from {low:g} to {high:g}.")
            values[row] = number
        return values

    def sides(self, role: str) -> Floats:
        """1 where a cell names response A, 0 for B, one half for a tie, and NaN where it is empty."""
        values = np.full(len(self), np.nan)
        for row, (text, a, b) in enumerate(zip(*map(self.names, (role, "system_a", "system_b")), strict=True)):
            if text is None or is_gap(text):
                continue
            by_word = SIDES.get(fold(text.removesuffix(".0")))
            by_name = None if a == b else {a: 1.0, b: 0.0}.get(text)
            if len(meanings := {each for each in (by_word, by_name) if each is not None}) != 1:
                cause = "which is one side's word and the other's system." if meanings else "which names no side."
                raise self.refuse(role, row, cause, "write left, right or tie (A and B, or 1 and 2, serve as well).")
            values[row] = meanings.pop()
        return values

    def points(self) -> Floats:
        """Each verdict as response A's share of the win."""
        if self.has("p_a") and "winner" not in self.named:
            return self.numbers("p_a", 0, 1)
        self.need("winner")
        return self.sides("winner")

    def lengths(self, side: str) -> Floats:
        """In characters, where the texts are given rather than their lengths."""
        if self.has(f"length_{side}"):
            return self.numbers(f"length_{side}", 0)
        return np.array([len(text) if isinstance(text, str) else np.nan for text in self.cells(f"response_{side}")])

    def where(self, conditions: Sequence[str]) -> Self:
        return self.take(rows_where(conditions, lambda name: self.labels(name, "--where"))) if conditions else self

    def groups(self, by: Sequence[str] = ()) -> Iterator[tuple[dict[str, str], Self]]:
        """The rows of each judge apart, and of each value of `by`. So too each prompt, if an item has several."""
        columns = [found[1] for found in [self.find("judge")] if found]
        if self.has("id") and has_column(self.tables[0], "prompt"):
            ids = self.names("id")
            columns += ["prompt"] if len(set(zip(ids, self.labels("prompt", ""), strict=True))) > len(set(ids)) else []
        labels = {column: self.labels(column, "--by") for column in (*columns, *by)}
        rows: dict[tuple[str, ...], list[int]] = {}
        for row in range(len(self)):
            rows.setdefault(tuple(each[row] for each in labels.values()), []).append(row)
        for values, members in rows.items():
            yield dict(zip(labels, values, strict=True)), self.take(members)
