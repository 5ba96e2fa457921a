"""Run the configured judge on a study in the background, and go on with it after a restart."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import APIRouter, FastAPI
from pydantic import Field

from textgauge.errors import TextgaugeError
from textgauge.store.database import Store
from textgauge.studies import judge_run as run
from textgauge.studies.round import Round
from textgauge.studies.starting import MOST_SUBJECTS
from textgauge.web.problems import BusyError, ConflictError
from textgauge.web.rate.studies import StudyName, round_of, study_status
from textgauge.web.responses import Body, Json
from textgauge.web.workbench import Bench, Workbench

_MOST_RUNS = 4


class _Runs:
    """A thread for each study that is being judged. The store says whether it should go on."""

    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self.judge = run.panel_name(workbench.judge_names)
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._wanted: dict[int, bool] = {}  # by round: whether it was started since its thread last looked

    def check_room(self, round: Round) -> None:
        if round.id not in self._wanted and len(self._wanted) >= _MOST_RUNS:
            raise BusyError(f"the judge is at work on {_MOST_RUNS} studies.", fix="wait for one, or stop it.")

    def start(self, store: Store, round: Round) -> None:
        with self._lock:
            if round.id not in self._wanted:
                threading.Thread(target=self._work, args=(store, round), daemon=True).start()
            self._wanted[round.id] = True

    def _is_wanted(self, round: Round) -> bool:
        with self._lock:
            if wanted := self._wanted.pop(round.id):
                self._wanted[round.id] = False
            return wanted

    def _work(self, store: Store, round: Round) -> None:
        while self._is_wanted(round):
            try:
                with self.workbench.judge(round.rubric, **run.judge_options(round)) as judge:
                    while run.advance(store, round, judge, self.closing.is_set):
                        pass
            except Exception as error:  # nobody waits on this thread, so the page is told through the store
                why = str(error) if isinstance(error, TextgaugeError) else f"unexpected {error!r}"
                if not self.closing.is_set():
                    with suppress(TextgaugeError):
                        run.end(store, round, why)


@asynccontextmanager
async def _resuming(app: FastAPI) -> AsyncIterator[None]:
    workbench: Workbench = app.state.workbench
    runs = workbench.kept(_Runs)
    if workbench.judge_names and (store := workbench.existing_store()):
        for name in run.interrupted(store, runs.judge):
            runs.start(*round_of(workbench, name))
    yield
    runs.closing.set()


router = APIRouter(lifespan=_resuming)


class Judging(Body):
    study: str
    """The study's name."""
    audit: int = Field(run.USUAL_AUDIT, ge=0, le=MOST_SUBJECTS)
    """How many responses or pairs, drawn at random, are also probed for biases."""


@router.post("/api/rate/judge", status_code=202)
def start(body: Judging, workbench: Bench) -> Json:
    """Starts the server's judge on what it has not scored yet, its failures included. Gives the study's progress."""
    store, round = round_of(workbench, body.study)
    if not workbench.judge_names:
        raise ConflictError("no judge is configured.", fix="start the server with --model MODEL.")
    runs = workbench.kept(_Runs)
    runs.check_room(round)
    run.begin(store, round, runs.judge, body.audit)
    runs.start(store, round)
    return Json(study_status(workbench, body.study), 202)


@router.delete("/api/rate/judge")
def stop(workbench: Bench, study: StudyName) -> Json:
    """Stops the judge once the calls under way are answered, and keeps what it has said. Gives the study's progress."""
    run.end(*round_of(workbench, study))
    return Json(study_status(workbench, study))
