"""Charts as vectors, from the shapes that the pages draw too."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

from fpdf.drawing_primitives import DeviceRGB

from textgauge.render.blocks import Bars, Chart, Series
from textgauge.render.charts import draw
from textgauge.render.charts.axis import extremes
from textgauge.render.charts.shapes import TEXT_SIZE, Area, Box, Dot, Drawing, Label, Shape, Stroke, text_width
from textgauge.render.pdf.colours import COLOURS
from textgauge.render.pdf.shaping import starts_right_to_left
from textgauge.render.pdf.sheet import BOTTOM, CAPTION, LEFT, NOTE, TOP, WIDTH, Sheet
from textgauge.render.pdf.text import Style

_SCALE = 0.65  # points for each unit of a drawing
_BETWEEN = 22.0
_TALLEST = BOTTOM - TOP - 90  # which leaves room for a heading, the caption and the notes
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}


def _tint(colour: str, opacity: float) -> DeviceRGB:
    """As it looks on white. That is quicker than real transparency, which only bands need."""
    return DeviceRGB(*(1 - opacity * (1 - each) for each in COLOURS[colour].colors))


def _label(sheet: Sheet, label: Label, x: float, y: float, scale: float) -> None:
    text, style = sheet.type.showable(label.text), Style(TEXT_SIZE * scale, label.colour)
    width, room = sheet.type.width(text, style), 1.05 * scale * text_width(label.text)
    if width > room > 0:  # the layout only guessed the font, and knows nothing of codes for missing characters
        style, width = style._replace(size=style.size * room / width), room
    with sheet.pdf.rotation(90, x, y) if label.upright else nullcontext():
        sheet.type.draw(x - width * _ANCHORS[label.anchor], y, text, style, starts_right_to_left(text))


def _shape(sheet: Sheet, shape: Shape, left: float, scale: float) -> None:
    pdf = sheet.pdf
    if isinstance(shape, Stroke | Area):
        points = [(left + scale * x, sheet.y + scale * y) for x, y in shape.points]
        if isinstance(shape, Area):
            with pdf.local_context(fill_opacity=shape.opacity, fill_color=COLOURS[shape.colour]):
                pdf.polygon(points, style="F")
            return
        pdf.set_draw_color(COLOURS[shape.colour])
        pdf.set_line_width(scale * shape.width)
        pdf.set_dash_pattern(*((3, 2) if shape.dashed else ()))
        pdf.polyline(points)
        return
    x, y = left + scale * shape.x, sheet.y + scale * shape.y
    if isinstance(shape, Box):
        pdf.set_fill_color(_tint(shape.colour, shape.opacity))
        pdf.rect(x, y, scale * shape.width, scale * shape.height, "F")
    elif isinstance(shape, Dot):
        pdf.set_fill_color(COLOURS[shape.colour])
        pdf.circle(x, y, scale * shape.radius, "F")
    else:
        _label(sheet, shape, x, y, scale)


def _draw_row(sheet: Sheet, drawn: Sequence[tuple[Chart, Drawing]], width: float) -> None:
    caption = max(sheet.height([chart.title], CAPTION, width) for chart, _ in drawn) + 3
    tallest = max(drawing.height for _, drawing in drawn)
    scale = min(_SCALE, _TALLEST / tallest)
    notes = max(sheet.height(chart.notes, NOTE, width) for chart, _ in drawn)
    sheet.need(caption + scale * tallest + notes)
    top, page, bottoms = sheet.y, sheet.pdf.page, []
    for index, (chart, drawing) in enumerate(drawn):
        left, sheet.y = LEFT + index * (width + _BETWEEN), top
        sheet.write(chart.title, CAPTION, left, width)
        sheet.y = top + caption if sheet.pdf.page == page else sheet.y
        sheet.need(scale * drawing.height)
        with sheet.pdf.local_context(stroke_join_style="ROUND"):
            for shape in drawing.shapes:
                _shape(sheet, shape, left, scale)
        sheet.y += scale * drawing.height
        for note in chart.notes:
            sheet.write(note, NOTE, left, width)
        bottoms.append(sheet.y)
    sheet.y = max(bottoms)


def _page_sized(chart: Chart, digits: int | None) -> Iterator[tuple[Chart, Drawing]]:
    """Rows that do not fit on a page go on in another chart with the same axis."""
    drawing = draw(chart, WIDTH / _SCALE, digits)
    if _SCALE * drawing.height <= _TALLEST or not isinstance(chart, Bars) or len(chart.labels) < 2:
        yield chart, drawing
        return
    reach, middle = extremes(chart.series, chart.reach or ()), len(chart.labels) // 2
    for half, notes in ((slice(middle), ()), (slice(middle, None), chart.notes)):
        series = [Series(each.name, each.values[half]) for each in chart.series]
        part = replace(chart, labels=chart.labels[half], series=series, reach=reach, notes=notes)
        yield from _page_sized(part, digits)


def draw_charts(sheet: Sheet, charts: Sequence[Chart], digits: int | None) -> None:
    """One chart, or two side by side."""
    if len(charts) > 1:
        width = (WIDTH - _BETWEEN) / 2
        drawn = [(chart, draw(chart, width / _SCALE, digits)) for chart in charts]
        words = (sheet.height([chart.title, *chart.notes], CAPTION, width) for chart in charts)
        if max(words) + _SCALE * max(drawing.height for _, drawing in drawn) <= _TALLEST:
            _draw_row(sheet, drawn, width)
            return
    for number, part in enumerate(part for chart in charts for part in _page_sized(chart, digits)):
        sheet.y += 12 * bool(number)
        _draw_row(sheet, [part], WIDTH)
