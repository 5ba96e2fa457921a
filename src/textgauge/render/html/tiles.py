"""A few figures at a glance, for the head of a page."""

from collections.abc import Iterable
from typing import NamedTuple

from textgauge.render.blocks import Number
from textgauge.render.escaping import html


class Tile(NamedTuple):
    name: str
    figure: Number | str
    note: str = ""  # the interval, unless one is given


def _tile(tile: Tile) -> str:
    name, figure, note = tile
    if isinstance(figure, Number):
        note = note or (f"95% interval {figure.range(None)}" if figure.interval else "")
        figure = figure.figure(None) + "%" * (figure.percent and figure.value is not None)
    small = f" <small>{html(note)}</small>" if note else ""
    return f"<div><dt>{html(name)}</dt><dd>{html(figure)}{small}</dd></div>"


def write_tiles(tiles: Iterable[Tile]) -> str:
    """
    >>> write_tiles([Tile("Recall", Number(0.5, percent=True))])
    '<dl class="tiles"><div><dt>Recall</dt><dd>50.0%</dd></div></dl>'
    """
    return f'<dl class="tiles">{"".join(map(_tile, tiles))}</dl>'
