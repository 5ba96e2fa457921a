"""A run as JUnit XML, which CI services show case by case.

It holds a failure or an error exactly when the gate failed.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from textgauge.data.conversations import transcript
from textgauge.errors import ModelError
from textgauge.models.chat import as_text
from textgauge.render.escaping import printable
from textgauge.suites.gate import has_own_verdict
from textgauge.suites.matrix import Matrix
from textgauge.suites.results import Outcome, Record, outcomes_of, spelled_calls

_NOT_XML = re.compile("[\ufffe\uffff]")


def _text(value: Any) -> str:
    return _NOT_XML.sub("\ufffd", printable(as_text(value)))


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in tags.items():
        element.set(name, str(len(element.findall(f".//{tag}"))))


def _seconds(outcome: Outcome) -> float:
    return sum(record["latency"] or 0.0 for record in outcome.records)


def _time(outcomes: Iterable[Outcome]) -> str:
    return f"{sum(map(_seconds, outcomes)):.3f}"


def _add_case(suite: Element, outcome: Outcome, tolerated: bool) -> None:
    record = outcome.example
    names = {"classname": _text(record["suite"]), "name": _text(record["id"]), "time": _time([outcome])}
    case = SubElement(suite, "testcase", names)
    if outcome.status != "passed":
        flaky = f"flaky, {outcome.passes} of {len(outcome.records)} passed: " if outcome.flaky else ""
        fault = SubElement(case, "skipped" if tolerated else "failure" if outcome.status == "failed" else "error")
        excuse = f"{outcome.status}, which the gate tolerates: " if tolerated else ""
        fault.set("message", _text(excuse + flaky + record["reason"]))
        shown = {name: record[name] for name in ("input", "expected", "actual")}
        shown["tool calls"] = spelled_calls(record.get("tool_calls", ())) or None
        shown["conversation"] = "\n" + transcript(record["messages"]) if "turns" in record else None
        fault.text = "\n".join(f"{name}: {_text(value)}" for name, value in shown.items() if value is not None)


def _add_suite(root: Element, name: str, report: Mapping[str, Any], outcomes: Iterable[Outcome]) -> Element:
    when = {"time": _time(outcomes), "timestamp": report["timestamp"].removesuffix("Z")}
    suite = SubElement(root, "testsuite", {"name": _text(name), **when})
    properties = SubElement(suite, "properties")
    for key in ("prompt_version", "model"):
        SubElement(properties, "property", name=key, value=_text(report[key] or ""))
    for key, label in (("pass_at_k", "pass@"), ("all_pass_at_k", "pass^")):
        for k, chance in report["summary"].get(name, {}).get(key, {}).items():
            SubElement(properties, "property", name=label + k, value=_text(chance["value"]))
    SubElement(properties, "property", name="gate", value="passed" if report["gate"]["passed"] else "failed")
    return suite


def _add_gate(root: Element, report: Mapping[str, Any]) -> None:
    gate, suite = report["gate"], _add_suite(root, "textgauge gate", report, ())
    case = SubElement(suite, "testcase", classname="textgauge", name="gate", time="0.000")
    if not gate["passed"]:
        fault = SubElement(case, "error" if gate["exit_status"] == ModelError.exit_status else "failure")
        fault.set("message", _text("The gate failed: " + "; ".join(gate["reasons"])))
        fault.text = "\n".join(map(_text, gate["reasons"]))
    if report["baseline"]:
        SubElement(case, "system-out").text = _text(report["baseline"]["headline"])


def _add_run(root: Element, report: Mapping[str, Any], records: Iterable[Record], prefix: str = "") -> None:
    """`prefix` goes before the names of suites and classes, which CI services need to be unique."""
    outcomes, gate, start = outcomes_of(records), report["gate"], len(root)
    for name in report["summary"]:
        own = [outcome for (suite, _), outcome in outcomes.items() if suite == name]
        suite = _add_suite(root, name, report, own)
        for outcome in own:
            _add_case(suite, outcome, tolerated=gate["passed"])
    if has_own_verdict(gate, bool(report["baseline"])):
        _add_gate(root, report)
    _prefix_names(root[start:], prefix)


def _prefix_names(suites: Iterable[Element], prefix: str) -> None:
    for suite in suites:
        suite.set("name", _text(prefix) + suite.attrib["name"])
        for case in suite.iter("testcase"):
            case.set("classname", _text(prefix) + case.attrib["classname"])


def write_junit(report: Mapping[str, Any], records: Iterable[Record]) -> str:
    root = Element("testsuites", name="textgauge")
    _add_run(root, report, records)
    return _document(root)


def write_matrix_junit(matrix: Matrix) -> str:
    root = Element("testsuites", name="textgauge")
    for row in matrix.report["cells"]:
        if run := matrix.runs.get(row["cell"]):
            _add_run(root, run.report, run.cases, f"{row['cell']}: ")
        else:
            _add_gate(root, row | {"timestamp": matrix.report["timestamp"]})
            _prefix_names(root[-1:], f"{row['cell']}: ")
    return _document(root)


def _document(root: Element) -> str:
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in root):.3f}")
    for element in (root, *root):
        _count(element)
    del root.attrib["skipped"]  # the common schema has it only on a suite
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
