"""Pairs, verdicts and labels as they come in files: columns found by their usual names, files joined by id."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.columns import as_list
from textgauge.errors import InputError, shown, suggest
from textgauge.ratings.scores import as_scores, is_gap
from textgauge.ratings.tables import EXAMPLES_FORMAT, RATINGS_FORMAT, VOTES_FORMAT, as_name, as_table, format_of, names
from textgauge.readers.fields import column_named, has_column
from textgauge.readers.formats import bare_name, read_table
from textgauge.readers.joining import as_key, first_repeat, look_alikes
from textgauge.readers.roles import assigned
from textgauge.readers.table import Reading, Table, fold, quoted
from textgauge.text.files import display_name
from textgauge.text.structures import MAX_MAGNITUDE

VERDICTS_FORMAT = "textgauge.verdicts/1"

_FORMATS = (None, VERDICTS_FORMAT, RATINGS_FORMAT, VOTES_FORMAT, EXAMPLES_FORMAT)
# role -> its usual names, the likeliest first
_ROLES = {
    "id": "id item pair_id item_id example_id question_id",
    "question": "question input instruction prompt source",
    "reference": "reference references expected gold target",
    "context": "context contexts passage passages",
    "response": "response output prediction candidate completion answer",
    "response_a": "response_a output_a answer_a response_1 output_1 answer_1 a",
    "response_b": "response_b output_b answer_b response_2 output_2 answer_2 b",
    "system_a": "system_a model_a author_a generator_1 left system",
    "system_b": "system_b model_b author_b generator_2 right baseline",
    "length_a": "length_a len_a len_1 len_left len_system",
    "length_b": "length_b len_b len_2 len_right len_baseline",
    "p_a": "p_a p_system_wins",
    "winner": "winner verdict",
    "score": "score overall",
    "human": "human human_winner",
    "shown_first": "shown_first",
    "consistent": "consistent",
    "judge": "judge",
    "rater": "rater annotator worker",
    "criterion": "criterion",
    "repeat": "repeat",
    "variant": "variant",
    "difficulty": "difficulty",
}
_USUAL = {name for usual in _ROLES.values() for name in usual.split()} - {"a", "b"}
_SYNONYMS = {"input": "question", "prediction": "response", "item": "id", "system": "system_a"}
_VERDICTS = ("p_a", "winner", "score")
_SIDES = {
    **dict.fromkeys(["a", "1", "left", "system", "model_a", "system_a", "response_a", "output_a", "output_1"], 1.0),
    **dict.fromkeys(["b", "2", "right", "baseline", "model_b", "system_b", "response_b", "output_b", "output_2"], 0.0),
    **dict.fromkeys(["tie", "draw", "equal", "both", "neither", "tie_(bothbad)", "both_bad"], 0.5),
}


def codes(keys: Sequence[object]) -> Indices:
    """Number the keys in order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


