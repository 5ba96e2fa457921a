"""Tables that wrap, repeat their head on each page, and go on below when they have too many columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from textgauge.render.blocks import Cell, Number, Table
from textgauge.render.pdf.sheet import BOTTOM, CAPTION, LEFT, NOTE, TOP, WIDTH, Sheet
from textgauge.render.pdf.text import Style, Typesetter, words

_BODY, _BEST, _RANGE, _HEAD = Style(8), Style(8, bold=True), Style(7, "muted"), Style(7.5, "muted", bold=True)
_GUTTER = 9.0
_PADDING = 2.5
_AIR = 45.0  # the most that is added to a column, unless a little more would fill the page
_WHOLE_WORD = 105.0  # a longer word may be broken
_PROSE = 70.0  # what a column of long texts gets at least
_KEY_COLUMNS = 3
_KEPT_TOGETHER = 150.0  # a table this low is not split between pages
_HEAD_LINES = 12


class _Piece(NamedTuple):
    text: str
    style: Style
    right_to_left: bool = False


_Lines: TypeAlias = list[list[_Piece]]


@dataclass
class _Column:
    name: str
    cells: list[list[_Piece]]  # a text, or a figure and its interval
    numeric: bool
    least: float
    most: float


def _pieces(cell: Cell, typesetter: Typesetter, digits: int | None) -> list[_Piece]:
    if not isinstance(cell, Number):
        return [] if cell is None else [_Piece(typesetter.showable(str(cell)), _BODY)]
    figure = _Piece(typesetter.showable(cell.figure(digits) + cell.mark), _BEST if cell.best else _BODY)
    return [figure, _Piece(f" {cell.range(digits)}", _RANGE)] if cell.interval else [figure]


def _column(table: Table, index: int, typesetter: Typesetter, digits: int | None) -> _Column:
    name, numeric = typesetter.showable(table.columns[index]), table.is_numeric(index)
    cells = [_pieces(row[index], typesetter, digits) for row in table.rows]
    least = most = 0.0
    for pieces in {(_Piece(name, _HEAD),), *map(tuple, cells)}:
        widths = [max(typesetter.width(line, style) for line in text.split("\n")) for text, style, _ in pieces]
        most = max(most, sum(widths))
        for (text, style, _), width in zip(pieces, widths, strict=True):
            if width > least and style != _HEAD and numeric:
                least = min(width, WIDTH / 3)
            elif width > least:
                longest = max(typesetter.width(word.strip(), style) for word in words(text.replace("\n", " ")))
                least = max(least, min(longest, _WHOLE_WORD), 0 if style == _HEAD else min(width, _PROSE))
    return _Column(name, cells, numeric, least + _GUTTER + 0.1, most + _GUTTER + 0.1)


def _parts(columns: list[_Column]) -> Iterator[list[_Column]]:
    """As many columns at a time as fit. Each part repeats the first ones, which say what a row is."""
    count = next((index for index, each in enumerate(columns[1:], 1) if each.numeric), 1)
    keys = columns[: min(count, _KEY_COLUMNS)]
    while len(keys) > 1 and sum(each.least for each in keys) > WIDTH / 2:
        keys.pop()
    part = list(keys)
    for column in columns[len(keys) :]:
        if sum(each.least for each in part) + column.least > WIDTH + _GUTTER:
            yield part
            part = list(keys)
        part.append(column)
    yield part


def _widths(columns: Sequence[_Column]) -> list[float]:
    """The columns that lack least get all they want first, and the long texts share the rest."""
    widths = [each.least for each in columns]
    spare = WIDTH + _GUTTER - sum(widths)
    order = sorted(range(len(columns)), key=lambda index: columns[index].most - columns[index].least)
    for done, index in enumerate(order):
        extra = min(columns[index].most - widths[index], spare / (len(order) - done))
        widths[index] += extra
        spare -= extra
    share = spare / len(widths)
    return [width + (share if share < 1.6 * _AIR else _AIR) for width in widths]


def _lines(pieces: list[_Piece], room: float, stacked: bool, typesetter: Typesetter) -> _Lines:
    if len(pieces) > 1 and not stacked:
        return [pieces]
    return [
        [_Piece(line, style, backwards)]
        for text, style, _ in pieces
        for line, backwards in typesetter.lines(text.strip() if style == _RANGE else text, style, room)
    ]


def _height(row: Sequence[_Lines]) -> float:
    return max(1, *map(len, row)) * _BODY.leading + 2 * _PADDING


class _Grid:
    """Columns that fit side by side."""

    def __init__(self, sheet: Sheet, columns: Sequence[_Column]) -> None:
        self.sheet, self.columns, self.widths = sheet, columns, _widths(columns)
        self.head = self._row([[_Piece(each.name, _HEAD)] for each in columns])
        self.rows = [self._row(cells) for cells in zip(*(each.cells for each in columns), strict=True)]

    def _row(self, cells: Sequence[list[_Piece]]) -> list[_Lines]:
        return [
            _lines(pieces, width - _GUTTER, width < column.most - 0.05, self.sheet.type)
            for pieces, column, width in zip(cells, self.columns, self.widths, strict=True)
        ]

    def draw(self) -> None:
        sheet, heights = self.sheet, [_height(row) for row in (self.head, *self.rows)]
        sheet.need(sum(heights) if sum(heights) < _KEPT_TOGETHER else min(sum(heights[:3]), _KEPT_TOGETHER))
        self._draw_row(self.head, "edge", repeat_head=False)
        for row in self.rows:
            self._draw_row(row, "grid", repeat_head=max(map(len, self.head)) <= _HEAD_LINES)

    def _draw_row(self, row: Sequence[_Lines], rule: str, repeat_head: bool) -> None:
        """A row moves to the next page whole, unless it is so tall that this would leave a hole."""
        sheet = self.sheet
        while (height := _height(row)) > BOTTOM - sheet.y:
            fit = int((BOTTOM - sheet.y - 2 * _PADDING) / _BODY.leading)
            if fit > 1 and height > (BOTTOM - TOP) / 4:
                self._draw_cells([lines[:fit] for lines in row])
                row = [lines[fit:] for lines in row]
            sheet.turn()
            if repeat_head:
                self._draw_row(self.head, "edge", repeat_head=False)
        self._draw_cells(row)
        sheet.y += height
        sheet.rule(rule, sum(self.widths) - _GUTTER)

    def _draw_cells(self, row: Sequence[_Lines]) -> None:
        typesetter, left, after_number = self.sheet.type, LEFT, False
        for lines, column, width in zip(row, self.columns, self.widths, strict=True):
            indent = min(max(width - column.most, 0), 16) * after_number
            for number, pieces in enumerate(lines):
                baseline = self.sheet.y + _PADDING + number * _BODY.leading + _BODY.size
                sizes = [typesetter.width(text, style) for text, style, _ in pieces]
                flush_right = column.numeric or (pieces[0].right_to_left and len(lines) > 1)
                x = left + (width - _GUTTER - sum(sizes) if flush_right else indent)
                for piece, size in zip(pieces, sizes, strict=True):
                    typesetter.draw(x, baseline, *piece)
                    x += size
            left, after_number = left + width, column.numeric


def draw_table(sheet: Sheet, table: Table, digits: int | None) -> None:
    columns = [_column(table, index, sheet.type, digits) for index in range(len(table.columns))]
    sheet.hold(table.title, CAPTION, 2)
    for number, part in enumerate(_parts(columns) if columns else ()):
        if number:
            sheet.y += 8
            sheet.hold("The same rows, with more columns:", NOTE, 0)
        _Grid(sheet, part).draw()
    sheet.y += 3
    for note in table.notes:
        sheet.write(note, NOTE)
