"""Reports as GitHub-flavoured Markdown."""

import re

from textgauge.render.blocks import Cell, Heading, Highlighted, Number, Printed, Report, Table, without_charts
from textgauge.render.escaping import html, markdown

_LIST_MARKER = re.compile(r"^\s*(\d*)([-+=.)])")


def _paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\\2", markdown(text).lstrip())


def _cell(cell: Cell, digits: int | None) -> str:
    if not isinstance(cell, Number):
        return "" if cell is None else markdown(str(cell))
    figure = f"**{cell.figure(digits)}**" if cell.best else cell.figure(digits)
    figure = f"{figure} {cell.spread(digits)}".rstrip()
    return f"{figure}{markdown(cell.mark)} {cell.range(digits)}".rstrip()


def _table(table: Table, digits: int | None) -> str:
    rule = ["---:" if table.is_numeric(index) else "---" for index in range(len(table.columns))]
    above = [group.name for group in table.groups for _ in range(group.size)] or [""] * len(table.columns)
    rows = [
        [markdown(f"{group} {name}" if group else name) for group, name in zip(above, table.columns, strict=True)],
        rule,
        *([_cell(cell, digits) for cell in row] for row in table.rows),
    ]
    pieces = [
        f'<a id="{html(table.label)}"></a>' if table.label else "",
        f"**{markdown(table.title)}**" if table.title else "",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "\n".join(f"- {_paragraph(note)}" for note in (*table.notes, *table.provenance)),
    ]
    return "\n\n".join(filter(None, pieces))


def _block(block: Printed, digits: int | None) -> str:
    if isinstance(block, Table):
        return _table(block, digits)
    if isinstance(block, Heading):
        return f"### {markdown(block.text)}"
    if isinstance(block, Highlighted):
        # Tags, because ** does not work inside a word.
        pieces = (f"<b>{markdown(text)}</b>" if marked else markdown(text) for text, marked in block.pieces())
        return f"{_paragraph(block.label)}: {''.join(pieces)}"
    return "\n\n".join(map(_paragraph, block.split("\n")))


def write_markdown(report: Report, digits: int | None = None) -> str:
    return "\n\n".join(_block(block, digits) for block in without_charts(report)) + "\n"
