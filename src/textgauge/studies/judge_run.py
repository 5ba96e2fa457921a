"""A judge's run over a round: asking for its verdicts, and giving them back as a file of ratings or verdicts would.

All its state is in the store, so it can go on after any interruption.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from textgauge.data.json_text import load_json
from textgauge.data.writing import encode
from textgauge.judge.audit import ProbeVerdict, probe
from textgauge.judge.forms import Reading
from textgauge.judge.judge import Judge
from textgauge.judge.material import Task
from textgauge.judge.panel import model_name
from textgauge.judge.results import Grade, Preference
from textgauge.judge.tables import rows_of
from textgauge.judge.verdicts import PLAIN
from textgauge.ratings.records import Vote
from textgauge.ratings.tables import RATINGS_FORMAT, VERDICTS_FORMAT
from textgauge.ratings.votes import side_names
from textgauge.rubrics.built_in import BUILT_IN
from textgauge.store.database import Store, StoreError
from textgauge.studies.round import ITEM_ORDER, SUBJECT_COLUMNS, Round, Subject, revise

# For one response or pair, by one model, unless a reply has to be asked for again.
CALLS = {"score": {"rating": 1, "audit": 5}, "pick": {"rating": 2, "audit": 7}}

_SIDES = {"left": "a", "right": "b", "tie": "tie", None: None}

USUAL_AUDIT = 50

_COMMONEST_REASONS = 5


class VerdictRecord(TypedDict, total=False):
    """As the store keeps it. Which keys it has depends on the round's task and on the stage."""

    judge: str  # the member of a panel; a rated response has the whole panel's score instead
    variant: str
    repeat: int
    criterion: str
    score: float | None
    shown_first: str | None  # "a" or "b"
    winner: str | None  # or "tie"
    length_a: int
    length_b: int
    reason: str | None
    error: str | None


class VerdictRow(VerdictRecord, total=False):
    """With what it is about, as a table of ratings or of verdicts has it. Sides are then in `side_names`."""

    id: str
    item: str
    system: str
    system_a: str
    system_b: str
    rater: str
    human: str | None
    format: str


class Outcome(NamedTuple):
    error: str | None  # why some or all of it has no score
    records: list[VerdictRecord]


def judge_options(round: Round) -> dict[str, Any]:
    """For `Judge`, so that it is asked what the raters are. Under "quality", it would compare on other criteria."""
    criteria = round.rubric.names if round.rubric == BUILT_IN["quality"] else None
    return {"criteria": criteria, "instructions": round.instructions}


def _task(subject: Subject) -> Task:
    return Task(subject.question, subject.reference, subject.context)


def _outcome(records: list[VerdictRecord]) -> Outcome:
    return Outcome(next((record["error"] for record in records if record["error"]), None), records)


def _of_grade(grade: Grade, criteria: Sequence[str]) -> Outcome:
    records = [
        VerdictRecord(criterion=name, score=grade.scores.get(name), reason=grade.reasons.get(name)) for name in criteria
    ]
    return Outcome(grade.error, records)


def _of_preference(preference: Preference) -> Outcome:
    lengths: VerdictRecord = {"length_a": preference.length_a, "length_b": preference.length_b}
    records = []
    for at, answer in enumerate(preference.answers):
        first, second = ("b", "a") if at % 2 else ("a", "b")
        reading = answer.reading or Reading()
        winner = {"A": first, "B": second, "tie": "tie"}.get(reading.winner or "")
        asked: VerdictRecord = {"judge": answer.model, "variant": PLAIN, "repeat": 0, "shown_first": first}
        said: VerdictRecord = {"winner": winner, "reason": reading.reasons.get("reasoning"), "error": answer.error}
        records.append(asked | lengths | said)
    return _outcome(records)


def _of_probe(verdict: ProbeVerdict) -> VerdictRecord:
    facts, given = verdict
    asked: VerdictRecord = {"judge": given["judge"], "variant": given["variant"], "repeat": given["repeat"]}
    if "score" in given:
        return {**asked, "score": given["score"], "error": given["error"]}
    sides: VerdictRecord = {"shown_first": _SIDES[given["shown_first"]], "winner": _SIDES[given["winner"]]}
    return {"length_a": facts["length_a"], "length_b": facts["length_b"], **asked, **sides, "error": given["error"]}


