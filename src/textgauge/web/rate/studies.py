"""The organiser's view of the studies, their raters and their links."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from textgauge.errors import shown
from textgauge.judge.panel import kinship_warnings
from textgauge.store.database import Store
from textgauge.studies.judge_run import CALLS, USUAL_AUDIT, panel_name, run_status
from textgauge.studies.raters import MOST_RATERS, add_raters, progress, set_link
from textgauge.studies.round import Round, find_round
from textgauge.studies.stored import load_study, remove_study, study_names
from textgauge.web.problems import ConflictError, NotFoundError
from textgauge.web.responses import Body, Json, page
from textgauge.web.workbench import Bench, Workbench, slow

StudyName = Annotated[str, Query(description="The study's name.")]
router = APIRouter()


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


def study_status(workbench: Workbench, name: str) -> dict[str, Any]:
    store = store_of(workbench, name)
    if (round := find_round(store, name)) is None:
        return load_study(store, name).counts() | {"task": None}
    state, models = progress(store, round), workbench.judge_names
    raters = [
        {"name": rater.name, "link": rater.key and f"/rater/{rater.key}", "n": rater.n, "n_done": rater.n_done}
        for rater in state.raters
    ]
    judge = {
        "models": models,
        "calls": {stage: calls * len(models) for stage, calls in CALLS[round.task].items()},
        "warnings": kinship_warnings(models, state.systems, "the audit below"),
        "run": run_status(store, round, panel_name(models)),
    }
    about = {"name": name, "task": round.task, "rubric": round.rubric.name, "revision": round.revision}
    return about | vars(state) | {"raters": raters, "judge": judge}


def _listed(store: Store, name: str) -> dict[str, Any]:
    counts = load_study(store, name).counts()
    if (round := find_round(store, name)) is None:
        return counts | {"task": None}
    state = progress(store, round)
    planned = {"n_items": state.n_items, "n_systems": len(state.systems), "n_raters": len(state.raters)}
    return counts | planned | {"task": round.task, "n": state.n, "n_rated": state.n_rated}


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
    remove_study(store_of(workbench, study), study)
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
