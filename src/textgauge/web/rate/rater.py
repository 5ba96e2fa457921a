"""A rater's page and API. They need no token, so each checks the key, and none can do anything but rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field, StrictBool, StrictFloat, StrictInt

from textgauge.judge.material import Transcript
from textgauge.render.html.blocks import write_blocks
from textgauge.render.transcript import transcript_blocks
from textgauge.store.database import Store, StoreError
from textgauge.studies.raters import NotTheirsError, check_key, rater_sheet, save_answers, time_for, unknown_link
from textgauge.web.problems import BusyError, NotFoundError
from textgauge.web.responses import Body, Json, page
from textgauge.web.workbench import Bench, Workbench, slow

router = APIRouter()

Key = Annotated[str, Path(description="The end of the rater's link.")]

_PRIVATE = {"Cache-Control": "no-store", "X-Robots-Tag": "noindex"}


class Answers(Body):
    answers: dict[str, StrictBool | StrictInt | StrictFloat | str | None] = Field(min_length=1, max_length=100)
    """A score for each of some criteria; or for a pair "winner": "a" (the first), "b" or "tie". Null takes it back."""
    given_at: float | None = Field(None, ge=0, allow_inf_nan=False)
    """When the rater answered, on the clock of the list's header Textgauge-Time. Default: at once."""


@contextmanager
def _store(workbench: Workbench) -> Iterator[Store]:
    """A rater is not told where the store is, or what ails it."""
    try:
        if (store := workbench.existing_store()) is None:
            raise unknown_link()
        yield store
    except NotTheirsError as error:
        raise NotFoundError(error.cause, place=error.place, fix=error.fix) from None
    except StoreError:
        raise BusyError("the server cannot use its store just now.", fix="if this lasts, tell the organiser.") from None


@router.get("/rater/{key}", include_in_schema=False)
def rater_page(request: Request, key: Key, workbench: Bench) -> Response:
    with _store(workbench) as store:
        check_key(store, key)
    response = page(request, "rate/rater.html")
    response.headers.update(_PRIVATE)
    return response


@router.get("/api/rater/{key}", dependencies=[slow("raters' lists")])
def sheet(key: Key, workbench: Bench) -> Json:
    """Gives the `rater`'s name, the `task`, the `instructions`, the `criteria`, and their `items` in their own order,
    each with its `number`, its texts and their own `answers`. Nothing in it tells a system. An item with conversations
    has them as `html` too. The header Textgauge-Time is the server's clock in milliseconds."""
    with _store(workbench) as store:
        found, now = rater_sheet(store, key), time_for(store, key)
    for item in found["items"]:
        question, context, reference = map(_as_html, (item["question"], item["context"], item["reference"]))
        responses = list(map(_as_html, item["responses"]))
        if any([question, context, reference, *responses]):
            item["html"] = {"question": question, "context": context, "reference": reference, "responses": responses}
    return Json(found, headers=_PRIVATE | {"Textgauge-Time": repr(now)})


def _as_html(text: str | None) -> str | None:
    """Not the messages themselves, whose ids and further keys may tell the provider."""
    return write_blocks(transcript_blocks(text.messages)) if isinstance(text, Transcript) else None


@router.put("/api/rater/{key}/items/{number}", status_code=204)
def answer(
    key: Key, number: Annotated[int, Path(description="The item's number.")], body: Answers, workbench: Bench
) -> Response:
    """Saves or changes answers to one item. They are on disk when this returns, and sending them again is harmless.

    An answer that was changed after `given_at` stays. The status is then 200, and `later` has it.
    """
    with _store(workbench) as store:
        later = save_answers(store, key, number, body.answers, body.given_at)
    return Json({"later": later}) if later else Response(status_code=204)
