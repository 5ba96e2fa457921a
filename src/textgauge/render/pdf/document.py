"""A report's blocks on pages."""

from collections.abc import Iterator, Sequence
from dataclasses import is_dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from fpdf import FPDF

from textgauge.render.blocks import Heading, Highlighted, Report, Table, Verdict
from textgauge.render.charts import side_by_side
from textgauge.render.escaping import one_line
from textgauge.render.frame import FORMAT, GENERATOR, byline
from textgauge.render.pdf.figures import draw_charts
from textgauge.render.pdf.fonts import Fonts
from textgauge.render.pdf.shaping import starts_right_to_left
from textgauge.render.pdf.sheet import BOTTOM, LEFT, NOTE, WIDTH, Sheet
from textgauge.render.pdf.tables import draw_table
from textgauge.render.pdf.text import Style, Typesetter, spelled

_TITLE, _HEADING, _BODY = Style(18, bold=True), Style(12, bold=True), Style(9)
_LABEL = Style(7.5, "muted", bold=True)
_GAP = 15
_INSET = 7
_ALWAYS = {*map(chr, range(32, 127)), "…"}  # figures, codes and our own words


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Sequence) or is_dataclass(value):
        for each in value if isinstance(value, Sequence) else vars(value).values():
            if not isinstance(each, int | float | None):
                yield from _texts(each)


def _notice(sheet: Sheet, texts: Sequence[str], colour: str, lead: bool = False) -> None:
    """A tinted box. With `lead`, its first text is bold."""
    ground = f"{colour}-soft"
    sheet.y += 10
    sheet.need(30)
    sheet.pad(3, ground)
    for number, text in enumerate(texts):
        sheet.pad(2, ground)
        sheet.write(text, Style(8.5, colour, lead and not number), LEFT + _INSET, WIDTH - 2 * _INSET, ground)
    sheet.pad(5, ground)


def _marked_line(sheet: Sheet, line: str, marks: bytes, backwards: bool) -> None:
    sheet.need(_BODY.leading + 1)
    sheet.band(_BODY.leading + 1, "well")
    extents = list(sheet.type.extents(line, _BODY, backwards))
    x = start = LEFT + (WIDTH - _INSET - sum(width for _, width in extents) if backwards else _INSET)
    for marked, group in groupby(extents, lambda extent: marks[extent[0]]):
        width = sum(each for _, each in group)
        if marked:
            sheet.fill(x, sheet.y + 0.5, width, _BODY.leading - 1, "good-soft")
            sheet.fill(x, sheet.y + _BODY.leading - 1, width, 0.8, "good")  # which also shows in black and white
        x += width
    sheet.line(start, sheet.y, line, _BODY, backwards)
    sheet.y += _BODY.leading + 1


def _highlighted(sheet: Sheet, block: Highlighted) -> None:
    pieces = [(sheet.type.showable(text), marked) for text, marked in block.pieces()]
    marks, at = b"".join(bytes([marked]) * len(text) for text, marked in pieces), 0
    sheet.hold(block.label, _LABEL, 1)
    sheet.need(_BODY.leading + 8)
    sheet.pad(4, "well")
    for paragraph in "".join(text for text, _ in pieces).split("\n"):
        backwards = starts_right_to_left(paragraph)
        for line in sheet.type.wrap(paragraph, _BODY, WIDTH - 2 * _INSET):
            _marked_line(sheet, line.rstrip(" "), marks[at : at + len(line)], backwards)
            at += len(line)
        at += 1
    sheet.pad(3, "well")


def _blocks(sheet: Sheet, report: Report, digits: int | None) -> None:
    before: object = None
    for block in side_by_side(report):
        if isinstance(block, Table) and block.drawn:
            continue
        if not isinstance(before, Heading):
            sheet.y += 5 if isinstance(before, Highlighted) and isinstance(block, Highlighted) else _GAP
        if isinstance(block, Heading):
            sheet.hold(block.text, _HEADING, 5)
        elif isinstance(block, Table):
            draw_table(sheet, block, digits)
        elif isinstance(block, Highlighted):
            _highlighted(sheet, block)
        elif isinstance(block, str):
            sheet.write(block, _BODY)
        else:
            draw_charts(sheet, block, digits)
        before = block
    if isinstance(before, Heading):
        sheet.need(0)


def _number_pages(sheet: Sheet) -> None:
    pdf, count = sheet.pdf, sheet.pdf.pages_count
    for page in range(1, count + 1):
        pdf.page = page
        pdf.current_font_is_set_on_page = False
        # The library believes that the last page's colour still holds.
        with pdf.local_context():
            pdf.set_fill_color(255, 255, 255)
            number = f"Page {page} of {count}"
            sheet.line(LEFT, BOTTOM + 14, f"{GENERATOR}, {FORMAT}", NOTE)
            sheet.line(LEFT + WIDTH - sheet.type.width(number, NOTE), BOTTOM + 14, number, NOTE)


def write_document(title: str, report: Report, warnings: list[str], digits: int | None) -> tuple[bytes, list[str]]:
    pdf = FPDF(unit="pt", format="A4")
    pdf.set_auto_page_break(False)
    pdf.alias_nb_pages("")  # or the library would replace {nb} in a user's text
    pdf.c_margin = 0
    pdf.set_title(one_line(title))
    pdf.set_creator(GENERATOR)
    pdf.set_keywords(FORMAT)
    pdf.set_lang("en")
    characters = set(spelled("".join(set("".join(_texts([title, report, warnings])))))) - {"\n"}
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        sheet = Sheet(pdf, Typesetter(pdf, Fonts(pdf, characters | _ALWAYS, Path(folder))))
        sheet.write(title, _TITLE)
        sheet.write(byline(), NOTE)
        for verdict in (block for block in report if isinstance(block, Verdict)):
            _notice(sheet, verdict.text.split("\n"), "good" if verdict.passed else "bad", lead=True)
        if shown := [*sheet.type.warnings(codes_only=True), *warnings]:
            _notice(sheet, [f"Warning: {each}" for each in shown], "warn")
        _blocks(sheet, report, digits)
        _number_pages(sheet)
        return bytes(pdf.output()), sheet.type.warnings()
