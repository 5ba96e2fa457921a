"""A report's blocks as HTML. Every text passes through `html`, so a page may insert the result as it is."""

from collections.abc import Iterable

from textgauge.render.charts import draw
from textgauge.render.escaping import html
from textgauge.render.html.svg import write_svg
from textgauge.render.report import Block, Cell, Chart, Heading, Highlighted, Number, Report, Table

# Text in a scaled drawing would be too small on a phone, so each chart is laid out twice and the style sheet picks.
_WIDTHS = {"wide": 680, "narrow": 340}


def _cell(cell: Cell, digits: int | None) -> str:
    if not isinstance(cell, Number):
        return "" if cell is None else html(str(cell))
    figure = f"<strong>{cell.figure(digits)}</strong>" if cell.best else cell.figure(digits)
    mark = f'<span class="sign">{html(cell.mark)}</span>' if cell.mark else ""
    return figure + mark + (f' <span class="range">{cell.range(digits)}</span>' if cell.interval else "")


def _list(kind: str, items: Iterable[str]) -> str:
    listed = "".join(f"<li>{html(item)}</li>" for item in items)
    return f'<ul class="{kind}">{listed}</ul>' if listed else ""


def _table(table: Table, digits: int | None) -> str:
    kinds = [' class="number"' * table.is_numeric(index) for index in range(len(table.columns))]
    head = "".join(f'<th scope="col"{kind}>{html(name)}</th>' for kind, name in zip(kinds, table.columns, strict=True))
    rows = []
    for index, row in enumerate(table.rows):
        cells = [_cell(cell, digits) for cell in row]
        if table.keys:
            cells[0] = f'<button type="button" class="link" data-key="{html(table.keys[index])}">{cells[0]}</button>'
        rows.append("".join(f"<td{kind}>{cell}</td>" for kind, cell in zip(kinds, cells, strict=True)))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return (
        f'<figure class="table">{_caption(table.title)}'
        f'<div class="scroll" tabindex="0" role="group" aria-label="{html(table.title or "Table")}">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f"{_list('notes', table.notes)}</figure>"
    )


def _caption(title: str) -> str:
    return f"<figcaption>{html(title)}</figcaption>" if title else ""


def _block(block: Block, digits: int | None) -> str:
    if isinstance(block, Table):
        return _table(block, digits)
    if isinstance(block, Chart):
        drawn = (write_svg(draw(block, width, digits), block.title, size) for size, width in _WIDTHS.items())
        return f'<figure class="chart">{_caption(block.title)}{"".join(drawn)}{_list("notes", block.notes)}</figure>'
    if isinstance(block, Heading):
        return f"<h3>{html(block.text)}</h3>"
    if isinstance(block, Highlighted):
        text = "".join(f"<mark>{html(text)}</mark>" if marked else html(text) for text, marked in block.pieces())
        return f'<div class="highlighted"><span>{html(block.label)}</span><p dir="auto">{text}</p></div>'
    return f'<p class="paragraph">{html(block)}</p>'


def write_blocks(report: Report, warnings: Iterable[str] = (), digits: int | None = None) -> str:
    return _list("warnings", dict.fromkeys(warnings)) + "".join(_block(block, digits) for block in report)
