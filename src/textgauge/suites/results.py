"""What became of each case: a record for each time that it was asked, and one outcome over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from textgauge.data import versions
from textgauge.data.cells import MAX_MAGNITUDE
from textgauge.grouping import grouped
from textgauge.models.chat import Options, Reply
from textgauge.suites.case import Case
from textgauge.suites.checks.base import Check, Trial, Verdict

Record: TypeAlias = dict[str, Any]  # a line of cases.jsonl
Status: TypeAlias = Literal["passed", "failed", "error"]
Key: TypeAlias = tuple[str, str]  # the suite and the id

_STATUS: dict[bool | None, Status] = {True: "passed", False: "failed", None: "error"}


def check_trials(trials: Sequence[tuple[Case, Reply]], repeats: Sequence[int], prices: Options) -> list[Record]:
    """A reply that is not complete is never checked: a cut-off answer would pass every negated check."""
    by_check: dict[Check, list[int]] = {}
    for at, (case, reply) in enumerate(trials):
        for check in dict.fromkeys(case.checks) if reply.complete else ():
            by_check.setdefault(check, []).append(at)
    priced = [Trial(case, reply, _cost(reply, prices)) for case, reply in trials]
    verdicts: list[dict[Check, Verdict]] = [{} for _ in trials]
    for check, members in by_check.items():
        for at, verdict in zip(members, check.verdicts([priced[at] for at in members]), strict=True):
            verdicts[at][check] = verdict
    return [_record(*trial, repeat, found) for trial, repeat, found in zip(trials, repeats, verdicts, strict=True)]


def _cost(reply: Reply, prices: Options) -> float | None:
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    return prices.cost(reply.input_tokens, reply.output_tokens)


def _overall(outcomes: Iterable[bool | None]) -> bool | None:
    """One failure settles it, whatever an error beside it would have been."""
    found = set(outcomes)
    return False if False in found else None if None in found or not found else True


def _record(case: Case, reply: Reply, repeat: int, verdicts: dict[Check, Verdict]) -> Record:
    checks = [
        {"check": check.label, **verdicts[check].to_dict(), **check.scoring}
        for check in dict.fromkeys(case.checks)
        if check in verdicts
    ]
    passed = _overall(each["passed"] for each in checks)
    reasons = [f"{each['check']}: {each['reason']}" for each in checks if each["passed"] is not True]
    parted = Trial(case, reply).parted
    counted = reply.input_tokens is not None and reply.output_tokens is not None
    return {
        "format": versions.WHOLE_CASE if parted.reasoning is None else versions.CASE,
        "suite": case.suite,
        "id": case.id,
        "repeat": repeat,
        "category": case.category,
        "tags": list(case.tags),
        "critical": case.critical,
        "input": case.input,
        "expected": case.expected,
        "actual": None if reply.status == "failed" and not reply.text else parted.answer,
        "reasoning": reply.reasoning or parted.reasoning,
        "whole_reply": None if parted.reasoning is None else reply.text,
        "passed": passed,
        "reason": "; ".join(reasons) or reply.error or (None if reply.complete else reply.status),
        "checks": checks,
        "reply": reply.status,
        "latency": reply.latency,
        "tokens": (reply.input_tokens or 0) + (reply.output_tokens or 0) if counted else None,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "cached": reply.cached,
        "context": reply.context,
        "retrieved_ids": reply.retrieved_ids,
    }


@dataclass(frozen=True)
class Scores:
    """A check's value in each repeat of a case that it scored."""

    values: Sequence[float]
    better: str | None  # higher, lower or neither; None in a run that did not record it
    max_drop: float = 0.0


@dataclass(frozen=True)
class Outcome:
    """A case passes only if every repeat does."""

    status: Status
    records: Sequence[Record] = ()  # a baseline file has none
    results: Sequence[bool] = ()  # of the repeats that were checked; a first-version baseline may not tell
    scores: Mapping[str, Scores] = field(default_factory=dict)  # by check
    critical: bool = False

    @property
    def example(self) -> Record:
        """The first repeat that ended as the case did."""
        return next((record for record in self.records if _STATUS[record["passed"]] == self.status), {})

    @property
    def passes(self) -> int:
        return sum(self.results)

    @property
    def flaky(self) -> bool:
        return self.status == "failed" and self.passes > 0


def outcomes_of(records: Iterable[Record]) -> dict[Key, Outcome]:
    by_case = grouped(((record["suite"], record["id"]), record) for record in records)
    return {key: _outcome(repeats) for key, repeats in by_case.items()}


def _outcome(records: Sequence[Record]) -> Outcome:
    passed = [record["passed"] for record in records]
    results = [result for result in passed if result is not None]
    return Outcome(_STATUS[_overall(passed)], records, results, _scores(records), bool(records[0].get("critical")))


def _scores(records: Sequence[Record]) -> dict[str, Scores]:
    """Checks of one case that share a label are told apart by their order."""
    entries: dict[str, list[Record]] = {}
    for record in records:
        seen: dict[str, int] = {}
        for entry in record.get("checks", ()):
            number = seen[entry["check"]] = seen.get(entry["check"], 0) + 1
            if isinstance(value := entry.get("value"), int | float) and abs(value) <= MAX_MAGNITUDE:
                entries.setdefault(entry["check"] if number == 1 else f"{entry['check']} #{number}", []).append(entry)
    return {
        check: Scores(
            [_rounded(entry["value"]) for entry in found], found[0].get("better"), found[0].get("max_drop", 0)
        )
        for check, found in entries.items()
    }


def _rounded(value: float) -> float:
    """As a baseline holds it, so that a run and its baseline give the same verdict."""
    return float(f"{value:.7g}")
