"""Every refusal has one shape: a cause, a place and a fix, as JSON for the API and as a page for people."""

from collections.abc import Mapping
from typing import Any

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
_TOO_LONG = {
    "too_long": "there are more than the limit of {max_length:,}.",
    "string_too_long": "it is longer than the limit of {max_length:,} characters.",
}
DOCUMENTED: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal, "description": "Refused"}}


def refusal(request: Request, error: TextgaugeError, status: int | None = None) -> Response:
    status = status or next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 500)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}.get(status)
    error.reword(Controls({}))  # whatever its page has not worded
    if request.scope["path"].startswith("/api/"):
        return Json({"error": {"cause": error.cause, "place": error.place, "fix": error.fix}}, status, headers)
    response = page(request, "problem.html", error=error, status=status, wrong_token="token" in request.query_params)
    response.status_code = status
    response.headers.update(headers or {})
    return response


def invalid(errors: Any) -> InputError:
    """The first of pydantic's complaints, worded as the library's own."""
    first = errors[0]
    if first["type"] == "json_invalid":
        cause = f"this is not valid JSON: {first.get('ctx', {}).get('error', first['msg'])}."
        return InputError(cause, place="body", fix="send one JSON object, in UTF-8.")
    if isinstance(first.get("input"), bytes):
        return InputError("this was not sent as JSON.", place="body", fix="set Content-Type: application/json.")
    path = [step for at, step in enumerate(first["loc"]) if at or step not in ("body", "query", "path")]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".") or "body"
    given = "" if first["type"] in ("missing", "extra_forbidden") else f", not {shown(first.get('input'))}"
    cause = f"{first['msg'][0].lower()}{first['msg'][1:]}{given}."
    if too_long := _TOO_LONG.get(first["type"]):
        cause = too_long.format(**first["ctx"])
    return InputError(cause, place=place, fix="the page /api lists what each route takes.")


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
