"""Choose a font for each character of a document, and embed just the part of it that is needed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex
import uharfbuzz as hb
from fpdf import FPDF
from fpdf.fonts import CORE_FONTS_CHARWIDTHS

from textgauge.render.pdf.font_files import TEXT_FONTS, configured_font_files, font_files, plain_name
from textgauge.render.pdf.subsets import subset

# Text with any of these cannot be set one character after another, from left to right.
SHAPED = regex.compile(
    r"[\p{M}\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Emoji_Modifier}\p{Regional_Indicator}"
    r"\u0600-\u109f\u1100-\u11ff\u1780-\u18af\u200c\u200d]"
)
_CORE_ENCODING = "cp1252"


@dataclass(frozen=True, eq=False)
class Font:
    family: str  # as the PDF library knows it
    style: str
    advances: Mapping[str, float]  # in ems, for each character that it has
    shaper: Any = None


def _core_font(style: str) -> Font:
    """Helvetica, which every PDF reader has."""
    widths = CORE_FONTS_CHARWIDTHS[f"helvetica{style}"]
    letters = {code: bytes([code]).decode(_CORE_ENCODING, "ignore") for code in range(32, 256) if code != 127}
    return Font("helvetica", style, {letter: widths[chr(code)] / 1000 for code, letter in letters.items() if letter})


def _faces(path: Path, region: str) -> list[Any]:
    """The faces in a file. A collection may draw Han characters in the way of each region."""
    try:
        blob = hb.Blob.from_file_path(str(path))
    except (hb.HarfBuzzError, UnicodeError):
        return []
    faces = [hb.Face(blob, index) for index in range(hb.Face(blob).count)]
    return sorted(faces, key=lambda face: not (face.get_name(hb.OTNameIdPredefined.FONT_FAMILY) or "").endswith(region))


def _region(characters: str) -> str:
    """Kana or Hangul among the Han characters tell the language."""
    return (
        "JP" if regex.search(r"\p{Hiragana}", characters) else "KR" if regex.search(r"\p{Hangul}", characters) else "SC"
    )


class Fonts:
    """`regular` and `bold` give each character's font, and `missing` has those that no font shows."""

    def __init__(self, pdf: FPDF, characters: set[str], folder: Path) -> None:
        pdf.core_fonts_encoding = _CORE_ENCODING
        self._pdf, self._folder, self._embedded = pdf, folder, 0
        self._wanted = hb.Set(set(map(ord, characters)))
        self._region = _region("".join(characters))
        files = font_files()
        self.text, self.text_bold = self._text_fonts(files)
        self.regular = dict.fromkeys(self.text.advances, self.text)
        self.missing = characters - self.regular.keys()
        if self.missing:
            self._fall_back(files)
        if self.missing:
            tried = set(files)
            self._fall_back([path for path in configured_font_files() if path not in tried])
        self.bold = self.regular | dict.fromkeys(self.text_bold.advances.keys() & self.text.advances, self.text_bold)

    def _text_fonts(self, files: list[Path]) -> tuple[Font, Font]:
        named = {plain_name(path): path for path in reversed(files)}

        def load(names: str) -> Iterator[Font]:
            faces = (face for name in names.split() if name in named for face in _faces(named[name], self._region))
            fonts = filter(None, map(self._embed, faces))
            return (font for font in fonts if all(chr(code) in font.advances for code in range(32, 127)))

        for regular, bold in TEXT_FONTS.items():
            if font := next(load(regular), None):
                return font, next(load(bold), font)
        return _core_font(""), _core_font("B")

    def _fall_back(self, files: list[Path]) -> None:
        needed = hb.Set(set(map(ord, self.missing)))
        for face in (face for path in files for face in _faces(path, self._region)):
            offered = face.unicodes
            offered.intersection_update(needed)
            if offered and (font := self._embed(face)):
                self.regular |= dict.fromkeys(self.missing & font.advances.keys(), font)
                self.missing -= font.advances.keys()
                if not self.missing:
                    return
                needed = hb.Set(set(map(ord, self.missing)))

    def _embed(self, face: Any) -> Font | None:
        self._embedded += 1
        family = f"font{self._embedded}"
        try:
            if not (data := subset(face, self._wanted)):
                return None
            (path := self._folder / f"{family}.otf").write_bytes(data)
            self._pdf.add_font(family, fname=path)
        except Exception:  # a damaged font can fail in any way, and another may have the characters
            return None
        small = hb.Face(data)
        shaper, bitmaps = hb.Font(small), "CBDT" in face.table_tags  # an emoji font's space and digits are not for text
        glyphs = {chr(code): shaper.get_nominal_glyph(code) for code in small.unicodes if not bitmaps or code > 127}
        if "morx" in face.table_tags and "GSUB" not in face.table_tags:  # Apple's shaping does not survive the cut
            glyphs = {character: glyph for character, glyph in glyphs.items() if not SHAPED.match(character)}
        advances = {character: shaper.get_glyph_h_advance(glyph) / small.upem for character, glyph in glyphs.items()}
        return Font(family, "", advances, shaper)
