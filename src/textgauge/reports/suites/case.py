"""One stored case in full: what was asked, the answer or the conversation, the evidence, and each check."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.conversations import Message, attachments, is_chat, text_of, tool_calls_in
from textgauge.errors import counted
from textgauge.models.chat import as_text
from textgauge.render.blocks import Block, Cell, Highlighted, Number, Report, Table
from textgauge.render.transcript import transcript_blocks
from textgauge.reports.suites.costs import amount
from textgauge.suites.checks.base import CheckedClaim
from textgauge.suites.messages import user_message
from textgauge.suites.results import STATUS, CheckRecord, CheckResult, Record, claims_of, unsupported_spans
from textgauge.text.offsets import Span

_ENDINGS = {"user": "The user ended the conversation.", "max_turns": "The conversation reached its limit of turns."}


@dataclass(frozen=True)
class Attempt:
    """One time that a case was asked. A page puts `evidence` beside `reply`."""

    reply: Report
    evidence: Report
    checks: Report


def given(asked: Any, expected: Any) -> list[Block]:
    return _labelled({"Input": asked, "Expected": expected})


def described(record: Record) -> list[Block]:
    """All that the suite says of a case. The input of a conversation is in its transcript."""
    user = record.get("simulated_user")
    others = {"Notes": record.get("notes"), "Goal of the simulated user": user["goal"] if user else None}
    others |= {f"Field “{name}”": value for name, value in record.get("fields", {}).items()}
    return given(None if is_conversation(record) else record["input"], record["expected"]) + _labelled(others)


def _labelled(values: Mapping[str, object]) -> list[Block]:
    return [Highlighted(label, as_text(value)) for label, value in values.items() if value is not None]


def prompt_blocks(messages: Sequence[Message]) -> list[Block]:
    return [Highlighted(f"Prompt, {message['role']} message", _said(message)) for message in messages]


def _said(message: Message) -> str:
    calls = (f"calls {call}" for call in tool_calls_in([message]))
    return "\n".join(filter(None, [text_of(message), *attachments(message), *calls]))


def is_conversation(record: Record) -> bool:
    return len(record.get("messages", ())) > 1 or any(record.get(key) for key in ("history", "tool_calls", "turns"))


def attempt(record: Record) -> Attempt:
    """From a line of cases.jsonl."""
    return Attempt(list(_reply(record)), list(_evidence(record)), list(_checks(record)))


def _reply(record: Record) -> Iterator[Block]:
    unshown = _marked_answers(record)
    if is_conversation(record):
        blocks = transcript_blocks(_conversation(record))
        for at in reversed(range(len(blocks))):
            if blocks[at].role == "assistant" and (answer := unshown.pop(blocks[at].text, None)):
                blocks[at] = blocks[at]._replace(spans=answer.spans, marks_faults=True)
        yield from blocks
        unshown.pop("", None)
    yield from unshown.values()
    if record["actual"] is None:
        yield "No output arrived."
    if user := record.get("simulated_user"):
        if user["last_words"]:
            yield Highlighted("user, on leaving", user["last_words"], role="user")
        if user["ended"]:
            yield _ENDINGS[user["ended"]]
    if record.get("reasoning") is not None:
        yield Highlighted("Reasoning", as_text(record["reasoning"]))


def _conversation(record: Record) -> list[Message]:
    """The stored messages start with the user's only where the case has turns, or was recorded from its start."""
    messages, asked = record["messages"], record["input"]
    if messages and messages[0]["role"] not in ("assistant", "tool"):
        return [*record["history"], *messages] if record.get("turns") else list(messages)
    opening = [] if asked is None else asked if is_chat(asked) else [user_message(as_text(asked))]
    return [*record["history"], *opening, *messages]