def rate(judge: Judge, subjects: Sequence[Subject]) -> list[Outcome]:
    """As a rater would. A pair is asked in both orders."""
    if subjects[0].response_b is None:
        grades = judge.grades_of([(_task(subject), subject.response_a) for subject in subjects])
        return [_of_grade(grade, judge.rubric.names) for grade in grades]
    pairs = [(_task(subject), subject.response_a, subject.response_b or "") for subject in subjects]
    return list(map(_of_preference, judge.preferences_of(pairs)))


def audit(judge: Judge, subjects: Sequence[Subject]) -> list[Outcome]:
    """The probes of a live audit. For pairs, the plain verdicts are left to `rate`, which has them for every pair."""
    pairwise = subjects[0].response_b is not None
    rows = []
    for at, subject in enumerate(subjects):
        pair = {"response_a": subject.response_a, "response_b": subject.response_b}
        rows.append({"id": at, **vars(_task(subject)), **(pair if pairwise else {"response": subject.response_a})})
    by_subject: list[list[VerdictRecord]] = [[] for _ in subjects]
    for verdict in probe(judge, rows_of(rows), (), None, 0.95)[1]:
        if not pairwise or (verdict.record["variant"], verdict.record["repeat"]) != (PLAIN, 0):
            by_subject[int(verdict.facts["id"])].append(_of_probe(verdict))
    return list(map(_outcome, by_subject))


_STAGES = {"rating": rate, "audit": audit}


class StoredVerdict(NamedTuple):
    item: str
    system_a: str
    system_b: str
    judge: str
    record: VerdictRecord


def stored_verdicts(store: Store, round: Round, stages: Iterable[str]) -> list[StoredVerdict]:
    with store.reading() as db:
        rows = db.execute(
            "SELECT stage, item, system_a, system_b, judge, records FROM verdicts JOIN subjects ON id = subject "
            f"WHERE round = ? ORDER BY judge, {ITEM_ORDER}, stage DESC",
            (round.id,),
        ).fetchall()
    stored = [
        StoredVerdict(item, a, b, record.pop("judge", judge), record)
        for stage, item, a, b, judge, records in rows
        if stage in stages
        for record in load_json(records, store.name)
    ]
    short = _short_names({verdict.judge for verdict in stored})
    return [verdict._replace(judge=short[verdict.judge]) for verdict in stored]


def _short_names(signatures: set[str]) -> dict[str, str]:
    """The models' names alone, unless only their options tell two judges apart."""
    short = {signature: " + ".join(map(model_name, signature.split(" + "))) for signature in signatures}
    uses = Counter(short.values())
    return {signature: name if uses[name] == 1 else signature for signature, name in short.items()}


def _verdicts(stored: list[StoredVerdict], human: dict[tuple[str, str, str], str] | None = None) -> list[VerdictRow]:
    """A member of a panel may have been run alone too. Its first verdict stands."""
    words = side_names(system for verdict in stored for system in (verdict.system_a, verdict.system_b))
    rows: dict[tuple[object, ...], VerdictRow] = {}
    for item, a, b, judge, record in stored:
        systems: VerdictRow = {"system_a": a, "system_b": b} if b else {"system": a}
        row: VerdictRow = {"id": item, **systems, "judge": judge, **record}
        for side in ("shown_first", "winner"):
            if side in record:
                row[side] = words.get(record[side] or "")
        if human is not None:
            row["human"] = words.get(human.get((item, a, b), ""))
        row["format"] = VERDICTS_FORMAT
        rows.setdefault((item, a, b, judge, record["variant"], record["repeat"], record.get("shown_first")), row)
    return list(rows.values())


def judged_records(store: Store, round: Round) -> list[VerdictRow]:
    """Scores in the long shape of ratings, or verdicts on pairs in both orders. A failure has an empty score."""
    stored = stored_verdicts(store, round, ["rating"])
    if round.task == "pick":
        return _verdicts(stored)
    return [
        {
            "item": item,
            "system": system,
            "rater": judge,
            "criterion": record["criterion"],
            "score": record["score"],
            "reason": record["reason"],
            "format": RATINGS_FORMAT,
        }
        for item, system, _, judge, record in stored
    ]


