"""What became of each case: a record for each time that it was asked, and one outcome over them."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, NotRequired, TypeAlias, TypedDict, cast

from textgauge.data import finish_reasons, versions
from textgauge.data.cells import MAX_MAGNITUDE
from textgauge.data.conversations import CallRecord, Message, ToolCall, text_of
from textgauge.grouping import grouped
from textgauge.models.chat import as_text
from textgauge.suites.case import NO_FIELDS, Case
from textgauge.suites.checks.base import Better, Check, CheckedClaim, Scoring, Trial, Verdict
from textgauge.suites.conversation import Conversation, UserRecord
from textgauge.suites.messages import user_message
from textgauge.text.offsets import Span

Status: TypeAlias = Literal["passed", "failed", "error"]
Key: TypeAlias = tuple[str, str]  # the suite and the id

STATUS: dict[bool | None, Status] = {True: "passed", False: "failed", None: "error"}
_MOST_SHARED_KEYS = 29  # in CPython
_NO_SCORES: Mapping[str, "Scores"] = MappingProxyType({})


class CheckResult(Scoring):
    check: str
    passed: bool | None
    reason: str
    value: float | None
    turn: NotRequired[int]  # from 1, for a check on one turn


class CheckRecord(CheckResult, total=False):
    """With the verdict's details. A check may add any others."""

    claims: list[CheckedClaim]
    citations: list[CheckedClaim]


class ReplyRecord(TypedDict):
    actual: str | None  # the answer, without reasoning
    reasoning: str | None
    whole_reply: str | None  # the text as it came, where it held the reasoning
    reply: finish_reasons.Status
    latency: float | None
    tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cached: bool
    context: Any
    retrieved_ids: Any
    tool_calls: list[CallRecord]
    extras: Mapping[str, Any]


class TurnRecord(ReplyRecord):
    user: str
    first_message: int  # the index of the user's, in the case's messages


class Record(ReplyRecord):
    """A line of cases.jsonl. One of format 1 lacks the keys that came with format 2."""

    format: str
    suite: str
    id: str
    repeat: int
    category: str
    tags: list[str]
    critical: bool
    input: Any
    expected: Any
    passed: bool | None
    reason: str | None
    checks: list[CheckRecord]
    messages: list[Message]  # that the reply added; where the case has turns, the user's are among them
    history: list[Message]
    fields: Mapping[str, Any]  # the user's own
    notes: NotRequired[str]
    turns: NotRequired[list[TurnRecord]]
    simulated_user: NotRequired[UserRecord]


class Checking(NamedTuple):
    """A reply, and the checks to hold it against."""

    trial: Trial
    checks: Sequence[Check]
    turn: int | None = None  # None for the case as a whole


def trials_of(case: Case, conversation: Conversation) -> list[Checking]:
    """Each turn, then the whole. An incomplete reply gets no check: cut off, it would pass the negated ones."""
    found = []
    messages = list(case.history)
    scripted = case.script.turns if case.script else ()
    for at, exchange in enumerate(conversation.exchanges):
        turn, reply = scripted[at] if at < len(scripted) else None, exchange.reply
        view = replace(case, input=text_of(exchange.message), expected=turn and turn.expected, history=messages)
        messages = [*messages, exchange.message, *reply.messages]
        found.append(Checking(Trial(view, reply, messages), turn.checks if turn and reply.complete else (), at + 1))
    reply = conversation.reply
    if conversation.exchanges:
        case = case.opened_by(conversation.exchanges[0].message)
    elif reply.messages and reply.messages[0]["role"] not in ("assistant", "tool"):  # recorded from its start
        messages = list(reply.messages)
    elif case.input is None:
        messages += reply.messages
    else:
        messages += [case.message or user_message(as_text(case.input)), *reply.messages]
    return [*found, Checking(Trial(case, reply, messages), case.checks if reply.complete else ())]


def check_trials(trials: Sequence[tuple[Case, int, Conversation]]) -> list[Record]:
    """From each case, the number of its repeat and what came of it. A check gets all its replies at once."""
    checkings = [trials_of(case, conversation) for case, _, conversation in trials]
    by_check = grouped((check, step.trial) for steps in checkings for step in steps for check in step.checks)
    verdicts = {check: iter(check.verdicts(members)) for check, members in by_check.items()}
    described = {check: (check.label, check.scoring) for check in by_check}
    records = []
    for (case, repeat, conversation), steps in zip(trials, checkings, strict=True):
        entries = [
            _entry(*described[check], next(verdicts[check]), step.turn) for step in steps for check in step.checks
        ]
        if conversation.stop or conversation.reply.tool_calls or case.script:
            entries[:0] = _faults(case, conversation)
        records.append(_record(case, repeat, conversation, steps, entries))
    return records


