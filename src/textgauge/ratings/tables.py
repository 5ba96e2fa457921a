"""Tables of ratings or votes, from files or from Python, and which column plays which role in them."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from textgauge.core.columns import as_list
from textgauge.data.cells import as_key
from textgauge.data.columns import column_named
from textgauge.data.files import bare_name, display_name
from textgauge.data.names import fold
from textgauge.data.reading import read_table
from textgauge.data.roles import assigned
from textgauge.data.table import ABSENT, Reading, Table, quoted
from textgauge.errors import InputError, shown

RATINGS_FORMAT = "textgauge.ratings/1"
VOTES_FORMAT = "textgauge.votes/1"
MEANS_FORMAT = "textgauge.mean-ratings/1"
EXAMPLES_FORMAT = "textgauge.examples/1"
SAMPLE_FORMAT = "textgauge.feedback-sample/1"  # drawn from production feedback, for raters to fill in

_READABLE = (None, RATINGS_FORMAT, VOTES_FORMAT, MEANS_FORMAT, EXAMPLES_FORMAT, SAMPLE_FORMAT)
_IDS = "item item_id example_id question_id sample_id segment_id seg_id prompt_id task_id"
# role -> its usual names; of several that are present, the earliest is taken
_USUAL = {
    role: names.split()
    for role, names in {
        "item": f"{_IDS} id doc_id line example prompt question",
        "system": "system system_id system_name model model_id model_name",
        "rater": "rater rater_id annotator annotator_id worker worker_id workerid coder reviewer evaluator judge",
        "criterion": "criterion criteria dimension aspect",
        "score": "score rating label grade value",
        "system_a": "system_a model_a left a system_1 model_1 first",
        "system_b": "system_b model_b right b system_2 model_2 second",
        "winner": "winner preference preferred choice vote",
    }.items()
}
# Beside a prompt, a vote's id names the pair, and votes on one prompt are not independent.
ITEMS_OF_VOTES = f"{_IDS} prompt question id doc_id line example".split()
_ALL_USUAL = {name for names in _USUAL.values() for name in names if len(name) > 1}
_GUARDED = re.compile(r"'(?=\s*[=+@-])")  # how an export keeps a spreadsheet from running a name


@dataclass(frozen=True)
class Layout:
    """What the user says about a table's columns."""

    named: Mapping[str, list[str]] = field(default_factory=dict)  # role -> columns; only the score has several
    columns: str | None = None  # what the score columns of a wide table without raters are: raters or criteria

    @staticmethod
    def parse(assignments: Iterable[str], columns: str | None = None) -> "Layout":
        """From --field ROLE=COLUMN."""
        return Layout(assigned(assignments, _USUAL, ["score"]), columns)

    def is_field(self, folded: str) -> bool:
        return folded in _ALL_USUAL or folded in self._claimed()

    def _claimed(self) -> set[str]:
        return {fold(name) for names in self.named.values() for name in names}

    def given(self, table: Table, role: str) -> list[str]:
        return [column_named(table, name, f"--field {role}={name}") for name in self.named.get(role, ())]

    def find(self, table: Table, role: str, usual: Sequence[str] = ()) -> str | None:
        if role in self.named:
            return self.given(table, role)[0]
        free = set(map(fold, table.columns)) - self._claimed() if not table.sole else set()
        if format_of(table) == RATINGS_FORMAT:  # where a rater's column may be called "judge"
            usual = [role]
        name = next((name for name in usual or _USUAL[role] if name in free), None)
        return name and column_named(table, name, f"the {role}")

    def need(self, table: Table, role: str, otherwise: str = "") -> str:
        if column := self.find(table, role):
            return column
        present = "it has no header" if table.sole else f"the fields are {quoted(table.columns)}"
        fix = f'call its column "{role}", or name it with --field {role}=COLUMN. {otherwise}'.rstrip()
        raise InputError(f'there is no "{role}" field; {present}.', place=table.name, fix=fix)


