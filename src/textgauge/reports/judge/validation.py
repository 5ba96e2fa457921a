"""Judges against labels: their rates, the tests between them, and the mistakes that may be listed."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from textgauge.judge.validation import Candidate, JudgeTest
from textgauge.models.budget import UsageRecord
from textgauge.ratings.records import to_json
from textgauge.render.blocks import Bars, Block, Cell, Report, Table, Verdict, preview
from textgauge.render.records import Record
from textgauge.reports.estimates import columns, describe_usage, number, p_cell
from textgauge.reports.plots import grouped_bars
from textgauge.rounding import write_level
from textgauge.stats.detection import Detection

RATES = ("true-positive rate", "true-negative rate", "balanced accuracy")

_LABELS = {True: "pass", False: "fail", None: "unscored"}
_MOST_LISTED = 20
_LONGEST_RESPONSE, _LONGEST_REASON = 80, 240


def rate_cells(detection: Detection, level: float, *, signed: bool = False) -> list[Cell]:
    return [number(estimate, level, signed=signed) for estimate in vars(detection).values()]


def judge_test_report(result: JudgeTest, usage: UsageRecord | None = None) -> Report:
    blocks: list[Block] = [_rates(result, [describe_usage(usage)] if usage else []), *_chart(result)]
    if result.tests:
        blocks.append(_tests(result))
    blocks += [_misjudged(name, candidate, result) for name, candidate in result.candidates.items()]
    if result.floors:
        outcome = "Every floor is reached." if result.passed else "A floor is not reached."
        blocks += [Verdict(outcome, result.passed), outcome, *result.failures]
    return blocks


def _shares(candidate: Candidate, result: JudgeTest) -> dict[str, Detection]:
    return (
        {"all": candidate.all_rows, "held out": candidate.held_out}
        if result.n_held_out
        else {"all": candidate.all_rows}
    )


def _rates(result: JudgeTest, spent: Sequence[str]) -> Table:
    rows: list[list[Cell]] = [
        [name, share, found.true_positive_rate.n, found.true_negative_rate.n, *rate_cells(found, result.level)]
        for name, candidate in result.candidates.items()
        for share, found in _shares(candidate, result).items()
    ]
    notes = [
        "True-positive rate: the share of people's passes that the judge passes. "
        "True-negative rate: the share of their fails that it catches.",
        *(
            f"{name}: {candidate.n_scored} of {candidate.n} scored; the rest count as misjudged."
            for name, candidate in result.candidates.items()
            if candidate.unscored
        ),
    ]
    title = f"Against {result.n} labels, {write_level(result.level)} intervals in brackets"
    return Table(title, ["judge", "rows", "passes", "fails", *RATES], rows, [*notes, *spent])


def _chart(result: JudgeTest) -> list[Bars]:
    series = {
        name: {
            "passes passed": number(candidate.all_rows.true_positive_rate, result.level),
            "fails caught": number(candidate.all_rows.true_negative_rate, result.level),
        }
        for name, candidate in result.candidates.items()
    }
    axis = f"share of people's labels, {write_level(result.level)} intervals"
    return grouped_bars("Does the judge give people's label?", series, axis=axis, dots=True, reach=(0, 1))


def _tests(result: JudgeTest) -> Table:
    rows: list[list[Cell]] = [
        [
            test.candidate,
            test.against,
            *rate_cells(test.gain, result.level, signed=True),
            p_cell(test.p_adjusted),
            test.verdict,
        ]
        for test in result.tests
    ]
    title = f"Differences on the {result.n_held_out} held-out rows" if result.n_held_out else "Differences on all rows"
    note = "p is of an exact paired test of balanced accuracy" + (
        ", after Holm's correction." if len(rows) > 1 else "."
    )
    return Table(title, ["judge", "against", *RATES, "p", "verdict"], rows, [note])


def _misjudged(name: str, candidate: Candidate, result: JudgeTest) -> Block:
    among = f"{result.n - result.n_held_out} rows" + (" that are not held out" if result.n_held_out else "")
    title = f"{name} misjudged {len(candidate.misjudged)} of the {among}"
    if not candidate.misjudged:
        return f"{title}."
    listed = sorted(candidate.misjudged, key=lambda row: (row.verdict is None, row.label))  # missed fails first
    rows: list[Sequence[Cell]] = [
        [
            row.id,
            _LABELS[row.label],
            _LABELS[row.verdict],
            preview(row.response, _LONGEST_RESPONSE),
            preview(row.reason, _LONGEST_REASON),
        ]
        for row in listed[:_MOST_LISTED]
    ]
    notes = [f"The first {len(rows)}. The JSON and the CSV have all, in full."] if len(rows) < len(listed) else []
    return Table(title, ["id", "label", "judge", "response", "the judge's reason"], rows, notes)


def misjudged_records(result: JudgeTest) -> Iterator[Record]:
    for name, candidate in result.candidates.items():
        for row in candidate.misjudged:
            yield {"judge": name, **asdict(row), "label": _LABELS[row.label], "verdict": _LABELS[row.verdict]}


def judge_test_records(result: JudgeTest) -> Iterator[Record]:
    """A record for each judge and share. That of all rows has the judge's tests and mistakes too."""
    for name, candidate in result.candidates.items():
        more = {
            "n_scored": candidate.n_scored,
            "passed": result.passed,
            "tests": [to_json(test, result.level) for test in result.tests if test.candidate == name],
            "misjudged": to_json(candidate.misjudged, result.level),
        }
        for share, found in _shares(candidate, result).items():
            record = {"judge": name, "rows": share, "n": found.balanced_accuracy.n}
            record |= {"passes": found.true_positive_rate.n, "fails": found.true_negative_rate.n}
            for rate, estimate in vars(found).items():
                record |= columns(rate, estimate, result.level)
            yield record | (more if share == "all" else dict.fromkeys(more))
