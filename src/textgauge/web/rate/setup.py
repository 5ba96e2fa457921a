"""Start a study: a preview of the items, and the making of the round."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response, UploadFile
from pydantic import Field

from textgauge.data.columns import Finder
from textgauge.data.json_text import load_json
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.errors import InputError, shown, suggest
from textgauge.ratings.tables import Rows
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.loading import load_rubric
from textgauge.rubrics.rubric import Rubric
from textgauge.studies.raters import MOST_RATERS, numbered_names
from textgauge.studies.round import RatingTask
from textgauge.studies.starting import ITEMS, MOST_POINTS, columns_of, item_rows, n_shared, read_items, start_round
from textgauge.web.problems import TooLargeError
from textgauge.web.rate.studies import study_status
from textgauge.web.responses import Body, Json, page
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import on_disk, receive
from textgauge.web.wording import Controls
from textgauge.web.workbench import Bench, slow

router = APIRouter()

PAGE_WORDS = Controls({})

_LARGEST = 50 * MEGABYTE  # once unpacked
_PREVIEWED = 3
_PREVIEW_LENGTH = 300


class Upload(Body):
    file: UploadFile
    """The items, in any table format."""
    task: RatingTask = "score"
    """Raters score each response on the rubric, or pick the better of two."""
    field: list[str] = Field([], max_length=20)
    """ROLE=COLUMN, for a column that is not found by its name. ROLE= leaves the role out."""
    overlap: float = Field(0.2, ge=0, le=1)
    """The share of the items that every rater gets."""
    encoding: str | None = Field(None, max_length=200)
    """Of a text file that is not UTF-8."""
    sheet: str | None = Field(None, max_length=200)
    """Of a workbook that has several."""

    def rows(self) -> Rows:
        left_out = [field for field in self.field if field.endswith("=") and field[:-1] in ITEMS.roles]
        finder = Finder.parse(ITEMS, [field for field in self.field if field not in left_out])
        finder = replace(finder, named={**finder.named, **{field[:-1]: [] for field in left_out}})
        try:
            with on_disk(receive([self.file], _LARGEST)) as copies:
                reading = Reading(copies.labels[0], finder.is_field, self.encoding or None, self.sheet or None)
                return item_rows(read_table(copies.paths[0], reading), finder)
        except TooLargeError as error:
            error.fix = "rate a random sample of it."  # the usual advice is the command line, which starts no round
            raise


class Plan(Upload):
    study: str = Field(max_length=200)
    """A name for the study."""
    rubric: str = Field("quality", max_length=100_000)
    """A built-in rubric's name, or a rubric as JSON."""
    raters: int = Field(0, ge=0, le=MOST_RATERS)
    """How many raters there are, beside those in `rater`. They get numbers for names."""
    rater: list[str] = Field([], max_length=MOST_RATERS)
    """A rater's name. Repeat it."""
    instructions: str = Field("", max_length=10_000)
    """Shown to the raters."""


def _rubric(given: str) -> Rubric:
    """Never a file."""
    if given in BUILT_IN:
        return BUILT_IN[given]
    if not given.lstrip().startswith("{"):
        fix = suggest(given[:100], BUILT_IN, f"give one of {', '.join(BUILT_IN)}, or a JSON object.")
        raise InputError(f"{shown(given)} is not a rubric.", place="rubric", fix=fix)
    return load_rubric(load_json(given, "rubric"))


def _cut(text: str | None) -> str | None:
    return text if text is None or len(text) <= _PREVIEW_LENGTH else f"{text[:_PREVIEW_LENGTH]}…"


@router.get("/rate/new", include_in_schema=False)
def new_page(request: Request, workbench: Bench) -> Response:
    rubrics = {name: each.to_dict() for name, each in BUILT_IN.items()}
    limits = {"points": MOST_POINTS, "raters": MOST_RATERS, "bytes": min(_LARGEST, workbench.settings.max_upload)}
    return page(request, "rate/new.html", rubrics=rubrics, limits=limits)


@router.post("/api/rate/inspect", dependencies=[slow("rate")])
def inspect(upload: Annotated[Upload, File()]) -> Json:
    """Stores nothing. Gives the file's `columns` and the `fields` chosen among them; then either the `problem` with
    that choice, or `n_items`, `n_shared`, `n` (responses or pairs), `systems`, `warnings` and the `first` few."""
    with PAGE_WORDS.in_errors():
        rows = upload.rows()
    found: dict[str, Any] = {"columns": list(rows.table.columns), "fields": columns_of(rows)}
    try:
        with PAGE_WORDS.in_errors():
            items = read_items(rows, upload.task)
    except InputError as error:
        return Json(found | {"problem": {"cause": error.cause, "place": error.place, "fix": error.fix}})
    sizes = {"n_items": items.n_items, "n_shared": n_shared(items.n_items, upload.overlap), "n": len(items.subjects)}
    first = [{key: _cut(text) for key, text in subject._asdict().items()} for subject in items.subjects[:_PREVIEWED]]
    warnings = list(map(PAGE_WORDS, items.warnings))
    return Json(found | sizes | {"problem": None, "systems": items.systems, "warnings": warnings, "first": first})


@router.post("/api/rate/studies", dependencies=[slow("rate")], status_code=201)
def start(plan: Annotated[Plan, File()], workbench: Bench) -> Json:
    """Makes a study and shares its items out. Gives the same as GET /api/rate/study, and `warnings` on the file."""
    rubric, name = _rubric(plan.rubric), plan.study.strip()
    with PAGE_WORDS.in_errors():
        items = read_items(plan.rows(), plan.task)
    start_round(
        workbench.store(),
        name,
        items.subjects,
        task=plan.task,
        rubric=rubric,
        raters=[*plan.rater, *numbered_names(plan.raters, plan.rater)],
        overlap=plan.overlap,
        instructions=plan.instructions.strip(),
    )
    return Json(study_status(workbench, name) | {"warnings": list(map(PAGE_WORDS, items.warnings))}, 201)
