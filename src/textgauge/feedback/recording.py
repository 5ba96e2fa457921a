"""Put events into the store. Neither the order of events nor their repetition changes what is counted."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from textgauge.errors import InputError, errors_worded, shown
from textgauge.feedback.events import Event, EventReader
from textgauge.feedback.fields import DETAILS
from textgauge.feedback.times import Clock
from textgauge.messages import WithoutAdvice
from textgauge.store.database import Store

COLUMNS = ("time", "user", *DETAILS)

_UNSAID = (None, "")
_INSERT = (
    f"INSERT INTO interactions (id, {', '.join(COLUMNS)}) VALUES (?{', ?' * len(COLUMNS)}) ON CONFLICT (id) DO NOTHING"
)
_SELECT = f"SELECT {', '.join(COLUMNS)} FROM interactions WHERE id = ?"
_UPDATE = f"UPDATE interactions SET {', '.join(f'{column} = ?' for column in COLUMNS)} WHERE id = ?"
# Feedback without a time ranks with the latest that there is, and wins by having come later.
_REACT = """
    INSERT INTO feedback (interaction, name, time, user, value, rank) VALUES (
        ?1, ?2, ?3, ?4, ?5, coalesce(?3, (SELECT max(rank) FROM feedback WHERE interaction = ?1 AND name = ?2), 0)
    )"""
_REACTED = "SELECT name, value FROM feedback WHERE interaction = ? AND time IS ? AND (?3 IS NULL OR user IS ?3)"


def add(db: sqlite3.Connection, event: Event) -> bool:
    """Whether it told anything new. An event that contradicts the store is refused before any of it is written."""
    id, time, user, details, reactions = event
    is_new = False
    if details is not None:
        given = (time, user, *details)
        is_new = bool(db.execute(_INSERT, (id, *given)).rowcount) or _complete(db, id, given)
    if reactions:
        known = db.execute(_REACTED, (id, time, user)).fetchall()
        for name, value in reactions.items():
            if (name, value) not in known:
                db.execute(_REACT, (id, name, time, user, value))
                is_new = True
    return is_new


def _complete(db: sqlite3.Connection, id: str, given: tuple[Any, ...]) -> bool:
    """Fill in what a recorded interaction lacks."""
    stored = db.execute(_SELECT, (id,)).fetchone()
    # An id and a time alone may be those of feedback. Otherwise the earliest time is the interaction's own.
    merged = [min((all(value is None for value in row[2:]), row[0]) for row in (stored, given))[1]]
    for column, old, new in zip(COLUMNS[1:], stored[1:], given[1:], strict=True):
        if old not in _UNSAID and new not in _UNSAID and old != new:
            raise InputError(
                f'the interaction {shown(id)} is already recorded with another "{column}": '
                f"{shown(old)}, where this has {shown(new)}.",
                fix="give each interaction an id of its own.",
            )
        merged.append(new if old is None or new not in _UNSAID else old)
    if tuple(merged) == stored:
        return False
    db.execute(_UPDATE, (*merged, id))
    return True


def checked(event: object, clock: Clock) -> Event:
    if not isinstance(event, Mapping):
        raise InputError(f"{shown(event)} is not an event.", fix='give one object, such as {"id": ..., "time": ...}.')
    with errors_worded(WithoutAdvice()):
        return EventReader(clock).read_alone(event)


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, place=f"events[{index}]", fix=error.fix) from None


def add_all(store: Store, events: Iterable[object], clock: Clock) -> list[bool]:
    """Whether each told anything new. All are checked before the store is locked, each as if it came alone."""
    ready, are_new = [], []
    for index, event in enumerate(events):
        with _naming(index):
            ready.append(checked(event, clock))
    with store.writing() as db:
        for index, ready_event in enumerate(ready):
            with _naming(index):
                are_new.append(add(db, ready_event))
    return are_new
