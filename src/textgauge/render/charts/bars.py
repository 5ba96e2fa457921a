"""Bars and dots in rows, with their intervals."""

from collections.abc import Iterator

from textgauge.render.blocks import Bars, Number
from textgauge.render.charts.axis import Axis, drawable, interval_of, numbers_of, tip
from textgauge.render.charts.shapes import (
    Box,
    Dot,
    Drawing,
    Label,
    Shape,
    Stroke,
    fitted,
    labels_along,
    legend,
    series_colour,
    text_width,
)

_ROW = 17
_GAP = 9
_LABEL_SHARE = 0.36
_LONGEST_FIGURE = 12


def _figure(number: Number, digits: int | None) -> str:
    text = number.figure(digits)
    if len(text) <= _LONGEST_FIGURE or number.value is None:
        return text
    return f"{number.value * (100 if number.percent else 1):{'+' * number.signed}.4g}"


def _mark(
    chart: Bars, axis: Axis, ends: tuple[float, float], y: float, number: Number, colour: str, said: str
) -> Iterator[Shape]:
    if (value := drawable(number)) is None:
        return
    x = axis.place(value, *ends)
    if not chart.dots:
        zero = axis.place(0, *ends)
        yield Box(min(x, zero), y - 6, max(abs(x - zero), 1), 12, colour, tip=said)
    if interval := interval_of(number):
        low, high = (axis.place(each, *ends) for each in interval)
        ink = colour if chart.dots else "ink"
        yield Stroke([(low, y), (high, y)], ink, 2 if chart.dots else 1.2)
        # An end that is off the axis has no cap.
        caps = (axis.place(each, *ends) for each in interval if abs(axis.share(each) - 0.5) < 0.501)
        yield from (Stroke([(end, y - 3.5), (end, y + 3.5)], ink, 1.2) for end in caps)
    if chart.dots:
        yield Dot(x, y, 4.5, colour, said)


def draw_bars(chart: Bars, width: float, digits: int | None) -> Drawing:
    shapes, top = legend([each.name for each in chart.series], width)
    labels = [fitted(label, width - 15) for label in chart.labels]
    widest = max(map(text_width, labels), default=0)
    above = widest > _LABEL_SHARE * width  # labels too long for a column of their own go above their rows
    left = 12 if above else widest + 12
    figures = max((text_width(_figure(number, digits)) for number in numbers_of(chart.series)), default=0)
    ends = (left, width - figures - 14)
    also = [*(chart.reach or ()), chart.line, None if chart.dots else 0]
    axis = Axis.covering(chart.series, also, min(max(int((ends[1] - left) / 42), 2), 9))

    rows: list[Shape] = []
    gap = _GAP if above or len(chart.series) > 1 else _GAP / 2
    y = top + gap / 2
    for index, label in enumerate(chart.labels):
        if above:
            rows.append(Label(left + 3, y + 12, labels[index], tip=label))
            y += _ROW
        else:
            rows.append(Label(left - 10, y + _ROW * len(chart.series) / 2 + 4, labels[index], anchor="end"))
        for position, series in enumerate(chart.series):
            if (number := series.values[index]) is not None:
                said = tip(label, series, number, digits)
                if chart.dots:  # leads the eye from the label to the figure
                    shapes.append(Stroke([(end, y + _ROW / 2) for end in ends], "grid", 0.6))
                rows += _mark(chart, axis, ends, y + _ROW / 2, number, series_colour(position), said)
                rows.append(Label(width - 1, y + _ROW / 2 + 4, _figure(number, digits), anchor="end"))
            y += _ROW
        y += gap
    bottom = y - gap / 2

    ticks = [(axis.place(tick, *ends), axis.spell(tick)) for tick in axis.ticks]
    shapes += [Stroke([(x, top), (x, bottom)], "grid") for x, _ in ticks]
    shapes += [label for _, label in labels_along(ticks, bottom + 15, width)]
    if chart.line is not None:
        x = axis.place(chart.line, *ends)
        shapes.append(Stroke([(x, top), (x, bottom)], "muted", 1.2, dashed=True))
    if chart.axis:
        shapes.append(Label(width / 2, bottom + 33, fitted(chart.axis, width), "muted", "middle"))
    return Drawing(width, bottom + (39 if chart.axis else 21), shapes + rows)
