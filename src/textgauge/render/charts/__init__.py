"""Charts laid out as plain shapes, which the pages, the HTML report and the PDF all draw."""

from collections.abc import Iterator

from textgauge.render.blocks import Bars, Chart, Heatmap, Lines, Printed, Report, Scatter, Verdict
from textgauge.render.charts.layout import draw_bars, draw_heatmap, draw_lines
from textgauge.render.charts.scatter import draw_scatter
from textgauge.render.charts.shapes import TEXT_SIZE, Area, Drawing, Label, Shape, Stroke, fitted, text_width
from textgauge.render.escaping import one_line

_NARROW_MATRIX = 6

_COLUMN = 340  # units of a drawing; with its margins, 8.4 cm on paper
_MARGIN = 5
_LINE = TEXT_SIZE + 3


def draw(chart: Chart, width: float, digits: int | None = None) -> Drawing:
    if isinstance(chart, Bars):
        return draw_bars(chart, width, digits)
    if isinstance(chart, Scatter):
        return draw_scatter(chart, width, digits)
    return draw_lines(chart, width, digits) if isinstance(chart, Lines) else draw_heatmap(chart, width)


def side_by_side(report: Report) -> list[Printed | list[Chart]]:
    """The blocks with each chart in a row. Two share one if they have the same labels, or only one each."""
    blocks: list[Printed | list[Chart]] = []
    for block in report:
        if isinstance(block, Verdict):
            continue
        if not isinstance(block, Chart):
            blocks.append(block)
        elif blocks and isinstance(row := blocks[-1], list) and len(row) == 1 and _alike(row[0], block):
            row.append(block)
        else:
            blocks.append([block])
    return blocks


def _alike(one: Chart, other: Chart) -> bool:
    if isinstance(one, Heatmap) and isinstance(other, Heatmap):
        return one.columns == other.columns and len(one.columns) <= _NARROW_MATRIX
    if not (isinstance(one, Bars) and isinstance(other, Bars)):
        return False
    return one.labels == other.labels or len(one.labels) == len(other.labels) == 1


def _wrapped(text: str, width: float) -> Iterator[str]:
    line = ""
    for word in one_line(text).split():
        if line and text_width(f"{line} {word}") > width:
            yield line
            line = ""
        line = f"{line} {fitted(word, width)}".lstrip()
    if line:
        yield line


def _moved(shape: Shape, right: float, down: float) -> Shape:
    if isinstance(shape, Stroke | Area):
        return shape._replace(points=[(x + right, y + down) for x, y in shape.points])
    return shape._replace(x=shape.x + right, y=shape.y + down)


def draw_figure(chart: Chart, digits: int | None = None) -> Drawing:
    """A chart by itself, as wide as a column of a paper, with its title above and its notes below."""
    drawing = draw(chart, _COLUMN, digits)
    title = list(_wrapped(chart.title, _COLUMN))
    notes = [line for note in chart.notes for line in _wrapped(note, _COLUMN)]
    top = _LINE * len(title) + _MARGIN
    bottom = top + drawing.height
    shapes = [
        *(Label(0, TEXT_SIZE + _LINE * number, line) for number, line in enumerate(title)),
        *(_moved(shape, 0, top) for shape in drawing.shapes),
        *(Label(0, bottom + _LINE * number, line, "muted") for number, line in enumerate(notes, 1)),
    ]
    height = bottom + _LINE * len(notes)
    return Drawing(_COLUMN + 2 * _MARGIN, height + 2 * _MARGIN, [_moved(shape, _MARGIN, _MARGIN) for shape in shapes])
