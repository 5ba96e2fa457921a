"""The output and error files of OpenAI's batch API: a line for each request, in any order."""

from collections.abc import Iterator
from typing import Any, Literal, TypedDict

from textgauge.data.conversations import content_text, is_call
from textgauge.data.files import File
from textgauge.data.finish_reasons import ONLY_REASONING, recorded_ending, refusal
from textgauge.data.formats.json import first_value, read_json_rows
from textgauge.data.logs import Outcome, at, batch_table, failed
from textgauge.data.table import Reading, Table


class RequestLine(TypedDict):
    custom_id: str
    method: Literal["POST"]
    url: str
    body: Any


def recognises(file: File, reading: Reading) -> bool:
    row = first_value(file, reading)
    if at(row, "custom_id", str) is None or "response" not in row:
        return False
    is_error = row["response"] is None and str(row.get("id")).startswith(("batch_req", "vllm-"))
    return is_error or at(row, "response.body", dict) is not None or at(row, "response.status_code", int) is not None


def read_output(file: File, reading: Reading) -> Iterator[Table]:
    return (batch_table(table, _reply, _calls) for table in read_json_rows(file, reading))


def request_line(key: str, path: str, body: Any) -> RequestLine:
    return {"custom_id": key, "method": "POST", "url": path, "body": body}


def outcome(row: dict[str, Any]) -> Outcome | None:
    """None for a row of another format."""
    body, status = at(row, "response.body", dict), at(row, "response.status_code", int)
    if error := row.get("error"):
        was_not_run = at(error, "code", str) in ("batch_expired", "batch_cancelled", "request_timeout")
        return Outcome(503 if was_not_run else max(status or 0, 400), {"error": error})
    return None if body is None and status is None else Outcome(status or 200, body or {})


def _reply(row: dict[str, Any]) -> str:
    body, status = at(row, "response.body", dict, {}), at(row, "response.status_code", int, 200)
    if (error := row.get("error") or body.get("error")) or status != 200:
        return failed(f"error: {at(error, 'code', str) or at(error, 'type', str) or at(error, 'message', str, status)}")
    if cause := recorded_ending(body).error:
        return failed(cause)
    if message := at(body, "choices.0.message", dict):
        return _chat_reply(message)
    if (items := at(body, "output", list)) is not None:
        return _responses_reply(items)
    return str(text) if (text := at(body, "choices.0.text", str)) is not None else failed("no output")


def _calls(row: dict[str, Any]) -> list[Any]:
    if message := at(row, "response.body.choices.0.message", dict):
        calls = message.get("tool_calls") or message.get("function_call") or []
        return calls if isinstance(calls, list) else [calls]
    return list(filter(is_call, at(row, "response.body.output", list, [])))


def _chat_reply(message: dict[str, Any]) -> str:
    if message.get("refusal"):
        return failed(str(refusal(message["refusal"]).error))
    text = content_text(message.get("content"))
    if text.strip() or message.get("tool_calls") or message.get("function_call"):
        return text
    if message.get("reasoning_content") or message.get("reasoning"):
        return failed(ONLY_REASONING)
    return failed("no output") if message.get("content") is None else text


def _responses_reply(items: list[Any]) -> str:
    said = [item for item in items if at(item, "type", str) == "message"]
    parts = [part for item in said for part in at(item, "content", list, [])]
    if refused := [part for part in parts if at(part, "type", str) == "refusal"]:
        return failed(str(refusal(content_text(refused)).error))
    if all(at(item, "type", str) == "reasoning" for item in items):
        return failed(ONLY_REASONING if items else "no output")
    return "".join(content_text(item.get("content")) for item in said)
