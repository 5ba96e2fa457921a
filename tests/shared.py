"""The public data beside the checkout. Tests that read it skip where it is absent."""

import gzip
import json
import os
from pathlib import Path

import pytest

NO_DATA = "no public data at"
_DATA = Path(os.environ.get("TEXTGAUGE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def shared_path(path=""):
    """The only way to the data, so no test can forget to skip. Call it inside a test: elsewhere it is an error."""
    if not _DATA.is_dir():
        pytest.skip(f"{NO_DATA} {_DATA}")
    return _DATA / path


def lines(path):
    content = shared_path(path).read_bytes()
    return (gzip.decompress(content) if str(path).endswith(".gz") else content).decode().removesuffix("\n").split("\n")


def records(path):
    return [json.loads(line) for line in lines(path)]


def summaries(name):
    """The predictions of one summarisation set, and each one's references."""
    rows = records(f"summarization/{name}.jsonl")
    return [row["prediction"] for row in rows], [row["references"] for row in rows]
