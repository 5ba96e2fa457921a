"""Small suites, and the ways that tests run them."""

import json
from pathlib import Path

import textgauge as tg


def shouting(count, **suite):
    """A suite that a model passes by answering in capitals."""
    cases = [{"id": f"c{number}", "input": f"q{number}", "expected": f"Q{number}"} for number in range(count)]
    return {"test_suite": "s", "test_cases": cases, **suite}


def failing(*numbers):
    """A model for `shouting` that gets these cases wrong."""
    return lambda prompt: "wrong" if int(prompt[1:]) in numbers else prompt.upper()


def record(output, **case):
    """The record of one case whose model gives `output`."""
    return tg.run_suite({"test_cases": [{"id": 1, "input": "q", **case}]}, lambda prompt: output).cases[0]


def runs(results="results"):
    return sorted(path for path in Path(results).glob("*") if path.is_dir())


def stored_cases(folder):
    return [json.loads(line) for line in (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()]
