"""The public data beside the checkout. Tests that read it skip where it is absent."""

import json
import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("TEXTGAUGE_DATA", Path(__file__).parents[2] / "shared" / "data"))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no public data at {DATA}")


def lines(path):
    return (DATA / path).read_bytes().decode().removesuffix("\n").split("\n")


def records(path):
    return [json.loads(line) for line in lines(path)]


def summaries(name):
    """The predictions of one summarisation set, and each one's references."""
    rows = records(f"summarization/{name}.jsonl")
    return [row["prediction"] for row in rows], [row["references"] for row in rows]