def _entry(label: str, scoring: Scoring, verdict: Verdict, turn: int | None) -> CheckRecord:
    entry = {"check": label, **verdict.to_dict(), **scoring}
    return cast(CheckRecord, entry if turn is None else entry | {"check": on_turn(label, turn), "turn": turn})


def on_turn(label: str, turn: int) -> str:
    return f"turn {turn}: {label}"


def _faults(case: Case, conversation: Conversation) -> Iterator[CheckRecord]:
    """What keeps a case from passing, whatever its checks say."""
    reply, stop = conversation.reply, conversation.stop
    fault = case.toolbox.fault_in(reply) if reply.tool_calls and reply.complete else None
    if fault:
        yield CheckRecord(check="tools", passed=False, reason=fault, value=None)
    if stop:
        yield CheckRecord(check=stop["check"], passed=stop["passed"], reason=stop["reason"], value=None)
    if case.script and reply.complete and not (fault or stop):
        reached = len(conversation.exchanges)
        if any(turn.checks for turn in case.script.turns[reached:]):
            reason = f"only {reached} of its {len(case.script.turns)} turns are recorded"
            yield CheckRecord(check="turns", passed=None, reason=reason, value=None)


def spelled_calls(calls: Iterable[CallRecord]) -> str:
    """
    >>> spelled_calls([{"name": "get_order", "arguments": {"id": "A7"}}, {"name": "cancel", "arguments": {}}])
    'get_order(id="A7"), cancel()'
    """
    return ", ".join(str(ToolCall(call["name"], call.get("arguments"))) for call in calls)


def claims_of(entry: CheckRecord) -> list[CheckedClaim]:
    return [*entry.get("claims", ()), *entry.get("citations", ())]


def unsupported_spans(entry: CheckRecord) -> Iterator[Span]:
    """The places in the answer for which a check found no support."""
    for claim in claims_of(entry):
        start, end = claim["start"], claim["end"]
        if claim["verdict"] not in ("supported", "no claim") and start is not None and end is not None:
            yield Span(start, end)


def _overall(outcomes: Iterable[bool | None]) -> bool | None:
    """One failure settles it, whatever an error beside it would have been."""
    found = set(outcomes)
    if False in found:
        return False
    return True if found == {True} else None


def _record(
    case: Case, repeat: int, conversation: Conversation, steps: Sequence[Checking], checks: list[CheckRecord]
) -> Record:
    whole, reply = steps[-1].trial, conversation.reply
    outcomes = [entry["passed"] for entry in checks]
    reasons = [f"{entry['check']}: {entry['reason']}" for entry in checks if entry["passed"] is not True]
    if not reply.complete:
        outcomes.append(None)
        reasons.append(reply.error or reply.status)
    record: Record = {
        "format": versions.CASE,
        "suite": case.suite,
        "id": case.id,
        "repeat": repeat,
        "category": case.category,
        "tags": list(case.tags),
        "critical": case.critical,
        "input": [case.message] if case.message else case.input,
        "expected": case.expected,
        **_reply_record(whole),  # type: ignore[typeddict-item]  # mypy wants the optional keys in it too
        "passed": _overall(outcomes),
        "reason": "; ".join(reasons) or None,
        "checks": checks,
        "messages": list(reply.messages),
        "history": list(case.history),
        "fields": case.extras,
    }
    if case.notes is not None:
        record["notes"] = case.notes
    if conversation.exchanges:
        record["messages"] = list(whole.conversation[len(case.history) :])
        record["turns"] = [_turn_record(step.trial, len(case.history)) for step in steps[:-1]]
    if conversation.user:
        record["simulated_user"] = conversation.user
    return _compact(record)


def _compact(record: Record) -> Record:
    """An equal dict in two fifths of the memory. The dicts of one class's instances share their keys (PEP 412)."""
    if len(record) > _MOST_SHARED_KEYS:
        return record
    compact = _blank(tuple(record)).copy()
    compact.update(record)
    return cast(Record, compact)


@cache
def _blank(keys: tuple[str, ...]) -> dict[str, Any]:
    instance: object = type("Line", (), {})()
    for key in keys:
        setattr(instance, key, None)
    return instance.__dict__


