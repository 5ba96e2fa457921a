"""The manual's shell examples, page by page and in order. Its Python examples run as doctests."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from tests.manual.samples import ROOT, furnish
from tests.web.server import Server
from textgauge.cli.main import _app

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_SMALL_MODELS = {
    "openai:NAME": "python:tests.judge.scripted:fair",
    "bertscore": "bertscore:model=distilbert/distilbert-base-uncased",
}
# These start or need a server or a chat model, as their own tests do. Here they only have to parse.
_ONLY_PARSED = re.compile(r"textgauge serve|http://|hf:|--write-batch")


def examples(page):
    """Each shell block's commands, and the output that the page shows below it."""
    blocks = re.findall(r"```sh\n(.*?)```(?:\n\n```text\n(.*?)```)?", page.read_text("utf-8"), re.S)
    found = []
    for block, shown in blocks:
        lines = re.split(r"\n(?=\S)", block.replace("\\\n", ""))
        if commands := [line for line in lines if re.match(r"(.*\| )?textgauge |curl |cp ", line)]:
            found.append((commands, shown))
    return found


def check_shown(shown, printed):
    """The page's lines are in the output, in order. "..." stands for any text."""
    pattern = ".*".join(re.escape(piece.strip()) for piece in shown.split("..."))
    assert re.search(pattern, printed, re.S), f"{shown}\nis not in\n{printed}"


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
    return outcome.out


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


def page_name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=page_name)
def test_the_examples_run_and_print_what_the_page_shows(page, cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("results"))
    if "reference" in page.relative_to(ROOT).parts:  # the README and the guides get only the files that ship
        furnish(tmp_path)
    for commands, shown in examples(page):
        for line in commands:
            if line.startswith("curl"):
                run_curl(line, tmp_path)
            elif line.startswith("cp"):
                subprocess.run(["bash", "-c", line], check=True)
            else:
                printed = run_line(line, cli)
        if shown:
            check_shown(shown, printed)


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(target.read_text()), f"{path}#{anchor}"
