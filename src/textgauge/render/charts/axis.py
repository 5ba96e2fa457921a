"""A value axis with round ticks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from textgauge.render.blocks import Number, Series
from textgauge.stats.intervals import Interval

_LARGEST = 1e300  # beyond this, an axis's own arithmetic would overflow
_SMALLEST = 1e-300


def drawable(number: Number | None) -> float | None:
    """An undefined or infinite value has no place on an axis."""
    return number.value if number and number.value is not None and abs(number.value) < _LARGEST else None


def interval_of(number: Number) -> Interval | None:
    """An infinite end is drawn to the axis's edge."""
    return None if number.interval is None or any(map(math.isnan, number.interval)) else number.interval


def numbers_of(series: Sequence[Series]) -> Iterator[Number]:
    return (number for each in series for number in each.values if number is not None)


def extremes(series: Sequence[Series], also: Iterable[float | None], spared: float = 0) -> tuple[float, float]:
    """The lowest and the highest of all there is to show. A share of the intervals may be `spared` on each side."""
    numbers = [number for number in numbers_of(series) if drawable(number) is not None]
    ends = sorted(end for number in numbers for end in interval_of(number) or ())
    cut = int(spared * len(ends) / 2)
    given = [*also, *(number.value for number in numbers), *ends[cut : len(ends) - cut]]
    finite = [each for each in given if each is not None and abs(each) < _LARGEST] or [0, 1]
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
            low, high = low - pad * (low != 0), high + pad * (high != 1)  # a rate stays within 0 and 1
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
