"""Measure, wrap and draw text in whatever fonts its characters need."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import regex
from fpdf import FPDF

from textgauge.errors import counted
from textgauge.render.escaping import printable
from textgauge.render.pdf import shaping
from textgauge.render.pdf.colours import COLOURS
from textgauge.render.pdf.fonts import SHAPED, Font, Fonts

_NAMED = 12
# The reports' own signs, for a system without fonts.
_STAND_INS = {"≤": "<=", "≥": ">=", "→": "->", "↓": "(down)", "−": "-"}
_MIRRORED = str.maketrans("()[]{}<>«»‹›", ")(][}{><»«›‹")  # in Helvetica; HarfBuzz does it for the other fonts
# A line may end after a space, or on either side of a Han character or kana, but not before a closing sign.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WORD = regex.compile(rf"(?:[{_UNSPACED}][\p{{M}}\p{{Pe}}\p{{Pf}}、。，：；！？ー]*|[^ {_UNSPACED}]+) *| +")
# Where a word that is longer than a line breaks: as a signature or a path would, or else anywhere.
_BREAKS = (regex.compile(r"[^,|/]+[,|/]?|."), regex.compile(r"\X"))


class Style(NamedTuple):
    size: float
    colour: str = "ink"
    bold: bool = False

    @property
    def leading(self) -> float:
        return self.size * 1.38


def _code(character: str) -> str:
    return f"U+{ord(character):04X}"


def spelled(text: str) -> str:
    """With control codes spelled out, and newlines as the only line ends."""
    return text if text.isprintable() else printable(text.replace("\r\n", "\n").replace("\t", "    "))


def words(text: str) -> list[str]:
    return _WORD.findall(text)


class Typesetter:
    """Its methods take text that has been through `showable`."""

    def __init__(self, pdf: FPDF, fonts: Fonts) -> None:
        self._pdf, self._missing = pdf, sorted(fonts.missing - _STAND_INS.keys())
        self._fonts = {False: fonts.regular, True: fonts.bold}
        self._advances = {
            bold: {character: font.advances[character] for character, font in chosen.items()}
            for bold, chosen in self._fonts.items()
        }
        self._codes = {ord(each): _STAND_INS.get(each, f"[{_code(each)}]") for each in fonts.missing}

    def warnings(self, codes_only: bool = False) -> list[str]:
        if not (missing := self._missing):
            return []
        names = (f"{x} ({_code(x)})" if x.isprintable() and not codes_only else _code(x) for x in missing[:_NAMED])
        more = f" and {len(missing) - _NAMED} more" * (len(missing) > _NAMED)
        return [
            f"no usable font on this system has {counted(len(missing), 'character')} of the report: "
            f"{', '.join(names)}{more}. The PDF shows their codes instead. Install a font that has them, such as "
            "Noto Sans (Noto Sans CJK for Chinese, Japanese and Korean), or use the HTML report."
        ]

    def showable(self, text: str) -> str:
        return spelled(text).translate(self._codes) if self._codes else spelled(text)

    def width(self, text: str, style: Style) -> float:
        if text.isascii() or not SHAPED.search(text):
            return style.size * sum(map(self._advances[style.bold].__getitem__, text))
        runs = shaping.runs(text, self._fonts[style.bold], shaping.starts_right_to_left(text))
        return style.size * sum(sum(shaping.advances(run)) for run in runs)

    def _unbroken(self, word: str, style: Style, room: float, tried: int = 0) -> Iterator[tuple[str, float]]:
        width = self.width(word, style)
        if width <= room or tried == len(_BREAKS):
            yield word, width
        else:
            for piece in _BREAKS[tried].findall(word):
                yield from self._unbroken(piece, style, room, tried + 1)

    def wrap(self, paragraph: str, style: Style, room: float) -> list[str]:
        """Lines that join to give the paragraph again. Only the spaces at a line's end may stick out."""
        if len(paragraph) < room and self.width(paragraph, style) <= room:
            return [paragraph]
        lines, used, space = [""], 0.0, self.width(" ", style)
        for word in words(paragraph):
            bare = word.rstrip(" ")
            for piece, size in self._unbroken(bare, style, room):
                if used + size > room and used:
                    lines.append("")
                    used = 0
                lines[-1] += piece
                used += size
            lines[-1] += word[len(bare) :]
            # After a shaped word, the spaces are in that word's font.
            shaped = not bare.isascii() and SHAPED.search(bare)
            used += self.width(word, style) - self.width(bare, style) if shaped else space * (len(word) - len(bare))
        return lines

    def lines(self, text: str, style: Style, room: float) -> Iterator[tuple[str, bool]]:
        """Each line of several paragraphs, with whether its paragraph runs from right to left."""
        for paragraph in text.split("\n"):
            backwards = not paragraph.isascii() and shaping.starts_right_to_left(paragraph)
            yield from ((line.rstrip(" "), backwards) for line in self.wrap(paragraph, style, room))

    def extents(self, line: str, style: Style, right_to_left: bool) -> Iterator[tuple[int, float]]:
        """Each character's index and width, from left to right."""
        if not (right_to_left or SHAPED.search(line)):
            yield from enumerate(style.size * self._advances[style.bold][each] for each in line)
            return
        for run in shaping.runs(line, self._fonts[style.bold], right_to_left):
            widths: Sequence[tuple[int, float]] = list(enumerate(shaping.advances(run), run.start))
            yield from ((index, style.size * width) for index, width in widths[:: -1 if run.level % 2 else 1])

    def draw(self, x: float, baseline: float, line: str, style: Style, right_to_left: bool = False) -> None:
        fonts = self._fonts[style.bold]
        self._pdf.text_color = COLOURS[style.colour]
        if not line:
            return
        if line.isascii() and not right_to_left:
            self._plain(x, baseline, line, fonts[" "], style)
        elif not (right_to_left or SHAPED.search(line)):
            for font, group in groupby(line, fonts.__getitem__):
                self._plain(x, baseline, text := "".join(group), font, style)
                x += self.width(text, style)
        else:
            for run in shaping.runs(line, fonts, right_to_left):
                self._shaped(x, baseline, run, style)
                x += style.size * sum(shaping.advances(run))

    def _plain(self, x: float, baseline: float, text: str, font: Font, style: Style) -> None:
        self._pdf.set_font(font.family, font.style, style.size)
        self._pdf.text(x, baseline, text)

    def _shaped(self, x: float, baseline: float, run: shaping.Run, style: Style) -> None:
        pdf, backwards = self._pdf, run.level % 2
        if not run.font.shaper:
            self._plain(x, baseline, run.text[::-1].translate(_MIRRORED) if backwards else run.text, run.font, style)
            return
        pdf.set_font(run.font.family, run.font.style, style.size)
        pdf.set_text_shaping(True, direction="rtl" if backwards else "ltr")
        pdf.set_xy(x, baseline - 0.8 * style.size)  # where a cell of this height has its baseline
        pdf.cell(h=style.size, text=run.text)
        pdf.set_text_shaping(False)
