"""Columns of messages and tool calls, for the metrics that read more of a reply than its text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from textgauge.data.cells import Repeats, is_missing, spelled_structure
from textgauge.data.columns import Finder
from textgauge.data.conversations import Message, is_message, read_messages, text_of, tool_calls_in
from textgauge.data.names import Precedence, Role
from textgauge.data.table import Table
from textgauge.errors import InputError

CONVERSATIONS = Precedence(
    "tool calls and conversations, for `tool_match`, `tool_f1` and judges",
    {name: Role(name) for name in ("expected calls", "tool calls", "messages", "history")},
)
_REPLYING = ("assistant", "tool")


def column_of(table: Table, role: str) -> str | None:
    return None if table.sole else next(iter(Finder(CONVERSATIONS).candidates(table.columns)[role]), None)


def _cells(table: Table, column: str | None) -> list[Any]:
    return table.cells(column, optional=True) if column else [None] * len(table)


def calls_made(table: Table, prediction: str | None) -> list[Any] | None:
    """Each row's calls. None where the table has no column for calls or messages."""
    columns = column_of(table, "tool calls"), column_of(table, "messages")
    if not any(columns):
        if table.log and prediction:
            _refuse_unread_calls(table, prediction)
        return None
    if prediction is None and not all(columns):  # beside an answer a row may leave out its calls, but not alone
        return table.cells(next(filter(None, columns)))
    rows = zip(*(_cells(table, column) for column in (*columns, prediction)), strict=True)
    return [_calls(*row, is_log=table.log is not None) for row in rows]


def _refuse_unread_calls(table: Table, prediction: str) -> None:
    """A reply that only calls tools has no text. Where a log's reader keeps only the text, it would score 0."""
    tries = (cell.outputs if isinstance(cell, Repeats) else [cell] for cell in table.cells(prediction, optional=True))
    replies = [reply for outputs in tries for reply in outputs]
    if replies and all(map(_is_blank, replies)):
        cause = "its replies have no text, and tool calls are not read from this kind of log."
        raise InputError(cause, place=table.name, fix='write them to a table with a "tool_calls" column.')


def _calls(calls: Any, messages: Any, prediction: Any, *, is_log: bool) -> Any:
    if is_log and isinstance(prediction, Repeats) and not prediction.outputs:  # it failed
        return prediction
    if isinstance(messages, Repeats):
        return messages
    structure = spelled_structure(prediction) if isinstance(prediction, str) else prediction
    if _is_blank(calls) and isinstance(structure, list | Mapping) and _read_calls(structure):
        calls = structure  # the messages beside it may be only the prompt
    if _is_blank(calls):
        return messages
    # Messages also tell which calls share a step.
    return messages if (made := _read_calls(calls)) and made == _read_calls(messages) else calls


def _is_blank(cell: Any) -> bool:
    return is_missing(cell) or (isinstance(cell, str) and not cell.strip())


def _read_calls(cell: Any) -> list[tuple[str, Any]] | None:
    with suppress(InputError):
        return [(call.name, call.arguments or {}) for call in tool_calls_in(cell)]
    return None


def with_conversations(
    table: Table, predictions: Sequence[Any] | None, inputs: Sequence[Any] | None
) -> tuple[list[Any], list[Any] | None] | None:
    """The responses and the questions that a judge is to see. None where the table has no conversations."""
    columns = column_of(table, "messages"), column_of(table, "history")
    if not any(columns) or not (columns[0] or predictions):
        return None
    given = (own or [None] * len(table) for own in (predictions, inputs))
    rows = zip(*given, *(_cells(table, column) for column in columns), strict=True)
    responses, questions = [], []
    for row, cells in enumerate(rows):
        try:
            response, question = _shown(*cells, is_log=table.log is not None)
        except InputError as error:
            raise InputError(error.cause, place=table.place(row), fix=error.fix) from None
        responses.append(response)
        questions.append(question)
    return responses, None if all(question is None for question in questions) else questions


def _shown(prediction: Any, question: Any, cell: Any, history: Any, *, is_log: bool) -> tuple[Any, Any]:
    if isinstance(cell, Repeats):
        shown = [_shown(None, question, messages, history, is_log=is_log) for messages in cell.outputs]
        return Repeats.of([response for response, _ in shown]), shown[0][1]
    messages = [] if isinstance(prediction, Repeats) and not is_log else _messages(cell)
    start = _start_of_reply(messages, prediction, is_log)
    before, reply = [*_messages(history), *messages[:start]], messages[start:]
    if before and question is not None and not any(message["role"] == "user" for message in messages[:start]):
        before += _messages(question) or [{"role": "user", "content": question}]
    is_more_than_text = len(reply) > 1 or any(message.get("tool_calls") for message in reply)
    if reply and (prediction is None or (is_more_than_text and not isinstance(prediction, Repeats))):
        prediction = reply
    return prediction, before if len(before) > 1 or (before and question is None) else question


def _start_of_reply(messages: Sequence[Message], prediction: Any, is_log: bool) -> int:
    """After the user's last turn. A run's case, and a conversation that the user ends, are graded whole."""
    roles = [message["role"] for message in messages]
    if not roles:
        return 0
    if is_log or (roles[-1] == "user" and prediction is None):
        return next((at for at, role in enumerate(roles) if role in _REPLYING), len(roles))
    if prediction is not None and (roles[-1] != "assistant" or text_of(messages[-1]) != prediction):
        return len(roles)  # they are only the prompt
    return max((at + 1 for at, role in enumerate(roles) if role not in _REPLYING), default=0)


def _messages(cell: Any) -> list[Message]:
    """None from a cell that holds something else under this name, such as a count."""
    value = spelled_structure(cell) if isinstance(cell, str) else cell
    return read_messages(value) if isinstance(value, list) and value and is_message(value[0]) else []
