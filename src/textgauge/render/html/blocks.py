"""A report as HTML: blocks for a page, or one file that runs no script and asks for nothing.

Every text passes through `html`, so a page may insert the result as it is.
"""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from textgauge.render.blocks import Cell, Chart, Heading, Highlighted, Number, Printed, Report, Table, Verdict
from textgauge.render.charts import draw, side_by_side
from textgauge.render.charts.svg import write_svg
from textgauge.render.escaping import html
from textgauge.render.frame import FORMAT, GENERATOR, byline

# Text in a scaled drawing would be too small on a phone, so each chart is laid out twice and the style sheet picks.
_WIDTHS = {"wide": 680, "narrow": 340}
_LONGEST_NAME = 18
_MANY_COLUMNS = 10
_LONG_TABLE = 60  # rows; such a table scrolls by itself, so that what follows it is still found

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def _cell(cell: Cell, digits: int | None) -> str:
    if not isinstance(cell, Number):
        return "" if cell is None else html(str(cell))
    figure = html(cell.figure(digits))
    figure = f"<strong>{figure}</strong>" if cell.best else figure
    mark = f'<span class="sign">{html(cell.mark)}</span>' if cell.mark else ""
    return figure + mark + (f' <span class="range">{cell.range(digits)}</span>' if cell.interval else "")


def _list(kind: str, items: Iterable[str]) -> str:
    listed = "".join(f"<li>{html(item)}</li>" for item in items)
    return f'<ul class="{kind}">{listed}</ul>' if listed else ""


def _kind(table: Table, column: int) -> str:
    """In a narrow window, a browser would wrap names and squeeze sentences to a word a line."""
    if table.is_numeric(column):
        return ' class="number"'
    longest = max((len(cell) for row in table.rows if isinstance(cell := row[column], str)), default=0)
    return ' class="name"' if longest <= _LONGEST_NAME else ' class="prose"'


def _table(table: Table, digits: int | None) -> str:
    kinds = [_kind(table, index) for index in range(len(table.columns))]
    head = "".join(f'<th scope="col"{kind}>{html(name)}</th>' for kind, name in zip(kinds, table.columns, strict=True))
    rows = []
    for index, row in enumerate(table.rows):
        cells = [_cell(cell, digits) for cell in row]
        if table.keys:
            cells[0] = f'<button type="button" class="link" data-key="{html(table.keys[index])}">{cells[0]}</button>'
        rows.append("".join(f"<td{kind}>{cell}</td>" for kind, cell in zip(kinds, cells, strict=True)))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    grid = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    if table.drawn:
        return f'<figure class="table drawn">{_caption(table.title)}{grid}</figure>'
    long = " long" if len(rows) > _LONG_TABLE else ""
    crowded = " crowded" if len(kinds) > _MANY_COLUMNS else ""
    return (
        f'<figure class="table{crowded}">{_caption(table.title)}'
        f'<div class="scroll{long}" tabindex="0" role="group" aria-label="{html(table.title or "Table")}">{grid}</div>'
        f"{_list('notes', table.notes)}</figure>"
    )


def _caption(title: str) -> str:
    return f"<figcaption>{html(title)}</figcaption>" if title else ""


def _chart(chart: Chart, digits: int | None) -> str:
    drawn = (write_svg(draw(chart, width, digits), chart.title, size) for size, width in _WIDTHS.items())
    return f'<figure class="chart">{_caption(chart.title)}{"".join(drawn)}{_list("notes", chart.notes)}</figure>'


def _block(block: Printed | list[Chart], digits: int | None) -> str:
    if isinstance(block, Table):
        return _table(block, digits)
    if isinstance(block, list):
        charts = "".join(_chart(chart, digits) for chart in block)
        return f'<div class="charts">{charts}</div>' if len(block) > 1 else charts
    if isinstance(block, Heading):
        return f"<h3>{html(block.text)}</h3>"
    if isinstance(block, Highlighted):
        text = "".join(f"<mark>{html(text)}</mark>" if marked else html(text) for text, marked in block.pieces())
        role = f' data-role="{html(block.role)}"' if block.role else ""
        classes = "highlighted faults" if block.marks_faults else "highlighted"
        return f'<div class="{classes}"{role}><span>{html(block.label)}</span><p dir="auto">{text}</p></div>'
    return f'<p class="paragraph">{html(block)}</p>'


def write_blocks(report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> str:
    return _list("warnings", dict.fromkeys(warnings)) + "".join(_block(block, digits) for block in side_by_side(report))


class Tile(NamedTuple):
    """A figure at a glance, for the head of a page."""

    name: str
    figure: Number | str
    note: str = ""  # the interval, unless one is given


def _breakable(text: str) -> str:
    """A spec has no spaces, so it may wrap between its options."""
    return "<wbr>".join(map(html, re.split(r"(?<=[:,|/])(?=[A-Za-z])", text)))


def _tile(tile: Tile) -> str:
    name, figure, note = tile
    if isinstance(figure, Number):
        note = note or (f"95% interval {figure.range(None)}" if figure.interval else "")
        unit = "%" if figure.percent and figure.value is not None else ""
        figure = figure.figure(None) + unit
    small = f" <small>{_breakable(note)}</small>" if note else ""
    return f"<div><dt>{_breakable(name)}</dt><dd>{html(figure)}{small}</dd></div>"


def write_tiles(tiles: Iterable[Tile]) -> str:
    """
    >>> write_tiles([Tile("Recall", Number(0.5, percent=True))])
    '<dl class="tiles"><div><dt>Recall</dt><dd>50.0%</dd></div></dl>'
    """
    return f'<dl class="tiles">{"".join(map(_tile, tiles))}</dl>'


def write_html(title: str, report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> str:
    static = files(__package__) / "static"
    style = "".join((static / name).read_text("utf-8") for name in ("report.css", "document.css"))
    verdicts = "".join(
        f'<p class="verdict {"passed" if block.passed else "failed"}">{html(block.text)}</p>'
        for block in report
        if isinstance(block, Verdict)
    )
    # In a file, a row has nothing to open.
    report = [block._replace(keys=()) if isinstance(block, Table) else block for block in report]
    # The empty icon keeps a browser from asking for /favicon.ico.
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="{GENERATOR}">
<meta name="format" content="{FORMAT}">
<title>{html(title)}</title>
<link rel="icon" href="data:,">
<style>
{style}</style>
</head>
<body>
<header><h1>{html(title)}</h1><p>{byline()}</p></header>
<main class="report">{verdicts}{write_blocks(report, warnings, digits)}</main>
<footer>{FORMAT}</footer>
</body>
</html>
"""
