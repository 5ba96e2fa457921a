"""The routes of the Data sets page."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, File, Query, Request, Response, UploadFile

from textgauge.data.reading import FORMATS
from textgauge.errors import InputError
from textgauge.render.blocks import worded
from textgauge.render.records import write_csv, write_json, write_json_lines
from textgauge.reports.scores.example_list import Order
from textgauge.reports.scores.scores import with_joins
from textgauge.text.languages import NAMES
from textgauge.web.datasets import inspecting
from textgauge.web.datasets.asking import PAGE_WORDS, ROLES, Reading, Scoring
from textgauge.web.datasets.cache import Cache
from textgauge.web.datasets.inspecting import MOST_SLICES, MOST_SYSTEMS
from textgauge.web.datasets.offers import TASKS
from textgauge.web.datasets.result import ChosenExamples, Result, sections
from textgauge.web.responses import Json, download, page, report_file
from textgauge.web.upload_files import receive
from textgauge.web.workbench import Bench, slow


async def _cache(workbench: Bench) -> AsyncIterator[Cache]:
    with PAGE_WORDS.in_errors():
        yield workbench.kept(Cache)


PageCache = Annotated[Cache, Depends(_cache, scope="function")]
First = Annotated[str | None, Query(description="Default: the first.")]
Spec = Annotated[str | None, Query(description="A spec of this result. Default: the first.")]


async def _which(system: First = None, test_set: First = None, run: First = None) -> ChosenExamples:
    return ChosenExamples(system, test_set, run)


Chosen = Annotated[ChosenExamples, Depends(_which)]

router = APIRouter(tags=["Data sets"])
# Lanes of their own, so that reading a result does not wait for someone else's scoring.
_FILES, _SCORING, _READING = ([slow(f"datasets: {lane}")] for lane in ("files", "scoring", "reading"))


@router.get("/datasets", include_in_schema=False)
def datasets_page(request: Request, workbench: Bench) -> Response:
    languages = sorted((name.capitalize(), code) for code, name in NAMES.items())
    limits = {"bytes": workbench.settings.max_upload, "slices": MOST_SLICES, "systems": MOST_SYSTEMS}
    choices = {"tasks": TASKS, "languages": languages, "roles": ROLES, "formats": FORMATS}
    return page(request, "datasets/page.html", limits=limits, **choices)


@router.post("/api/datasets/files", dependencies=_FILES)
def add_files(cache: PageCache, files: Annotated[list[UploadFile], File(description="Outputs or references.")]) -> Json:
    """Keeps the files for a while. Gives `files`, each with the `id` that the other routes take, `name` and `size`."""
    uploads = receive(files, cache.limit)
    for upload in uploads:
        cache.files.put(upload.id, upload, upload.size)
    return Json({"files": [upload.to_dict() for upload in uploads]})


@router.post("/api/datasets/inspect", dependencies=_FILES)
def inspect(cache: PageCache, workbench: Bench, asked: Reading) -> Json:
    """Gives what there is to choose from: the `files` with their `rows` and `columns`, the columns `found` for each
    role, the `systems`, the `task` (guessed, if none is named), its `usual` specs, `metrics` that suit it, and the
    `values` to score (guessed, if none are named).

    `problem` is null, or says why the files cannot be scored like this.
    """
    return Json(inspecting.inspect(asked, cache.uploads(asked), workbench.allowed))


def _shown(result: Result) -> Json:
    return Json(
        {
            "id": result.id,
            "request": result.asked.model_dump(mode="json"),
            "files": result.files,
            "command": result.command,
            "measured": [measured.which._asdict() for measured in result.measured],
            "result": PAGE_WORDS.data(result.data),
            "html": sections(result),
        }
    )


@router.post("/api/datasets/results", dependencies=_SCORING)
def score(
    cache: PageCache,
    asked: Scoring,
    job: Annotated[str | None, Query(max_length=100, description="Any name, by which to follow or stop it.")] = None,
) -> Json:
    """Scores the files. `result` is what `textgauge score --format json` prints or, with a baseline, `compare`.

    Also gives the result's `id`, the `request`, its `files`, the `command` that does the same, and `html`.
    `measured` lists each `system`, `test_set` and `run` whose examples can be asked for.
    """
    with cache.jobs.running(job) as running:
        return _shown(cache.score(asked, progress=running.report))


@router.get("/api/datasets/jobs/{job}")
async def follow(cache: PageCache, job: str) -> Json:
    """Gives the share of the scoring that is `done`: null while it waits for its turn, and once it is over."""
    running = cache.jobs.get(job)
    return Json({"done": running and running.done})


@router.delete("/api/datasets/jobs/{job}", status_code=204)
async def stop(cache: PageCache, job: str) -> Response:
    """Stops the scoring, if it is under way. Its request is then answered with 409."""
    if running := cache.jobs.get(job):
        running.is_stopped = True
    return Response(status_code=204)


@router.get("/api/datasets/results/{id}", dependencies=_READING)
def read_result(cache: PageCache, id: str) -> Json:
    """Gives the same answer as when it was scored."""
    return _shown(cache.result(id))


@router.get("/api/datasets/results/{id}/export", dependencies=_READING)
def export_result(cache: PageCache, id: str, format: Literal["json", "csv", "html", "pdf"]) -> Response:
    """Gives the report as a file, as the command line writes it. The CSV always has the rows of each class."""
    result = cache.result(id)
    name = "scores" if result.comparison is None else "comparison"
    if format == "json":
        return download(write_json(PAGE_WORDS.data(result.data)), f"{name}.json")
    if format == "csv":
        return download(write_csv(result.records()), f"{name}.csv")
    summary = with_joins(result.summary, result.joins, result.keyless)
    report = worded([*result.headlines, *summary, *result.details], PAGE_WORDS)
    return report_file(format, name, name.capitalize(), report, list(map(PAGE_WORDS, result.warnings)))


@router.get("/api/datasets/results/{id}/examples/export", dependencies=_READING)
def export_examples(cache: PageCache, id: str, format: Literal["csv", "jsonl"] = "csv") -> Response:
    """Gives a file of every example's scores and texts, as `--per-example` writes it."""
    records = cache.result(id).example_records()
    return download(write_csv(records) if format == "csv" else write_json_lines(records), f"examples.{format}")


