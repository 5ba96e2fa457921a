"""A chart by itself, as wide as a column of a paper, with its title above and its notes below."""

from collections.abc import Iterator

from textgauge.render.blocks import Chart
from textgauge.render.charts import draw
from textgauge.render.charts.shapes import TEXT_SIZE, Area, Drawing, Label, Shape, Stroke, fitted, text_width
from textgauge.render.escaping import one_line

_COLUMN = 340  # units of a drawing; with its margins, 8.4 cm on paper
_MARGIN = 5
_LINE = TEXT_SIZE + 3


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
