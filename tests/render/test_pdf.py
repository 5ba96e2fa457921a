"""Whatever a report holds is on the pages, inside the margins, and can be selected."""

import re
from itertools import combinations

import pytest

from tests.render.reading import pages_of, picture_of, text_of, words_of
from textgauge.render.blocks import Bars, Heading, Heatmap, Highlighted, Lines, Number, Series, Table
from textgauge.render.pdf import write_pdf

pytestmark = pytest.mark.usefixtures("poppler", "system_fonts")


def laid_out(*report, title="Title", warnings=()):
    """The words, once it is clear that none is outside the margins or on top of another."""
    pages = words_of(write_pdf(title, report, warnings).content)
    for page in pages:
        assert all(left > 41 and top > 35 and right < 555 and bottom < 820 for _, left, top, right, bottom in page)
        for one, other in combinations(page, 2):
            across, down = (min(one[k + 2], other[k + 2]) - max(one[k], other[k]) for k in (1, 2))
            assert across < 0.5 or down < 3, (one, other)
    return [[word[0] for word in page] for page in pages]


def joined(pages):
    return [word for page in pages for word in page]


def test_a_long_table_repeats_its_head_on_numbered_pages():
    rows = [[f"row{n}", Number(n / 200, True, (0, 1))] for n in range(130)]
    pages = pages_of(write_pdf("Title", [Table("Caption", ["name", "score"], rows, ["The note."])]).content)
    assert len(pages) == 3
    for number, page in enumerate(pages, 1):
        assert "name score" in page
        assert f"Page {number} of 3" in page
    assert re.findall(r"row(\d+) (\S+)", "\n".join(pages)) == [(str(n), f"{n / 2:.1f}") for n in range(130)]
    assert "The note." in pages[-1]


def test_a_wide_table_goes_on_below_with_its_names():
    rows = [[f"system{r}", *(Number(1000 * r + c, interval=(0, 1), digits=0) for c in range(45))] for r in (1, 2)]
    words = joined(laid_out(Table("", ["system", *(f"metric{c}" for c in range(45))], rows)))
    assert all(words.count(word) == 1 for c in range(45) for word in (f"metric{c}", f"{1000 + c}", f"{2000 + c}"))
    assert words.count("system2") == words.count("system") > 1


def test_a_cell_taller_than_a_page_is_whole():
    text = " ".join(f"word{n}" for n in range(1500))
    pages = laid_out(Table("", ["id", "text", "unbroken"], [[1, text, "§" * 700], [2, "end", ""]]))
    assert len(pages) > 1
    assert all("unbroken" in page for page in pages)
    assert [word for word in joined(pages) if word.startswith("word")] == text.split()
    assert "".join(joined(pages)).count("§") == 700


def test_long_texts_wrap_in_every_place():
    long = "§" * 400 + " 中文" * 50
    chart = Bars(long, ["a"], [Series("", [Number(1)])], notes=[long])
    blocks = [Heading(long), long, Highlighted(long, long, [(5, 450)]), Table(long, [long], [[long]], [long])]
    text = "".join(joined(laid_out(*blocks, chart, chart, title=long, warnings=[long])))
    assert (text.count("§"), text.count("中")) == (14 * 400, 14 * 50)


def test_a_chart_taller_than_a_page_goes_on_with_the_same_axis():
    pages = laid_out(Bars("Many", [f"row{n}" for n in range(120)], [Series("", [Number(n + 0.5) for n in range(120)])]))
    assert [word for word in joined(pages) if word.startswith("row")] == [f"row{n}" for n in range(120)]
    assert all("120" in page for page in pages)


def test_empty_blocks():
    blocks = [Table("t", [], []), Table("u", ["a", ""], []), Table("v", ["b"], [[None], [""], ["\n"], ["  "]]), ""]
    blocks += [Highlighted("h", ""), Bars("x", [], []), Lines("y", [], []), Heatmap("z", [], [], []), Heading("end")]
    assert {*"tuvabhxyz", "end"} <= set(joined(laid_out(*blocks)))


def test_a_heading_is_not_left_at_the_foot_of_a_page():
    for lines in range(52, 58):
        report = ["line\n" * lines, Heading("Heading"), Table("Caption", ["a"], [["cell"]])]
        (page,) = (page for page in pages_of(write_pdf("Title", report).content) if "Heading" in page)
        assert "cell" in page


def test_text_stays_text():
    text = "{nb} **a** __b__ (c\\) Tj ET <b> #panic() $x$ @a \x1b\u202e\ud800"
    pdf = write_pdf(text, [text, Table("", ["a"], [[text]]), Highlighted("", text)], [text])
    assert text_of(pdf.content).count(r"{nb} **a** __b__ (c\) Tj ET <b> #panic() $x$ @a \x1b\u202e\ud800") == 5
    assert not pdf.warnings


@pytest.mark.parametrize(
    ("text", "marked"),
    [("plain\tother\r\nsecond match end", "match"), ("один 中文 два три", "два"), ("שלום abc עולם 12 עוד", "12")],
)
def test_the_highlight_is_behind_the_match(text, marked):
    start = text.index(marked)
    content = write_pdf("", [Highlighted("", text, [(start, start + len(marked))])]).content
    ((_, left, top, right, bottom),) = (word for word in words_of(content)[0] if word[0] == marked)
    picture = picture_of(content)
    green = [(x, y) for x in range(595) for y in range(200) if picture.getpixel((x, y)) == (0xD3, 0xF2, 0xDD)]
    xs, ys = zip(*green, strict=True)
    assert (min(xs), max(xs) + 1, min(ys), max(ys)) == pytest.approx((left, right, top, bottom), abs=2.5)


def test_right_to_left_text_is_in_order_and_joined():
    def words(text):
        return sorted(words_of(write_pdf("", [Highlighted("", text)]).content)[0], key=lambda word: word[1])

    def width(text):
        return next(right - left for word, left, _, right, _ in words(text) if "ب" in word)

    assert [word for word, *_ in words("א x1 ב x2 ג") if word[0] in "אבגx"] == ["ג", "x2", "ב", "x1", "א"]
    assert width("بببببب") < 3 * width("ب")  # a joined letter is a third as wide


def test_a_chart_is_vectors_in_the_pages_colours():
    content = write_pdf("", [Bars("", ["a", "b"], [Series("", [Number(1), Number(0.5)])])]).content
    assert b"/Subtype /Image" not in content
    picture = picture_of(content)
    lengths = {sum(picture.getpixel((x, y)) == (0x3B, 0x78, 0xDD) for x in range(595)) for y in range(200)}
    assert sorted(lengths)[-1] == pytest.approx(2 * sorted(lengths - {0})[0], abs=3)
