"""Every refusal has one shape: a cause, a place and a fix, as JSON for the API and as a page for people."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from textgauge.data.json_text import too_deep
from textgauge.errors import InputError, MissingExtraError, ModelError, TextgaugeError, shown
from textgauge.web.responses import Json, page
from textgauge.web.wording import Controls


class Problem(BaseModel):
    cause: str
    place: str | None
    fix: str | None


class Refusal(BaseModel):
    error: Problem


class ProblemRecord(TypedDict):
    """A `Problem` as it is sent. That model only documents it, since pydantic refuses half of a character."""

    cause: str
    place: str | None
    fix: str | None


def problem_record(error: TextgaugeError) -> ProblemRecord:
    return {"cause": error.cause, "place": error.place, "fix": error.fix}


class NoTokenError(TextgaugeError):
    """The request lacks the server's token."""


class ForbiddenError(TextgaugeError):
    """The request asks for something that the person who started the server did not allow."""


class NotFoundError(TextgaugeError):
    """There is no such page, study, run or upload."""


class ConflictError(TextgaugeError):
    """The request is sound, but not in the present state."""


class TooLargeError(TextgaugeError):
    """The input is past a stated limit."""


class BusyError(TextgaugeError):
    """Too much slow work is waiting."""


_STATUS: Mapping[type[Exception], int] = {
    NoTokenError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InputError: 422,
    MissingExtraError: 501,
    ModelError: 502,
    BusyError: 503,
}
# By the type of pydantic's complaint: what is wrong, or what the value must be.
_FAULTS = {
    "missing": "it is missing.",
    "extra_forbidden": "there is no such setting.",
    "too_long": "there are more than the limit of {max_length:,}.",
    "too_short": "there must be at least {min_length:,}.",
    "string_too_long": "it is longer than the limit of {max_length:,} characters.",
    "string_too_short": "it is too short.",
    "string_unicode": "it holds a broken character.",
}
_NEEDS = {
    "greater_than": "more than {gt}",
    "greater_than_equal": "at least {ge}",
    "less_than": "less than {lt}",
    "less_than_equal": "at most {le}",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "finite_number": "a finite number",
    "int_parsing_size": "a smaller number",
    "string_type": "text",
    "list_type": "a list",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "true or false"),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "an object"),
}
# Where a field may have several types, pydantic puts the one that it tried into the path.
_TRIED_TYPE = re.compile(r"(constrained-)?(str|int|float|bool)|[a-z-]+\[.*\]")
DOCUMENTED: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal, "description": "Refused"}}


def refusal(request: Request, error: TextgaugeError, status: int | None = None) -> Response:
    status = status or next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}.get(status)
    error.reword(Controls({}))  # whatever its page has not worded
    if request.scope["path"].startswith("/api/"):
        return Json({"error": problem_record(error)}, status, headers)
    response = page(request, "problem.html", error=error, status=status, wrong_token="token" in request.query_params)
    response.status_code = status
    response.headers.update(headers or {})
    return response


def invalid(errors: Sequence[Any]) -> InputError:
    """The first fault that pydantic found, worded as the library's own."""
    first = errors[0]
    if first["type"] == "json_invalid":
        cause = f"this is not valid JSON: {first.get('ctx', {}).get('error', first['msg'])}."
        return InputError(cause, place="body", fix="send one JSON object, in UTF-8.")
    if isinstance(first.get("input"), bytes):
        return InputError("this was not sent as JSON.", place="body", fix="set Content-Type: application/json.")
    # Of a field's several types, the one that got furthest was meant.
    place = _place(first)
    place = next((inner for inner in map(_place, errors) if inner.startswith((f"{place}[", f"{place}."))), place)
    cause = _cause([error for error in errors if _place(error) == place])
    return InputError(cause, place=place, fix="the page /api lists what each route takes.")


def _place(error: Any) -> str:
    path = [step for at, step in enumerate(error["loc"]) if at or step not in ("body", "query", "path")]
    path[1:] = [step for step in path[1:] if not _TRIED_TYPE.fullmatch(str(step))]
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".") or "body"


def _cause(errors: Sequence[Any]) -> str:
    """Of one value, which has a complaint for each type that it may have."""
    needs = []
    for error in errors:
        limits = error.get("ctx", {})
        if fault := _FAULTS.get(error["type"]):
            return fault.format(**limits)
        if need := _NEEDS.get(error["type"]):
            needs.append(need.format(**{name: _spelled(limit) for name, limit in limits.items()}))
    given = _spelled(value) if type(value := errors[0].get("input")) in (int, float) else shown(value)
    return f"it must be {' or '.join(dict.fromkeys(needs))}, not {given}." if needs else f"it cannot be {given}."


def _spelled(value: object) -> str:
    return f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else str(value)


def _unreadable(error: HTTPException) -> TextgaugeError:
    """FastAPI words all that goes wrong in reading a body alike, and keeps the cause."""
    if isinstance(cause := error.__cause__, TextgaugeError):
        return cause
    if isinstance(cause, RecursionError):
        return too_deep("body")
    fix = "send JSON in UTF-8, or files as multipart/form-data."
    return InputError(f"it cannot be read: {str(cause or error.detail).rstrip('.')}.", place="body", fix=fix)


def _answer(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 400:
        error = _unreadable(error)
    if isinstance(error, TextgaugeError):
        return refusal(request, error)
    if isinstance(error, RequestValidationError):
        return refusal(request, invalid(error.errors()))
    if isinstance(error, HTTPException):
        cause = "there is nothing at this address." if error.status_code == 404 else f"{error.detail}."
        response = refusal(request, TextgaugeError(cause, fix="check the address and the request."), error.status_code)
        response.headers.update(error.headers or {})
        return response
    fix = "the server's terminal shows where; please report it."
    return refusal(request, TextgaugeError(f"unexpected {type(error).__name__}.", fix=fix))


def answer_problems(app: FastAPI) -> None:
    for kind in (TextgaugeError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
