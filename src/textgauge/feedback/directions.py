"""Which way is better for each outcome. Only an outcome with a direction is gated, and called better or worse."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from textgauge.data.names import fold
from textgauge.errors import InputError, suggest
from textgauge.messages import Message, Option, Term

# By outcome: whether higher is better. None is no direction.
Directions: TypeAlias = Mapping[str, bool | None]

FORMAT = "textgauge.feedback-directions/1"
BUILT_IN = {"thumbs": True, "rating": True}
_OPTIONS = {True: Option("higher_is_better"), False: Option("lower_is_better"), None: Option("no_direction")}


def named(higher: Iterable[str], lower: Iterable[str], neither: Iterable[str] = ()) -> Directions:
    """
    >>> named(["Resolved"], ["retries"])
    {'resolved': True, 'retries': False}
    """
    directions: dict[str, bool | None] = {}
    for direction, names in ((True, higher), (False, lower), (None, neither)):
        for name in names:
            if directions.setdefault(fold(name), direction) is not direction:
                raise InputError(f'"{name}" is given two directions.', place=_OPTIONS[direction], fix="keep one.")
    return directions


def how_to_declare(name: str) -> str:
    higher, lower = Option("higher_is_better", name), Option("lower_is_better", name)
    keeping = Term("declare", "FeedbackLog.declare")
    return Message("say which way is better with ", higher, " or ", lower, "; ", keeping, " keeps the choice.")


def declared(db: sqlite3.Connection) -> dict[str, bool]:
    return {name: bool(higher) for name, higher in db.execute("SELECT * FROM directions ORDER BY name")}


def in_force(db: sqlite3.Connection) -> dict[str, bool]:
    return BUILT_IN | declared(db)


def check_known(db: sqlite3.Connection, directions: Directions) -> None:
    """A misspelt name would leave the real outcome out of the gate."""
    query = "SELECT name FROM feedback WHERE name != 'comment' UNION SELECT name FROM directions"
    known = [name for (name,) in db.execute(query)] if directions else []
    for name, direction in directions.items():
        if name not in known:
            fix = suggest(name, known) if known else "record or import it first."
            raise InputError(f'no interaction has the outcome "{name}".', place=_OPTIONS[direction], fix=fix)


def declare(db: sqlite3.Connection, directions: Directions) -> dict[str, bool]:
    """Gives all the directions that are then in force."""
    check_known(db, directions)
    for name, direction in directions.items():
        if direction is not None:
            db.execute("INSERT OR REPLACE INTO directions VALUES (?, ?)", (name, direction))
        elif name in BUILT_IN:
            fix = "to gate on other outcomes alone, choose them in the report with " + Option("outcome") + "."
            raise InputError(f'"{name}" always has a direction.', place=_OPTIONS[None], fix=fix)
        else:
            db.execute("DELETE FROM directions WHERE name = ?", (name,))
    return in_force(db)