def _marked_answers(record: Record) -> dict[str, Highlighted]:
    """By its text, the final answer, and each turn's in which a check found a claim without support."""
    answers = {} if record["actual"] is None else {record["actual"]: Highlighted("Output", record["actual"])}
    for entry in record["checks"]:
        turn = entry.get("turn")
        text = (record["turns"][turn - 1]["actual"] if turn else record["actual"]) or ""
        if spans := [span for span in unsupported_spans(entry) if span.end <= len(text)]:
            answer = answers.get(text) or Highlighted(f"Output of turn {turn}", text)
            answers[text] = answer._replace(spans=[*answer.spans, *spans], marks_faults=True)
    return answers


def _evidence(record: Record) -> Iterator[Block]:
    """The retrieved passages, with the words marked that a claim was held against."""
    quotes = [quote for entry in record["checks"] for claim in claims_of(entry) for quote in claim["evidence"]]
    context = record.get("context")
    if context is None and quotes:
        context = record.get("fields", {}).get("context")
    passages = context if isinstance(context, list) else [] if context is None else [context]
    for at, text in enumerate(map(as_text, passages)):
        own = (quote["text"] for quote in quotes if quote.get("passage", at) == at)
        spans = [Span(start, start + len(words)) for words in own if (start := text.find(words)) >= 0]
        yield Highlighted(f"Passage {at + 1}", text, spans)
    if record.get("retrieved_ids") is not None:
        yield Highlighted("Retrieved ids", as_text(record["retrieved_ids"]))


def _checks(record: Record) -> Iterator[Block]:
    entries = record["checks"]
    if entries:
        columns: dict[str, list[Cell]] = {
            "check": [entry["check"] for entry in entries],
            "result": [STATUS[entry["passed"]] for entry in entries],
        }
        if any(entry.get("value") is not None for entry in entries):
            columns["value"] = [_cell(entry.get("value")) for entry in entries]
        columns["reason"] = [entry["reason"] for entry in entries]
        yield Table("", list(columns), list(zip(*columns.values(), strict=True)), _facts(record))
    if record["reason"] and (not entries or record.get("reply", "complete") != "complete"):
        yield Highlighted("Not checked, because", record["reason"])
    for entry in entries:
        yield from _details(entry)


def _facts(record: Record) -> list[str]:
    facts = []
    if record["latency"] is not None:
        facts.append(f"{record['latency']:.3f} s")
    if record["tokens"] is not None:
        facts.append(counted(record["tokens"], "token"))
    if record.get("cost") is not None:
        facts.append(f"cost {amount(record['cost'])}")
    if record.get("cached"):
        facts.append("a stored reply")
    return [" · ".join(facts)] if facts else []


def _details(entry: CheckRecord) -> Iterator[Block]:
    """Whatever else a check stored, a plug-in too. A list of records is a table."""
    for key, detail in entry.items():
        if key in CheckResult.__annotations__ or detail in (None, []):
            continue
        title = f"{key.replace('_', ' ').capitalize()} of “{entry['check']}”"
        if key in ("claims", "citations"):
            notes = ["Marked: in the answer, what is not supported; in a passage, the evidence."]
            yield _records_table(
                title, list(map(_claim_row, entry["claims"] if key == "claims" else entry["citations"])), notes
            )
        elif isinstance(detail, list) and all(isinstance(row, dict) for row in detail):
            yield _records_table(title, detail)
        else:
            yield Highlighted(title, as_text(detail))


def _claim_row(claim: CheckedClaim) -> Mapping[str, object]:
    quotes = (
        f"passage {quote['passage'] + 1}: {quote['text']}" if "passage" in quote else quote["text"]
        for quote in claim["evidence"]
    )
    found = {"claim": claim["text"], "cites": claim.get("id"), "verdict": claim["verdict"]}
    return found | {"support": claim.get("support"), "evidence": " … ".join(quotes), "reason": claim.get("reason")}


def _records_table(title: str, records: Sequence[Mapping[str, object]], notes: Sequence[str] = ()) -> Table:
    """Without the columns that are empty throughout."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = [name for name in names if any(record.get(name) not in (None, "") for record in records)]
    return Table(title, columns, [[_cell(record.get(name)) for name in columns] for record in records], notes)


def _cell(value: Any) -> Cell:
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < abs(value) < 0.001 else Number(value)
    return value if value is None or type(value) is int else as_text(value)
