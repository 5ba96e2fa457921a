"""What keeps the manual true, beside its examples."""

import re
import subprocess
import sys

import pytest

from tests.manual.samples import ROOT

DOCS = ROOT / "docs"


def test_the_generated_pages_are_current():
    """In a fresh process, as `make docs` writes them: what other tests have loaded can change their wording."""
    program = (
        "from scripts.build_docs import pages\n"
        "print([path.name for path, text in pages().items() if path.read_text('utf-8') != text])"
    )
    stale = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True)
    assert stale.strip() == "[]", "run: make docs"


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
