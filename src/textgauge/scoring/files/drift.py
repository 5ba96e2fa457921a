"""A stream finds its fields anew in each stretch, and a better name further on must not take a role over."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeAlias

from textgauge.data.names import fold
from textgauge.data.table import ABSENT, Table, quoted
from textgauge.errors import InputError
from textgauge.scoring.files.dataset import Dataset

Key: TypeAlias = tuple[str, int, str]  # a system, the number of one of its files, and a role
Roles: TypeAlias = Mapping[Key, list[str]]


def roles_in(dataset: Dataset) -> Roles:
    """The columns that hold the predictions and the references."""
    return {key: columns for key, _, columns in _found(dataset)}


def refuse_drift(first: Roles, dataset: Dataset) -> None:
    """One of several references may come and go."""
    for key, table, columns in _found(dataset):
        if key in first and set(map(fold, first[key])).isdisjoint(map(fold, columns)):
            row = next((row for row, cell in enumerate(table.columns[columns[0]]) if cell is not ABSENT), 0)
            raise InputError(
                f"the {key[2]} would be {quoted(columns)} here, but it is {quoted(first[key])} in the first rows.",
                place=table.place(row),
                fix=f"give it one name throughout, or choose with --field {key[2]}=NAME.",
            )


def _found(dataset: Dataset) -> Iterator[tuple[Key, Table, list[str]]]:
    for name, system in dataset.systems.items():
        references = [(table, "reference") for table in system.reference_tables or [system.table]]
        for number, (table, role) in enumerate([(system.table, "prediction"), *references]):
            with suppress(InputError):  # a metric that needs the role will raise it
                if columns := system.fields.find(table, role):
                    yield (name, number, role), table, columns
