"""One system's table, as the examples of whichever kind of input a metric takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from typing import Any

from textgauge.core.examples import Examples, InputKind
from textgauge.core.rows import Places
from textgauge.core.text_input import TEXT
from textgauge.data.cells import Repeats, Summary, as_key, as_keys, spelled_list, spelled_structure
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.names import NAMES, fold
from textgauge.data.table import Table
from textgauge.errors import ExampleError, InputError
from textgauge.kernels.survey import starting_with
from textgauge.messages import Advice, Option
from textgauge.scoring.files.fields import SCORES, TAGGED, Fields

Column = tuple[Table, str]
_PREDICTION_NAMES = NAMES["prediction"].replace("|", "").split()


@dataclass
class SystemData:
    """One system's rows, lined up with those of the reference files."""

    table: Table
    reference_tables: list[Table]
    fields: Fields
    source: str = ""  # the file, folder or pattern, as the user named it
    writes_lists: bool = False  # a prediction is known to spell a list, here or in another chunk
    took_for_lists: bool = False  # some references were read as lists, which they would not be with `writes_lists`
    _examples: dict[InputKind[Any], Examples] = field(default_factory=dict)
    _slices: dict[str, list[Any]] = field(default_factory=dict)

    def _role(self, role: str) -> list[Column]:
        """Where a role is: in the system's own file, or else in a reference file."""
        for table in (self.table, *self.reference_tables):
            if not table.sole and (found := self.fields.find(table, role)):
                return [(table, column) for column in found]
        return []

    def reference_columns(self, needed: bool) -> list[Column]:
        if self.reference_tables:
            fields = replace(self.fields, precedence=SCORES)  # in a file of references, "answer" is always one
            return [(table, column) for table in self.reference_tables for column in fields.need(table, "reference")]
        if not needed:
            return self._role("reference")
        if self.table.sole:
            fix = "give one per example with " + Option("reference", "FILE") + "."
            raise InputError("there are no references.", place=self.table.name, fix=fix)
        return [(self.table, column) for column in self.fields.need(self.table, "reference")]

    def named(self, name: str, option: str) -> Column:
        table = next((table for table in (self.table, *self.reference_tables) if has_column(table, name)), None)
        table = table or next((table for table in (self.table, *self.reference_tables) if not table.sole), self.table)
        return table, column_named(table, name, option)

    def examples(self, kind: InputKind[Any]) -> Examples:
        if kind not in self._examples and kind.column is not None:
            column = self.table, column_named(self.table, kind.column, Option("value"))
            values = _values(column, kind, "predictions", optional=True)
            references, inputs, outputs = map(self._optional, ("reference", "input", "prediction"))
            self._examples[kind] = Examples(values, references, inputs, outputs=outputs)
        if kind not in self._examples:
            # Most metrics read neither, so two candidate columns for them are no reason to stop.
            inputs, contexts = (self._optional(role) for role in ("input", "context"))
            predictions, inputs = self._conversations(kind, inputs) or (self._predictions(kind), inputs)
            columns = self._expected_calls(kind) or self.reference_columns(kind.needs_references)
            several = len(columns) > 1
            cells = [_values(column, kind, "references", several) for column in columns]
            for number, (table, name) in enumerate(columns):
                if kind is TEXT and table.textual and not table.sole:
                    cells[number] = self._with_lists(cells[number], name, predictions)
            if several and kind.name == "tool_calls":
                fix = 'give one, and write a choice of values as {"$one_of": [...]}.'
                raise InputError(
                    "there are several columns or files of expected calls.", place=self.table.name, fix=fix
                )
            references = _joined(cells)
            if self.table.sole and references and kind.name not in ("collection", "tool_calls"):
                self._refuse_records(self.table.columns[self.table.sole], references)
            if contexts and kind.name == "response" and self._role("context")[0][0].textual:
                contexts = [cell if cell is None else kind.from_cell(cell, "contexts") for cell in contexts]
            if inputs is None and kind.name in ("tags", "entities"):
                inputs = self._words()
            self._examples[kind] = Examples(predictions, references, inputs, contexts)
        return self._examples[kind]

    def _conversations(self, kind: InputKind[Any], inputs: list[Any] | None) -> tuple[list[Any], Any] | None:
        """The predictions and the inputs, for a kind that finds more of them in a column of messages or calls."""
        if kind.name not in ("tool_calls", "graded") or self.table.sole or self.fields.own is not None:
            return None
        from textgauge.scoring.files.conversations import calls_made, with_conversations

        if kind.name == "graded":
            return with_conversations(self.table, self._predictions(kind) if self.has("prediction") else None, inputs)
        if "prediction" in self.fields.named:
            return None
        calls = calls_made(self.table, next(iter(self.fields.find(self.table, "prediction")), None))
        return None if calls is None else (calls, inputs)

    def _expected_calls(self, kind: InputKind[Any]) -> list[Column]:
        """They may stand beside an expected answer, or be the calls in a reference file's own messages."""
        if kind.name != "tool_calls" or "reference" in self.fields.named:
            return []
        from textgauge.scoring.files.conversations import column_of

        if not self.reference_tables:
            return [(self.table, name) for name in [column_of(self.table, "expected calls")] if name]
        return [column for table in self.reference_tables for column in self._calls_of_reference(table)]

    def _calls_of_reference(self, table: Table) -> list[Column]:
        from textgauge.scoring.files.conversations import column_of

        name = column_of(table, "expected calls") or column_of(table, "tool calls")
        if name is None and (messages := column_of(table, "messages")):
            # An answer's text, as a conversation's last message gives it, is no list of calls.
            references = (cell for own in self.fields.find(table, "reference") for cell in table.readable(own))
            if all(isinstance(cell, str) and spelled_structure(cell) is None for cell in references):
                name = messages
        return [(table, own) for own in ([name] if name else self.fields.need(table, "reference"))]

    def _words(self) -> list[Any] | None:
        """Of tagged sentences, for a list of examples to show."""
        for table in (self.table, *self.reference_tables):
            for column in Finder(TAGGED).candidates(table.columns)["words"]:
                cells = table.cells(column, optional=True)
                return [spelled_list(cell) or cell if isinstance(cell, str) else cell for cell in cells]
        return None

    def _refuse_records(self, lines: Sequence[Any], references: list[Any]) -> None:
        """Lines of JSON are a model's output if the references have their fields too, and else records that hold it."""
        if not all(isinstance(line, str) and line.startswith('{"') and line.endswith("}") for line in lines):
            return
        record = spelled_structure(lines[0])
        if not isinstance(record, dict):
            return
        for name in record:
            if fold(name) in _PREDICTION_NAMES and not any(f'"{name}"' in str(cell) for cell in references):
                cause = f'every line is a JSON object with the field "{name}", which no reference has.'
                fix = "end the file's name in .jsonl" + Advice(" or add ", Option("input_format", "jsonl")) + "."
                raise InputError(cause, place=self.table.name, fix=fix)

    def _with_lists(self, references: list[Any], column: str, predictions: list[Any]) -> list[Any]:
        """A cell such as ["a", "b"] holds two references, unless the task is to write such lists."""
        if references and isinstance(references[0], list):  # the cells of several rows
            cells = iter(self._with_lists([cell for group in references for cell in group], column, predictions))
            return [_flat(islice(cells, len(group))) for group in references]
        is_plural = fold(column).endswith("s")
        if not is_plural:
            self.writes_lists = self.writes_lists or any(_spelled_lists(predictions).values())
            if self.writes_lists:
                return references
        spelled = _spelled_lists(references).items()
        lists = {row: items for row, items in spelled if all(isinstance(text, str | None) for text in items)}
        if not lists:
            return references
        self.took_for_lists |= not is_plural
        return [lists.get(row, cell) for row, cell in enumerate(references)]

    def showing(self, samples: Mapping[InputKind[Any], Examples]) -> "SystemData":
        """With these in place of its own examples of their kinds, as a stream's stand-in for the whole file."""
        return replace(self, _examples=dict(samples))

    @property
    def reference_cells(self) -> list[list[Any]]:
        return [table.cells(name, optional=True) for table, name in self.reference_columns(False)]

    @cached_property
    def comparable_references(self) -> list[str]:
        """Each example's own references, spelled so that a CSV cell equals the same value in JSON."""

        def spelled(cell: Any) -> list[str | None]:
            listed = spelled_list(cell) if isinstance(cell, str) else cell
            return list(map(as_key, listed if isinstance(listed, list) else [cell]))

        rows = zip(*self.reference_cells, strict=True)
        return [str([text.lower() for cell in row for text in spelled(cell) if text]) for row in rows]

    def has(self, role: str) -> bool:
        return bool(self.fields.find(self.table, role))

    @property
    def value_is_prediction(self) -> bool:
        """Whether every metric reads the one column that is named as a value, since there are no other predictions."""
        return len(self.fields.values) == 1 and not self.table.sole and not self.has("prediction")

    @property
    def probability_columns(self) -> dict[str | None, str]:
        """By class; or under None, the one column that has them all."""
        if self.fields.own is not None:  # among several systems, nothing says whose they are
            return {}
        by_class: dict[Any, str] = self.fields.class_probabilities(self.table)
        return by_class or dict(zip([None], self.fields.find(self.table, "probability"), strict=False))

    def _predictions(self, kind: InputKind[Any]) -> list[Any]:
        """A file may have both the labels that a system chose and its probabilities."""
        if not (kind.needs_predictions or self.table.sole or self.has("prediction")):
            return [""] * len(self.table)
        if records := self._records(kind):
            return records
        columns = self.probability_columns if kind.name == "probabilities" else {}
        if self.value_is_prediction:
            columns = {None: column_named(self.table, self.fields.values[0], Option("value"))}
        elif not columns or self.fields.named.get("prediction", [None])[0] in columns.values():
            columns = {None: self.fields.need(self.table, "prediction")[0]}
        cells = {
            label: _values((self.table, column), kind, "predictions", place=self._place)
            for label, column in columns.items()
        }
        if None in cells:
            return cells[None]
        if set(cells) == set(numbered := list(map(str, range(len(cells))))):
            return list(map(list, zip(*(cells[label] for label in numbered), strict=True)))
        return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]

    def _records(self, kind: InputKind[Any]) -> list[Any]:
        """Where a row's fields together are the prediction, as a text with its log-probabilities is."""
        table = self.table
        columns = {key: column_named(table, key, key) for key in kind.record_fields if has_column(table, key)}
        if not columns or self.fields.own is not None:
            return []
        main = kind.record_fields[0]
        if (own := self.fields.find(table, "prediction")) and own[0] not in columns.values():
            columns[main] = own[0]
        cells = [_values((table, column), kind, key, optional=True) for key, column in columns.items()]
        records = (dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True))
        return [record[main] if isinstance(record.get(main), dict) else record for record in records]

    def _optional(self, role: str) -> list[Any] | None:
        try:
            return next((table.cells(column, optional=True) for table, column in self._role(role)), None)
        except InputError:
            if role in self.fields.named:
                raise
            return None

    def slices(self, names: Sequence[str]) -> dict[str, list[Any]] | None:
        spelled = cache(_tags)  # a column has few values, and reading one is slow
        for name in names:
            if name not in self._slices:
                table, column = self.named(name, Option("by"))
                self._slices[name] = [
                    spelled(x) if type(x) is str else _tags(x) for x in table.cells(column, optional=True)
                ]
        return {name: self._slices[name] for name in names} or None

    def kept(self, names: Sequence[str]) -> dict[str, list[Any]]:
        columns = {name: self.named(name, Option("keep")) for name in names}
        return {name: table.cells(column, optional=True) for name, (table, column) in columns.items()}

    @property
    def id_table(self) -> Table:
        """The one that has the ids, if any has."""
        return next((x for x in (self.table, *self.reference_tables) if self.fields.find(x, "id")), self.table)

    @cached_property
    def ids(self) -> list[str | None] | None:
        found = self.fields.find(self.id_table, "id")
        return as_keys(self.id_table.cells(found[0], optional=True)) if found else None

    @cached_property
    def places(self) -> Places:
        ids = self.ids
        if ids is not None and len(distinct := set(ids)) == len(ids) and None not in distinct:
            return Places("id", ids)
        return Places(self.table.noun, self.table.numbers)

    def _place(self, row: int, item: int | None = None) -> str:
        """Of a prediction. A row that holds several systems' does not say whose it is."""
        place = self.table.place(row, item)
        if self.fields.own is None:
            return place
        return place.in_field(self.fields.own.strip())

    def place_of(self, error: ExampleError) -> str:
        if error.column == "predictions":
            return self._place(error.index, error.item)
        columns = self.reference_columns(False) if error.column == "references" else []
        tables = [table for table, _ in columns] or [self.table]
        return tables[min(error.item or 0, len(tables) - 1)].place(error.index, error.item)


