"""No format drops part of a result: each figure of a command's report is looked for in every format."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from typer.main import get_command

from tests.render.commands import COMMANDS, TEXTS
from tests.render.reading import pages_of, text_of
from textgauge.cli.main import _app
from textgauge.cli.output import Destination
from textgauge.render.blocks import Bars, Heatmap, Lines, Number, Table

MORE = [
    "compare texts.jsonl --systems model --by topic -m rouge1 -m bleu",
    "score texts.jsonl --systems model --task summarization",
    "calculate 'a dog sat' 'the cat' -r 'the cat sat' -r 'a cat lay down here' --average micro",
    "explain -m bleu 'the cat sat on a mat' 'a cat sat on the mat' 'the cat lay'",
    "explain -m ndcg@3 d7|d2|d9 d2|d4",
    "ratings rank three.csv",
    "judge pairwise three.csv",
    "judge grade answers.jsonl --model python:same:reply --by topic",
    "judge test judged.jsonl --assert 'is polite' --model python:strict:reply",
    "diff base.json other.json",
    "feedback report --recent 2d --until 2026-03-06",
]


def figures(report):
    """Each number, with the title of its table or chart."""
    for block in report:
        if isinstance(block, Table):
            cells = [cell for row in block.rows for cell in row]
        elif isinstance(block, Bars | Lines):
            cells = [number for series in block.series for number in series.values]
        elif isinstance(block, Heatmap):
            cells = [count for row in block.counts for count in row]
        else:
            continue
        for cell in cells:
            number = Number(cell, digits=0) if isinstance(cell, int) else cell
            if isinstance(number, Number) and number.value is not None and not number.is_bound:
                yield block.title, number


def numbers_in(text):
    return {round(float(found), 9) for found in re.findall(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?", text)}


@pytest.fixture
def sent(monkeypatch):
    """What a command hands over to be written, so that it need not run again for each format."""
    parts, send = {}, Destination.send
    monkeypatch.setattr(Destination, "send", lambda self, **given: parts.update(given))

    def written(suffix):
        send(Destination(path=f"out.{suffix}"), **parts)
        content = Path(f"out.{suffix}").read_bytes()
        return text_of(content) if suffix == "pdf" else content.decode()

    return parts, written


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("command", [*COMMANDS, *MORE])
def test_every_figure_is_in_every_format(cli, sent, command):
    parts, written = sent
    outcome = cli(*shlex.split(command))
    assert parts, outcome.err
    wanted = list(figures(parts["report"]()))
    assert wanted
    dropped = set()
    for suffix in ("txt", "md", "tex", "html", "pdf"):
        shown = numbers_in(
            re.sub(r"<style.*</style>|</?[a-z][^<>]*>|\$", lambda x: " " * (x[0] != "$"), written(suffix), flags=re.S)
        )
        spelled = ((title, numbers_in(f"{x.figure(None)} {x.range(None)}")) for title, x in wanted)
        dropped |= {(suffix, title) for title, values in spelled if not values <= shown}
    for suffix in ("csv", "json"):
        held = numbers_in(written(suffix))
        exact = ((title, {round(end, 9) for end in (x.value, *(x.interval or ()))}) for title, x in wanted)
        dropped |= {(suffix, title) for title, values in exact if not values <= held}
    assert not dropped, sorted(dropped)


def test_each_command_with_figures_is_checked():
    def names(group, prefix=""):
        for name, command in group.commands.items():
            if hasattr(command, "commands"):
                yield from names(command, f"{name} ")
            elif any("latex" in getattr(parameter.type, "choices", ()) for parameter in command.params):
                yield prefix + name

    unchecked = {
        name for name in names(get_command(_app([]))) if not any(x.startswith(f"{name} ") for x in [*COMMANDS, *MORE])
    }
    receipts = {"feedback import", "feedback declare", "feedback delete", "ratings import"}
    assert unchecked == {*receipts, "metrics", "ratings list", "ratings rubric"}


@pytest.mark.usefixtures("files")
def test_the_main_chart_alone(cli):
    for destination in ("-o a.svg", "-o a.png", "-f chart-pdf -o a.pdf"):
        outcome = cli("compare", *TEXTS.split(), *destination.split())
        assert (outcome.status, outcome.out) == (0, "")
        assert 'the first of 3 charts, "chrf by system"' in outcome.err
    svg = ElementTree.parse("a.svg").getroot()
    assert {"chrf by system", "75.2", "89.9"} <= set(svg.itertext())
    assert "sans-serif" in svg.get("font-family")
    assert all(shape.get("fill") and not shape.get("class") for shape in svg[1:])
    with Image.open("a.png") as picture:
        assert picture.width == pytest.approx(600 * 8.4 / 2.54, rel=0.01)
        assert (0x3B, 0x78, 0xDD) in {colour for _, colour in picture.convert("RGB").getcolors(1 << 24)}
    (page,) = pages_of(Path("a.pdf").read_bytes())
    assert page.startswith("chrf by system")
    assert "verdict" not in page


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (f"score absent.txt -o out.{x}", f"cannot be written as .{x.lower()}")
            for x in ("JPG", "xls", "yaml", "eps")
        ),
        ("score absent.txt -f table -o out.png", "--format table does not write a .png file"),
        ("score absent.txt -f png -o out.pdf", "--format png does not write a .pdf file"),
        ("feedback import absent.csv -o out.svg", "this result has no chart"),
        ("explain cat cat -o out.png", "this result has no chart"),
        ("run suite.json --model python:same:reply --dry-run -o out.svg", "this result has no chart"),
    ],
)
def test_a_file_holds_what_its_name_says(cli, write, command, cause):
    write("suite.json", '{"test_cases": [{"id": 1, "input": "a", "expected": "b"}]}')
    write("same.py", ["reply = str"])
    outcome = cli(*command.split())
    assert (outcome.status, list(Path().glob("out.*"))) == (2, [])
    assert cause in outcome.err
