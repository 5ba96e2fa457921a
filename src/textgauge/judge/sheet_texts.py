"""The texts in a sheet, ready to be shown to a judge."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from textgauge.errors import ExampleError, InputError
from textgauge.judge.material import Task, as_text
from textgauge.judge.sheet import Sheet


@contextmanager
def naming_rows(place: Callable[[int], str]) -> Iterator[None]:
    """Within this, an error about an example names its file and line instead of its index."""
    try:
        yield
    except ExampleError as error:
        raise InputError(error.cause, place=place(error.index), fix=error.fix) from error


def tasks_of(sheet: Sheet) -> list[Task]:
    columns = map(sheet.cells, ("question", "reference", "context"))
    with naming_rows(sheet.place):
        return [Task.of(*parts, index=row) for row, parts in enumerate(zip(*columns, strict=True))]


def responses_of(sheet: Sheet, role: str) -> list[str]:
    table, column = sheet.need(role)
    with naming_rows(sheet.place):
        return [as_text(cell, "predictions", row) for row, cell in enumerate(table.cells(column))]
