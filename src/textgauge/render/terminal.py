"""Reports as aligned text. Nothing is cut to fit the window: a long line wraps, and stays whole in a pipe."""

import unicodedata
from collections.abc import Sequence

from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Printed, Report, Table, without_charts
from textgauge.render.escaping import one_line, printable

_BOLD, _DIM, _MARKED, _FAULT = "1", "2", "1;4;32", "1;4;31"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (character for character in text if unicodedata.category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in shown)


def _pad(text: str, width: int, right: bool) -> str:
    spaces = " " * (width - _width(text))
    return spaces + text if right else text + spaces


class Terminal:
    def __init__(self, digits: int | None = None, colour: bool = False) -> None:
        self.digits = digits
        self.colour = colour

    def write(self, report: Report) -> str:
        text, blocks = "", without_charts(report)
        for before, block in zip([None, *blocks], blocks, strict=False):
            if before is not None:
                text += "\n" if isinstance(before, Highlighted | Heading) and isinstance(block, Highlighted) else "\n\n"
            text += self._block(block)
        return text + "\n"

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and text else text

    def _block(self, block: Printed) -> str:
        if isinstance(block, Table):
            return self._table(block)
        if isinstance(block, Heading):
            return self._styled(one_line(block.text), _BOLD)
        if isinstance(block, Highlighted):
            return self._highlighted(block)
        return printable(block)

    def _highlighted(self, block: Highlighted) -> str:
        style = _FAULT if block.marks_faults else _MARKED

        def piece(text: str, marked: bool) -> str:
            text = printable(text)
            return text if not marked else self._styled(text, style) if self.colour else f"⟦{text}⟧"

        label = f"{one_line(block.label)}:".ljust(11) + " "
        text = "".join(piece(*marked) for marked in block.pieces())
        return self._styled(label, _DIM) + text.replace("\n", "\n" + " " * _width(label))

    def _column(self, heading: str, cells: Sequence[Cell], numeric: bool) -> list[str]:
        """The column's lines, all of one width. Figures line up with figures, and intervals with intervals."""
        numbers = [cell if isinstance(cell, Number) else Number(None) for cell in cells]
        figures = [
            cell.figure(self.digits) if isinstance(cell, Number) else "" if cell is None else one_line(str(cell))
            for cell in cells
        ]
        ranges = [number.range(self.digits) for number in numbers]
        figure_width, range_width = (max(map(_width, texts), default=0) for texts in (figures, ranges))
        mark_width = max((len(number.mark) for number in numbers), default=0)
        content = figure_width + mark_width + (range_width and range_width + 1)
        width = max(content, _width(heading))
        lines = [self._styled(_pad(heading, width, numeric and not range_width), _BOLD)]
        for number, figure, interval in zip(numbers, figures, ranges, strict=True):
            text = _pad(figure, figure_width, numeric)
            text = (self._styled(text, _BOLD) if number.best else text) + number.mark.ljust(mark_width)
            if range_width:
                text += " " + self._styled(interval.ljust(range_width), _DIM)
            spare = " " * (width - content)
            lines.append(spare + text if numeric and not range_width else text + spare)
        return lines

    def _table(self, table: Table) -> str:
        columns = [
            self._column(one_line(heading), [row[index] for row in table.rows], table.is_numeric(index))
            for index, heading in enumerate(table.columns)
        ]
        lines = [self._styled(one_line(table.title), _BOLD)] if table.title else []
        lines += ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        if table.notes:
            lines += ["", *(self._styled(one_line(note), _DIM) for note in table.notes)]
        return "\n".join(lines)
