"""What a chart is made of. The origin is at the top left, and a colour is a role that each writer fills."""

import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from textgauge.render.escaping import one_line

TEXT_SIZE = 12
SERIES_COLOURS = 8

_WIDE = dict.fromkeys("ABCDGHKNOQRUVXw+=<>#&~", 0.76) | dict.fromkeys("mMW%@", 0.96)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str
    opacity: float = 1
    tip: str = ""


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    colour: str
    tip: str = ""


class Stroke(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    width: float = 1
    dashed: bool = False


class Area(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    opacity: float


class Label(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    colour: str = "ink"  # or muted, grid, paper, or a series' colour
    anchor: Literal["start", "middle", "end"] = "start"
    upright: bool = False  # turned to read from bottom to top
    tip: str = ""


Shape: TypeAlias = Box | Dot | Stroke | Area | Label


class Drawing(NamedTuple):
    width: float
    height: float
    shapes: Sequence[Shape]


def series_colour(index: int) -> str:
    return f"s{index % SERIES_COLOURS}"


@lru_cache(4096)
def _advance(character: str) -> float:
    if character.isascii():
        return 0.34 if character in " .,:;'|!iljtfr[]()" else _WIDE.get(character, 0.62)
    if unicodedata.combining(character):
        return 0
    return 1 if character == "…" or unicodedata.east_asian_width(character) in "WF" else 0.68


def text_width(text: str) -> float:
    """A generous guess, since the reader's font is unknown."""
    return TEXT_SIZE * sum(map(_advance, text))


def fitted(text: str, room: float) -> str:
    """The text, with an ellipsis in its middle if it is too long: names often differ only at their ends."""
    text = one_line(text)
    if len(text) < room and text_width(text) <= room:
        return text

    def short(kept: int) -> str:
        return f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"

    counts = range(1, min(len(text), int(room / 3)))
    return short(max(bisect_right(counts, room, key=lambda kept: text_width(short(kept))), 1))


def labels_along(marks: Iterable[tuple[float, str]], y: float, width: float) -> Iterator[tuple[float, Label]]:
    """Labels under an axis, each with the place that it names. Those that would touch another are left out."""
    free = 0.0
    for x, whole in marks:
        if x < free:
            continue
        text = fitted(whole, width / 2.4)
        half = text_width(text) / 2
        middle = min(max(x, half), width - half)
        if middle - half >= free:
            yield x, Label(middle, y, text, "muted", "middle", tip=whole)
            free = middle + half + 12


def legend(names: Sequence[str], width: float) -> tuple[list[Shape], float]:
    """The key to several series, and its height."""
    if len(names) < 2:
        return [], 0
    shapes: list[Shape] = []
    x = y = 0.0
    for index, name in enumerate(names):
        text = fitted(name, width - 16)
        if x and x + 16 + text_width(text) > width:
            x, y = 0, y + 18
        shapes += [Box(x, y + 3, 10, 10, series_colour(index)), Label(x + 15, y + 12, text, tip=name)]
        x += 30 + text_width(text)
    return shapes, y + 24