@dataclass(frozen=True)
class Sheet:
    """Tables whose rows line up. Each keeps its own line numbers, so that an error names the right file."""

    tables: Sequence[Table]
    named: Mapping[str, str] = field(default_factory=dict)  # role -> the user's column

    @classmethod
    def of_rows(cls, rows: Any, name: str = "rows") -> Self:
        """From mappings, results that have `to_dict`, a data frame or a file's path."""
        if isinstance(rows, str | os.PathLike):
            return cls.read([os.fspath(rows)])
        if not hasattr(type(rows), "columns"):
            rows = [row.to_dict() if hasattr(row, "to_dict") else row for row in as_list(rows, name)]
        table = as_table(rows, name)
        return cls([Table(name, table.columns, table.numbers, "index")])

    @classmethod
    def read(
        cls, paths: Sequence[str], fields: Sequence[str] = (), encoding: str | None = None, sheet: str | None = None
    ) -> Self:
        return cls.joined(cls.read_each(paths, fields, encoding, sheet))

    @classmethod
    def read_each(
        cls, paths: Sequence[str], fields: Sequence[str], encoding: str | None, sheet: str | None
    ) -> list[Self]:
        """Each file gets those of `fields` (ROLE=COLUMN) that it has."""
        given = assigned(fields, _ROLES, role_of=lambda role: _SYNONYMS.get(role, role))
        named = {role: column.strip() for role, (column,) in given.items()}
        wanted = _USUAL | set(map(fold, named.values()))
        tables = [read_table(path, Reading(display_name(path), wanted.__contains__, encoding, sheet)) for path in paths]
        for table in (each for each in tables if format_of(each) not in _FORMATS):
            fix = "give what --per-example or --ratings wrote. If it is that, in a newer format, upgrade textgauge."
            raise InputError(f"its format is {format_of(table)}, which cannot be read here.", place=table.name, fix=fix)
        singles = [cls([table], {r: c for r, c in named.items() if has_column(table, c)}) for table in tables]
        for role, column in named.items():
            if not any(role in single.named for single in singles):
                column_named(tables[0], column, f"--field {role}={column}")
        return singles

    @classmethod
    def joined(cls, singles: Sequence["Sheet"]) -> Self:
        """The file with the verdicts leads, or else the first. The others add their columns to it, by id."""
        named = {role: column for single in singles for role, column in single.named.items()}
        leader = next((each for each in singles if any(map(each.has, _VERDICTS))), singles[0])
        return cls([*leader.tables, *(each._looked_up(leader) for each in singles if each is not leader)], named)

    def _looked_up(self, leader: "Sheet") -> Table:
        table, column = self.need("id")
        ids = names(table, column)
        if repeat := first_repeat(table, column, ids):
            fix = f"{table.name} adds columns to {leader.tables[0].name}, so it needs one row for each id."
            raise InputError(repeat.cause, place=repeat.place, fix=fix)
        rows, wanted = {key: row for row, key in enumerate(ids)}, leader.keys("id")
        for row, key in enumerate(wanted):
            if key not in rows:
                raise InputError(
                    f'the id "{key}" is not in {table.name}.', place=leader.place(row), fix="add it there."
                )
        return table.take([rows[key] for key in wanted])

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
        usual = [name for name in _ROLES[role].split() if name not in claimed]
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
            by_word = _SIDES.get(fold(text.removesuffix(".0")))
            by_name = None if a == b else {a: 1.0, b: 0.0}.get(text)
            if len(meanings := {each for each in (by_word, by_name) if each is not None}) != 1:
                cause = "which is one side's word and the other's system." if meanings else "which names no side."
                raise self.refuse(role, row, cause, "write left, right or tie (A and B, or 1 and 2, serve as well).")
            values[row] = meanings.pop()
        return values

    def points(self) -> Floats:
        """Each verdict as response A's share of the win."""
        return self.numbers("p_a", 0, 1) if self.has("p_a") and "winner" not in self.named else self._winners()

    def _winners(self) -> Floats:
        self.need("winner")
        return self.sides("winner")

    def lengths(self, side: str) -> Floats:
        """In characters, where the texts are given rather than their lengths."""
        if self.has(f"length_{side}"):
            return self.numbers(f"length_{side}", 0)
        return np.array([len(text) if isinstance(text, str) else np.nan for text in self.cells(f"response_{side}")])

    def where(self, conditions: Sequence[str]) -> Self:
        """The rows that meet COLUMN=VALUE for every column named, with any of that column's values."""
        wanted: dict[str, list[str]] = {}
        for condition in conditions:
            column, equals, value = map(str.strip, condition.partition("="))
            if not (column and equals):
                fix = "write --where COLUMN=VALUE."
                raise InputError("this is not COLUMN=VALUE.", place=f"--where {condition}", fix=fix)
            wanted.setdefault(column, []).append(as_key(value) or "")
        sheet = self
        for column, values in wanted.items():
            labels = sheet.labels(column, "--where")
            for value in set(values) - set(labels):
                fix = suggest(value, set(labels), f"choose from {quoted(dict.fromkeys(labels))}.")
                raise InputError("no row has this value.", place=f"--where {column}={value}", fix=fix)
            sheet = sheet.take([row for row, label in enumerate(labels) if label in values])
        return sheet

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
