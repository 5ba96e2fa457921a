"""A scatter chart as shapes: named points, with each name where it covers no other."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from textgauge.render.blocks import Scatter
from textgauge.render.charts.layout import Axis, drawable, interval_of, tip, upright_axis
from textgauge.render.charts.shapes import (
    TEXT_SIZE,
    Dot,
    Drawing,
    Label,
    Shape,
    Stroke,
    fitted,
    labels_along,
    series_colour,
    text_width,
)

_HEIGHT = 230
_RADIUS = 4.5
_CLEARANCE = 8  # between a point and its name
_LINE = TEXT_SIZE + 1
_LOGARITHMIC_FROM = 20  # the highest position over the lowest


class _Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "_Rectangle") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def _across(positions: Sequence[float], start: float, end: float) -> tuple[Callable[[float], float], list[float], bool]:
    """Where a position lies, the ticks, and whether they are powers of ten."""
    low, high = min(positions), max(positions)
    if low > 0 and high / low >= _LOGARITHMIC_FROM:
        powers = Axis(range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1), 1)
        return lambda position: powers.place(math.log10(position), start, end), [10.0**n for n in powers.ticks], True
    axis = Axis.covering((), (0, high), 5)
    return lambda position: axis.place(position, start, end), list(axis.ticks), False


def _names(points: Sequence[tuple[float, float, str]], bounds: _Rectangle) -> Iterator[Shape]:
    """Beside its point if there is room, or else further up or down, on a line. With no room, the tooltip has it."""
    taken = [_Rectangle(x - _RADIUS, y - _RADIUS, x + _RADIUS, y + _RADIUS) for x, y, _ in points]
    shifts = sorted(range(-_HEIGHT // _LINE, _HEIGHT // _LINE), key=abs)
    for x, y, name in points:
        text = fitted(name, (bounds.right - bounds.left) / 2 - _CLEARANCE)
        length = text_width(text)
        rooms = (
            _Rectangle(left, y + (shift - 0.5) * _LINE, left + length, y + (shift + 0.5) * _LINE)
            for shift in shifts
            for left in (x + _CLEARANCE, x - _CLEARANCE - length)
        )
        inside = (room for room in rooms if room.left >= bounds.left and room.right <= bounds.right)
        free = (room for room in inside if room.top >= bounds.top and room.bottom <= bounds.bottom)
        if room := next((room for room in free if not any(map(room.meets, taken))), None):
            taken.append(room)
            middle, is_right = (room.top + room.bottom) / 2, room.left > x
            edge = room.left if is_right else room.right
            if abs(middle - y) > 1:
                yield Stroke([(x, y), (edge + (-1 if is_right else 1), middle)], "muted", 0.6)
            yield Label(edge, middle + 4, text, anchor="start" if is_right else "end", tip=name)


def draw_scatter(chart: Scatter, width: float, digits: int | None) -> Drawing:
    axis = Axis.covering(chart.series, (), 5)
    shapes, left, ends = upright_axis(chart, axis, width, _HEIGHT)
    place, ticks, is_logarithmic = _across(chart.positions, left + 10, width - 10)
    marks = [(place(tick), f"{tick:z,.12g}") for tick in ticks]
    for x, label in labels_along(marks, ends[0] + 18, width):
        shapes += [Stroke([(x, ends[1]), (x, ends[0] + 4)], "grid"), label]
    across = chart.across + (" (log scale)" if is_logarithmic else "")
    shapes.append(Label((left + width) / 2, ends[0] + 36, fitted(across, width - left), "muted", "middle"))

    points, dots = [], []
    for index, series in enumerate(chart.series):
        colour = series_colour(index)
        for name, position, number in zip(chart.labels, chart.positions, series.values, strict=True):
            if number is None or (value := drawable(number)) is None:
                continue
            x, y = place(position), axis.place(value, *ends)
            if interval := interval_of(number):
                shapes.append(Stroke([(x, axis.place(end, *ends)) for end in interval], colour, 1.2))
            dots.append(Dot(x, y, _RADIUS, colour, f"{tip(name, series, number, digits)} at {position:.4g}"))
            points.append((x, y, name))
    names = _names(points, _Rectangle(left, ends[1] - _LINE / 2 - 1, width, ends[0] + _LINE / 2 + 1))
    return Drawing(width, ends[0] + 42, [*shapes, *names, *dots])
