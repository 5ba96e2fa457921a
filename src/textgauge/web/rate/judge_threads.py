"""A thread for each study that is being judged. The store says whether it should go on."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field

from textgauge.errors import TextgaugeError
from textgauge.models.client import stopped_by
from textgauge.models.faults import BudgetError
from textgauge.store.database import Store
from textgauge.studies import judge_run as run
from textgauge.studies.round import Round
from textgauge.web.problems import BusyError
from textgauge.web.wording import Controls
from textgauge.web.workbench import Workbench

_MOST_RUNS = 4


@dataclass
class _Thread:
    is_wanted: bool = True  # the run was started since the thread last looked
    stopped: threading.Event = field(default_factory=threading.Event)  # after this it stores nothing


class JudgeThreads:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self.judge = run.panel_name(workbench.judge_names)
        self._lock = threading.Lock()
        self._threads: dict[int, _Thread] = {}  # by round

    def check_room(self, round: Round) -> None:
        if round.id not in self._threads and len(self._threads) >= _MOST_RUNS:
            raise BusyError(f"the judge is at work on {_MOST_RUNS} studies.", fix="wait for one, or stop it.")

    def start(self, store: Store, round: Round) -> None:
        with self._lock:
            if round.id not in self._threads:
                self._threads[round.id] = own = _Thread()
                threading.Thread(target=self._work, args=(store, round, own), daemon=True).start()
            self._threads[round.id].is_wanted = True

    def stop(self, round: Round) -> None:
        """Its calls are cancelled, so one that hangs holds up no later run."""
        with self._lock:
            if own := self._threads.pop(round.id, None):
                own.stopped.set()

    def stop_all(self) -> None:
        with self._lock:
            while self._threads:
                self._threads.popitem()[1].stopped.set()

    def _goes_on(self, round: Round, own: _Thread) -> bool:
        with self._lock:
            if own.stopped.is_set():
                return False
            was_wanted, own.is_wanted = own.is_wanted, False
            if not was_wanted:
                del self._threads[round.id]
            return was_wanted

    def _work(self, store: Store, round: Round, own: _Thread) -> None:
        while self._goes_on(round, own):
            try:
                with stopped_by(own.stopped), self.workbench.judge(round.rubric, **run.judge_options(round)) as judge:
                    while run.advance(store, round, judge, own.stopped.is_set):
                        pass
            except Exception as error:  # nobody waits on this thread, so the page is told through the store
                if not own.stopped.is_set():
                    with suppress(TextgaugeError):
                        run.end(store, round, _in_words(error))


def _in_words(error: Exception) -> str:
    if not isinstance(error, TextgaugeError):
        return f"Unexpected {error!r}"
    error.reword(Controls({}))
    fix = error.fix
    if isinstance(error, BudgetError):
        fix = "whoever runs the workbench can start it again, which renews the budget."
    sentences = [f"{error.place}: {error.cause}" if error.place else _capital(error.cause), _capital(fix or "")]
    return " ".join(sentences).strip()


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
