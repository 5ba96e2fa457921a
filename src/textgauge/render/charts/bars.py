"""Bars and dots in rows, with their intervals."""

from collections.abc import Iterator

from textgauge.render.charts.axis import Axis, drawable, numbers_of, tip
from textgauge.render.charts.shapes import (
    Box,
    Dot,
    Drawing,
    Label,
    Shape,
    Stroke,
    fitted,
    legend,
    series_colour,
    text_width,
)
from textgauge.render.report import Bars, Number

_ROW = 17
_GAP = 9
_LABEL_SHARE = 0.33


def _mark(
    chart: Bars, axis: Axis, ends: tuple[float, float], y: float, number: Number, colour: str, said: str
) -> Iterator[Shape]:
    if (value := drawable(number)) is None:
        return
    x = axis.place(value, *ends)
    if not chart.dots:
        zero = axis.place(0, *ends)
        yield Box(min(x, zero), y - 6, max(abs(x - zero), 1), 12, colour, tip=said)
    if number.interval:
        low, high = (axis.place(each, *ends) for each in number.interval)
        ink = colour if chart.dots else "ink"
        yield Stroke([(low, y), (high, y)], ink, 2 if chart.dots else 1.2)
        yield from (Stroke([(end, y - 3.5), (end, y + 3.5)], ink, 1.2) for end in (low, high))
    if chart.dots:
        yield Dot(x, y, 4.5, colour, said)


def draw_bars(chart: Bars, width: float, digits: int | None) -> Drawing:
    shapes, top = legend([each.name for each in chart.series], width)
    widest = max(map(text_width, chart.labels), default=0)
    above = widest > _LABEL_SHARE * width  # labels too long for a column of their own go above their rows
    left = 12 if above else widest + 12
    figures = max((text_width(number.figure(digits)) for number in numbers_of(chart.series)), default=0)
    ends = (left, width - min(figures, width / 3) - 14)
    also = [*(chart.reach or ()), chart.line, None if chart.dots else 0]
    axis = Axis.covering(chart.series, also, max(int((ends[1] - left) / 70), 2))

    rows: list[Shape] = []
    y = top + _GAP / 2
    for index, label in enumerate(chart.labels):
        if above:
            rows.append(Label(left + 3, y + 12, fitted(label, width - left - 3), tip=label))
            y += _ROW
        else:
            rows.append(Label(left - 10, y + _ROW * len(chart.series) / 2 + 4, fitted(label, left), anchor="end"))
        for position, series in enumerate(chart.series):
            if (number := series.values[index]) is not None:
                said = tip(label, series, number, digits)
                rows += _mark(chart, axis, ends, y + _ROW / 2, number, series_colour(position), said)
                rows.append(Label(width - 1, y + _ROW / 2 + 4, fitted(number.figure(digits), width / 3), anchor="end"))
            y += _ROW
        y += _GAP
    bottom = y - _GAP / 2

    for tick in axis.ticks:
        x = axis.place(tick, *ends)
        shapes += [Stroke([(x, top), (x, bottom)], "grid"), Label(x, bottom + 15, axis.spell(tick), "muted", "middle")]
    if chart.line is not None:
        x = axis.place(chart.line, *ends)
        shapes.append(Stroke([(x, top), (x, bottom)], "muted", 1.2, dashed=True))
    if chart.axis:
        shapes.append(Label(width / 2, bottom + 33, fitted(chart.axis, width), "muted", "middle"))
    return Drawing(width, bottom + (39 if chart.axis else 21), shapes + rows)
