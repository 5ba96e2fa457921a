"""A run as JUnit XML, which CI services show case by case.

It holds a failure or an error exactly when the gate failed.
"""

import re
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from textgauge.data.conversations import transcript
from textgauge.errors import ModelError
from textgauge.models.chat import as_text
from textgauge.render.escaping import printable
from textgauge.suites.gate import has_own_verdict
from textgauge.suites.matrix import Matrix, Row
from textgauge.suites.results import Outcome, spelled_calls
from textgauge.suites.runner import RunReport, SuiteRun
from textgauge.suites.summary import Figures

_NOT_XML = re.compile("[\ufffe\uffff]")


def _text(value: Any) -> str:
    return _NOT_XML.sub("\ufffd", printable(as_text(value)))


def _count(element: Element) -> None:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in tags.items():
        element.set(name, str(len(element.findall(f".//{tag}"))))


def _time(outcomes: Iterable[Outcome]) -> str:
    return f"{sum(outcome.seconds for outcome in outcomes):.3f}"


def _add_case(suite: Element, outcome: Outcome, tolerated: bool) -> None:
    record = outcome.example
    names = {"classname": _text(record["suite"]), "name": _text(record["id"]), "time": _time([outcome])}
    case = SubElement(suite, "testcase", names)
    if outcome.status != "passed":
        fault = SubElement(case, "skipped" if tolerated else "failure" if outcome.status == "failed" else "error")
        excuse = f"{outcome.status}, which the gate tolerates: " if tolerated else ""
        fault.set("message", _text(excuse + outcome.reason))
        shown = {"input": record["input"], "expected": record["expected"], "actual": record["actual"]}
        shown["tool calls"] = spelled_calls(record.get("tool_calls", ())) or None
        shown["conversation"] = "\n" + transcript(record["messages"]) if "turns" in record else None
        fault.text = "\n".join(f"{name}: {_text(value)}" for name, value in shown.items() if value is not None)


def _add_suite(
    root: Element, name: str, run: RunReport | Row, timestamp: str, outcomes: Iterable[Outcome], figures: Figures | None
) -> Element:
    suite = SubElement(root, "testsuite", name=_text(name), time=_time(outcomes), timestamp=timestamp.removesuffix("Z"))
    values: dict[str, object] = {"prompt_version": run["prompt_version"] or "", "model": run["model"] or ""}
    if figures:
        values |= {f"pass@{k}": chance["value"] for k, chance in figures.get("pass_at_k", {}).items()}
        values |= {f"pass^{k}": chance["value"] for k, chance in figures.get("all_pass_at_k", {}).items()}
    values["gate"] = "passed" if run["gate"]["passed"] else "failed"
    properties = SubElement(suite, "properties")
    for key, value in values.items():
        SubElement(properties, "property", name=key, value=_text(value))
    return suite


def _add_gate(root: Element, run: RunReport | Row, timestamp: str, headline: str | None = None) -> None:
    gate, suite = run["gate"], _add_suite(root, "textgauge gate", run, timestamp, (), None)
    case = SubElement(suite, "testcase", classname="textgauge", name="gate", time="0.000")
    if not gate["passed"]:
        fault = SubElement(case, "error" if gate["exit_status"] == ModelError.exit_status else "failure")
        fault.set("message", _text("The gate failed: " + "; ".join(gate["reasons"])))
        fault.text = "\n".join(map(_text, gate["reasons"]))
    if headline:
        SubElement(case, "system-out").text = _text(headline)


def _add_run(root: Element, run: SuiteRun) -> None:
    report, gate, baseline = run.report, run.report["gate"], run.report["baseline"]
    for name, figures in report["summary"].items():
        own = [outcome for (suite, _), outcome in run._stored.outcomes.items() if suite == name]
        suite = _add_suite(root, name, report, report["timestamp"], own, figures)
        for outcome in own:
            _add_case(suite, outcome, tolerated=gate["passed"])
    if has_own_verdict(gate["min_pass_rate"], gate["max_errors"], baseline is not None):
        _add_gate(root, report, report["timestamp"], baseline["headline"] if baseline else None)


def _prefix_names(suites: Iterable[Element], prefix: str) -> None:
    """CI services need the names of suites and classes to be unique."""
    for suite in suites:
        suite.set("name", _text(prefix) + suite.attrib["name"])
        for case in suite.iter("testcase"):
            case.set("classname", _text(prefix) + case.attrib["classname"])


def write_junit(result: SuiteRun | Matrix) -> str:
    root = Element("testsuites", name="textgauge")
    if isinstance(result, SuiteRun):
        _add_run(root, result)
        return _document(root)
    for row in result.report["cells"]:
        start = len(root)
        if run := result.runs.get(row["cell"]):
            _add_run(root, run)
        else:
            _add_gate(root, row, result.report["timestamp"])
        _prefix_names(root[start:], f"{row['cell']}: ")
    return _document(root)


def _document(root: Element) -> str:
    root.set("time", f"{sum(float(suite.attrib['time']) for suite in root):.3f}")
    for element in (root, *root):
        _count(element)
    del root.attrib["skipped"]  # the common schema has it only on a suite
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
