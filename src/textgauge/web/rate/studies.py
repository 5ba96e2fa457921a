"""The organiser's studies: starting one from a preview of its items, and its progress, raters and links."""

from dataclasses import replace
from typing import Annotated, TypedDict

from fastapi import APIRouter, File, Query, Request, Response, UploadFile
from pydantic import Field

from textgauge.data.columns import Finder
from textgauge.data.json_text import load_json
from textgauge.data.reading import read_table
from textgauge.data.table import Reading
from textgauge.errors import InputError, shown, suggest
from textgauge.judge.panel import kinship_warnings
from textgauge.ratings.tables import Rows
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.rubrics.loading import load_rubric
from textgauge.rubrics.rubric import Rubric
from textgauge.store.database import Store
from textgauge.studies.judge_run import CALLS, USUAL_AUDIT, RunStatus, panel_name, run_status
from textgauge.studies.raters import MOST_RATERS, add_raters, numbered_names, progress, set_link
from textgauge.studies.round import RatingTask, Round, find_round
from textgauge.studies.starting import ITEMS, MOST_POINTS, columns_of, item_rows, n_shared, read_items, start_round
from textgauge.studies.stored import StudyCounts, load_study, remove_study, study_names
from textgauge.web.problems import ConflictError, NotFoundError, TooLargeError, problem_record
from textgauge.web.rate.judge_threads import JudgeThreads
from textgauge.web.responses import Body, Json, page
from textgauge.web.settings import MEGABYTE
from textgauge.web.upload_files import on_disk, receive
from textgauge.web.wording import Controls
from textgauge.web.workbench import Bench, Workbench, slow

StudyName = Annotated[str, Query(description="The study's name.")]
router = APIRouter()

PAGE_WORDS = Controls({})

_LARGEST = 50 * MEGABYTE  # once unpacked
_PREVIEWED = 3
_PREVIEW_LENGTH = 300


def store_of(workbench: Workbench, study: str) -> Store:
    store = workbench.existing_store()
    if store is None or study not in study_names(store):
        raise NotFoundError(f"there is no study {shown(study)}.", fix="choose one from the list on the Rate page.")
    return store


def round_of(workbench: Workbench, study: str) -> tuple[Store, Round]:
    store = store_of(workbench, study)
    if (round := find_round(store, study)) is None:
        cause = "this study was imported, so it has ratings but no texts to show to a rater or a judge."
        raise ConflictError(cause, fix="start a new study from the items.")
    return store, round


class NewRaters(Body):
    study: str
    """The study's name."""
    names: list[str] = Field([], max_length=MOST_RATERS)
    """Of the raters to add. An empty one gets a number."""


class Link(Body):
    study: str
    """The study's name."""
    rater: str
    """The rater's name."""


class _ImportedStudy(StudyCounts):
    task: None


class _ListedRound(StudyCounts):
    task: RatingTask
    n: int
    n_rated: int


class _RaterStatus(TypedDict):
    name: str
    link: str | None
    n: int
    n_done: int


class _JudgeStatus(TypedDict):
    models: list[str]
    calls: dict[str, int]  # for one response or pair, by stage
    warnings: list[str]
    run: RunStatus | None


class _RoundStatus(TypedDict):
    """With the counts of `Progress`."""

    name: str
    task: RatingTask
    rubric: str
    revision: int
    raters: list[_RaterStatus]
    systems: list[str]
    n_items: int
    n_shared: int
    n: int
    n_rated: int
    n_stranded: int
    judge: _JudgeStatus


def study_status(workbench: Workbench, name: str) -> _RoundStatus | _ImportedStudy:
    store = store_of(workbench, name)
    if (round := find_round(store, name)) is None:
        return _ImportedStudy(**load_study(store, name).counts(), task=None)
    state, models = progress(store, round), workbench.judge_names
    judge: _JudgeStatus = {
        "models": models,
        "calls": {stage: calls * len(models) for stage, calls in CALLS[round.task].items()},
        "warnings": kinship_warnings(models, state.systems, "the audit below"),
        "run": run_status(store, round, panel_name(models)),
    }
    return {
        "name": name,
        "task": round.task,
        "rubric": round.rubric.name,
        "revision": round.revision,
        "raters": [
            {"name": rater.name, "link": rater.key and f"/rater/{rater.key}", "n": rater.n, "n_done": rater.n_done}
            for rater in state.raters
        ],
        "systems": state.systems,
        "n_items": state.n_items,
        "n_shared": state.n_shared,
        "n": state.n,
        "n_rated": state.n_rated,
        "n_stranded": state.n_stranded,
        "judge": judge,
    }


