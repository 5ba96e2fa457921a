"""What changed between two runs of a suite."""

from collections.abc import Iterator, Mapping

from textgauge.errors import counted, first_few
from textgauge.models.chat import as_text
from textgauge.render.blocks import Bars, Block, Cell, Heading, Highlighted, Number, Report, Table
from textgauge.render.records import Record, with_summary
from textgauge.reports.plots import bars
from textgauge.reports.suites.costs import COST_COLUMN, cost_cells
from textgauge.reports.suites.rates import ends
from textgauge.rounding import write_number, write_percent, write_signed
from textgauge.suites.diff import CHANGES, ComparedRuns, DiffReport, Group, PairedCase, PairedTest
from textgauge.suites.results import spelled_calls
from textgauge.suites.stored import cell_label

_TITLES = {
    "broken": "Broken",
    "fixed": "Fixed",
    "added": "Added",
    "removed": "Removed",
    "errored": "Not compared, because of an error",
}


def describe_test(test: PairedTest, digits: int | None = None) -> str:
    """The figures behind the headline. They give no verdict of their own."""
    if test["delta"] is None:
        return "No case passed or failed in both runs, so there is nothing to test."
    places = 1 if digits is None else digits
    change = f"{write_signed(100 * test['delta'], places)} points"
    if test["interval"]:
        low, high = (100 * end for end in test["interval"])
        change += f" (95% interval {write_signed(low, places)} to {write_signed(high, places)})"
    chance = f"one-sided p of a drop = {test['p_value']:.2g}"
    if test.get("p_adjusted", test["p_value"]) != test["p_value"]:
        chance += f", or {test['p_adjusted']:.2g} after Holm's correction"
    if test["detectable_drop"] is None:
        sensitivity = "With so few passing cases, the test could not reliably detect a drop of any size."
    else:
        points = write_number(100 * test["detectable_drop"], places)
        sensitivity = (
            f"The suite could detect a drop of {points} points, {write_percent(test['power'], 0)} of the time."
        )
    if test["significant_from"]:
        sensitivity += f" Here {test['significant_from']} or more broken cases are significant."
    if not test.get("passes_known", True):
        sensitivity += (
            "\nThe baseline does not say how often its failed cases passed. Save it again to have rates tested."
        )
    measure = " Their pass rates over the repeats moved by" if test["test"].startswith("permutation") else ""
    return (
        f"Of {counted(test['n_paired'], 'paired case')}, {test['n_broken']} broke and {test['n_fixed']} got fixed"
        f"{'.' if measure else ':'}{measure} {change}, {chance}.\n{sensitivity}"
    )


def describe_unpaired(counts: Mapping[Group, int]) -> list[str]:
    """What the paired test could not see, from the number of cases under each of `CHANGES`."""
    reasons: dict[Group, str] = {
        "errored": "with an error",
        "added": "only in the later run",
        "removed": "only in the earlier run",
    }
    parts = [f"{counted(counts[change], 'case')} {reason}" for change, reason in reasons.items() if counts[change]]
    return [f"Not compared: {', '.join(parts)}."] if parts else []


def score_changes(test: PairedTest) -> list[Block]:
    """A report from before the scores were tested has none."""
    rows: list[list[Cell]] = [
        [
            score["suite"],
            score["check"] + ("" if score["higher_is_better"] else " (lower is better)"),
            Number(score["before"]),
            Number(score["after"]),
            Number(score["delta"], interval=ends(score["interval"]), signed=True),
            f"{score['max_drop']:g}",
            f"{score['p_adjusted']:.2g}",
        ]
        for score in test.get("scores", ())
    ]
    columns = ["suite", "check", "before", "after", "change [95% interval]", "tolerated", "p of worse (Holm)"]
    blocks: list[Block] = [Table("", columns, rows)] if rows else []
    if unseen := test.get("scores_not_in_baseline"):
        blocks.append(f"The baseline has no values of {first_few(unseen)}. Save it again to have them tested.")
    return blocks


def cost_changes(diff: ComparedRuns) -> list[Table]:
    """Of the systems' own replies, where either side's cost is known."""
    sides = diff["before"], diff["after"]
    costs = [side["cost_per_1000_cases"] for side in sides]
    if costs == [None, None]:
        return []
    times = ("unknown" if side["p95_latency"] is None else Number(side["p95_latency"], digits=3) for side in sides)
    return [Table("", ["", "before", "after"], [[COST_COLUMN, *cost_cells(costs)], ["p95 latency, s", *times]])]


def change_chart(test: PairedTest) -> list[Bars]:
    change = {"pass rate": Number(test["delta"], True, ends(test["interval"]), signed=True)} if test["n_paired"] else {}
    return bars("Change on the paired cases", change, axis="points, 95% interval", dots=True, line=0)


def case_title(case: PairedCase) -> str:
    return f"{case['suite']}/{case['id']}" + (" (critical)" if case["critical"] else "")


def _case(case: PairedCase) -> Iterator[Block]:
    yield Highlighted("case", case_title(case))
    for name, value in (("input", case["input"]), ("expected", case["expected"])):
        if value is not None:
            yield Highlighted(name, as_text(value))
    for name, side in (("before", case["before"]), ("after", case["after"])):
        if side:
            output = "" if side["actual"] is None else f" {side['actual']}"
            yield Highlighted(name, f"[{side['status']}]{output}")
            if side.get("tool_calls"):
                yield Highlighted("called", spelled_calls(side["tool_calls"]))
            if side["status"] != "passed" and side["reason"]:
                yield Highlighted("because", side["reason"])


def diff_report(diff: DiffReport, digits: int | None = None) -> Report:
    sides = diff["before"], diff["after"]
    names = (
        f"{side['run']} ({cell_label(side['model_name'], side['prompt_version']) or side['prompt_version']})"
        for side in sides
    )
    blocks: list[Block] = ["From {} to {}".format(*names), diff["headline"]]
    blocks += [*describe_unpaired({change: len(diff[change]) for change in CHANGES}), describe_test(diff, digits)]
    blocks += [*change_chart(diff), *score_changes(diff), *cost_changes(diff)]
    for change in CHANGES:
        for number, case in enumerate(diff[change], 1):
            blocks += [Heading(f"{_TITLES[change]}: {number} of {len(diff[change])}"), *_case(case)]
    return blocks


def diff_records(diff: DiffReport) -> Iterator[Record]:
    """A record for each case that changed, or one that says that none did. The first also has the test."""
    summary = {name: part for name, part in diff.items() if name not in (*CHANGES, "format")}
    return with_summary(list(_change_records(diff)) or [{"change": "none"}], summary)


def _change_records(diff: DiffReport) -> Iterator[Record]:
    for change in CHANGES:
        for case in diff[change]:
            before, after = case["before"], case["after"]
            yield {
                "change": change,
                "suite": case["suite"],
                "id": case["id"],
                "input": case["input"],
                "expected": case["expected"],
                "before_status": before and before["status"],
                "before_actual": before and before["actual"],
                "after_status": after and after["status"],
                "after_actual": after and after["actual"],
                "before_reason": before and before["reason"],
                "after_reason": after and after["reason"],
            }