def pack_extras(record: Record) -> None:
    """Hold them as JSON until they are read. A server's own fields take eight times the memory as objects."""
    if record["extras"]:
        record["extras"] = cast(Any, json.dumps(record["extras"], separators=(",", ":")).encode())


def unpack_extras(record: Record) -> None:
    if isinstance(extras := cast(object, record["extras"]), bytes):
        record["extras"] = json.loads(extras)


def _turn_record(trial: Trial, earlier: int) -> TurnRecord:
    return {"user": trial.case.input, **_reply_record(trial), "first_message": len(trial.case.history) - earlier}


def _reply_record(trial: Trial) -> ReplyRecord:
    reply, parted = trial.reply, trial.parted
    sent, received = reply.input_tokens, reply.output_tokens
    return {
        "actual": None if reply.status == "failed" and not reply.text else parted.answer,
        "reasoning": reply.reasoning or parted.reasoning,
        "whole_reply": None if parted.reasoning is None else reply.text,
        "reply": cast(finish_reasons.Status, sys.intern(reply.status)),
        "latency": reply.latency,
        "tokens": None if sent is None or received is None else sent + received,
        "input_tokens": sent,
        "output_tokens": received,
        "cost": reply.cost,
        "cached": reply.cached,
        "context": reply.context,
        "retrieved_ids": reply.retrieved_ids,
        "tool_calls": [call.to_dict() for call in reply.tool_calls],
        "extras": reply.extras or NO_FIELDS,
    }


@dataclass(frozen=True)
class Scores:
    """A check's value in each repeat of a case that it scored."""

    values: Sequence[float]
    better: Better | None  # None in a run that did not record it
    max_drop: float = 0.0


@dataclass(frozen=True, slots=True)
class Outcome:
    """A case passes only if every repeat does."""

    status: Status
    records: Sequence[Record] = ()  # a baseline file has none
    results: Sequence[bool] = ()  # of the repeats that were checked; a first-version baseline may not tell
    scores: Mapping[str, Scores] = field(default_factory=dict)  # by check
    critical: bool = False

    @property
    def example(self) -> Record:
        """The record of the first repeat that ended as the case did. It needs `records`."""
        return next(record for record in self.records if STATUS[record["passed"]] == self.status)

    @property
    def seconds(self) -> float:
        return sum(record["latency"] or 0.0 for record in self.records)

    @property
    def reason(self) -> str:
        """Why the case did not pass."""
        reason = self.example["reason"] or ""
        return f"flaky, {self.passes} of {len(self.records)} passed: {reason}" if self.flaky else reason

    @property
    def passes(self) -> int:
        return sum(self.results)

    @property
    def flaky(self) -> bool:
        return self.status == "failed" and self.passes > 0


def outcomes_of(records: Iterable[Record]) -> dict[Key, Outcome]:
    by_case = grouped(((record["suite"], record["id"]), record) for record in records)
    return {key: _outcome(tuple(by_case.pop(key))) for key in list(by_case)}  # a large run has no room for both


def _outcome(records: Sequence[Record]) -> Outcome:
    status, results = _ending(tuple(record["passed"] for record in records))
    return Outcome(status, records, results, _scores(records), bool(records[0].get("critical")))


@lru_cache(maxsize=256)
def _ending(passed: tuple[bool | None, ...]) -> tuple[Status, Sequence[bool]]:
    return STATUS[_overall(passed)], tuple(result for result in passed if result is not None)


def _scores(records: Sequence[Record]) -> Mapping[str, Scores]:
    """Checks of one case that share a label are messages apart by their order."""
    if all(entry.get("value") is None for record in records for entry in record.get("checks", ())):
        return _NO_SCORES
    entries: dict[str, list[CheckRecord]] = {}
    for record in records:
        seen: dict[str, int] = {}
        for entry in record.get("checks", ()):
            number = seen[entry["check"]] = seen.get(entry["check"], 0) + 1
            if isinstance(value := entry.get("value"), int | float) and abs(value) <= MAX_MAGNITUDE:
                entries.setdefault(entry["check"] if number == 1 else f"{entry['check']} #{number}", []).append(entry)
    return {
        check: Scores(
            [_rounded(entry["value"] or 0) for entry in found], found[0].get("better"), found[0].get("max_drop", 0)
        )
        for check, found in entries.items()
    }


def _rounded(value: float) -> float:
    """As a baseline holds it, so that a run and its baseline give the same verdict."""
    return float(f"{value:.7g}")
