"""Put events into the store, and give them back as events that an import reads to the same state.

Repeating an event changes nothing, and order matters only where there is no time.
"""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Required, TypeAlias, TypedDict, cast

from textgauge.data.writing import encode
from textgauge.errors import InputError, counted, errors_worded, shown
from textgauge.feedback.directions import declared
from textgauge.feedback.events import DETAILS, DIRECTION, FORMAT, REACTIONS, Event, EventReader
from textgauge.feedback.times import Clock, write_time
from textgauge.feedback.values import Reaction, unpacked
from textgauge.messages import WithoutAdvice
from textgauge.store.database import Store

COLUMNS = ("time", "user", *DETAILS)

_EMPTY = (None, "")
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
_REACTED = """
    SELECT name, value, time, number FROM feedback WHERE interaction = ? AND (?2 IS NULL OR user IS ?2)
    ORDER BY name, rank, number"""

Result: TypeAlias = Literal["added", "duplicate", "deleted"]


class _Details(TypedDict, total=False):
    user: str
    version: str
    model: str
    latency: float
    tokens: int
    cost: float
    tags: list[str]
    # Each of these is text or any JSON value.
    input: Any
    output: Any
    messages: Any


class Interaction(_Details):
    id: str
    time: str


class ExportedEvent(_Details, total=False):
    """An interaction, which has an `id`, or one reaction to the interaction `interaction_id`."""

    format: Required[str]
    id: str
    interaction_id: str
    time: str
    thumbs: str
    rating: float
    comment: Any
    outcomes: dict[str, float]
    higher_is_better: bool


class Tombstones:
    """What a store remembers of deleted users, so that their old events are not taken again: salted digests, no names.

    It serves for the length of one transaction.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._salt, self._are_any = db.execute("SELECT value, EXISTS (SELECT 1 FROM deleted) FROM salt").fetchone()

    def add(self, kind: str, names: Iterable[str], time: int) -> None:
        """`kind` is "user" or "interaction"."""
        rows = [(self._digest(kind, name), time) for name in names]
        self._db.executemany("INSERT OR REPLACE INTO deleted VALUES (?, ?)", rows)
        self._are_any = True

    def refuses(self, event: Event) -> bool:
        """Whether it is about a deleted interaction, or is a user's from before their deletion.

        A user who comes back is recorded again. An old log may hold more of theirs than the store ever had: then what
        the store has of that interaction under no name goes too.
        """
        if not self._are_any:
            return False
        if self._deleted_at("interaction", event.id) is not None:
            return True
        if event.user is None or (deleted_at := self._deleted_at("user", event.user)) is None:
            return False
        query = "SELECT user, time FROM interactions WHERE id = ?"
        owner, stored_time = self._db.execute(query, (event.id,)).fetchone() or (None, None)
        time = stored_time if event.time is None else event.time
        if time is None:  # feedback on an unknown interaction, which may be old or new
            return True
        if time > deleted_at:
            return False
        if owner is None:
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("DELETE FROM feedback WHERE interaction = ?", (event.id,))
            self._db.execute("DELETE FROM interactions WHERE id = ?", (event.id,))
            if event.details is not None or stored_time is not None:
                self.add("interaction", [event.id], deleted_at)
        return True

    def _digest(self, kind: str, name: str) -> bytes:
        return hashlib.blake2b(encode(f"{kind}:{name}"), digest_size=16, key=self._salt).digest()

    def _deleted_at(self, kind: str, name: str) -> int | None:
        found = self._db.execute("SELECT time FROM deleted WHERE digest = ?", (self._digest(kind, name),)).fetchone()
        return found[0] if found else None


class Recorder:
    """Adds events within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._tombstones = Tombstones(db)
        (self._last_stored,) = db.execute("SELECT coalesce(max(number), 0) FROM feedback").fetchone()

    def add(self, event: Event, is_replayed: bool = False) -> Result:
        """An event that contradicts the store is refused before any of it is written.

        It `is_replayed` if the store is known to have had it before, in the same file.
        """
        if self._tombstones.refuses(event):
            return "deleted"
        db, is_new = self._db, False
        if event.details is not None:
            given = (event.time, event.user, *event.details)
            is_new = bool(db.execute(_INSERT, (event.id, *given)).rowcount) or _complete(db, event.id, given)
        if event.reactions:
            known = self._known(event, is_replayed or event.is_exported)
            for name, value in event.reactions.items():
                if (name, value) not in known:
                    db.execute(_REACT, (event.id, name, event.time, event.user, value))
                    is_new = True
                if event.higher_is_better is not None:  # the store's own declaration stands
                    db.execute("INSERT OR IGNORE INTO directions VALUES (?, ?)", (name, event.higher_is_better))
        return "added" if is_new else "duplicate"

    def _known(self, event: Event, is_replayed: bool) -> list[tuple[str, Reaction]]:
        """The reactions that this event would only repeat. Without a time, a return to an earlier one is news."""
        rows = self._db.execute(_REACTED, (event.id, event.user)).fetchall()
        if rows and event.time is None:
            latest = {row[0]: row for row in rows}
            rows = [*latest.values(), *(row for row in rows if is_replayed and row[3] <= self._last_stored)]
        return [(name, value) for name, value, time, _ in rows if time == event.time]


