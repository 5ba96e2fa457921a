"""The part of a font that one document needs, in a form that the PDF library embeds correctly."""

import io
from typing import Any

import uharfbuzz as hb
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

_OUTLINES = {"glyf", "CFF ", "CFF2", "CBDT"}
_PICTURES = {"sbix", "SVG ", "COLR"}  # such a font's outlines may be empty
_NO_EMBEDDING = 2  # the licence's bit in the OS/2 table
_REGULAR = 400
_MOST_BITMAPS = 250  # colour emoji are embedded with one byte for each


def _can_embed(face: Any) -> bool:
    tables = set(face.table_tags)
    if not tables & _OUTLINES or tables & _PICTURES or "OS/2" not in tables:
        return False
    return int.from_bytes(face.reference_table("OS/2").data[8:10]) & 0xF != _NO_EMBEDDING


def _as_truetype(font: TTFont) -> bytes:
    outlines, glyphs = font.getGlyphSet(), {}
    for name in font.getGlyphOrder():
        pen = TTGlyphPen(None)
        outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
        glyphs[name] = pen.glyph()
    for table in {"CFF ", "CFF2", "VORG"} & set(font.keys()):
        del font[table]
    builder = FontBuilder(font=font)
    font.sfntVersion, builder.isTTF = "\0\1\0\0", True
    builder.setupGlyf(glyphs)
    builder.setupMaxp()
    # A TrueType glyph is placed by its left bearing.
    builder.setupHorizontalMetrics({name: (font["hmtx"][name][0], font["glyf"][name].xMin) for name in glyphs})
    font.save(saved := io.BytesIO())
    return saved.getvalue()


def subset(face: Any, wanted: Any) -> bytes | None:
    """None for a font that cannot be embedded. The PDF library's own subsetting takes seconds on a Chinese font."""
    if not _can_embed(face):
        return None
    request = hb.SubsetInput()
    request.unicode_set.update(wanted)
    request.pin_all_axes_to_default(face)
    request.pin_axis_location(face, "wght", _REGULAR)  # a variable font's default may be its thinnest
    data: bytes = hb.subset(face, request).blob.data
    font = TTFont(io.BytesIO(data))
    if "CBDT" in font and font["maxp"].numGlyphs > _MOST_BITMAPS:
        return None
    # Of PostScript outlines, the library knows only those keyed by CID, and would declare others to be TrueType.
    if "CFF2" in font or ("CFF " in font and not hasattr(font["CFF "].cff.topDictIndex[0], "ROS")):
        return _as_truetype(font)
    return data
