"""What a chat server's error means: a fault of one request, one that may go away, or one that dooms them all."""

import re
from collections.abc import Mapping
from typing import Any

from textgauge.data.json_text import load_json
from textgauge.errors import ModelError
from textgauge.models.faults import CallError, brief, is_transient, transient_error

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_(hard_limit|not_active|error)", re.I)
_TOO_LONG = re.compile(
    r"context.?(length|size|window|limit)|too long|too many tokens|reduce the length|max(imum)?.(model|seq)"
    r"|\b(prompt|inputs?|messages?|request|payload)\b.{0,80}"
    r"(too large|too big|exceed|longer than|must be <|tokens.{0,9}\+)"
    r"|(length|number|count) of.{0,20}\b(prompt|input)|\b(prompt|input).(length|tokens?)\b",
    re.I,
)
_MODERATED = re.compile(r"moderat|flagged|content.(policy|filter|management)|usage polic|safety|guardrail", re.I)
_NO_ACCESS = re.compile(
    r"\bkey\b|api_key|credential|permission|authenticat|authoriz|have access|country|region|security token", re.I
)
_OVER_THE_RATE = re.compile(r"request too large", re.I)  # one request needs more than a minute's tokens
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|unsupported|no such|not a valid).model"
    r"|model\b.{0,100}(not found|not exist|identifier is invalid)",
    re.I,
)
_SCHEMA_FIELDS = re.compile(r"response_format|json_schema|output_config\.format|text\.format")
_NO_TOOLS = re.compile(r"not support (tools|tool use|function call)|tools?\b.{0,60}(not supported|requires? )", re.I)
_STATUS_BY_NAME = {
    "overloaded_error": 529,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "timeout_error": 504,
    "server_error": 500,
}
_NOT_SETTINGS = {"model", "messages", "system", "input", "tools"}

_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_LETTER = re.compile(r"[^\W_]")
# Stand-in servers report a small constant, and no real one has so small a context.
_SMALLEST_CONTEXT, _LONG_PROMPT = 256, 1500


class StatusError(Exception):
    def __init__(self, status: int, headers: Mapping[str, str], text: str) -> None:
        self.status, self.headers, self.text = status, headers, text


def meaning(error: StatusError, payload: Mapping[str, Any], key_advice: str) -> Exception:
    status, text = error.status, error.text
    cause = f"HTTP {status}: {brief(message_in(text))}"
    if status < 400:
        return ModelError(f"HTTP {status}: it redirects.", fix="give the address that it redirects to as base_url.")
    # First, since such an answer may quote the prompt, with any words in it.
    if status == 413 or (status in (400, 403, 422, 451) and _MODERATED.search(text)):
        return CallError(cause, "request")
    if status == 402 or _NO_CREDIT.search(text):
        return ModelError(cause, fix="check the account's credit.")
    if is_transient(status):
        if error.headers.get("x-should-retry") == "false" or _OVER_THE_RATE.search(text):
            return CallError(cause, "request")
        return transient_error(cause, status, error.headers, text)
    if status == 401 or (status == 400 and "API_KEY_INVALID" in text):  # the second is Gemini's
        return ModelError(cause, fix=key_advice)
    if status == 403:
        return CallError(cause, "setup" if _NO_ACCESS.search(text) else "forbidden", fix=key_advice)
    if status in (404, 405, 501):
        return ModelError(cause, fix="check the model's name and base_url.")
    if _TOO_LONG.search(text):
        return CallError(cause, "request")
    return CallError(cause, "setup" if (fix := _setup_advice(text, payload)) else "request", fix=fix)


def _setup_advice(text: str, payload: Mapping[str, Any]) -> str | None:
    """What to change, where a refusal is about the model or a setting."""
    if _NO_MODEL.search(text):
        return "check the model's name and base_url."
    if _SCHEMA_FIELDS.search(text):
        return "if the server has no structured output, add structured=false to the model."
    if "tools" in payload and _NO_TOOLS.search(text):
        return "use a model that calls tools, or turn them on in the server."
    for setting in sorted(payload.keys() - _NOT_SETTINGS):
        if re.search(rf"\b{re.escape(setting)}\b", text, re.I):
            return f"change {setting} in the model's options, or leave it out."
    return None


def status_inside(body: Any) -> int | None:
    """Gateways can put an error, with its status, inside a 200. A stream can tell of one in no other way."""
    error = body if body.get("type") == "error" and "error" not in body else body.get("error")
    if not isinstance(error, dict):
        return None
    code = str(error.get("code"))
    if re.fullmatch(r"[45][0-9][0-9]", code):
        return int(code)
    return _STATUS_BY_NAME.get(code) or _STATUS_BY_NAME.get(str(error.get("type")))


def cut_prompt(texts: list[str], counted: int | None) -> str | None:
    """Ollama drops what does not fit its context and answers as usual. Only its count of the prompt shows that."""
    text = " ".join(texts)
    if not counted or counted >= len(text):
        return None
    fewest = max(len(text.split()), len(_LETTER.findall(text)) // 8, len(_IDEOGRAPH.findall(text)) // 3)
    if counted >= 0.9 * fewest or (counted < _SMALLEST_CONTEXT and fewest < _LONG_PROMPT):
        return None
    return (
        f"the server cut the prompt: it read {counted} tokens of at least {fewest}; "
        "raise its context length, or shorten the prompt"
    )


def prompt_texts(value: Any) -> list[str]:
    """The texts in a payload's messages, as any API spells them, but for reasoning, which servers may leave out."""
    if isinstance(value, dict):
        is_read = not str(value.get("type")).endswith(("thinking", "reasoning"))
        value = [value.get(name) for name in ("content", "text", "output") if is_read]
    if isinstance(value, list):
        return [text for item in value for text in prompt_texts(item)]
    return [value] if isinstance(value, str) else []


def message_in(body: str) -> str:
    try:
        answer = load_json(body)
        error = answer.get("error") or answer["message"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, AttributeError):
        return body
