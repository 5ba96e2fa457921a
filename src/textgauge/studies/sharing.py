"""Who rates what. All the responses to an item go to the same rater, so a harsh rater costs every system alike."""

import random
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from textgauge.ratings.records import WINNER
from textgauge.studies.round import Round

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


class Holding(NamedTuple):
    rater: int
    subject: int
    item: str
    shared: bool
    answers: int


def holdings(db: sqlite3.Connection, round: Round) -> list[Holding]:
    table, own = ANSWERS[round.task]
    rows = db.execute(
        f"SELECT raters.id, subject, item, shared, (SELECT count(*) FROM {table} AS given WHERE {own}) "
        f"FROM {ASSIGNED} WHERE raters.round = :round AND NOT released ORDER BY raters.id, number",
        {"study": round.study, "round": round.id},
    )
    return list(map(Holding._make, rows))


def share_out(db: sqlite3.Connection, round: Round) -> None:
    """Even out the work among the raters who have a link. What one of them has begun stays with them."""
    active = [id for (id,) in db.execute("SELECT id FROM raters WHERE round = ? AND key NOT NULL", (round.id,))]
    if not active:
        return
    held = holdings(db, round)
    shared, items = _subjects(db, round)
    kept = {each.subject for each in held if each.rater in active or each.answers >= round.answers_needed}
    begun = {each.item for each in held if each.answers}
    waiting: dict[int, dict[str, list[int]]] = {rater: {} for rater in active}  # by rater, the items that can move
    for each in held:
        if each.rater in waiting and not each.shared and each.item not in begun:
            waiting[each.rater].setdefault(each.item, []).append(each.subject)
    for item, subjects in items.items():
        if orphans := [subject for subject in subjects if subject not in kept]:
            min(waiting.values(), key=len)[item] = orphans
    while len(most := max(waiting.values(), key=len)) > len(fewest := min(waiting.values(), key=len)) + 1:
        fewest.update([most.popitem()])
    owners = {subject: rater for rater, own in waiting.items() for subjects in own.values() for subject in subjects}
    db.executemany(
        "UPDATE assignments SET released = 1 WHERE rater = ? AND subject = ?",
        [each[:2] for each in held if owners.get(each.subject, each.rater) != each.rater and not each.answers],
    )
    busy = {each.rater for each in held}
    for rater, own in waiting.items():
        groups = list(own.values())
        if not (shared or groups or rater in busy):  # nothing is left for a newcomer but to give a second opinion
            groups = random.sample(list(items.values()), max(len(items) // len(active), 1))
        _assign(db, round, rater, [*shared, *(subject for group in groups for subject in group)])


def _subjects(db: sqlite3.Connection, round: Round) -> tuple[list[int], dict[str, list[int]]]:
    """Those that every rater gets, and the others by item."""
    shared: list[int] = []
    items: dict[str, list[int]] = {}
    rows = db.execute("SELECT id, item, shared FROM subjects WHERE round = ? ORDER BY id", (round.id,))
    for subject, item, is_shared in rows:
        (shared if is_shared else items.setdefault(item, [])).append(subject)
    return shared, items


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
    db.executemany(
        "INSERT INTO assignments (rater, number, subject, swapped) VALUES (?, ?, ?, ?)",
        [(rater, number, *each) for number, each in enumerate(zip(new, swaps, strict=True), len(known) + 1)],
    )
