"""The routes of the Feedback page, and what a request may ask of the feedback in the store."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Depends, File, Form, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field

from textgauge.data.encodings import Encodings
from textgauge.data.files import decode
from textgauge.data.formats.json import parse_values
from textgauge.data.writing import encode
from textgauge.errors import InputError, TextgaugeError, counted, errors_worded
from textgauge.feedback.directions import BUILT_IN, FORMAT, in_force
from textgauge.feedback.drawing import Draw, Drawn, draw_cases, draw_sample, suite_text
from textgauge.feedback.events import EventReader, named_columns
from textgauge.feedback.importing import Importer
from textgauge.feedback.log import FeedbackLog
from textgauge.feedback.recording import Result, add_all
from textgauge.feedback.report import FeedbackReport
from textgauge.feedback.selection import Selection, choices, is_empty
from textgauge.feedback.times import Clock
from textgauge.messages import Option, WithoutAdvice
from textgauge.render.blocks import worded
from textgauge.render.records import write_csv, write_json, write_json_lines
from textgauge.reports.feedback import feedback_records, feedback_report
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.store.database import Store, StoreError
from textgauge.web.feedback.sections import PAGE_WORDS, sections
from textgauge.web.problems import BusyError, NotFoundError
from textgauge.web.responses import Body, Json, Name, download, page, report_file
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import on_disk, receive
from textgauge.web.workbench import Bench, Workbench, slow

Names = Annotated[list[Name], Field(max_length=200)]

_WAITING_BYTES = 64 * MEGABYTE
_PER_REQUEST = 20_000  # what a request that waits takes beside its body


class Selecting(Body):
    since: Name | None = None
    """From this time, or from this long ago, as in `7d`."""
    until: Name | None = None
    """Up to this time, which is not included."""
    version: Names = Field([])
    """Only these versions."""
    tag: Names = Field([])
    """Only these tags."""
    timezone: Name | None = None
    """Of days, and of times that name none. Default: UTC."""


class Reporting(Selecting):
    by: Names = Field([])
    """`version`, `model`, `tag` or `day`. Default: all but `model`."""
    outcome: Names = Field([])
    """Only these outcomes."""
    higher_is_better: Names = Field([])
    """Outcomes in which a drop is the harm, beside those that are declared."""
    lower_is_better: Names = Field([])
    """Outcomes in which a rise is the harm."""
    control: Name | None = None
    """The version to compare the others with. Default: the first in `split`, or else the oldest."""
    split: Name | None = None
    """How users were meant to be split, as in `v1=90,v2=10`."""
    recent: Name | None = None
    """A window to test for a drop: `7d`, a start, or START..END."""
    baseline: Name | None = None
    """What `recent` is held against. Default: all before it."""
    level: float = 0.95
    """The confidence level."""

    def report(self, store: Store) -> FeedbackReport:
        return FeedbackLog(store, timezone=self.timezone).report(
            by=self.by or None,
            outcomes=self.outcome,
            versions=self.version,
            tags=self.tag,
            **self.model_dump(exclude={"by", "outcome", "version", "tag", "timezone", "format"}),
        )


class Declaring(Body):
    higher_is_better: Names = Field([])
    """Outcomes in which a drop is the harm."""
    lower_is_better: Names = Field([])
    """Outcomes in which a rise is the harm."""
    no_direction: Names = Field([])
    """Outcomes that are no longer to be gated."""


class Exporting(Reporting):
    format: Literal["json", "csv", "html", "pdf"]
    """Of the file."""


class Drawing(Selecting):
    size: int = Field(100, ge=1, le=10_000)
    """How many to draw, at most."""
    seed: int = DEFAULT_SEED
    """The same seed draws the same interactions."""
    max_rating: float | None = None
    """A rating of this or less is a dislike, as thumbs down are."""

    def draw(self, disliked: bool) -> Draw:
        selection = Selection.of(Clock.of(self.timezone), self.since, self.until, self.version, self.tag)
        return Draw(selection, self.size, self.seed, disliked, self.max_rating)


class Sampling(Drawing):
    disliked: bool = False
    """Only interactions that were disliked."""
    format: Literal["jsonl", "csv"] = "jsonl"
    """Of the file."""


def _events(body: bytes) -> list[Any]:
    """One object, a list of them, or one on each line."""
    values, _ = parse_values(decode(body, "body"), "body")
    if not values:
        raise InputError("it is empty.", place="body", fix="send one event as a JSON object, or a list of them.")
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values


class EventWriter:
    """Events from applications. One thread writes them in turn, so that waiting for the store holds up no page."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._writer = ThreadPoolExecutor(1, "feedback")
        self._waiting = 0

    def _write(self, body: bytes, timezone: str | None) -> list[Result]:
        with errors_worded(WithoutAdvice()):
            events = _events(body)
        clock = Clock.of(timezone)
        return add_all(self._workbench.store(), events, clock) if events else []

    async def record(self, body: bytes, timezone: str | None) -> list[Result]:
        size = len(body) + _PER_REQUEST
        if self._waiting + size > _WAITING_BYTES:
            raise BusyError(
                "too many events are waiting for the store, so these were not stored.", fix="send them again."
            )
        self._waiting += size
        try:
            return await asyncio.wrap_future(self._writer.submit(self._write, body, timezone))
        finally:
            self._waiting -= size


