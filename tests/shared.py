"""The public data beside the checkout. Tests that read it skip where it is absent."""

import csv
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


def e2e(system):
    """One system's outputs in the E2E challenge, and each one's references."""

    def rows(name, **dialect):
        with gzip.open(shared_path(f"generation/e2e/{name}.gz"), "rt", encoding="utf-8", newline="") as file:
            return list(csv.reader(file, **dialect))[1:]

    references = {}
    for meaning, text in rows("references.csv"):
        references.setdefault(meaning, []).append(text)
    outputs = rows(f"{system}.segscores.tsv" if system == "tnt-sys1" else f"{system}.tsv", delimiter="\t")
    return [row[1] for row in outputs], [references[row[0]] for row in outputs]
