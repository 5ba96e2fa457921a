"""A round's raters, the keys of their links, and how far they are."""

import secrets
import sqlite3
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice

from textgauge.data.names import fold
from textgauge.errors import InputError, shown, suggest
from textgauge.ratings.tables import as_name
from textgauge.store.database import Store
from textgauge.studies.round import Round
from textgauge.studies.sharing import holdings, share_out
from textgauge.studies.stored import writing_text

MOST_RATERS = 200
_MOST_ASSIGNMENTS = 200_000
_LONGEST_NAME = 200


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
        held = holdings(db, round)
        rows = db.execute("SELECT id, name, key FROM raters WHERE round = ? ORDER BY id", (round.id,)).fetchall()
        n, n_items, n_shared = db.execute(
            "SELECT count(*), count(DISTINCT item), count(DISTINCT CASE WHEN shared THEN item END) "
            "FROM subjects WHERE round = ?",
            (round.id,),
        ).fetchone()
        pairs = db.execute("SELECT DISTINCT system_a, system_b FROM subjects WHERE round = ?", (round.id,)).fetchall()
    systems = sorted({name for pair in pairs for name in pair if name})
    done = [each for each in held if each.answers >= round.answers_needed]
    given, finished = (Counter(each.rater for each in own) for own in (held, done))
    rated, active = {each.subject for each in done}, {id for id, _, key in rows if key}
    in_hand = rated | {each.subject for each in held if each.rater in active}
    raters = [Rater(name, key, given[id], finished[id]) for id, name, key in rows]
    return Progress(raters, systems, n_items, n_shared, n, len(rated), n - len(in_hand))
