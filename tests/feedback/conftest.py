import pytest

import textgauge as tg


@pytest.fixture(autouse=True)
def _default_store(monkeypatch):
    monkeypatch.delenv("TEXTGAUGE_STORE", raising=False)


@pytest.fixture
def log(tmp_path):
    """The store that the command line uses too."""
    return tg.FeedbackLog(tmp_path / "textgauge.db")


@pytest.fixture
def load(cli, write):
    """Import these events, which must all be good."""

    def call(events, *options):
        return cli("feedback", "import", write("events.jsonl", events), "--format", "json", *options).json

    return call