def _tags(cell: Any) -> Any:
    listed = cell if isinstance(cell, list) else spelled_list(cell) if isinstance(cell, str) else None
    return as_key(cell) if listed is None else list(map(as_key, listed))


def _values(
    column: Column,
    kind: InputKind[Any],
    side: str,
    several: bool = False,
    optional: bool = False,
    place: Callable[[int], str] | None = None,
) -> list[Any]:
    table, name = column
    # Among several reference columns, an empty cell is a reference that this example does not have.
    gaps = several and not table.sole
    may_lack = side == "references" and (not kind.needs_references or kind.name == "response")
    cells = table.cells(name, optional=gaps or optional or may_lack)
    if kind.name == "samples":
        return [_samples(cell) for cell in cells]
    if not table.textual:
        return cells
    if gaps:
        cells = [cell if isinstance(cell, list) or (cell and cell.strip()) else None for cell in cells]
    if kind is TEXT:
        return cells
    values: list[Any] = []
    for row, cell in enumerate(cells):
        try:
            if isinstance(cell, Repeats) and cell.outputs:
                values.append(Repeats.of([kind.from_cell(output, side) for output in cell.outputs]))
            else:
                values.append(None if cell is None else kind.from_cell(cell, side))
        except InputError as error:
            raise InputError(error.cause, place=(place or table.place)(row), fix=error.fix) from None
    return values


def _samples(cell: Any) -> Any:
    """A failed example has none, which is a gap."""
    return list(cell.outputs) or None if isinstance(cell, Repeats | Summary) else cell


def _spelled_lists(cells: list[Any]) -> dict[int, list[Any]]:
    """By row. Nearly no text starts as a list does, and a look at that is far cheaper than parsing."""
    rows = starting_with(cells, "[( \t\r\n\xa0")
    return {row: items for row in rows if (items := spelled_list(cells[row])) is not None}


def _joined(columns: list[list[Any]]) -> list[Any] | None:
    """Several columns of references as one list for each example."""
    if len(columns) <= 1:
        return columns[0] if columns else None
    return list(map(_flat, zip(*columns, strict=True)))


def _flat(cells: Iterable[Any]) -> list[Any]:
    return [item for cell in cells if cell is not None for item in (cell if isinstance(cell, list) else [cell])]
