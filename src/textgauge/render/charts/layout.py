"""Each kind of chart as shapes: bars or dots in rows and lines with a band, on a value axis, and a matrix of counts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from textgauge.render.blocks import Bars, Heatmap, Lines, Number, Scatter, Series
from textgauge.render.charts.shapes import (
    TEXT_SIZE,
    Area,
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
from textgauge.stats.intervals import Interval

_LARGEST = 1e300  # beyond this, an axis's own arithmetic would overflow
_SMALLEST = 1e-300

# Bars.
_ROW = 17
_GAP = 9
_LABEL_SHARE = 0.36
_LONGEST_FIGURE = 12

# Lines.
_HEIGHT = 170
_MOST_DOTS = 70
_SPARED = 0.1  # the widest intervals run off the chart, since one quiet day would flatten all the others

# Matrices.
_WIDEST_CELL = 76
_TALLEST_CELL = 36
_LONGEST_LABEL = 130
_MOST_WITH_ZEROS = 8  # columns; in a larger matrix, zeros would hide the few other counts


def drawable(number: Number | None) -> float | None:
    """An undefined or infinite value has no place on an axis."""
    return number.value if number and number.value is not None and abs(number.value) < _LARGEST else None


def interval_of(number: Number) -> Interval | None:
    """An infinite end is drawn to the axis's edge."""
    return None if number.interval is None or any(map(math.isnan, number.interval)) else number.interval


def numbers_of(series: Sequence[Series]) -> Iterator[Number]:
    return (number for one_series in series for number in one_series.values if number is not None)


def extremes(series: Sequence[Series], also: Iterable[float | None], spared: float = 0) -> tuple[float, float]:
    """The lowest and the highest of all there is to show. A share of the intervals may be `spared` on each side."""
    numbers = [number for number in numbers_of(series) if drawable(number) is not None]
    ends = sorted(end for number in numbers for end in interval_of(number) or ())
    cut = int(spared * len(ends) / 2)
    given = [*also, *(number.value for number in numbers), *ends[cut : len(ends) - cut]]
    finite = [value for value in given if value is not None and abs(value) < _LARGEST] or [0, 1]
    return min(finite), max(finite)


def tip(label: str, series: Series, number: Number, digits: int | None) -> str:
    return f"{', '.join(filter(None, (label, series.name)))}: {number.figure(digits)} {number.range(digits)}".strip()


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    factor: int  # 100 where the numbers are shown times 100

    @classmethod
    def covering(
        cls, series: Sequence[Series], also: Iterable[float | None], most_ticks: int, spared: float = 0
    ) -> Self:
        low, high = extremes(series, also, spared)
        if high - low <= max(1e-9 * abs(low), _SMALLEST):
            low = high = low if abs(low) > _SMALLEST else 0
            pad = abs(low) / 10 or 1
            # A rate stays within 0 and 1.
            low = low if low == 0 else low - pad
            high = high if high == 1 else high + pad
        rough = (high - low) / most_ticks
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [count * step for count in range(first, max(last, first + 1) + 1)]
        return cls(ticks, 100 if any(number.percent for number in numbers_of(series)) else 1)

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def place(self, value: float, start: float, end: float) -> float:
        return start + min(max(self.share(value), 0), 1) * (end - start)

    def spell(self, tick: float) -> str:
        return f"{tick * self.factor:z,.12g}"


def _figure(number: Number, digits: int | None) -> str:
    text = number.figure(digits)
    if len(text) <= _LONGEST_FIGURE or number.value is None:
        return text
    value = number.value * (100 if number.percent else 1)
    return f"{value:+.4g}" if number.signed else f"{value:.4g}"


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
        low, high = (axis.place(end, *ends) for end in interval)
        ink = colour if chart.dots else "ink"
        yield Stroke([(low, y), (high, y)], ink, 2 if chart.dots else 1.2)
        # An end that is off the axis has no cap.
        caps = (axis.place(end, *ends) for end in interval if abs(axis.share(end) - 0.5) < 0.501)
        yield from (Stroke([(end, y - 3.5), (end, y + 3.5)], ink, 1.2) for end in caps)
    if chart.dots:
        yield Dot(x, y, 4.5, colour, said)


def draw_bars(chart: Bars, width: float, digits: int | None) -> Drawing:
    shapes, top = legend([series.name for series in chart.series], width)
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