async def in_page_words() -> AsyncIterator[None]:
    try:
        yield
    except TextgaugeError as error:
        is_control = isinstance(error.place, Option)
        error.reword(PAGE_WORDS)
        if is_control and error.place:  # a label that stands alone needs no quotes
            error.place = error.place.strip("“”")
        raise


async def worth_retrying() -> AsyncIterator[None]:
    """A store that is locked or full has changed nothing, and the request was not at fault."""
    try:
        yield
    except StoreError as error:
        raise BusyError(error.cause, place="the store", fix=error.fix) from error


router = APIRouter(tags=["Feedback"], dependencies=[Depends(worth_retrying, scope="function")])
_READING, _IMPORTING = ([slow(lane), Depends(in_page_words, scope="function")] for lane in ("feedback", "import"))

_EVENT = {"type": "object", "examples": [{"id": "a1", "time": "2026-03-01T09:30:00Z", "thumbs": "up"}]}
_EVENTS = {"application/json": {"schema": {"anyOf": [_EVENT, {"type": "array", "items": _EVENT}]}}}


def _existing(workbench: Workbench) -> Store:
    if (store := workbench.existing_store()) is None:
        raise NotFoundError("there is no feedback yet.", fix="send an event, or import a log.")
    return store


@router.get("/feedback", include_in_schema=False)
def feedback_page(request: Request, workbench: Bench) -> Response:
    return page(request, "feedback/page.html", most_bytes=workbench.settings.max_upload)


@router.post("/api/feedback/events", openapi_extra={"requestBody": {"required": True, "content": _EVENTS}})
async def record_events(
    request: Request,
    workbench: Bench,
    timezone: Annotated[str | None, Query(max_length=100, description="Of times that name none.")] = None,
) -> Json:
    """Takes one event or a list of them, and stores all or none. Gives how many were `added`, and how many were
    `duplicates` of what the store had. Once it answers so, they are on disk. If any were left out as a deleted
    user's, `deleted` counts them.

    An event is an object with an `id`, and with a `time` unless it is feedback alone. It may have `user`, `version`,
    `model`, `input`, `output`, `latency`, `tokens`, `cost`, `tags`, `thumbs`, `rating`, `comment`, and outcomes of your
    own such as `resolved`.
    """
    results = await workbench.kept(EventWriter).record(await request.body(), timezone)
    deleted = {"deleted": results.count("deleted")} if "deleted" in results else {}
    return Json({"added": results.count("added"), "duplicates": results.count("duplicate"), **deleted})


@router.get("/api/feedback/events", dependencies=_READING)
def export_events(workbench: Bench) -> Response:
    """Gives a file of every event, as `textgauge feedback export` writes it."""
    events = FeedbackLog(_existing(workbench)).export()
    # Set aside first, so that a slow download does not keep the store's snapshot open.
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    spool.writelines(encode(write_json(event, indent=None)) for event in events)
    headers = {**download("", "feedback.jsonl").headers, "content-length": str(spool.tell())}
    return StreamingResponse(_chunks(spool), headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(MEGABYTE), b"")


def _form(description: str) -> Any:
    return Form(max_length=200, description=description)


def _encodings(encoding: str | None, names: list[str]) -> Encodings:
    if encoding and "=" not in encoding and len(names) > 1:  # the page has no way to name a file
        fix = "import the files that are not UTF-8 one at a time. In the API, send PATTERN=NAME."
        raise InputError("the encoding does not say which of these files it is for.", place="encoding", fix=fix)
    return Encodings.parse([encoding] if encoding else [], names)


