"""docs/reference/metrics.md, and the docstrings that it is made from."""

import pytest

from scripts import build_reference
from textgauge.core import registry
from textgauge.core.catalog import describe

NAMES = [entry.name for entry in registry.built_in().values()]


@pytest.mark.parametrize("name", NAMES)
def test_a_metric_documents_itself(name):
    metric = describe(name)
    assert [heading for heading in build_reference.REQUIRED if not metric.sections.get(heading)] == []
    assert [option.name for option in metric.options if not option.help] == []
    headings = [line for line in build_reference.PAGE.read_text("utf-8").splitlines() if line.startswith("### ")]
    assert sum(f"`{name}`" in heading for heading in headings) == 1


def test_a_metric_of_a_new_family_is_listed(monkeypatch):
    monkeypatch.delitem(build_reference._FAMILIES, "tools")
    page = build_reference.page()
    assert "\n## Tools\n" in page
    assert '<a id="tool_f1"></a>' in page
