"""Run the configured judge on a study in the background, and go on with it after a restart."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI
from pydantic import Field

from textgauge.studies import judge_run as run
from textgauge.studies.starting import MOST_SUBJECTS
from textgauge.web.rate.judge_threads import JudgeThreads
from textgauge.web.rate.studies import StudyName, round_of, study_status
from textgauge.web.responses import Body, Json
from textgauge.web.workbench import Bench, Workbench


@asynccontextmanager
async def _resuming(app: FastAPI) -> AsyncIterator[None]:
    workbench: Workbench = app.state.workbench
    runs = workbench.kept(JudgeThreads)
    if workbench.judge_names and (store := workbench.existing_store()):
        run.forget_errors(store)
        for name in run.interrupted(store, runs.judge):
            runs.start(*round_of(workbench, name))
    yield
    runs.stop_all()


router = APIRouter(lifespan=_resuming)


class Judging(Body):
    study: str
    """The study's name."""
    audit: int = Field(run.USUAL_AUDIT, ge=0, le=MOST_SUBJECTS)
    """How many responses or pairs, drawn at random, are also probed for biases."""
    afresh: bool = False
    """Forget this judge's answers and ask about everything again, whatever the cache holds."""


@router.post("/api/rate/judge", status_code=202)
def start(body: Judging, workbench: Bench) -> Json:
    """Starts the server's judge on what it has not scored yet, its failures included. Gives the study's progress."""
    store, round = round_of(workbench, body.study)
    workbench.need_judge()
    runs = workbench.kept(JudgeThreads)
    runs.check_room(round)
    if body.afresh:
        runs.stop(round)
    run.begin(store, round, runs.judge, body.audit, afresh=body.afresh)
    runs.start(store, round)
    return Json(study_status(workbench, body.study), 202)


@router.delete("/api/rate/judge")
def stop(workbench: Bench, study: StudyName) -> Json:
    """Stops the judge, cancels the calls under way, and keeps what it has said. Gives the study's progress."""
    store, round = round_of(workbench, study)
    run.end(store, round)
    workbench.kept(JudgeThreads).stop(round)
    return Json(study_status(workbench, study))
