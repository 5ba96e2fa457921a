"""A round's raters: who rates what, how far they are, and what the key of a link allows.

All the responses to an item go to the same rater, so a harsh rater costs every system alike. A key lets its rater see
their own list, blind, and answer it.
"""

import random
import secrets
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple, NotRequired, TypedDict

from textgauge.data.names import fold
from textgauge.errors import InputError, TextgaugeError, shown, suggest
from textgauge.grouping import grouped
from textgauge.ratings.records import OUTCOMES, WINNER
from textgauge.ratings.tables import as_name
from textgauge.rubrics.rubric import Criterion
from textgauge.store.database import Store
from textgauge.studies.round import SUBJECT_COLUMNS, Round, Subject, points, revise, round_in
from textgauge.studies.stored import writing_text

# A vote has its systems in the order in which the rater saw them.
SHOWN_FIRST = "CASE WHEN swapped THEN subjects.system_b ELSE subjects.system_a END"
SHOWN_SECOND = "CASE WHEN swapped THEN subjects.system_a ELSE subjects.system_b END"
ASSIGNED = "assignments JOIN raters ON raters.id = assignments.rater JOIN subjects ON subjects.id = assignments.subject"

_OWN = "given.study = :study AND given.item = subjects.item AND given.rater = raters.name"
# For a query on ASSIGNED: the table that holds the answers, and the rows in it that belong to one assignment.
ANSWERS = {
    "score": ("ratings", f"{_OWN} AND given.system = subjects.system_a"),
    "pick": (
        "votes",
        f"{_OWN} AND given.system_a = {SHOWN_FIRST} AND given.system_b = {SHOWN_SECOND} "
        f"AND given.criterion = '{WINNER}'",
    ),
}
MOST_RATERS = 200
_MOST_ASSIGNMENTS = 200_000
_LONGEST_NAME = 200


class Assignment(NamedTuple):
    rater: int
    subject: int
    item: str
    shared: bool
    answers: int


def assignments(db: sqlite3.Connection, round: Round) -> list[Assignment]:
    table, own = ANSWERS[round.task]
    rows = db.execute(
        f"SELECT raters.id, subject, item, shared, (SELECT count(*) FROM {table} AS given WHERE {own}) "
        f"FROM {ASSIGNED} WHERE raters.round = :round AND NOT released ORDER BY raters.id, number",
        {"study": round.study, "round": round.id},
    )
    return list(map(Assignment._make, rows))


