"""The manual's shell examples, page by page and in order. Its Python examples run as doctests."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from tests.manual.samples import ROOT, furnish
from tests.web.server import Server
from textgauge.cli.main import _app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_SMALL_MODELS = {
    "openai:NAME": "python:tests.judge.scripted:fair",
    "$MODEL": "python:evaluation/app.py:answer",
    "bertscore": "bertscore:model=distilbert/distilbert-base-uncased",
}
# These start or need a server or a chat model, as their own tests do. Here they only have to parse.
_ONLY_PARSED = re.compile(r"textgauge serve|http://|hf:|--write-batch")


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.S)
    lines = (line for block in blocks for line in re.split(r"\n(?=\S)", block.replace("\\\n", "")))
    return [line for line in lines if re.match(r"(.*\| )?textgauge |curl |cp ", line)]


def check_parses(words):
    command = typer.main.get_command(_app(words[1:2])).commands[words[1]]
    command.make_context(words[1], words[2:])


def run_line(line, cli):
    words = [_SMALL_MODELS.get(word, word) for word in shlex.split(line, comments=True)]
    stdin = b""
    if "|" in words:  # after echo, or after some program that reads a file and prints as many lines
        before, words = words[: words.index("|")], words[words.index("|") + 1 :]
        stdin = f"{before[-1]}\n".encode() if before[0] == "echo" else Path(before[-1]).read_bytes()
    if _ONLY_PARSED.search(line) or "--scheduler" in words:
        return check_parses(words)
    outcome = cli(*("-o" if word == ">" else word for word in words[1:]), stdin=stdin)
    assert outcome.status == ("exits with 1" in line), f"{line}\n{outcome.err}"
    return None


def run_curl(line, folder):
    server = Server(folder)
    try:
        line = line.replace("curl http://127.0.0.1:8000", f"curl --fail-with-body --noproxy '*' {server.url}")
        assert server.url in line
        line = line.replace("$TOKEN", server.token)
        subprocess.run(["bash", "-c", line], check=True)
    finally:
        server.kill()


def anchors(text):
    headings = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"^#+ (.*)", text, re.M)]
    return headings + re.findall(r'<a id="(.*?)">', text)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, cli, tmp_path):
    furnish(tmp_path)
    if page.name == "reports.md":
        cli("feedback", "import", "examples/feedback.csv")
    for line in commands(page):
        if line.startswith("curl"):
            run_curl(line, tmp_path)
        elif line.startswith("cp"):
            subprocess.run(["bash", "-c", line], check=True)
        else:
            run_line(line, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target.read_text()), f"{path}#{anchor}"
