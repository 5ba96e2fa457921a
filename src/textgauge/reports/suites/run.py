"""The report of a run of suites, for a terminal or a pull request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from textgauge.errors import counted
from textgauge.messages import joined
from textgauge.models.chat import as_text
from textgauge.render.blocks import Bars, Block, Cell, Heading, Highlighted, Number, Report, Table, Verdict, preview
from textgauge.render.records import Record, with_summary
from textgauge.reports.estimates import describe_usage
from textgauge.reports.plots import bars, confusion, is_drawn_whole
from textgauge.reports.suites.changes import case_title, change_chart, describe_test, score_changes
from textgauge.reports.suites.costs import describe_costs, describe_spending
from textgauge.reports.suites.rates import ends, pass_rate, passed_of_all, with_errors
from textgauge.suites.diff import AgainstBaseline
from textgauge.suites.matrix import Row
from textgauge.suites.results import spelled_calls
from textgauge.suites.runner import RunEstimate, RunReport
from textgauge.suites.summary import Classification, Fault, Figures, Tally
from textgauge.text.offsets import Span

_MOST_ROWS = 20  # a comment on a pull request has a limit on its length
_LONGEST_CELL, _LONGEST_CALLS = 70, 200
_LARGEST_MATRIX = 12


def _short(value: Any) -> str:
    return preview("" if value is None else as_text(value), _LONGEST_CELL, keep_spaces=True)


def _calls(case: Fault) -> str:
    return preview(spelled_calls(case.get("tool_calls", ())), _LONGEST_CALLS)


def _why(reason: str | None) -> str:
    return " ".join((reason or "").split())


def _pass_rates(noun: str, groups: Mapping[str, Tally]) -> list[Bars]:
    groups = {with_errors(name, figures): figures for name, figures in groups.items()}
    sizes = {name: figures["passed"] + figures["failed"] for name, figures in groups.items()}
    rates = {name: pass_rate(figures) for name, figures in groups.items()}
    return bars(f"Pass rate by {noun}", rates, sizes, axis="accuracy %, 95% intervals", reach=(0, 1))


def _tally(name: str, figures: Tally) -> list[Cell]:
    return [name, figures["passed"], figures["failed"], figures["errors"], pass_rate(figures)]


def _tally_columns(noun: str) -> list[str]:
    return [noun, "passed", "failed", "errors", "accuracy % [95% interval]"]


def _with_all(report: RunReport) -> list[tuple[str, Figures]]:
    """The figures of each suite, and of all together if there are several."""
    named: list[tuple[str, Figures]] = list(report["summary"].items())
    return [*named, ("all", report["overall"])] if len(named) > 1 else named


def _suites(report: RunReport) -> Table:
    overall, columns, rows, notes = report["overall"], _tally_columns("suite"), [], []
    is_timed = overall["avg_latency"] is not None
    if is_timed:
        columns += ["mean s", "p50 s", "p95 s"]
    for name, figures in _with_all(report):
        times = (figures["avg_latency"], figures["p50_latency"], figures["p95_latency"]) if is_timed else ()
        rows.append([*_tally(name, figures), *(Number(time, digits=3) for time in times)])
    if overall["errors"]:
        errors = counted(overall["errors"], "case")
        notes.append(f"Only {passed_of_all(overall)} passed: the accuracy leaves out {errors} that ended in an error.")
    return Table("", columns, rows, notes)


def over_repeats(noun: str, named: Iterable[tuple[str, Figures | Row]]) -> Iterator[Block]:
    """The mean pass rate, pass@k and pass^k of each suite or cell, where cases were repeated."""
    rows: list[list[Cell]] = []
    for name, figures in named:
        for k, some in figures.get("pass_at_k", {}).items():
            chances = (
                Number(chance["value"], True, ends(chance["interval"]))
                for chance in (some, figures["all_pass_at_k"][k])
            )
            rows.append([name, "1 (mean pass rate)" if k == "1" else k, *chances, some["n"]])
    if rows:
        columns = [noun, "k", "pass@k % [95% interval]", "pass^k % [95% interval]", "cases"]
        notes = ["pass@k is the chance that any of k tries passes, and pass^k that all do."]
        yield Table("Over the repeats", columns, rows, notes)


def _slices(report: RunReport) -> Iterator[Block]:
    for noun, groups, least in (("category", report["by_category"], 2), ("tag", report["by_tag"], 1)):
        if len(groups) >= least:
            yield from _pass_rates(noun, groups)
            yield Table("", _tally_columns(noun), [_tally(name, figures) for name, figures in groups.items()])


def _means(report: RunReport) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for suite, figures in report["summary"].items():
        for check, own in figures["metrics"].items():
            mean = Number(own["mean"], own["percent"], ends(own["interval"]))
            rows.append([suite, f"{check} %" if own["percent"] else check, mean, f"{own['n_scored']} of {own['n']}"])
    if rows:
        yield Table("", ["suite", "check", "mean [95% interval]", "scored"], rows)


def _classes(suite: str, figures: Classification) -> Iterator[Block]:
    rows: list[list[Cell]] = [
        [label, *(Number(score, True) for score in (own["precision"], own["recall"], own["f1"])), own["support"]]
        for label, own in figures["per_class"].items()
    ]
    rows.append(["macro mean", None, None, Number(figures["macro_f1"], True, ends(figures["interval"])), None])
    yield Table(f"Classes of {suite}", ["class", "precision %", "recall %", "F1 %", "support"], rows)
    labels, matrix = figures["confusion"]["labels"], figures["confusion"]["matrix"]
    if matrix:
        yield from confusion(f"Confusion matrix of {suite}", labels, matrix, "expected", "output")
    if len(labels) <= _LARGEST_MATRIX:
        rows = [[label, *row] for label, row in zip(labels, matrix, strict=True) if any(row)]
        yield Table("", ["expected ↓  output →", *labels], rows, drawn=is_drawn_whole(labels, matrix))


def _cases(title: str, cases: Sequence[Fault], repeats: int) -> Iterator[Block]:
    if not (listed := cases[:_MOST_ROWS]):
        return
    columns: dict[str, Sequence[Cell]] = {"case": [f"{case['suite']}/{case['id']}" for case in listed]}
    if repeats > 1:
        columns["passes"] = [f"{case['passes']} of {case['repeats']}" for case in listed]
    columns["expected"] = [_short(case["expected"]) for case in listed]
    columns["output"] = [_short(case["actual"]) for case in listed]
    columns["why"] = [_why(case["reason"]) for case in listed]
    if any(case.get("tool_calls") for case in listed):
        columns["tool calls"] = list(map(_calls, listed))
    notes = [f"and {len(cases) - _MOST_ROWS} more, in report.json"] if len(cases) > _MOST_ROWS else []
    yield Table(f"{title} ({len(cases)})", list(columns), list(zip(*columns.values(), strict=True)), notes)
    for case in listed:
        if case["actual"] and (spans := [Span(*span) for span in case.get("unsupported", ())]):
            label = f"Not supported in {case['suite']}/{case['id']}"
            yield Highlighted(label, case["actual"], spans, marks_faults=True)


def baseline_headline(report: RunReport) -> str | None:
    """A report from an earlier version has none."""
    return report["baseline"].get("headline") if report["baseline"] else None


def _baseline(baseline: AgainstBaseline, digits: int | None) -> Iterator[Block]:
    yield Heading(f"Against {baseline['name']} ({baseline['prompt_version']})")
    yield describe_test(baseline, digits)
    yield from change_chart(baseline)
    yield from score_changes(baseline)
    rows = [
        [
            case_title(case),
            case["before"]["status"] if case["before"] else "absent",
            _short(case["expected"]),
            _short(after["actual"]),
            _why(after["reason"]),
        ]
        for case in baseline["newly_failing"]
        if (after := case["after"])
    ]
    if rows:
        yield Table(f"Newly failing ({len(rows)})", ["case", "was", "expected", "output", "why"], rows)


def run_report(report: RunReport, folder: str | None = None, digits: int | None = None) -> Report:
    gate, repeats = report["gate"], report["repeats"]
    prompt = "No prompt," if report["prompt_version"] == "no-prompt" else f"Prompt {report['prompt_version']}"
    blocks: list[Block] = [Heading(f"{prompt} on {report['model'] or 'recorded outputs'}")]
    blocks += [_suites(report), *_pass_rates("suite", report["summary"]), *over_repeats("suite", _with_all(report))]
    blocks += [*_slices(report), *_means(report)]
    for suite, figures in report["summary"].items():
        if figures["classification"]:
            blocks += _classes(suite, figures["classification"])
    blocks += _cases("Failed", [case for case in report["failures"] if not case["passes"]], repeats)
    blocks += _cases("Flaky, and so failed", report["flaky"], repeats)
    blocks += _cases("Errors", report["errors"], repeats)
    if report["baseline"]:
        blocks += _baseline(report["baseline"], digits)
    cost = report.get("cost")
    facts = describe_costs(cost)
    if report["model"] or report["usage"]["calls"]:
        facts.append(describe_spending(report["usage"], cost["spent"] if cost else 0))
    if folder:
        facts.append(f"The run is in {folder}")
    if facts:
        blocks.append("\n".join(facts))
    lines = gate["reasons"]
    if headline := baseline_headline(report):
        lines = [headline, *(reason for reason in lines if reason not in headline)]
    return [*blocks, *gate_blocks(gate["passed"], lines)]


def gate_blocks(passed: bool, lines: Sequence[str]) -> Iterator[Block]:
    outcome = "The gate passed" if passed else "The gate failed"
    yield Verdict(joined("\n", [outcome, *lines]), passed)
    yield Heading(outcome)
    if lines:
        yield joined("\n", lines)


def estimate_report(estimate: RunEstimate) -> Report:
    conversations = (
        "\nA turn is taken to have one step of tools, and a simulated user to stay to its limit. "
        f"At every limit, the model and the users would take {counted(estimate['most_calls'], 'call')}."
        if "most_calls" in estimate
        else ""
    )
    return [
        f"{counted(estimate['cases'], 'case')} on {estimate['model'] or 'recorded outputs'} would take "
        f"{describe_usage(estimate)}\nNo call was made. Retries and the calls of Python checks are not counted."
        + conversations
    ]


def run_records(report: RunReport, cases: Iterable[Record]) -> Iterator[Record]:
    """The cases. The first also has the report, but for the lists of cases."""
    listed = ("format", "failures", "errors", "flaky")
    return with_summary(cases, {name: part for name, part in report.items() if name not in listed})