def share_out(db: sqlite3.Connection, round: Round) -> None:
    """Even out the work among the raters who have a link. What one of them has begun stays with them."""
    active = [id for (id,) in db.execute("SELECT id FROM raters WHERE round = ? AND key NOT NULL", (round.id,))]
    if not active:
        return
    held = assignments(db, round)
    shared, items = _subjects(db, round)
    kept = {
        assignment.subject
        for assignment in held
        if assignment.rater in active or assignment.answers >= round.answers_needed
    }
    begun = {assignment.item for assignment in held if assignment.answers}
    waiting: dict[int, dict[str, list[int]]] = {rater: {} for rater in active}  # by rater, the items that can move
    for assignment in held:
        if assignment.rater in waiting and not assignment.shared and assignment.item not in begun:
            waiting[assignment.rater].setdefault(assignment.item, []).append(assignment.subject)
    for item, subjects in items.items():
        if orphans := [subject for subject in subjects if subject not in kept]:
            min(waiting.values(), key=len)[item] = orphans
    while len(most := max(waiting.values(), key=len)) > len(fewest := min(waiting.values(), key=len)) + 1:
        fewest.update([most.popitem()])
    owners = {subject: rater for rater, own in waiting.items() for subjects in own.values() for subject in subjects}
    db.executemany(
        "UPDATE assignments SET released = 1 WHERE rater = ? AND subject = ?",
        [
            assignment[:2]
            for assignment in held
            if owners.get(assignment.subject, assignment.rater) != assignment.rater and not assignment.answers
        ],
    )
    busy = {assignment.rater for assignment in held}
    for rater, own in waiting.items():
        groups = list(own.values())
        if not (shared or groups or rater in busy):  # nothing is left for a newcomer but to give a second opinion
            groups = random.sample(list(items.values()), max(len(items) // len(active), 1))
        _assign(db, round, rater, [*shared, *(subject for group in groups for subject in group)])


def _subjects(db: sqlite3.Connection, round: Round) -> tuple[list[int], dict[str, list[int]]]:
    """Those that every rater gets, and the others by item."""
    rows = db.execute("SELECT id, item, shared FROM subjects WHERE round = ? ORDER BY id", (round.id,)).fetchall()
    return [id for id, _, shared in rows if shared], grouped((item, id) for id, item, shared in rows if not shared)


def _assign(db: sqlite3.Connection, round: Round, rater: int, subjects: Iterable[int]) -> None:
    """Add to the end of the rater's list, in an order of their own. Half of the pairs are turned round."""
    known = {subject for (subject,) in db.execute("SELECT subject FROM assignments WHERE rater = ?", (rater,))}
    wanted = set(subjects)
    db.executemany(
        "UPDATE assignments SET released = 0 WHERE rater = ? AND subject = ? AND released",
        [(rater, subject) for subject in wanted & known],
    )
    new, odd = list(wanted - known), random.getrandbits(1)
    swaps = [round.task == "pick" and at % 2 == odd for at in range(len(new))]
    random.shuffle(new)
    random.shuffle(swaps)
    (last,) = db.execute("SELECT last_number FROM raters WHERE id = ?", (rater,)).fetchone()
    db.execute("UPDATE raters SET last_number = ? WHERE id = ?", (last + len(new), rater))
    db.executemany(
        "INSERT INTO assignments (rater, number, subject, swapped) VALUES (?, ?, ?, ?)",
        [(rater, number, *item) for number, item in enumerate(zip(new, swaps, strict=True), last + 1)],
    )


@dataclass(frozen=True)
class Rater:
    name: str
    key: str | None  # None once the link is withdrawn
    n: int
    n_done: int


@dataclass(frozen=True)
class Progress:
    raters: list[Rater]
    systems: list[str]
    n_items: int
    n_shared: int  # items that every rater gets
    n: int  # responses, or pairs
    n_rated: int  # of those, finished by someone
    n_stranded: int  # of those, unfinished and with nobody who has a link


def _new_key() -> str:
    return secrets.token_hex(16)  # chat programs cut a link short at a final - or _


def numbered_names(how_many: int, taken: Sequence[str] = ()) -> list[str]:
    """
    >>> numbered_names(2, ["Ana", "rater 1"])
    ['Rater 2', 'Rater 3']
    """
    folded = set(map(fold, taken))
    return list(islice((name for n in count(1) if fold(name := f"Rater {n}") not in folded), how_many))


def _names(db: sqlite3.Connection, round: Round) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM raters WHERE round = ?", (round.id,))]


def enrol(db: sqlite3.Connection, round: Round, names: Sequence[str]) -> None:
    taken = set(map(fold, _names(db, round)))
    size = len(taken) + len(names)
    if size > MOST_RATERS:
        raise InputError(f"a study can have at most {MOST_RATERS} raters.", fix="split it into several.")
    (shared,) = db.execute("SELECT count(*) FROM subjects WHERE round = ? AND shared", (round.id,)).fetchone()
    if size * shared > _MOST_ASSIGNMENTS:
        cause = f"{size} raters would give over {_MOST_ASSIGNMENTS:,} answers on the items that overlap."
        raise InputError(cause, fix="have fewer raters, or less overlap.")
    for name in map(as_name, names):
        if not 0 < len(name) <= _LONGEST_NAME:
            raise InputError(f"{shown(name)} cannot be a rater's name.", fix=f"use 1 to {_LONGEST_NAME} characters.")
        if fold(name) in taken:
            raise InputError(f'two raters would be called "{name}".', fix="give each a name of their own.")
        taken.add(fold(name))
        values = (round.id, name, _new_key(), secrets.token_hex(8))
        db.execute("INSERT INTO raters (round, name, key, mark) VALUES (?, ?, ?, ?)", values)
    share_out(db, round)


def add_raters(store: Store, round: Round, names: Sequence[str]) -> None:
    """Then share out the work afresh, also where there are no names. A blank name becomes a numbered one."""
    with writing_text(store) as db:
        if db.execute("SELECT 1 FROM rounds WHERE id = ?", (round.id,)).fetchone():
            spare = iter(numbered_names(len(names), [*_names(db, round), *names]))
            enrol(db, round, [name.strip() or next(spare) for name in names])


def set_link(store: Store, round: Round, rater: str, *, withdrawn: bool) -> None:
    """The old link stops working, and there is a new one unless it is `withdrawn`. The answers stay."""
    with store.writing() as db:
        if rater not in (names := _names(db, round)):
            raise InputError(f'there is no rater "{rater}".', place=round.name, fix=suggest(rater, names))
        key = None if withdrawn else _new_key()
        db.execute("UPDATE raters SET key = ? WHERE round = ? AND name = ?", (key, round.id, rater))


def progress(store: Store, round: Round) -> Progress:
    with store.reading() as db:
        held = assignments(db, round)
        rows = db.execute("SELECT id, name, key FROM raters WHERE round = ? ORDER BY id", (round.id,)).fetchall()
        n, n_items, n_shared = db.execute(
            "SELECT count(*), count(DISTINCT item), count(DISTINCT CASE WHEN shared THEN item END) "
            "FROM subjects WHERE round = ?",
            (round.id,),
        ).fetchone()
        pairs = db.execute("SELECT DISTINCT system_a, system_b FROM subjects WHERE round = ?", (round.id,)).fetchall()
    systems = sorted({name for pair in pairs for name in pair if name})
    done = [assignment for assignment in held if assignment.answers >= round.answers_needed]
    given, finished = (Counter(assignment.rater for assignment in own) for own in (held, done))
    rated, active = {assignment.subject for assignment in done}, {id for id, _, key in rows if key}
    in_hand = rated | {assignment.subject for assignment in held if assignment.rater in active}
    raters = [Rater(name, key, given[id], finished[id]) for id, name, key in rows]
    return Progress(raters, systems, n_items, n_shared, n, len(rated), n - len(in_hand))


class NotTheirsError(TextgaugeError):
    """The key opens nothing, or not this."""


class _KeyHolder(NamedTuple):
    id: int
    name: str
    mark: str
    round: Round


def unknown_link() -> NotTheirsError:
    return NotTheirsError(
        "this link does not work: it was withdrawn or replaced, or it is not whole.",
        fix="ask the organiser for your link. The answers that you saved are kept.",
    )


def _holder(db: sqlite3.Connection, key: str) -> _KeyHolder:
    found = db.execute(
        "SELECT raters.id, raters.name, mark, studies.name FROM raters JOIN rounds ON rounds.id = round "
        "JOIN studies ON studies.id = study WHERE key = ?",
        (key,),
    ).fetchone()
    if not (found and (round := round_in(db, found[3]))):
        raise unknown_link()
    return _KeyHolder(found[0], found[1], found[2], round)


def check_key(store: Store, key: str) -> None:
    with store.reading() as db:
        _holder(db, key)


class SheetLevel(TypedDict):
    score: float
    description: str


class SheetCriterion(TypedDict):
    name: str
    description: str
    levels: NotRequired[list[SheetLevel]]  # where responses are scored, and not picked
    yes_no: NotRequired[bool]


class SheetHtml(TypedDict):
    """Each text that is a conversation."""

    question: str | None
    context: str | None
    reference: str | None
    responses: list[str | None]


class SheetItem(TypedDict):
    number: int
    question: str | None
    reference: str | None
    context: str | None
    responses: list[str]  # in the order in which they are shown
    answers: Mapping[str, float | str]
    html: NotRequired[SheetHtml]  # the workbench adds it


class Sheet(TypedDict):
    rater: str
    id: str
    task: str
    instructions: str
    criteria: list[SheetCriterion]
    items: list[SheetItem]


def rater_sheet(store: Store, key: str) -> Sheet:
    """No system, item id, study name or other answer is in it. An item's number is its place in a shuffled list."""
    with store.reading() as db:
        rater = _holder(db, key)
        round, (table, own) = rater.round, ANSWERS[rater.round.task]
        rows = db.execute(
            f"SELECT number, swapped, {SUBJECT_COLUMNS} FROM {ASSIGNED} "
            "WHERE raters.id = ? AND NOT released ORDER BY number",
            (rater.id,),
        ).fetchall()
        given = db.execute(
            f"SELECT number, criterion, {'score' if round.task == 'score' else 'winner'} "
            f"FROM {ASSIGNED} CROSS JOIN {table} AS given ON {own} WHERE raters.id = :rater",
            {"study": round.study, "rater": rater.id},
        ).fetchall()
    answers: dict[int, dict[str, float | str]] = {}
    for number, criterion, value in given:
        answers.setdefault(number, {})[criterion] = value
    items = [_item(number, swapped, Subject.of_row(row), answers.get(number, {})) for number, swapped, *row in rows]
    return Sheet(
        rater=rater.name,
        id=rater.mark,
        task=round.task,
        instructions=round.instructions,
        criteria=[_criterion(criterion, round.task) for criterion in round.rubric.criteria],
        items=items,
    )


def time_for(store: Store, key: str) -> float:
    """The server's clock in milliseconds. If it was set back, this is still not before any answer of this rater."""
    with store.reading() as db:
        query = "SELECT coalesce(max(given_at), 0) FROM answer_times WHERE rater = ?"
        (latest,) = db.execute(query, (_holder(db, key).id,)).fetchone()
    return max(_now(), float(latest))


def _now() -> float:
    return time.time() * 1000


def _item(number: int, swapped: bool, subject: Subject, answers: Mapping[str, float | str]) -> SheetItem:
    a, b = subject.response_a, subject.response_b
    return {
        "number": number,
        "question": subject.question,
        "reference": subject.reference,
        "context": subject.context,
        "responses": [a] if b is None else [b, a] if swapped else [a, b],
        "answers": answers,
    }


def _criterion(criterion: Criterion, task: str) -> SheetCriterion:
    if task != "score":
        return SheetCriterion(name=criterion.name, description=criterion.description)
    described = dict(criterion.levels)
    levels = [SheetLevel(score=score, description=described.get(score, "")) for score in points(criterion)]
    return SheetCriterion(
        name=criterion.name, description=criterion.description, levels=levels, yes_no=criterion.yes_no
    )


def _checked(round: Round, name: str, given: object) -> float | str | None:
    """The answer as it is stored."""
    asked = round.rubric.names if round.task == "score" else [WINNER]
    if name not in asked:
        raise InputError(f"{shown(name)} is not asked for.", fix=f"answer {', '.join(asked)}.")
    if given is None:
        return None
    if round.task == "pick":
        if isinstance(given, str) and given in OUTCOMES:
            return given
        choices = list(OUTCOMES)
    else:
        criterion = round.rubric.criteria[asked.index(name)]
        if (score := criterion.score_of(given)) is not None and score in points(criterion):
            return float(score)
        choices = list(map(criterion.write_score, points(criterion)))
    raise InputError(f"{shown(given)} is off the scale.", place=name, fix=f"give one of {', '.join(choices)}.")


def save_answers(
    store: Store, key: str, number: int, answers: Mapping[str, object], given_at: float | None = None
) -> dict[str, float | str | None]:
    """By criterion; for a pair, "winner" is "a" (shown first), "b" or "tie". None takes an answer back.

    `given_at` is on the clock of `time_for`. An answer that the rater has changed since then stays as it
    is, and is returned.
    """
    with store.writing() as db:
        rater = _holder(db, key)
        round, place = rater.round, (rater.id, number if 0 < number < 2**31 else 0)
        found = db.execute(
            f"SELECT item, {SHOWN_FIRST}, {SHOWN_SECOND} FROM {ASSIGNED} WHERE raters.id = ? AND number = ?", place
        ).fetchone()
        if not found:
            raise NotTheirsError(
                "this item is not on your list; it may have been deleted.", place="item", fix="go on with the others."
            )
        values = {criterion: _checked(round, criterion, given) for criterion, given in answers.items()}
        table, answer, systems = (
            ("ratings", "score", ["system"]) if round.task == "score" else ("votes", "winner", ["system_a", "system_b"])
        )
        columns, later = ", ".join(["study", "item", *systems, "rater", "criterion"]), {}
        for criterion, value in values.items():
            row = (round.study, *found[: 1 + len(systems)], rater.name, criterion)
            blanks = ", ".join("?" * len(row))
            if not _note_if_latest(db, (*place, criterion), given_at):
                standing = db.execute(f"SELECT {answer} FROM {table} WHERE ({columns}) = ({blanks})", row).fetchone()
                later[criterion] = standing[0] if standing else None
            elif value is None:
                db.execute(f"DELETE FROM {table} WHERE ({columns}) = ({blanks})", row)
            else:
                db.execute(
                    f"INSERT INTO {table} ({columns}, {answer}) VALUES ({blanks}, ?) "
                    f"ON CONFLICT ({columns}) DO UPDATE SET {answer} = excluded.{answer}",
                    (*row, value),
                )
                db.execute("UPDATE assignments SET released = 0 WHERE rater = ? AND number = ?", place)
        revise(db, round)
    return later


def _note_if_latest(db: sqlite3.Connection, key: tuple[int, int, str], given_at: float | None) -> bool:
    """A time in the future is kept as now, or one wrong clock would lock the answer."""
    query = "SELECT coalesce(max(given_at), 0) FROM answer_times WHERE (rater, number, criterion) = (?, ?, ?)"
    (before,) = db.execute(query, key).fetchone()
    if given_at is not None and given_at < before:
        return False
    when = _now() if given_at is None else min(given_at, _now())
    db.execute("INSERT OR REPLACE INTO answer_times VALUES (?, ?, ?, ?)", (*key, max(when, before)))
    return True
