"""Each character gets a font that has it, or else its code and a warning."""

import re

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection

from tests.render.reading import picture_of, text_of, words_of
from textgauge.render.blocks import Bars, Heading, Highlighted, Number, Series, Table
from textgauge.render.pdf import write_pdf

pytestmark = pytest.mark.usefixtures("poppler")


def made_font(name, characters, *, cff=0):
    """Its characters are black squares, and it has others, which are empty."""
    names = {ord(each): f"g{ord(each)}" for each in f"一丁{characters}"}
    order = [".notdef", *names.values()]
    builder = FontBuilder(1000, isTTF=not cff)
    builder.setupGlyphOrder(order)
    builder.setupCharacterMap(names)
    pens = {
        glyph: T2CharStringPen(None if cff == 2 else 1000, None, CFF2=cff == 2) if cff else TTGlyphPen(None)
        for glyph in order
    }
    for pen in (pens[names[ord(each)]] for each in characters):
        pen.moveTo((0, -200))
        for corner in ((0, 800), (1000, 800), (1000, -200)):
            pen.lineTo(corner)
        pen.closePath()
    if cff == 2:
        builder.setupCFF2({glyph: pen.getCharString() for glyph, pen in pens.items()})
    elif cff:
        builder.setupCFF(name.replace(" ", ""), {}, {glyph: pen.getCharString() for glyph, pen in pens.items()}, {})
    else:
        builder.setupGlyf({glyph: pen.glyph() for glyph, pen in pens.items()})
    builder.setupHorizontalMetrics(dict.fromkeys(order, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": name, "styleName": "Regular", "psName": name.replace(" ", "")})
    builder.setupOS2()
    builder.setupPost()
    return builder.font


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXTGAUGE_FONTS", str(tmp_path))
    return tmp_path


def everywhere(text):
    chart = Bars("", [text], [Series("", [Number(1)])])
    return write_pdf(text, [Heading(text), text, Highlighted("", text), Table("", [text], [[text]]), chart], [text])


def embedded(pdf):
    return set(re.findall(rb"/BaseFont ?/\w{6}\+(\w+(?:-Bold)?)", pdf.content))


@pytest.mark.usefixtures("system_fonts")
def test_accents_cyrillic_and_chinese():
    pdf = everywhere("Łódź Привет 你好")
    assert not pdf.warnings
    assert text_of(pdf.content).replace(" ", "").count("ŁódźПривет你好") == 8
    assert embedded(pdf) == {b"DejaVuSans", b"DejaVuSans-Bold", b"WenQuanYiMicroHei"}
    assert len(pdf.content) < 60_000


@pytest.mark.usefixtures("folder")
def test_without_fonts_latin_cyrillic_and_our_own_signs_still_work():
    pdf = everywhere("Café Я × † … ≤")
    assert not pdf.warnings
    assert text_of(pdf.content).count("Café Я × † … ≤") == 8


@pytest.mark.usefixtures("folder")
def test_a_character_without_a_font_is_shown_as_its_code():
    pdf = everywhere("a你កៃ")
    (warning,) = pdf.warnings
    assert "3 characters of the report: ក (U+1780), ៃ (U+17C3), 你 (U+4F60)." in warning
    assert "Install a font" in warning
    assert text_of(pdf.content).count("a[U+4F60][U+1780][U+17C3]") == 8
    assert "3 characters of the report: U+1780, U+17C3, U+4F60." in text_of(pdf.content)


@pytest.mark.usefixtures("system_fonts")
def test_an_accent_without_a_font_does_not_take_its_letter_along():
    pdf = write_pdf("ba\u1ab2d cafe\u0301", [])
    assert "1 character of the report" in pdf.warnings[0]
    assert text_of(pdf.content).startswith("ba[U+1AB2]d caf")


@pytest.mark.parametrize("cff", [0, 1, 2])
def test_any_font_that_has_a_character_draws_it(folder, cff):
    made_font("Unheard Of", "你好", cff=cff).save(folder / "unheard.OTF")
    pdf = write_pdf("x 好", [])
    ((_, left, top, right, bottom),) = (word for word in words_of(pdf.content)[0] if word[0] == "好")
    assert max(picture_of(pdf.content).getpixel(((left + right) // 2, (top + bottom) // 2))) < 60
    assert not pdf.warnings


def test_fonts_that_cannot_be_used_are_passed_over(folder):
    made_font("LastResort", "你").save(folder / "LastResort.ttf")
    broken = made_font("Broken", "你")
    del broken["hhea"]
    broken.save(folder / "b.ttf")
    (folder / "DejaVuSans.ttf").write_bytes(b"\0\1\0\0 not a font")
    (folder / "empty.ttc").touch()
    (folder / "gone.ttf").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    assert write_pdf("你", []).warnings
    made_font("Good", "你").save(folder / "the-last-to-be-tried.ttf")
    assert embedded(write_pdf("你", [])) == {b"Good", b"LibertinusSerif"}


@pytest.mark.parametrize(("text", "face"), [("骨", b"HanSC"), ("骨の", b"HanJP")])
def test_a_collection_gives_the_face_of_the_language(folder, text, face):
    collection = TTCollection()
    collection.fonts = [made_font(f"Han {region}", "骨の") for region in ("KR", "JP", "SC")]
    collection.save(folder / "han.ttc")
    assert embedded(write_pdf(text, [])) == {face, b"LibertinusSerif"}


def test_fontconfig_knows_of_other_folders(tmp_path, monkeypatch):
    rare = "\U000f1234"
    made_font("Elsewhere", rare).save(tmp_path / "elsewhere.ttf")
    (tmp_path / "fonts.conf").write_text(
        f"<fontconfig><dir>{tmp_path}</dir><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    monkeypatch.setenv("FONTCONFIG_FILE", str(tmp_path / "fonts.conf"))
    monkeypatch.delenv("TEXTGAUGE_FONTS", raising=False)
    assert b"Elsewhere" in embedded(write_pdf(rare, []))
