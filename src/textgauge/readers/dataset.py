"""The files of one run as paired systems: predictions, their references, slices and clusters."""

import ast
import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.rows import Places
from textgauge.core.text_input import TEXT
from textgauge.errors import ExampleError, InputError
from textgauge.readers.fields import Fields, column_named, has_column
from textgauge.readers.formats import bare_name, read_table
from textgauge.readers.joining import as_key, first_repeat, keys, line_up, look_alikes, split_systems
from textgauge.readers.table import Reading, Table, fold
from textgauge.text.files import STANDARD_INPUT, display_name

Column = tuple[Table, str]


@dataclass(frozen=True)
class Sources:
    """What the user named."""

    outputs: Sequence[str]
    references: Sequence[str] = ()
    fields: Sequence[str] = ()  # ROLE=COLUMN
    by: Sequence[str] = ()
    systems: str | None = None
    cluster: str | None = None
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclass
class SystemData:
    """One system's rows, lined up with those of the reference files."""

    table: Table
    reference_tables: list[Table]
    fields: Fields
    _examples: dict[type, Examples] = field(default_factory=dict)

    def _role(self, role: str) -> list[Column]:
        """Where a role is: in the system's own file, or else in a reference file."""
        for table in (self.table, *self.reference_tables):
            if not table.sole and (found := self.fields.find(table, role)):
                return [(table, column) for column in found]
        return []

    def _reference_columns(self, needed: bool) -> list[Column]:
        if self.reference_tables:
            return [
                (table, column) for table in self.reference_tables for column in self.fields.need(table, "reference")
            ]
        if not needed:
            return self._role("reference")
        if self.table.sole:
            raise InputError(
                "there are no references.", place=self.table.name, fix="add -r FILE, with one per example."
            )
        return [(self.table, column) for column in self.fields.need(self.table, "reference")]

    def named(self, name: str, option: str) -> Column:
        table = next((each for each in (self.table, *self.reference_tables) if has_column(each, name)), None)
        table = table or next((each for each in (self.table, *self.reference_tables) if not each.sole), self.table)
        return table, column_named(table, name, option)

    def examples(self, kind: InputKind[Any]) -> Examples:
        if type(kind) not in self._examples:
            predictions = _values((self.table, self.fields.need(self.table, "prediction")[0]), kind, "predictions")
            columns = self._reference_columns(kind.needs_references)
            references = _joined([_values(each, kind, "references", predictions, len(columns) > 1) for each in columns])
            # Most metrics read neither, so two candidate columns for them are no reason to stop.
            inputs, contexts = (self._optional(role) for role in ("input", "context"))
            self._examples[type(kind)] = Examples(predictions, references, inputs, contexts)
        return self._examples[type(kind)]

    def _optional(self, role: str) -> list[Any] | None:
        try:
            return next((table.cells(column, optional=True) for table, column in self._role(role)), None)
        except InputError:
            if role in self.fields.named:
                raise
            return None

    def slices(self, names: Sequence[str]) -> dict[str, list[Any]] | None:
        def tags(cell: Any) -> Any:
            listed = cell if isinstance(cell, list) else _as_list(cell) if isinstance(cell, str) else None
            return as_key(cell) if listed is None else list(map(as_key, listed))

        columns = {name: self.named(name, "--by") for name in names}
        return {
            name: list(map(tags, table.cells(column, optional=True))) for name, (table, column) in columns.items()
        } or None

    @property
    def ids(self) -> list[str | None] | None:
        for table in (self.table, *self.reference_tables):
            if found := self.fields.find(table, "id"):
                return list(map(as_key, table.cells(found[0], optional=True)))
        return None

    @property
    def places(self) -> Places:
        ids = self.ids
        if ids is not None and None not in ids and len(set(ids)) == len(ids):
            return Places("id", ids)
        return Places(self.table.noun, self.table.numbers)

    def place_of(self, error: ExampleError) -> str:
        columns = self._reference_columns(False) if error.column == "references" else []
        tables = [table for table, _ in columns] or [self.table]
        return tables[min(error.item or 0, len(tables) - 1)].place(error.index)


def _as_list(cell: str) -> list[Any] | None:
    """The list that a cell spells, as JSON or as pandas writes one."""
    cell = cell.strip()
    if not (cell.startswith("[") and cell.endswith("]")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about backslashes in what turns out to be plain text
                value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, list) else None
    return None


def _values(
    column: Column, kind: InputKind[Any], side: str, predictions: Sequence[Any] = (), several: bool = False
) -> list[Any]:
    table, name = column
    # Among several reference columns, an empty cell is a reference that this example does not have.
    gaps = several and not table.sole
    cells = table.cells(name, optional=gaps)
    if not table.textual:
        return cells
    if gaps:
        cells = [cell if cell and cell.strip() else None for cell in cells]
    if kind is TEXT:
        return _with_lists(cells, name, predictions) if side == "references" and not table.sole else cells
    values = []
    for row, cell in enumerate(cells):
        try:
            values.append(None if cell is None else kind.from_cell(cell, side))
        except InputError as error:
            raise InputError(error.cause, place=table.place(row), fix=error.fix) from None
    return values


