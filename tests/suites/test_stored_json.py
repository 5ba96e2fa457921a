"""A run's files are strict JSON, whichever of the two writers takes a value."""

import json
import math

import numpy as np
import pytest

import textgauge as tg
from textgauge.suites.stored import write_document


def strictly(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([math.nan, math.inf, -math.inf], [None, "Infinity", "-Infinity"]),
        ([np.int64(3), np.float32(0.5), np.array([1, 2]), np.True_], [3, 0.5, [1, 2], True]),
        (np.float64("nan"), None),
        ((1.0, 1e-7, 0.1 + 0.2, 10**30), [1.0, 1e-7, 0.1 + 0.2, 10**30]),
        ({1: "NaN", "é": "\ud800"}, {"1": "NaN", "é": "\ud800"}),
    ],
)
def test_a_document_holds_each_value(tmp_path, value, expected):
    write_document(tmp_path / "a.json", {"value": value})
    assert repr(strictly((tmp_path / "a.json").read_bytes())) == repr({"value": expected})


@pytest.mark.parametrize("text", ["a\x85b\u2028c\u2029d\ne", "é\ud800\u2028", "NaN\u2028"])
def test_a_case_takes_one_line(tmp_path, text):
    tg.run_suite([{"id": "a", "input": "x", "expected": "y"}], lambda prompt: text, results=tmp_path / "runs")
    (line,) = next(tmp_path.glob("runs/*/cases.jsonl")).read_text("utf-8").splitlines()
    assert strictly(line)["actual"] == text
