"""Values over time, with their intervals as a band."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from textgauge.render.blocks import Lines
from textgauge.render.charts.axis import Axis, drawable, interval_of, tip
from textgauge.render.charts.shapes import (
    Area,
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

_HEIGHT = 170
_MOST_DOTS = 70
_SPARED = 0.1  # the widest intervals run off the chart, since one quiet day would flatten all the others


def _spread(chart: Lines, left: float, right: float) -> list[float]:
    positions = chart.positions or range(len(chart.labels))
    low, high = min(positions, default=0), max(positions, default=0)
    return [left + (right - left) * ((each - low) / (high - low) if high > low else 0.5) for each in positions]


def _series(
    chart: Lines, position: int, xs: Sequence[float], axis: Axis, ends: tuple[float, float], digits: int | None
) -> Iterator[Shape]:
    """A missing value leaves a gap in the line."""
    series, colour = chart.series[position], series_colour(position)
    entries = zip(xs, chart.labels, series.values, strict=True)
    for _, group in groupby(entries, lambda entry: drawable(entry[2]) is None):
        run = [(x, label, n, axis.place(y, *ends)) for x, label, n in group if n and (y := drawable(n)) is not None]
        lows, highs = (
            [(x, axis.place(span[side], *ends)) for x, _, n, _ in run if (span := interval_of(n))] for side in (0, 1)
        )
        if len(lows) > 1:
            yield Area(lows + highs[::-1], colour, 0.16)
        elif lows:
            yield Stroke(lows + highs, colour, 1.2)
        if len(run) > 1:
            yield Stroke([(x, y) for x, _, _, y in run], colour, 2 if len(xs) <= _MOST_DOTS else 1.1)
        if len(xs) <= _MOST_DOTS or len(run) == 1:
            yield from (
                Dot(x, y, 3 if len(xs) <= _MOST_DOTS else 1.5, colour, tip(label, series, n, digits))
                for x, label, n, y in run
            )


def draw_lines(chart: Lines, width: float, digits: int | None) -> Drawing:
    shapes, top = legend([each.name for each in chart.series], width)
    if chart.axis:
        shapes.append(Label(0, top + 11, fitted(chart.axis, width), "muted"))
    top += 26 if chart.axis else 8
    ends = (top + _HEIGHT, top)
    axis = Axis.covering(chart.series, chart.reach or (), 5, _SPARED)
    left = max(text_width(axis.spell(tick)) for tick in axis.ticks) + 8
    for tick in axis.ticks:
        y = axis.place(tick, *ends)
        shapes += [Stroke([(left, y), (width, y)], "grid"), Label(left - 6, y + 4, axis.spell(tick), "muted", "end")]

    xs = _spread(chart, left + 10, width - 10)
    for x, label in labels_along(list(zip(xs, chart.labels, strict=True)), ends[0] + 18, width):
        shapes += [Stroke([(x, ends[0]), (x, ends[0] + 4)], "muted"), label]
    if chart.across:
        shapes.append(Label((left + width) / 2, ends[0] + 36, fitted(chart.across, width - left), "muted", "middle"))
    for position in range(len(chart.series)):
        shapes += _series(chart, position, xs, axis, ends, digits)
    return Drawing(width, ends[0] + (42 if chart.across else 24), shapes)
