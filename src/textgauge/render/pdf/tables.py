"""Share a page's width among a table's columns. Columns that do not fit go on below."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from textgauge.render.blocks import Cell, Number, Table
from textgauge.render.pdf.typesetter import WORD, Json, Typesetter

# Lengths are in points.
WIDTH = 511.0  # of A4, between the margins
_SIZE = 8.0  # of the text; report.typ sets intervals an eighth smaller
_BOLD = 1.14  # how much wider bold text is
_GUTTER = 9.0
_AIR = 45.0  # the most that is added to a column, unless a little more would fill the page
_WHOLE_WORD = 105.0  # a longer word may be broken
_PROSE = 70.0  # what a column of long texts gets at least
_KEY_COLUMNS = 3
_TALL = 12  # lines; a taller row may be split between pages, and a taller head is not repeated


class _Column(NamedTuple):
    number: int
    numeric: bool
    least: float
    most: float


def _column(table: Table, index: int, setter: Typesetter, digits: int | None) -> _Column:
    def extent(cell: Cell, size: float, prose: float) -> tuple[float, float]:
        if isinstance(cell, Number):
            figure = size * setter.width(setter.shown(cell.figure(digits) + cell.mark)) * (_BOLD if cell.best else 1)
            interval = size * 7 / 8 * setter.width(f" {cell.range(digits)}") if cell.interval else 0
            return min(max(figure, interval), WIDTH / 3), figure + interval
        text = setter.shown(str(cell))
        line = size * max(map(setter.width, text.split("\n")))
        word = size * max(map(setter.width, WORD.findall(text)), default=0)
        return max(min(word, _WHOLE_WORD), min(line, max(prose, 3 * size))), line

    extents = [extent(row[index], _SIZE, _PROSE) for row in table.rows if row[index] is not None]
    least, most = map(max, zip(extent(table.columns[index], _SIZE * _BOLD, 0), *extents, strict=True))
    return _Column(index, table.is_numeric(index), least + _GUTTER + 1, most + _GUTTER + 1)


def _side_by_side(columns: list[_Column]) -> Iterator[list[_Column]]:
    """As many columns at a time as fit. Each part repeats the first ones, which say what a row is."""
    count = next((column.number for column in columns[1:] if column.numeric), 1)
    keys = columns[: min(count, _KEY_COLUMNS)]
    while len(keys) > 1 and sum(key.least for key in keys) > WIDTH / 2:
        keys.pop()
    part = list(keys)
    for column in columns[len(keys) :]:
        if sum(placed.least for placed in part) + column.least > WIDTH + _GUTTER:
            yield part
            part = list(keys)
        part.append(column)
    if part:
        yield part


def _widths(columns: Sequence[_Column]) -> list[float]:
    """The columns that lack least get all they want first, and the long texts share the rest."""
    widths = [column.least for column in columns]
    spare = WIDTH + _GUTTER - sum(widths)
    order = sorted(range(len(columns)), key=lambda index: columns[index].most - columns[index].least)
    for done, index in enumerate(order):
        extra = min(columns[index].most - widths[index], spare / (len(order) - done))
        widths[index] += extra
        spare -= extra
    share = spare / len(widths)
    return [width - _GUTTER + (share if share < 1.6 * _AIR else _AIR) for width in widths]


def table_parts(table: Table, setter: Typesetter, digits: int | None) -> list[Json]:
    def cell(value: Cell, room: float) -> Json:
        if not isinstance(value, Number):
            return setter.text("" if value is None else str(value), room)
        figure, interval = value.figure(digits) + value.mark, value.range(digits)
        return {"figure": setter.text(figure, room), "best": value.best, "interval": interval}

    def row(values: Sequence[Cell], columns: Sequence[_Column], widths: Sequence[float], size: float) -> Json:
        rooms = [(values[column.number], width / size) for column, width in zip(columns, widths, strict=True)]
        lines = (value.count("\n") + len(value) / room for value, room in rooms if isinstance(value, str))
        return {"cells": [cell(*pair) for pair in rooms], "tall": max(lines, default=0) > _TALL}

    parts: list[Json] = []
    for columns in _side_by_side([_column(table, index, setter, digits) for index in range(len(table.columns))]):
        widths = _widths(columns)
        parts.append(
            {
                "widths": widths,
                "numeric": [column.numeric for column in columns],
                "head": row(table.columns, columns, widths, _SIZE * _BOLD),
                "rows": [row(values, columns, widths, _SIZE) for values in table.rows],
            }
        )
    return parts