def audit_records(store: Store, round: Round, votes: Iterable[Vote]) -> list[VerdictRow]:
    """For pairs, `human` is the side that more raters chose."""
    if round.task == "score":
        return _verdicts(stored_verdicts(store, round, ["audit"]))
    leads: dict[tuple[str, str, str], float] = {}
    for item, a, b, _, _, p_a in votes:
        for key, sign in (((item, a, b), 1), ((item, b, a), -1)):
            leads[key] = leads.get(key, 0) + sign * (p_a - 0.5)
    human = {key: "a" if lead > 0 else "b" if lead < 0 else "tie" for key, lead in leads.items()}
    return _verdicts(stored_verdicts(store, round, ["rating", "audit"]), human)


@dataclass(frozen=True)
class Run:
    judge: str  # the signature of its model, or of each on a panel
    audit: int  # how many of the subjects are probed as well
    attempt: int  # how often something has been asked again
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


def begin(store: Store, round: Round, judge: str, audit: int, *, afresh: bool = False) -> None:
    """What this judge failed on is asked again. What it has scored stays, unless it is to start `afresh`."""
    with store.writing() as db:
        own = "subject IN (SELECT id FROM subjects WHERE round = ?)"
        query = f"DELETE FROM verdicts WHERE judge = ? AND (? OR error NOT NULL) AND {own}"
        forgotten = db.execute(query, (judge, afresh, round.id)).rowcount
        attempt = earlier.attempt if (earlier := _run_in(db, round)) else 0
        if afresh or forgotten:
            attempt += 1
        db.execute(
            "INSERT OR REPLACE INTO judge_runs (round, judge, audit, attempt, running) "
            "SELECT id, ?, ?, ?, 1 FROM rounds WHERE id = ?",
            (judge, audit, attempt, round.id),
        )
        revise(db, round)


def end(store: Store, round: Round, error: str | None = None) -> None:
    with store.writing() as db:
        db.execute("UPDATE judge_runs SET running = 0, error = ? WHERE round = ?", (_storable(error), round.id))


def forget_errors(store: Store) -> None:
    """For a server that has just started: its budget and its keys are new, so what ended a run may be gone."""
    with store.reading() as db:
        if not db.execute("SELECT 1 FROM judge_runs WHERE error NOT NULL").fetchone():
            return
    with suppress(StoreError), store.writing() as db:  # a store that can only be read still shows its results
        db.execute("UPDATE judge_runs SET error = NULL")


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


def advance(store: Store, round: Round, judge: Judge, abandoned: Callable[[], bool] = lambda: False) -> bool:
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
    outcomes = _STAGES[stage](judge, [Subject.of_row(row[1:]) for row in rows])
    with store.writing() as db:
        if abandoned():  # calls fail as they are cancelled, and a run that was started afresh wants none of these
            return False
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


class StageProgress(TypedDict):
    n: int
    n_done: int
    n_failed: int


class RunStatus(TypedDict):
    judge: str
    state: str  # done, running, stopped or failed
    error: str | None
    rating: StageProgress
    audit: StageProgress
    reasons: dict[str, int]  # the commonest failures, with their counts


def run_status(store: Store, round: Round, configured: str) -> RunStatus | None:
    """Of the latest run, if there was one. A run by another judge than the `configured` one cannot be running."""
    with store.reading() as db:
        if not (run := _run_in(db, round)):
            return None
        (n,) = db.execute("SELECT count(*) FROM subjects WHERE round = ?", (round.id,)).fetchone()
        rows = db.execute(
            "SELECT stage, error FROM verdicts JOIN subjects ON id = subject WHERE round = ? AND judge = ?",
            (round.id, run.judge),
        ).fetchall()
    stages: dict[str, StageProgress] = {}
    for stage, size in (("rating", n), ("audit", min(run.audit, n))):
        errors = [error for own, error in rows if own == stage]
        stages[stage] = {"n": max(size, len(errors)), "n_done": len(errors), "n_failed": sum(map(bool, errors))}
    unfinished = "failed" if run.error else "running" if run.running and run.judge == configured else "stopped"
    state = "done" if all(stage["n_done"] == stage["n"] for stage in stages.values()) else unfinished
    reasons = dict(Counter(error for _, error in rows if error).most_common(_COMMONEST_REASONS))
    return RunStatus(
        judge=run.judge, state=state, error=run.error, rating=stages["rating"], audit=stages["audit"], reasons=reasons
    )