def _listed(store: Store, name: str) -> _ListedRound | _ImportedStudy:
    counts = load_study(store, name).counts()
    if (round := find_round(store, name)) is None:
        return _ImportedStudy(**counts, task=None)
    state = progress(store, round)
    counts.update({"n_items": state.n_items, "n_systems": len(state.systems), "n_raters": len(state.raters)})
    return _ListedRound(**counts, task=round.task, n=state.n, n_rated=state.n_rated)


@router.get("/rate", include_in_schema=False)
def list_page(request: Request) -> Response:
    return page(request, "rate/list.html")


@router.get("/rate/study", include_in_schema=False)
def study_page(request: Request, workbench: Bench, study: StudyName) -> Response:
    round = find_round(store_of(workbench, study), study)
    values = {"private": workbench.settings.is_private, "usual_audit": USUAL_AUDIT}
    return page(request, "rate/study.html", study=study, round=round, models=workbench.judge_names, **values)


@router.get("/api/rate/studies", dependencies=[slow("rate")])
def studies(workbench: Bench) -> Json:
    """Gives `studies`, with the counts of `textgauge ratings list`. Those that were started here have a `task`,
    `n` responses or pairs, and `n_rated`."""
    store = workbench.existing_store()
    return Json({"studies": [_listed(store, name) for name in study_names(store)] if store else []})


@router.get("/api/rate/study")
def study(workbench: Bench, study: StudyName) -> Json:
    """Gives a study's progress: its `raters`, each with a `link`, `n` and `n_done`; the `judge` and its `run`; and a
    `revision` that rises with every answer. An imported study has only its counts, and its `task` is null."""
    return Json(study_status(workbench, study))


@router.delete("/api/rate/study", status_code=204)
def remove(workbench: Bench, study: StudyName) -> Response:
    """Deletes a study with its items, links, ratings and verdicts."""
    store = store_of(workbench, study)
    round = find_round(store, study)
    remove_study(store, study)
    if round:
        workbench.kept(JudgeThreads).stop(round)
    return Response(status_code=204)


@router.post("/api/rate/raters")
def add(body: NewRaters, workbench: Bench) -> Json:
    """Adds raters, if any are named. Then evens out what nobody has begun among the raters who have a link.
    Gives the study's progress."""
    add_raters(*round_of(workbench, body.study), body.names)
    return Json(study_status(workbench, body.study))


@router.post("/api/rate/link")
def replace_link(body: Link, workbench: Bench) -> Json:
    """Gives a rater a new link in place of any old one, and keeps their answers. Gives the study's progress."""
    set_link(*round_of(workbench, body.study), body.rater, withdrawn=False)
    return Json(study_status(workbench, body.study))


@router.delete("/api/rate/link")
def withdraw_link(link: Annotated[Link, Query()], workbench: Bench) -> Json:
    """Withdraws a rater's link, and keeps their answers. Gives the study's progress."""
    set_link(*round_of(workbench, link.study), link.rater, withdrawn=True)
    return Json(study_status(workbench, link.study))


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
    """Shown to the raters, and to the judge."""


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
    rubrics = {name: rubric.to_dict() for name, rubric in BUILT_IN.items()}
    limits = {"points": MOST_POINTS, "raters": MOST_RATERS, "bytes": min(_LARGEST, workbench.settings.max_upload)}
    return page(request, "rate/new.html", rubrics=rubrics, limits=limits)


@router.post("/api/rate/inspect", dependencies=[slow("rate")])
def inspect(upload: Annotated[Upload, File()]) -> Json:
    """Stores nothing. Gives the file's `columns` and the `fields` chosen among them; then either the `problem` with
    that choice, or `n_items`, `n_shared`, `n` (responses or pairs), `systems`, `warnings` and the `first` few."""
    with PAGE_WORDS.in_errors():
        rows = upload.rows()
    found = {"columns": list(rows.table.columns), "fields": columns_of(rows)}
    try:
        with PAGE_WORDS.in_errors():
            items = read_items(rows, upload.task)
    except InputError as error:
        return Json({**found, "problem": problem_record(error)})
    sizes = {"n_items": items.n_items, "n_shared": n_shared(items.n_items, upload.overlap), "n": len(items.subjects)}
    first = [{key: _cut(text) for key, text in subject._asdict().items()} for subject in items.subjects[:_PREVIEWED]]
    warnings = list(map(PAGE_WORDS, items.warnings))
    return Json({**found, **sizes, "problem": None, "systems": items.systems, "warnings": warnings, "first": first})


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
    return Json({**study_status(workbench, name), "warnings": list(map(PAGE_WORDS, items.warnings))}, 201)
