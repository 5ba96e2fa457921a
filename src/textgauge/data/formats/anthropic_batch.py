"""The results of Anthropic's message batches: a line for each request, in any order."""

from collections.abc import Iterator
from typing import Any, TypedDict

from textgauge.data.conversations import content_text, is_call
from textgauge.data.files import File
from textgauge.data.finish_reasons import ONLY_REASONING, recorded_ending
from textgauge.data.formats.json import first_value, read_json_rows
from textgauge.data.logs import Outcome, at, batch_table, failed
from textgauge.data.table import Reading, Table

_ENDS = ("succeeded", "errored", "canceled", "expired")


class RequestLine(TypedDict):
    custom_id: str
    params: Any


def recognises(file: File, reading: Reading) -> bool:
    row = first_value(file, reading)
    return at(row, "custom_id", str) is not None and at(row, "result.type", str) in _ENDS


def read_results(file: File, reading: Reading) -> Iterator[Table]:
    return (batch_table(table, _reply, _calls) for table in read_json_rows(file, reading))


def request_line(key: str, body: Any) -> RequestLine:
    return {"custom_id": key, "params": body}


def outcome(row: dict[str, Any]) -> Outcome | None:
    """None for a row of another format."""
    end = at(row, "result.type", str)
    if end == "succeeded":
        return Outcome(200, at(row, "result.message", dict, {}))
    if end == "errored":
        return Outcome(400, {"error": at(row, "result.error.error", dict) or at(row, "result.error", dict, "unknown")})
    return Outcome(503, {"error": f"the request was {end}"}) if end in _ENDS else None


def _reply(row: dict[str, Any]) -> str:
    if (end := at(row, "result.type", str, "no output")) == "errored":
        return failed(
            f"error: {at(row, 'result.error.error.type', str) or at(row, 'result.error.type', str, 'unknown')}"
        )
    if cause := recorded_ending(at(row, "result.message", dict)).error:
        return failed(cause)
    if (content := at(row, "result.message.content", list | str)) is None:
        return failed(end if end != "succeeded" else "no output")
    if content and all(at(block, "type", str, "").endswith("thinking") for block in content):
        return failed(ONLY_REASONING)
    return content_text(content)


def _calls(row: dict[str, Any]) -> list[Any]:
    return list(filter(is_call, at(row, "result.message.content", list, [])))
