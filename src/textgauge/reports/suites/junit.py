"""A run as JUnit XML, which CI services show case by case."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from textgauge.models.chat import as_text
from textgauge.render.escaping import printable
from textgauge.suites.results import Outcome, Record, outcomes_of

_NOT_XML = re.compile("[\ufffe\uffff]")


def _text(value: Any) -> str:
    return _NOT_XML.sub("\ufffd", printable(as_text(value)))


def _counts(figures: Mapping[str, Any], outcomes: Iterable[Outcome]) -> dict[str, str]:
    counts = {"tests": figures["total"], "failures": figures["failed"], "errors": figures["errors"]}
    return {name: str(count) for name, count in counts.items()} | {"time": f"{sum(map(_seconds, outcomes)):.3f}"}


def _seconds(outcome: Outcome) -> float:
    return sum(record["latency"] or 0.0 for record in outcome.records)


def _add_case(suite: Element, outcome: Outcome) -> None:
    record = outcome.example
    names = {"classname": _text(record["suite"]), "name": _text(record["id"]), "time": f"{_seconds(outcome):.3f}"}
    case = SubElement(suite, "testcase", names)
    if outcome.status != "passed":
        flaky = f"flaky, {outcome.passes} of {len(outcome.records)} passed: " if outcome.flaky else ""
        fault = SubElement(case, "failure" if outcome.status == "failed" else "error")
        fault.set("message", _text(flaky + record["reason"]))
        shown = [name for name in ("input", "expected", "actual") if record[name] is not None]
        fault.text = "\n".join(f"{name}: {_text(record[name])}" for name in shown)


def write_junit(report: Mapping[str, Any], records: Iterable[Record]) -> str:
    outcomes = outcomes_of(records)
    root = Element("testsuites", {"name": "textgauge", **_counts(report["overall"], outcomes.values())})
    for name, figures in report["summary"].items():
        own = [outcome for (suite, _), outcome in outcomes.items() if suite == name]
        when = {"skipped": "0", "timestamp": report["timestamp"].removesuffix("Z")}
        suite = SubElement(root, "testsuite", {"name": _text(name), **_counts(figures, own), **when})
        properties = SubElement(suite, "properties")
        for key in ("prompt_version", "model"):
            SubElement(properties, "property", name=key, value=_text(report[key] or ""))
        for outcome in own:
            _add_case(suite, outcome)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
