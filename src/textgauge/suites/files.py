"""The files that a run reads: documents, texts, and tables of cases or outputs, each in its encoding."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.data.cells import as_number, as_truth, is_gap, spelled_list, spelled_structure
from textgauge.data.columns import Finder
from textgauge.data.documents import Document, Steps, scalar_value
from textgauge.data.encodings import Encodings
from textgauge.data.files import File, read_with_newlines
from textgauge.data.json_text import LimitError
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.reading import FORMATS, format_of, read_chunks
from textgauge.data.table import ABSENT, Reading, Table, quoted
from textgauge.errors import InputError, shown
from textgauge.models.chat import as_text

# A name, a mapping from patterns to names, or the command line's list of PATTERN=NAME.
EncodingChoice: TypeAlias = str | Mapping[Any, str] | Sequence[str] | None

PROJECT_NAMES = ("textgauge.yaml", "textgauge.yml")
TABLE_SUFFIXES = {suffix for name in FORMATS.keys() - {"text", "json"} for suffix in FORMATS[name].suffixes}

_NUMBERS = ("tolerance", "max_latency", "max_cost", "max_steps")
_OTHER_KEYS = ("category", "tags", "notes", "critical", "history", "checks", "evaluation_type", *_NUMBERS)
_AGENT_KEYS = ("turns", "simulated_user", "tools", "tool_results")
CASE_COLUMNS = Precedence(
    "`run`, in a table of cases",
    {
        "id": Role(("id", "example id"), first="id"),
        "input": Role("input", first="input"),
        "expected": Role(("reference", "gold label"), first="expected", last="label"),
        **{key: Role(first=key) for key in (*_OTHER_KEYS, *_AGENT_KEYS)},
    },
    refuses_ties=True,
)

# Directly under these keys, a value that would not be written back as it is spelled (1.10, True) stays text.
_SPELLED = {"test_suite", "version", "description", "id", "category", "tags", "notes", "content", "input", "expected"}
_SPELLED |= {"output", "actual", "exact", "normalized", "contains", "regex", "user", "goal"}
# An object under these is the user's own, whatever its keys.
_DATA = {"expected", "input", "json", "schema", "tools", "tool_results"}
_TAG_SEPARATOR = re.compile(r"[,;|]")
_QUOTES = "[]'\" "


class Files:
    """A suite may name further files, so the encodings can be held against the whole list only at the end."""

    def __init__(self, encoding: EncodingChoice = None, sheet: str | None = None) -> None:
        if isinstance(encoding, Mapping):
            encoding = [f"{pattern}={name}" for pattern, name in encoding.items()]
        if not isinstance(encoding, str | Sequence | None):
            fix = "give a name, or a mapping from files to names."
            raise InputError(f"{shown(encoding)} cannot be used.", place="encoding", fix=fix)
        self._assignments = [encoding] if isinstance(encoding, str) else list(map(str, encoding or ()))
        pieces = (assignment.rpartition("=") for assignment in self._assignments)
        self._encodings = Encodings(tuple((pattern or "*", name) for pattern, _, name in pieces))
        self._sheet = sheet
        self._read: list[Path] = []

    def check_encodings(self) -> None:
        Encodings.parse(self._assignments, list(dict.fromkeys(self._read)))

    def encoding_of(self, path: Path) -> str | None:
        self._read.append(path)
        return self._encodings(path)

    def text(self, path: Path) -> str:
        return read_with_newlines(str(path), self.encoding_of(path))

    def document(self, path: Path) -> Document:
        return Document.read(path, self.encoding_of(path), typed=_scalar)

    def table(self, path: Path, precedence: Precedence, logs: Collection[str] = ()) -> Table:
        """`logs` are the formats of other tools' results that are read as such, and not as plain records."""
        file = File.at(str(path))
        reading = Reading(str(path), Finder(precedence).is_field, encoding=self.encoding_of(path), sheet=self._sheet)
        format = format_of(file, reading._replace(takes_logs=True)) if logs else None
        return Table.join(list(read_chunks(file, reading, format if format in logs else None)))