def deleted_warnings(count: int) -> list[str]:
    return [f"left out {counted(count, 'event')} of users who were deleted."] if count else []


def _complete(db: sqlite3.Connection, id: str, given: tuple[Any, ...]) -> bool:
    """Fill in what a recorded interaction lacks."""
    stored = db.execute(_SELECT, (id,)).fetchone()
    # An id and a time alone may be those of feedback. Otherwise the earliest time is the interaction's own.
    with_details = [row for row in (stored, given) if any(value is not None for value in row[2:])]
    merged = [min(row[0] for row in with_details or (stored, given))]
    for column, old, new in zip(COLUMNS[1:], stored[1:], given[1:], strict=True):
        if old not in _EMPTY and new not in _EMPTY and old != new:
            raise InputError(
                f'the interaction {shown(id)} is already recorded with another "{column}": '
                f"{shown(old)}, where this has {shown(new)}.",
                fix="give each interaction an id of its own.",
            )
        merged.append(new if old is None or new not in _EMPTY else old)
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


def add_all(store: Store, events: Iterable[object], clock: Clock) -> list[Result]:
    """All are checked before the store is locked, each as if it came alone."""
    ready, results = [], []
    for index, event in enumerate(events):
        with _naming(index):
            ready.append(checked(event, clock))
    with store.writing() as db:
        recorder = Recorder(db)
        for index, ready_event in enumerate(ready):
            with _naming(index):
                results.append(recorder.add(ready_event))
    return results


def interaction_record(row: Sequence[Any]) -> Interaction:
    """From its id and COLUMNS."""
    record = {name: unpacked(value) for name, value in zip(("id", *COLUMNS), row, strict=True) if value is not None}
    record["time"] = write_time(record["time"])
    if "tags" in record:
        record["tags"] = json.loads(record["tags"])
    return cast(Interaction, record)


def spelled(name: str, value: Reaction) -> Any:
    """A stored reaction as people write it."""
    if name == "thumbs":
        return "up" if value else "down"
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else unpacked(value)


def all_events(db: sqlite3.Connection) -> Iterator[ExportedEvent]:
    """The interactions, then each piece of feedback in the order that it came, overruled and waiting ones too."""
    for row in db.execute(f"SELECT id, {', '.join(COLUMNS)} FROM interactions ORDER BY number"):
        yield cast(ExportedEvent, {"format": FORMAT, **interaction_record(row)})
    directions = declared(db)
    query = "SELECT interaction, time, user, name, value FROM feedback ORDER BY number"
    for id, time, user, name, value in db.execute(query):
        event: ExportedEvent = {"format": FORMAT, "interaction_id": id}
        if time is not None:
            event["time"] = write_time(time)
        if user is not None:
            event["user"] = user
        reaction = {name: spelled(name, value)}
        event |= cast(ExportedEvent, reaction) if name in REACTIONS else {"outcomes": reaction}
        if name in directions:
            event[DIRECTION] = directions.pop(name)
        yield event
