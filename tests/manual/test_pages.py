"""What keeps the manual true, beside its examples."""

import re

import pytest

from scripts import build_docs
from tests.manual.samples import ROOT

DOCS = ROOT / "docs"


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in build_docs.pages().items() if path.read_text("utf-8") != text]
    assert stale == [], "run: make docs"


def test_the_index_links_every_page():
    linked = set(re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text("utf-8")))
    assert {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")} - linked == {"README.md"}


def test_the_code_names_only_pages_that_exist():
    folders = ("src", "scripts", "tests", "benchmarks")
    texts = (path.read_text("utf-8") for folder in folders for path in (ROOT / folder).rglob("*.py"))
    named = {name for text in texts for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize(
    ("guide", "file"),
    [("prompt-in-ci", "support/suite"), ("choose-a-model", "support/textgauge"), ("agent", "agent/suite")],
)
def test_a_guide_quotes_the_file_that_ships(guide, file):
    shipped = (ROOT / f"examples/{file}.yaml").read_text("utf-8")
    assert f"```yaml\n{shipped}```" in (DOCS / f"guides/{guide}.md").read_text("utf-8")
