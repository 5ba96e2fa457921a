import pytest

from textgauge.core.response import ResponseMetric


@pytest.fixture(autouse=True)
def questions_and_passages(monkeypatch):
    """The invariants pass only predictions and references, so the references stand in for the other columns."""
    check = ResponseMetric.check

    def filled(self, examples, **options):
        for column in ("inputs", "contexts"):
            if getattr(examples, column) is None:
                object.__setattr__(examples, column, examples.references)
        check(self, examples, **options)

    monkeypatch.setattr(ResponseMetric, "check", filled)