@router.get("/api/datasets/results/{id}/examples", dependencies=_READING)
def list_examples(
    cache: PageCache,
    id: str,
    which: Chosen,
    metric: Spec = None,
    order: Annotated[Order, Query(description="`worsened` and `improved` are against the baseline.")] = "worst",
    by: Annotated[str | None, Query(description="The column of `slice`.")] = None,
    slice: Annotated[str | None, Query(description="Only the examples with this value.")] = None,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> Json:
    """Gives `examples` in order, from `offset`, and their `total`. `unscored` counts those of the whole system by
    reason.

    An example has its `index`, `label`, `value`, the reason if it is `unscored`, and its texts. In a comparison it also
    has the `baseline`'s, and the `delta`.
    """
    result = cache.result(id)
    listed = result.examples(which, metric)
    indices = listed.ordered(order, result.members(which, by, slice))
    records = list(map(listed.record, indices[offset : offset + limit].tolist()))
    html = PAGE_WORDS.html([listed.table(records)] if records else [])
    return Json({"total": len(indices), "unscored": listed.score.unscored, "examples": records, "html": html})


@router.get("/api/datasets/results/{id}/examples/{index}", dependencies=_READING)
def explain_example(cache: PageCache, id: str, index: int, which: Chosen, metric: Spec = None) -> Json:
    """Gives one `example` with its `explanation`, as `textgauge explain --format json` prints one, under the metric
    as it was fitted to the whole data set. An unscored example has none.
    """
    listed = cache.result(id).examples(which, metric)
    if not 0 <= index < listed.score.n:
        raise InputError(f"there is no example {index}.", place="index", fix=f"give 0 to {listed.score.n - 1}.")
    explained = listed.explained(index)
    data, warnings = (None, []) if isinstance(explained, str) else (explained.to_dict(), explained.warnings)
    html = PAGE_WORDS.html(listed.report(index, explained), warnings)
    return Json({"example": listed.record(index), "explanation": data, "html": html})
