"""Text whose letters join, stack or run from right to left."""

import unicodedata
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import uharfbuzz as hb
from fpdf.bidi import BidiParagraph
from fpdf.enums import TextDirection

from textgauge.render.pdf.fonts import Font


class Run(NamedTuple):
    """A stretch with one font and one direction."""

    start: int
    text: str
    font: Font
    level: int  # odd from right to left


def starts_right_to_left(text: str) -> bool:
    return next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L") != "L"


def _levels(text: str, right_to_left: bool) -> list[int]:
    if not right_to_left and not any(unicodedata.bidirectional(each) in ("R", "AL", "AN") for each in text):
        return [0] * len(text)
    paragraph = BidiParagraph(text, TextDirection.RTL if right_to_left else TextDirection.LTR)
    known = {each.character_index: each.embedding_level for each in paragraph.get_characters_with_embedding_level()}
    levels = [int(right_to_left)]
    for index in range(len(text)):
        levels.append(known.get(index, levels[-1]))  # the algorithm drops joiners, which go with the letter before
    return levels[1:]


def runs(text: str, fonts: Mapping[str, Font], right_to_left: bool) -> list[Run]:
    """From left to right on the page."""
    chosen: list[Font] = []
    for character in text:
        follows = chosen and not character.isalnum() and character in chosen[-1].advances
        chosen.append(chosen[-1] if follows else fonts[character])
    found, start = [], 0
    for (font, level), group in groupby(zip(chosen, _levels(text, right_to_left), strict=True)):
        end = start + len(list(group))
        found.append(Run(start, text[start:end], font, level))
        start = end
    for level in range(max((run.level for run in found), default=0), 0, -1):  # rule L2 of Unicode's algorithm
        groups = groupby(found, lambda run, level=level: run.level >= level)  # type: ignore[misc]
        found = [run for inside, group in groups for run in list(group)[:: -1 if inside else 1]]
    return found


def advances(run: Run) -> list[float]:
    """In ems, for each character. Those that share a glyph give its width to the first."""
    if not (shaper := run.font.shaper):
        return [run.font.advances[each] for each in run.text]
    buffer = hb.Buffer()
    buffer.add_codepoints(list(map(ord, run.text)))
    buffer.direction = "rtl" if run.level % 2 else "ltr"
    buffer.guess_segment_properties()
    hb.shape(shaper, buffer)
    widths, em = [0.0] * len(run.text), shaper.face.upem
    for glyph, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        widths[glyph.cluster] += position.x_advance / em
    return widths
