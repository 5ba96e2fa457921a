"""A judge's run over a round. All its state is in the store, so it can go on after any interruption."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.writing import encode
from textgauge.judge.judge import Judge
from textgauge.store.database import Store
from textgauge.studies import verdicts as asking
from textgauge.studies.round import SUBJECT_COLUMNS, Round, Subject, revise

USUAL_AUDIT = 50

_STAGES = {"rating": asking.rate, "audit": asking.audit}
_COMMONEST_REASONS = 5


@dataclass(frozen=True)
class Run:
    judge: str  # the signature of its model, or of each on a panel
    audit: int  # how many of the subjects are probed as well
    attempt: int  # how often failures have been asked again
    running: bool
    error: str | None  # what ended it early


def panel_name(names: Sequence[str]) -> str:
    return " + ".join(names)


def _run_in(db: sqlite3.Connection, round: Round) -> Run | None:
    query = "SELECT judge, audit, attempt, running, error FROM judge_runs WHERE round = ?"
    found = db.execute(query, (round.id,)).fetchone()
    return Run(*found) if found else None


def _storable(text: str | None) -> str | None:
    return text and encode(text).decode()


def begin(store: Store, round: Round, judge: str, audit: int) -> None:
    """What this judge has scored stays, and what it failed on is asked again."""
    with store.writing() as db:
        own = "subject IN (SELECT id FROM subjects WHERE round = ?)"
        failed = db.execute(f"DELETE FROM verdicts WHERE judge = ? AND error NOT NULL AND {own}", (judge, round.id))
        attempt = (earlier.attempt if (earlier := _run_in(db, round)) else 0) + (failed.rowcount > 0)
        db.execute(
            "INSERT OR REPLACE INTO judge_runs (round, judge, audit, attempt, running) "
            "SELECT id, ?, ?, ?, 1 FROM rounds WHERE id = ?",
            (judge, audit, attempt, round.id),
        )
        revise(db, round)


def end(store: Store, round: Round, error: str | None = None) -> None:
    with store.writing() as db:
        db.execute("UPDATE judge_runs SET running = 0, error = ? WHERE round = ?", (_storable(error), round.id))


def interrupted(store: Store, judge: str) -> list[str]:
    """The studies on which this judge is meant to be running."""
    with store.reading() as db:
        rows = db.execute(
            "SELECT name FROM judge_runs JOIN rounds ON rounds.id = round JOIN studies ON studies.id = study "
            "WHERE running AND judge = ?",
            (judge,),
        )
        return [name for (name,) in rows]


def _next(db: sqlite3.Connection, round: Round, run: Run, size: int) -> tuple[str, list[Any]] | None:
    """A stage and some subjects that it lacks. The audit's sample is the first few, which are in random order."""
    # A pair's probes take turns at which side comes first, so their number is even.
    for stage, among, most in (("rating", -1, size), ("audit", run.audit, 2 * max(size // 4, 1))):
        rows = db.execute(
            f"SELECT id, {SUBJECT_COLUMNS} FROM subjects WHERE id IN "
            "(SELECT id FROM subjects WHERE round = ? ORDER BY id LIMIT ?) AND NOT EXISTS "
            "(SELECT 1 FROM verdicts WHERE subject = id AND judge = ? AND stage = ?) ORDER BY id LIMIT ?",
            (round.id, among, run.judge, stage, most),
        ).fetchall()
        if rows:
            return stage, rows
    return None


def advance(store: Store, round: Round, judge: Judge, abandoned: Callable[[], bool] = bool) -> bool:
    """Ask about a few more subjects and keep the outcomes. False once the run is over, stopped or `abandoned`."""
    name = panel_name(judge.panel.names)
    with store.writing() as db:
        if not ((run := _run_in(db, round)) and run.running and run.judge == name):
            return False
        if (batch := _next(db, round, run, judge.panel.budget.policy.concurrency)) is None:
            db.execute("UPDATE judge_runs SET running = 0 WHERE round = ?", (round.id,))
            return False
    stage, rows = batch
    for client in judge.panel.clients:
        client.attempt = run.attempt
    outcomes = _STAGES[stage](judge, [Subject._make(row[1:]) for row in rows])
    if abandoned():  # calls fail while the program ends, and that is not the judge's failure
        return False
    with store.writing() as db:
        db.executemany(
            "INSERT OR IGNORE INTO verdicts (subject, judge, stage, error, records) "
            "SELECT id, ?, ?, ?, ? FROM subjects WHERE id = ?",
            [
                (name, stage, _storable(outcome.error), json.dumps(outcome.records), row[0])
                for row, outcome in zip(rows, outcomes, strict=True)
            ],
        )
        revise(db, round)
    return True


def run_status(store: Store, round: Round, configured: str) -> dict[str, Any] | None:
    """Of the latest run, if there was one. A run by another judge than the `configured` one cannot be running."""
    with store.reading() as db:
        if not (run := _run_in(db, round)):
            return None
        (n,) = db.execute("SELECT count(*) FROM subjects WHERE round = ?", (round.id,)).fetchone()
        rows = db.execute(
            "SELECT stage, error FROM verdicts JOIN subjects ON id = subject WHERE round = ? AND judge = ?",
            (round.id, run.judge),
        ).fetchall()
    stages = {}
    for stage, size in (("rating", n), ("audit", min(run.audit, n))):
        errors = [error for own, error in rows if own == stage]
        stages[stage] = {"n": max(size, len(errors)), "n_done": len(errors), "n_failed": sum(map(bool, errors))}
    unfinished = "failed" if run.error else "running" if run.running and run.judge == configured else "stopped"
    state = "done" if all(each["n_done"] == each["n"] for each in stages.values()) else unfinished
    reasons = dict(Counter(error for _, error in rows if error).most_common(_COMMONEST_REASONS))
    return {"judge": run.judge, "state": state, "error": run.error, **stages, "reasons": reasons}
