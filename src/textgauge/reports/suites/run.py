"""The report of a run of suites, for a terminal or a pull request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from textgauge.errors import counted
from textgauge.models.chat import as_text
from textgauge.render.blocks import Bars, Block, Cell, Heading, Highlighted, Number, Report, Table, Verdict, preview
from textgauge.render.records import Record, with_summary
from textgauge.reports.estimates import describe_usage
from textgauge.reports.plots import bars, confusion, is_drawn_whole
from textgauge.reports.suites.changes import change_chart, describe_test, score_changes
from textgauge.reports.suites.costs import describe_costs, describe_spending
from textgauge.reports.suites.history import pass_rate, passed_of_all
from textgauge.suites.results import spelled_calls
from textgauge.text.offsets import Span

Data: TypeAlias = Mapping[str, Any]

_MOST_ROWS = 20  # a comment on a pull request has a limit on its length
_LONGEST_CELL, _LONGEST_CALLS = 70, 200
_LARGEST_MATRIX = 12
_COUNTS = ("passed", "failed", "errors")


def _short(value: Any) -> str:
    return preview("" if value is None else as_text(value), _LONGEST_CELL, keep_spaces=True)


def _calls(case: Data) -> str:
    return preview(spelled_calls(case.get("tool_calls", ())), _LONGEST_CALLS)


def _why(case: Data) -> str:
    return " ".join((case["reason"] or "").split())


def _with_errors(name: str, figures: Data) -> str:
    return f"{name}, {counted(figures['errors'], 'error')}" if figures["errors"] else name


def _pass_rates(noun: str, groups: Data) -> list[Bars]:
    groups = {_with_errors(name, figures): figures for name, figures in groups.items()}
    sizes = {name: figures["passed"] + figures["failed"] for name, figures in groups.items()}
    rates = {name: pass_rate(figures) for name, figures in groups.items()}
    return bars(f"Pass rate by {noun}", rates, sizes, axis="accuracy %, 95% intervals", reach=(0, 1))


def _tally(name: str, figures: Data) -> list[Cell]:
    return [name, *(figures[count] for count in _COUNTS), pass_rate(figures)]


def _tally_columns(noun: str) -> list[str]:
    return [noun, *_COUNTS, "accuracy % [95% interval]"]


def _with_all(report: Data) -> list[tuple[str, Data]]:
    """The figures of each suite, and of all together if there are several."""
    named = list(report["summary"].items())
    return [*named, ("all", report["overall"])] if len(named) > 1 else named


def _suites(report: Data) -> Table:
    named = _with_all(report)
    times = {"avg_latency": "mean s", "p50_latency": "p50 s", "p95_latency": "p95 s"}
    times = {} if report["overall"]["avg_latency"] is None else times
    rows = [[*_tally(name, figures), *(Number(figures[time], digits=3) for time in times)] for name, figures in named]
    overall, notes = report["overall"], []
    if overall["errors"]:
        errors = counted(overall["errors"], "case")
        notes.append(f"Only {passed_of_all(overall)} passed: the accuracy leaves out {errors} that ended in an error.")
    return Table("", [*_tally_columns("suite"), *times.values()], rows, notes)


def over_repeats(noun: str, named: Iterable[tuple[str, Data]]) -> Iterator[Block]:
    """The mean pass rate, pass@k and pass^k of each suite or cell, where cases were repeated."""
    rows: list[list[Cell]] = []
    for name, figures in named:
        for k, some in figures.get("pass_at_k", {}).items():
            chances = (
                Number(chance["value"], True, chance["interval"]) for chance in (some, figures["all_pass_at_k"][k])
            )
            rows.append([name, "1 (mean pass rate)" if k == "1" else k, *chances, some["n"]])
    if rows:
        columns = [noun, "k", "pass@k % [95% interval]", "pass^k % [95% interval]", "cases"]
        notes = ["pass@k is the chance that any of k tries passes, and pass^k that all do."]
        yield Table("Over the repeats", columns, rows, notes)


def _slices(report: Data) -> Iterator[Block]:
    for noun, least in (("category", 2), ("tag", 1)):
        if len(groups := report[f"by_{noun}"]) >= least:
            yield from _pass_rates(noun, groups)
            yield Table("", _tally_columns(noun), [_tally(name, figures) for name, figures in groups.items()])


def _means(report: Data) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    for suite, figures in report["summary"].items():
        for check, check_figures in figures["metrics"].items():
            percent = check_figures["percent"]
            mean = Number(check_figures["mean"], percent, check_figures["interval"])
            rows.append(
                [
                    suite,
                    f"{check} %" if percent else check,
                    mean,
                    f"{check_figures['n_scored']} of {check_figures['n']}",
                ]
            )
    if rows:
        yield Table("", ["suite", "check", "mean [95% interval]", "scored"], rows)


def _classes(suite: str, figures: Data) -> Iterator[Block]:
    measures = ("precision", "recall", "f1")
    rows: list[list[Cell]] = [
        [label, *(Number(scores[measure], True) for measure in measures), scores["support"]]
        for label, scores in figures["per_class"].items()
    ]
    rows.append(["macro mean", None, None, Number(figures["macro_f1"], True, figures["interval"]), None])
    yield Table(f"Classes of {suite}", ["class", "precision %", "recall %", "F1 %", "support"], rows)
    labels, matrix = figures["confusion"]["labels"], figures["confusion"]["matrix"]
    yield from confusion(f"Confusion matrix of {suite}", labels, matrix, "expected", "output") if matrix else ()
    if len(labels) <= _LARGEST_MATRIX:
        rows = [[label, *row] for label, row in zip(labels, matrix, strict=True) if any(row)]
        yield Table("", ["expected ↓  output →", *labels], rows, drawn=is_drawn_whole(labels, matrix))


def _cases(title: str, cases: Sequence[Data], repeats: int) -> Iterator[Block]:
    if not cases:
        return
    has_calls = any(case.get("tool_calls") for case in cases[:_MOST_ROWS])
    columns = ["case", *(["passes"] if repeats > 1 else []), "expected", "output"]
    columns += ["why", "tool calls"] if has_calls else ["why"]
    rows = [
        [
            f"{case['suite']}/{case['id']}",
            *([f"{case['passes']} of {case['repeats']}"] if repeats > 1 else []),
            *(_short(case[name]) for name in ("expected", "actual")),
            _why(case),
            *([_calls(case)] if has_calls else []),
        ]
        for case in cases[:_MOST_ROWS]
    ]
    notes = [f"and {len(cases) - _MOST_ROWS} more, in report.json"] if len(cases) > _MOST_ROWS else []
    yield Table(f"{title} ({len(cases)})", columns, rows, notes)
    for case in (case for case in cases[:_MOST_ROWS] if case.get("unsupported")):
        spans = [Span(*span) for span in case["unsupported"]]
        yield Highlighted(f"Not supported in {case['suite']}/{case['id']}", case["actual"], spans, marks_faults=True)


def _headline(baseline: Data | None) -> list[str]:
    """A report from an earlier version has none."""
    return [baseline["headline"]] if baseline and "headline" in baseline else []


def _baseline(baseline: Data, digits: int | None) -> Iterator[Block]:
    yield Heading(f"Against {baseline['name']} ({baseline['prompt_version']})")
    yield describe_test(baseline, digits)
    yield from change_chart(baseline)
    yield from score_changes(baseline)
    if cases := baseline["newly_failing"]:
        rows = [
            [
                f"{case['suite']}/{case['id']}" + (" (critical)" if case["critical"] else ""),
                case["before"]["status"] if case["before"] else "absent",
                _short(case["expected"]),
                _short(case["after"]["actual"]),
                _why(case["after"]),
            ]
            for case in cases
        ]
        yield Table(f"Newly failing ({len(cases)})", ["case", "was", "expected", "output", "why"], rows)


def run_report(report: Data, folder: str | None = None, digits: int | None = None) -> Report:
    gate, repeats = report["gate"], report["repeats"]
    prompt = "No prompt," if report["prompt_version"] == "no-prompt" else f"Prompt {report['prompt_version']}"
    blocks: list[Block] = [Heading(f"{prompt} on {report['model'] or 'recorded outputs'}")]
    blocks += [_suites(report), *_pass_rates("suite", report["summary"]), *over_repeats("suite", _with_all(report))]
    blocks += [*_slices(report), *_means(report)]
    for suite, figures in report["summary"].items():
        blocks += _classes(suite, figures["classification"]) if figures["classification"] else ()
    blocks += _cases("Failed", [case for case in report["failures"] if not case["passes"]], repeats)
    blocks += _cases("Flaky, and so failed", report["flaky"], repeats)
    blocks += _cases("Errors", report["errors"], repeats)
    blocks += _baseline(report["baseline"], digits) if report["baseline"] else ()
    facts = describe_costs(report.get("cost"))
    if report["model"] or report["usage"]["calls"]:
        facts.append(describe_spending(report["usage"], report.get("cost", {"spent": 0})["spent"]))
    facts += [f"The run is in {folder}"] if folder else []
    blocks += ["\n".join(facts)] if facts else []
    outcome = "The gate passed" if gate["passed"] else "The gate failed"
    headline = _headline(report["baseline"])
    lines = [*headline, *(reason for reason in gate["reasons"] if not any(reason in line for line in headline))]
    blocks += [Verdict("\n".join([outcome, *lines]), gate["passed"]), Heading(outcome)]
    return blocks + (["\n".join(lines)] if lines else [])


def estimate_report(estimate: Data) -> Report:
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


def run_records(report: Mapping[str, Any], cases: Iterable[Record]) -> Iterator[Record]:
    """The cases. The first also has the report, but for the lists of cases."""
    listed = ("format", "failures", "errors", "flaky")
    return with_summary(cases, {name: part for name, part in report.items() if name not in listed})