@router.post("/api/feedback/import", dependencies=_IMPORTING)
def import_events(
    workbench: Bench,
    files: Annotated[list[UploadFile], File(description="Logs, in any format that `feedback import` reads.")],
    skip_bad: Annotated[bool, Form(description="Import the good rows, and name the bad ones.")] = False,
    field: Annotated[list[str] | None, _form("FIELD=COLUMN, as in `user=meta.account`.")] = None,
    ignore: Annotated[list[str] | None, _form("A column to leave out.")] = None,
    timezone: Annotated[str | None, _form("Of times that name none.")] = None,
    date_order: Annotated[str | None, _form("`dmy` or `mdy`: how to read 01/02/2026.")] = None,
    encoding: Annotated[str | None, _form("Of a file that is not UTF-8. With several files, PATTERN=NAME.")] = None,
) -> Json:
    """Adds all the files' events, or none. Gives what `textgauge feedback import --format json` prints, and `html`."""
    clock, named = Clock.of(timezone, date_order), named_columns(field or ())
    with on_disk(receive(files, workbench.settings.max_upload)) as copies:
        encodings = dict(zip(copies.paths, map(_encodings(encoding, copies.labels), copies.labels), strict=True))
        importer = Importer(workbench.store(), lambda: EventReader(clock, named, ignore or ()), encodings.get, skip_bad)
        result = importer.run(copies.paths)
    result.warnings = [PAGE_WORDS(copies.labelled(warning)) for warning in result.warnings]
    return Json({**result.to_dict(), "html": PAGE_WORDS.html([], result.warnings)})


@router.get("/api/feedback/names", dependencies=_READING)
def names(workbench: Bench) -> Json:
    """Gives whether the store is `empty`, and its `versions`, `tags` and `outcomes`: the 200 commonest of each."""
    if (store := workbench.existing_store()) is None:
        return Json({"empty": True, **choices(None)})
    with store.reading() as db:
        return Json({"empty": is_empty(db), **choices(db)})


@router.get("/api/feedback/directions", dependencies=_READING)
def list_directions(workbench: Bench) -> Json:
    """Gives the outcomes that have a direction, as `directions`: for each, whether higher is better."""
    if (store := workbench.existing_store()) is None:
        return Json({"format": FORMAT, "directions": BUILT_IN})
    with store.reading() as db:
        return Json({"format": FORMAT, "directions": in_force(db)})


@router.post("/api/feedback/directions", dependencies=_READING)
def declare_directions(workbench: Bench, asked: Declaring) -> Json:
    """Keeps which way is better for these outcomes, as `textgauge feedback declare` does. Gives all `directions`."""
    return Json({"format": FORMAT, "directions": FeedbackLog(_existing(workbench)).declare(**asked.model_dump())})


@router.get("/api/feedback/report", dependencies=_READING)
def report(workbench: Bench, asked: Annotated[Reporting, Query()]) -> Json:
    """Gives `result`, as `textgauge feedback report --format json` prints it, and `html`."""
    result = asked.report(_existing(workbench))
    return Json({"result": result.to_dict(), "html": sections(result)})


@router.get("/api/feedback/report/export", dependencies=_READING)
def export_report(workbench: Bench, asked: Annotated[Exporting, Query()]) -> Response:
    """Gives the report as a file, as the command line writes it."""
    result = asked.report(_existing(workbench))
    if asked.format == "json":
        return download(write_json(result.to_dict()), "feedback.json")
    if asked.format == "csv":
        return download(write_csv(feedback_records(result)), "feedback.csv")
    blocks = worded(feedback_report(result), PAGE_WORDS)
    return report_file(asked.format, "feedback", "Production feedback", blocks, map(PAGE_WORDS, result.warnings))


def _download_notes(drawn: Drawn[Any], noun: str) -> list[str]:
    """What a page must say beside the file."""
    warnings = list(map(PAGE_WORDS, drawn.warnings))
    if len(drawn.records) == drawn.population:
        return warnings
    share = f"{len(drawn.records):,} of the {counted(drawn.population, noun)}"
    return [f"the file has {share}, drawn at random. For more, raise “How many”.", *warnings]


@router.get("/api/feedback/sample", dependencies=_READING)
def sample(workbench: Bench, asked: Annotated[Sampling, Query()]) -> Response:
    """Gives a file of interactions drawn at random for a judge or raters, as `textgauge feedback sample` does."""
    with _existing(workbench).reading() as db:
        drawn = draw_sample(db, asked.draw(asked.disliked))
    write = write_csv if asked.format == "csv" else write_json_lines
    return download(write(drawn.records), f"sample.{asked.format}", _download_notes(drawn, "interaction"))


@router.get("/api/feedback/cases", dependencies=_READING)
def cases(workbench: Bench, asked: Annotated[Drawing, Query()]) -> Response:
    """Gives a suite in YAML made of disliked interactions, as `textgauge feedback cases` does."""
    with _existing(workbench).reading() as db:
        drawn = draw_cases(db, asked.draw(disliked=True))
    return download(
        suite_text(drawn.records, as_json=False), "disliked.yaml", _download_notes(drawn, "disliked interaction")
    )