def _spread(chart: Lines, left: float, right: float) -> list[float]:
    positions = chart.positions or range(len(chart.labels))
    low, high = min(positions, default=0), max(positions, default=0)
    return [left + (right - left) * ((position - low) / (high - low) if high > low else 0.5) for position in positions]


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


def upright_axis(
    chart: Lines | Scatter, axis: Axis, width: float, height: float
) -> tuple[list[Shape], float, tuple[float, float]]:
    """The legend, the value axis and its grid; where the grid starts on the left; and its bottom and top."""
    shapes, top = legend([series.name for series in chart.series], width)
    if chart.axis:
        shapes.append(Label(0, top + 11, fitted(chart.axis, width), "muted"))
    top += 26 if chart.axis else 8
    ends = (top + height, top)
    left = max(text_width(axis.spell(tick)) for tick in axis.ticks) + 8
    for tick in axis.ticks:
        y = axis.place(tick, *ends)
        shapes += [Stroke([(left, y), (width, y)], "grid"), Label(left - 6, y + 4, axis.spell(tick), "muted", "end")]
    return shapes, left, ends


def draw_lines(chart: Lines, width: float, digits: int | None) -> Drawing:
    axis = Axis.covering(chart.series, chart.reach or (), 5, _SPARED)
    shapes, left, ends = upright_axis(chart, axis, width, _HEIGHT)
    xs = _spread(chart, left + 10, width - 10)
    for x, label in labels_along(list(zip(xs, chart.labels, strict=True)), ends[0] + 18, width):
        shapes += [Stroke([(x, ends[0]), (x, ends[0] + 4)], "muted"), label]
    if chart.across:
        shapes.append(Label((left + width) / 2, ends[0] + 36, fitted(chart.across, width - left), "muted", "middle"))
    for position in range(len(chart.series)):
        shapes += _series(chart, position, xs, axis, ends, digits)
    return Drawing(width, ends[0] + (42 if chart.across else 24), shapes)


def draw_heatmap(chart: Heatmap, width: float) -> Drawing:
    rows = [fitted(label, min(_LONGEST_LABEL, width / 4)) for label in chart.rows]
    left = max(map(text_width, rows), default=0) + 8 + (20 if chart.row_axis else 0)
    across = min((width - left) / max(len(chart.columns), 1), _WIDEST_CELL)
    down = max(min(across, _TALLEST_CELL), TEXT_SIZE + 2)
    columns = [fitted(label, _LONGEST_LABEL) for label in chart.columns]
    longest = max(map(text_width, columns), default=0)
    upright = longest > across - 4
    top = (longest + 8 if upright else 20) + (20 if chart.column_axis else 0)
    height = top + down * len(rows)
    row_axis = fitted(chart.row_axis, max(height - top, 60))

    shapes: list[Shape] = []
    if chart.column_axis:
        shapes.append(
            Label(left + across * len(columns) / 2, 12, fitted(chart.column_axis, width - left), "muted", "middle")
        )
    if chart.row_axis:
        shapes.append(Label(12, (top + height) / 2, row_axis, "muted", "middle", upright=True))
    for index in range(0, len(columns), int(TEXT_SIZE / across) + 1):
        x, said = left + across * (index + 0.5), chart.columns[index]
        shapes.append(
            Label(x + 4 * upright, top - 6, columns[index], "ink", "start" if upright else "middle", upright, said)
        )
    for index, (row, counts) in enumerate(zip(chart.rows, chart.counts, strict=True)):
        y, total = top + down * index, sum(counts)
        shapes.append(Label(left - 6, y + down / 2 + 4, rows[index], anchor="end", tip=row))
        for position, (column, count) in enumerate(zip(chart.columns, counts, strict=True)):
            x, text = left + across * position, f"{count:,.10g}"
            said = f"{chart.row_axis} {row}, {chart.column_axis} {column}: {text}".strip()
            # At most 0.6, so that the count stays readable on it in both themes.
            shade = (series_colour(0), 0.12 + 0.48 * count / total) if count else ("grid", 0.4)
            shapes.append(Box(x + 0.5, y + 0.5, across - 1, down - 1, *shade, tip=said))
            if text_width(text) <= across - 2 and (count or len(columns) <= _MOST_WITH_ZEROS):
                shapes.append(Label(x + across / 2, y + down / 2 + 4, text, "ink" if count else "muted", "middle"))
    return Drawing(width, height + 2, shapes)