class _Rows(Table):
    def place(self, row: int, item: int | None = None) -> str:
        return f"{self.name}[{row}]"


def read_file(
    path: str, layout: Layout, format: str | None = None, encoding: str | None = None, sheet: str | None = None
) -> Table:
    table = read_table(path, Reading(display_name(path), layout.is_field, encoding, sheet), format)
    if (written_as := format_of(table)) not in _READABLE:
        fix = "if it holds ratings or scores in a newer format, upgrade textgauge."
        raise InputError(f"its format is {written_as}, which cannot be read here.", place=table.name, fix=fix)
    return table


def format_of(table: Table) -> str | None:
    """The format that textgauge wrote the table in, if it did."""
    first = table.columns.get("format", [None])[0]
    return first if isinstance(first, str) and first.startswith("textgauge.") else None


def as_table(rows: Any, name: str = "rows") -> Table:
    """From mappings, a data frame or a file's path."""
    if isinstance(rows, str | os.PathLike):
        return read_file(os.fspath(rows), Layout())
    if hasattr(type(rows), "columns"):  # Arrow, Polars, pandas
        if any(getattr(getattr(rows, "index", None), "names", ())):  # as after pandas' pivot or set_index
            rows = rows.reset_index([name for name in rows.index.names if name and name not in rows.columns])
        convert = getattr(rows, "to_pylist", None) or getattr(rows, "to_dicts", None)
        rows = convert() if convert else rows.to_dict("records")
    fix = 'give a list of rows such as {"item": 1, "rater": "ana", "score": 4}.'
    if isinstance(rows, Mapping) or not (records := as_list(rows, name)):
        raise InputError("there are no rows of ratings here.", place=name, fix=fix)
    for at, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise InputError(f"{shown(record)} is not a mapping.", place=f"{name}[{at}]", fix=fix)
    keys = dict.fromkeys(key for record in records for key in record)
    columns = {str(key): [record.get(key, ABSENT) for record in records] for key in keys}
    return _Rows(name, columns, range(len(records)), "row")


def file_owners(tables: Iterable[Table]) -> dict[str, str]:
    """By a table's name, its rater if it names none: the file's name. Rows from Python have none.

    Files of one name in different folders get as many of those folders as it takes to tell them apart.
    """
    paths = {
        table.name: (*Path(table.name).absolute().parent.resolve().parts, bare_name(table.name).stem)
        for table in tables
        if not isinstance(table, _Rows)
    }

    def owner(path: tuple[str, ...]) -> str:
        others = {other for other in paths.values() if other[-1] == path[-1]} - {path}
        size = next(size for size in count(1) if all(other[-size:] != path[-size:] for other in others))
        return PurePosixPath(*path[-size:]).as_posix()

    return {name: owner(path) for name, path in paths.items()}


def owner_warnings(owners: Mapping[str, str], raters: Iterable[str]) -> list[str]:
    if not (apart := sorted({owner for owner in owners.values() if "/" in owner}.intersection(raters))):
        return []
    return [f'files of one name are read as different raters: {quoted(apart)}. If not, add a "rater" column.']


def as_name(cell: Any) -> str:
    name = as_key(cell) or ""
    return name[1:] if name.startswith("'") and _GUARDED.match(name) else name


def names(table: Table, column: str | None, *, otherwise: str | None = None) -> list[str]:
    """A column of names. `otherwise` stands for all of them where the column is absent or wholly empty."""
    cells = table.cells(column, optional=True) if column else [None] * len(table)
    texts = {cell: as_name(cell) for cell in {cell for cell in cells if type(cell) is str}}  # most repeat
    found = [texts[cell] if type(cell) is str else as_name(cell) for cell in cells]
    if otherwise is not None and not any(found):
        return [otherwise] * len(table)
    if "" in found:
        fix = "fill it in on every row; in a spreadsheet, unmerge the cells and remove any row of totals."
        raise InputError(f'"{column}" is empty.', place=table.place(found.index("")), fix=fix)
    return found