def _scalar(text: str, steps: Steps) -> Any:
    if (value := scalar_value(text)) is text:
        return text
    key = next((step for step in reversed(steps) if isinstance(step, str)), "")
    keeps_spelling = key in _SPELLED and _DATA.isdisjoint(steps[:-1]) and text not in ("", "~")
    return text if keeps_spelling and as_text(value) != text else value


def columns_for(precedence: Precedence, role: str, columns: Iterable[str]) -> list[str]:
    """The equally good columns of a role. One with a name of the suite format's own outranks even its plural."""
    columns, own_names = list(columns), precedence.roles[role].first.split()
    return Finder(precedence).candidates([name for name in columns if fold(name) in own_names] or columns)[role]


def only_column(columns: Sequence[str], role: str, place: str) -> str | None:
    if len(columns) > 1:
        cause = f'{quoted(columns)} could each hold the "{role}" field.'
        raise InputError(cause, place=place, fix=f'call just one of them "{role}".')
    return next(iter(columns), None)


def no_such_field(table: Table, role: str) -> InputError:
    cause = f'there is no "{role}" field; the fields are {quoted(table.columns)}.'
    return InputError(cause, place=table.name, fix=f"give each row an {role}. A CSV file needs a header row.")


def case_records(table: Table) -> list[dict[str, Any]]:
    """Each row under the keys of a case. A column that stands in for the id or the input keeps its own name too."""
    names = [fold(column) if fold(column) in CASE_COLUMNS.roles else column.strip() for column in table.columns]
    records: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for name, column in zip(names, table.columns, strict=True):
        if names.count(name) > 1:
            raise InputError(f'two columns are named "{name}".', place=table.name, fix="rename one of them.")
        copy_column(table, column, name, records)
    if (ids := only_column(columns_for(CASE_COLUMNS, "id", table.columns), "id", table.name)) is None:
        raise no_such_field(table, "id")
    if "id" not in names:
        copy_column(table, ids, "id", records)
    # With several, such as an instruction and a question, it takes a prompt to say how they go together.
    if "input" not in names and len(inputs := columns_for(CASE_COLUMNS, "input", table.columns)) == 1:
        copy_column(table, inputs[0], "input", records)
    return records


def copy_column(table: Table, column: str, key: str, records: Sequence[dict[str, Any]]) -> None:
    """An empty cell leaves a case's key unset. An input, or a field of the user's own, is taken as it is."""
    cells = zip(table.cells(column, optional=True), table.columns[column], strict=True)
    is_verbatim = key == "input" or key not in CASE_COLUMNS.roles
    for row, (cell, raw) in enumerate(cells):
        if is_verbatim:
            if raw is not ABSENT:
                records[row][key] = cell
            continue
        try:
            value = _case_value(cell, key, table.textual) if isinstance(cell, str) else cell
        except LimitError as error:
            raise error.at(table.place(row) + f": {key}") from None
        if value is not None:
            records[row][key] = value


def _case_value(cell: str, key: str, textual: bool) -> Any:
    """What cannot be read stays text, for the case's own check to refuse."""
    if key in (*_NUMBERS, "critical"):
        if is_gap(cell):
            return None
        meaning = as_truth(cell) if key == "critical" and as_number(cell) is None else as_number(cell)
        return cell.strip() if meaning is None else meaning
    if not textual:
        return cell
    if not cell.strip():
        return None
    if key in ("checks", "history", "tags", *_AGENT_KEYS) and not isinstance(value := structure_in(cell), str):
        return value
    if key == "tags":
        return [tag for piece in _TAG_SEPARATOR.split(cell) if (tag := piece.strip(_QUOTES))]
    return cell.strip() if key in ("checks", "evaluation_type") else cell


def structure_in(cell: str) -> Any:
    """The list or object that a cell spells, or else its text, which may start with a bracket too."""
    value = spelled_structure(cell)
    if value is None:
        return spelled_list(cell) or cell
    return sorted(value, key=str) if isinstance(value, set) else value
