"""A value axis with round ticks."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from textgauge.render.report import Number, Series


def drawable(number: Number | None) -> float | None:
    """An undefined or infinite value has no place on an axis."""
    return number.value if number and number.value is not None and math.isfinite(number.value) else None


def numbers_of(series: Sequence[Series]) -> Iterator[Number]:
    return (number for each in series for number in each.values if number is not None)


def extremes(series: Sequence[Series], also: Iterable[float | None]) -> tuple[float, float]:
    given = [*also, *(x for number in numbers_of(series) for x in (number.value, *(number.interval or ())))]
    finite = [x for x in given if x is not None and abs(x) < 1e300] or [0, 1]
    return min(finite), max(finite)


def tip(label: str, series: Series, number: Number, digits: int | None) -> str:
    return f"{', '.join(filter(None, (label, series.name)))}: {number.figure(digits)} {number.range(digits)}".strip()


@dataclass(frozen=True)
class Axis:
    ticks: Sequence[float]
    factor: int  # 100 where the numbers are shown times 100

    @classmethod
    def covering(cls, series: Sequence[Series], also: Iterable[float | None], most_ticks: int) -> Self:
        numbers = list(numbers_of(series))
        low, high = extremes(series, also)
        if high - low <= 1e-9 * max(abs(low), 1e-6):
            pad = abs(low) / 10 or 1
            low, high = low - pad * (low != 0), high + pad * (high != 1)
        rough = (high - low) / most_ticks
        power = 10 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        ticks = [count * step for count in range(first, max(last, first + 1) + 1)]
        return cls(ticks, 100 if numbers and numbers[0].percent else 1)

    def place(self, value: float, start: float, end: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return start + min(max(share, 0), 1) * (end - start)

    def spell(self, tick: float) -> str:
        return f"{tick * self.factor:z,.9g}"
