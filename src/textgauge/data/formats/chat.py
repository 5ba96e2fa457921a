"""Conversations, as {"messages": [{"role": ..., "content": ...}, ...]}. The assistant's last turn is the text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from textgauge.data.columns import Finder
from textgauge.data.conversations import content_text
from textgauge.data.files import File
from textgauge.data.finish_reasons import REASON_PATHS, recorded_ending
from textgauge.data.formats.json import first_value, read_json_lines
from textgauge.data.logs import at, failed
from textgauge.data.names import Precedence, Role
from textgauge.data.table import Reading, Table, Unreadable

_ROLES = {"prediction": Role("prediction", last="actual"), "reference": Role(("reference", "gold label"))}
_TEXTS = Finder(
    Precedence("conversations", {**_ROLES, "input": Role("input"), "probability": Role("probability", last="logprobs")})
)
_NO_REFERENCE = Unreadable("the conversation does not end with the assistant's turn.", "add the expected reply.")


def _role(reading: Reading) -> str:
    return "reference" if reading.side == "reference" else "prediction"


def recognises(file: File, reading: Reading) -> bool:
    """Beside a field that holds the text, the messages are only the prompt."""
    row = first_value(file, reading)
    row = row[0] if isinstance(row, list) and row else row
    if _reply(at(row, "messages", list)) is None:
        return False
    found = _TEXTS.candidates(row)
    return not (found[_role(reading)] or found["probability"])


def read_chats(file: File, reading: Reading) -> Iterator[Table]:
    gap = _NO_REFERENCE if reading.side == "reference" else failed("no reply from the assistant")
    for table in read_json_lines(file, reading):
        if not len(table):
            continue
        chats = table.cells("messages") if "messages" in table.columns else [None] * len(table)
        replies = [gap if (reply := _reply(chat)) is None else reply for chat in chats]
        if reading.side != "reference":
            faults = _faults(table, chats)
            replies = [failed(fault) if fault else reply for reply, fault in zip(replies, faults, strict=True)]
        added: dict[str, list[Any]] = {_role(reading): replies}
        if not _TEXTS.candidates(table.columns)["input"]:
            added["input"] = list(map(_question, chats))
        yield replace(table, columns={**table.columns, **added})


def _reply(chat: Any) -> str | None:
    return content_text(at(chat, "-1.content", object)) if at(chat, "-1.role", str) == "assistant" else None


def _faults(table: Table, chats: list[Any]) -> Iterator[str | None]:
    """Why each row's reply is no answer, as its last message or a field beside the messages tells."""
    reasons = {name: table.cells(name, optional=True) for name in REASON_PATHS if name in table.columns}
    for row, chat in enumerate(chats):
        yield recorded_ending(at(chat, "-1", dict), {name: cells[row] for name, cells in reasons.items()}).error


def _question(chat: Any) -> str | None:
    turns = [turn for turn in chat if at(turn, "role", str) == "user"] if isinstance(chat, list) else []
    return content_text(turns[-1].get("content")) if turns else None
