"""No format drops part of a result: each figure of a command's report is looked for in every format."""

import re
import shlex
from pathlib import Path

import pytest

from tests.render.commands import COMMANDS
from tests.render.reading import text_of
from textgauge.cli.output import Destination
from textgauge.render.blocks import Bars, Heatmap, Lines, Number, Table

pytestmark = pytest.mark.usefixtures("files")

MORE = [
    "compare texts.jsonl --systems model --by topic -m rouge1 -m bleu",
    "score texts.jsonl --systems model --task summarization",
    "calculate 'a dog sat' 'the cat' -r 'the cat sat' -r 'a cat lay down here' --average micro",
    "explain -m bleu 'the cat sat on a mat' 'a cat sat on the mat' 'the cat lay'",
    "explain -m ndcg@3 d7|d2|d9 d2|d4",
    "ratings rank three.csv",
    "judge pairwise three.csv",
    "judge grade answers.jsonl --model python:same:reply --by topic",
    "diff base.json other.json",
    "feedback report --window 2d",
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


@pytest.mark.parametrize("command", [*COMMANDS, *MORE])
def test_every_figure_is_in_every_format(cli, sent, command):
    parts, written = sent
    outcome = cli(*shlex.split(command))
    assert parts, outcome.err
    wanted = list(figures(parts["report"]()))
    assert wanted
    dropped = set()
    for suffix in ("txt", "md", "tex", "html", "pdf"):
        shown = numbers_in(re.sub(r"<style.*</style>|</?[a-z][^<>]*>|\$", lambda x: " " * (x[0] != "$"), written(suffix), flags=re.S))
        dropped |= {(suffix, title) for title, x in wanted if not numbers_in(x.figure(None)) <= shown}
    for suffix in ("csv", "json"):
        held = numbers_in(written(suffix))
        exact = ((title, {round(end, 9) for end in (x.value, *(x.interval or ()))}) for title, x in wanted)
        dropped |= {(suffix, title) for title, values in exact if not values <= held}
    assert not dropped, sorted(dropped)
