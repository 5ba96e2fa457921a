"""Every format carries the signatures, and users' text stays text in all of them."""

import csv
import io
import re

import pytest

import textgauge as tg
from textgauge.render.blocks import Highlighted, Number
from textgauge.render.terminal import Terminal

HOSTILE = "=A1|*x*_y_ [l](u) <b>\\input{f} 5% $&#^~\x1b[31m\u202e"
REFERENCES = [f"item {n} of the long list" for n in range(40)]


@pytest.fixture
def long_file(write):
    rows = [{"id": n, "model": "base_1", "output": f"the {HOSTILE}", "gold": text} for n, text in enumerate(REFERENCES)]
    rows += [{"id": n, "model": HOSTILE, "output": text[n % 9 :], "gold": text} for n, text in enumerate(REFERENCES)]
    return [
        write("a.jsonl", [row | {"topic": HOSTILE} for row in rows]),
        "--systems",
        "model",
        "--by",
        "topic",
        "-m",
        "chrf",
    ]


@pytest.mark.parametrize("command", ["score", "compare"])
def test_csv(cli, long_file, command):
    rows = list(csv.DictReader(io.StringIO(cli(command, *long_file, "-f", "csv").out)))
    expected = tg.score("chrf", [text[n % 9 :] for n, text in enumerate(REFERENCES)], REFERENCES)
    (row,) = (row for row in rows if row["system"] == f"'{HOSTILE}" and not row["slice"])
    assert (float(row["value"]), float(row["low"]), row["signature"]) == (
        expected.value,
        expected.interval()[0],
        expected.signature,
    )
    assert not [cell for row in rows for cell in row.values() if cell.startswith("=")]


@pytest.mark.parametrize("command", ["score", "compare"])
def test_the_terminal(cli, long_file, command):
    outcome = cli(command, *long_file)
    assert not re.search("[\x1b\u202e]", outcome.out + outcome.err)
    assert r"<b>\input{f} 5% $&#^~\x1b[31m\u202e" in outcome.out
    assert "chrf:char_order=6" in outcome.out


@pytest.mark.parametrize("command", ["score", "compare"])
def test_markdown(cli, long_file, command):
    from markdown_it import MarkdownIt

    html = MarkdownIt().enable("table").render(cli(command, *long_file, "-f", "markdown").out)
    assert r"<td>=A1|*x*_y_ [l](u) &lt;b&gt;\input{f} 5% $&amp;#^~\x1b[31m\u202e</td>" in html
    assert not re.search("<(a|b|em)[ >]", html)
    assert tg.score("chrf", ["a"], ["a"]).signature in html


def test_latex_is_a_table_for_a_paper(cli, long_file):
    text = cli("compare", *long_file, "-f", "latex", "--digits", "2").out
    body = text.partition("\\midrule\n")[2].partition("\n\\bottomrule")[0].split("\n")
    assert [len(re.findall(r"(?<!\\)&", row)) for row in body] == [1, 1]
    assert body[0].startswith(r"base\_1 & ")
    assert re.search(r"& \\textbf\{\d+\.\d\d\}\\rlap\{\$\^\{\\scriptscriptstyle \\bigtriangleup\}\$\}", body[1])
    assert r"\textbackslash{}input\{f\} 5\% \$\&\#" in body[1]
    assert (r"\caption{By topic}" in text, r"chrf:char\_order=6" in text, text.isascii()) == (True, True, True)


def test_compare_ends_with_a_plain_sentence(cli, long_file):
    assert " is better than base_1 on chrf: " in cli("compare", *long_file).out.splitlines()[-1]
    assert "base_1 is worse than" in cli("compare", *long_file, "--baseline", HOSTILE).out.splitlines()[-1]


def test_explain_marks_both_texts(cli):
    output = cli("explain", "-m", "rouge2", "the \x1b cat sat down", "a cat sat", "sat down").out
    assert "prediction: the \\x1b ⟦cat sat⟧ down\nreference:  a ⟦cat sat⟧" in output
    assert "F = the best over the references = max(0.4, 0.5) = 0.5000" in output
    assert cli("explain", "-m", "bleu", "a b", "a c", "-f", "json").json["matches"][0]["prediction"] == [[0, 1]]
    assert "\x1b[1;4;32mcat\x1b[0m" in Terminal(colour=True).write([Highlighted("text", "a cat", [(2, 5)])])


def test_wide_characters_keep_the_columns_straight(cli, write):
    rows = [{"output": "a", "gold": "a", "topic": topic} for topic in ("新闻", "news")]
    table = cli("score", write("a.jsonl", rows), "--by", "topic", "-m", "rouge1").out
    assert table.endswith("news   1   100.0\n新闻   1   100.0\n")


def test_a_half_rounds_away_from_zero_whatever_floating_point_made_of_it():
    shares = [0.4375, 0.43749999999999994, 0.1875, 0.0625, -0.0625, 0.1245, 0.43749, -0.0004]
    figures = [Number(share, percent=True).figure(None) for share in shares]
    assert figures == ["43.8", "43.8", "18.8", "6.3", "-6.3", "12.5", "43.7", "0.0"]