def _with_lists(cells: list[Any], name: str, predictions: Sequence[Any]) -> list[Any]:
    """A cell such as ["a", "b"] holds two references, unless the task is to write such lists."""
    if not fold(name).endswith("s") and any(isinstance(each, str) and _as_list(each) for each in predictions):
        return cells
    listed = (_as_list(cell) if cell else None for cell in cells)
    return [
        each if each and all(isinstance(text, str) for text in each) else cell
        for each, cell in zip(listed, cells, strict=True)
    ]


def _joined(columns: list[list[Any]]) -> list[Any] | None:
    """Several columns of references as one list for each example."""
    if len(columns) <= 1:
        return columns[0] if columns else None
    return [
        [each for cell in row if cell is not None for each in (cell if isinstance(cell, list) else [cell])]
        for row in zip(*columns, strict=True)
    ]


@dataclass(frozen=True)
class Dataset:
    systems: dict[str, SystemData]
    clusters: list[str] | None
    warnings: list[str]

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Within this, an error about an example names its file and line instead of its index."""
        try:
            yield
        except ExampleError as error:
            system = self.systems.get(error.system) or next(iter(self.systems.values()))
            raise InputError(error.cause, place=system.place_of(error), fix=error.fix) from error


def load(sources: Sources) -> Dataset:
    paths = [*sources.outputs, *sources.references]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("standard input is named twice.", fix="use - for one file only.")
    fields = Fields.parse(sources.fields, filter(None, [*sources.by, sources.systems, sources.cluster]))

    def read(path: str, format: str | None) -> Table:
        return read_table(path, Reading(display_name(path), fields.is_field, sources.encoding, sources.sheet), format)

    outputs = [read(path, sources.format) for path in sources.outputs]
    references = [read(path, sources.format if path == STANDARD_INPUT else None) for path in sources.references]
    messages = [message for table in (*outputs, *references) for message in table.warnings]
    tables = _by_system(sources, outputs, fields)

    # The references set the order, so that shuffling a system's file changes nothing.
    everything = [*references, *tables.values()]
    leader = next((table for table in everything if fields.find(table, "id")), everything[0])
    references = [line_up(leader, table, fields) if table is not leader else table for table in references]
    paired_already = sources.systems is not None and not references and len(outputs) == 1
    systems = {
        name: SystemData(
            table if table is leader or paired_already else line_up(leader, table, fields), references, fields
        )
        for name, table in tables.items()
    }
    first = next(iter(systems.values()))
    if (ids := first.ids) and (repeat := first_repeat(leader, "id", ids)):
        messages.append(f"{repeat.place}: {repeat.cause} If the file holds several systems, add --systems FIELD.")
    clusters = keys(*first.named(sources.cluster, "--cluster")) if sources.cluster else None
    groups = {sources.systems: list(systems), sources.cluster: clusters or []}
    for name, column in (first.slices(sources.by) or {}).items():
        groups[name] = [tag for cell in column for tag in (cell if isinstance(cell, list) else [cell])]
    messages += [message for name, values in groups.items() if name for message in look_alikes(name, values)]
    return Dataset(systems, clusters, messages + list(_differing_references(systems)))


def _by_system(sources: Sources, outputs: list[Table], fields: Fields) -> dict[str, Table]:
    names = _system_names(sources.outputs)
    if sources.systems is None:
        return dict(zip(names, outputs, strict=True))
    return {
        f"{name}/{system}" if len(outputs) > 1 else system: rows
        for name, table in zip(names, outputs, strict=True)
        for system, rows in split_systems(table, sources.systems, fields).items()
    }


def _system_names(paths: Sequence[str]) -> list[str]:
    """The files' stems, or as much more of their paths as tells them apart."""
    for spell in (lambda path: bare_name(path).stem, lambda path: bare_name(path).name, str):
        names = ["stdin" if path == STANDARD_INPUT else spell(path) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    repeats = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if repeat == 1 else f"{name} ({repeat})" for name, repeat in zip(names, repeats, strict=True)]


def _differing_references(systems: dict[str, SystemData]) -> Iterator[str]:
    """Systems that bring their own references should bring the same ones."""
    first, *others = (system for system in systems.values())
    for other in others if not first.reference_tables else ():
        columns = zip(first._reference_columns(False), other._reference_columns(False), strict=False)
        for (ours, our_name), (theirs, their_name) in columns:
            if ours.textual == theirs.textual:
                pairs = zip(ours.columns[our_name], theirs.columns[their_name], strict=True)
                if rows := [row for row, (a, b) in enumerate(pairs) if a != b]:
                    yield (
                        f"the systems' references differ in {len(rows)} of {len(ours)} examples (as in "
                        f"{ours.place(rows[0])} and {theirs.place(rows[0])}); each is scored against its own."
                    )
                    return
