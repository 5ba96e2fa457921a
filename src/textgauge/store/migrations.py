"""What a store's file is, and the named, ordered steps that bring an older one up to date.

Each area keeps its tables in its own module of this package, as `MIGRATIONS`: a dict from a step's name to its SQL
statements. A released step is never changed or renamed: add another after it.
"""

import importlib
import sqlite3
from collections.abc import Sequence

from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.version import __version__

AREAS = [
    "ratings",
    "feedback",
]

FORMAT = "textgauge.store/1"
FIRST_PRIVATE = "feedback/deleted"  # a store without this step is new, or was made readable by all
_APPLICATION_ID = int.from_bytes(b"TxGg")  # in the file's header, where SQLite keeps room for its owner's mark

_FRAME = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "CREATE TABLE about (format TEXT NOT NULL)",
    f"INSERT INTO about VALUES ('{FORMAT}')",
    "CREATE TABLE migrations (name TEXT PRIMARY KEY, applied_by TEXT NOT NULL)",
)


def _steps() -> dict[str, Sequence[str]]:
    return {
        f"{area}/{name}": statements
        for area in AREAS
        for name, statements in importlib.import_module(f"{__package__}.{area}").MIGRATIONS.items()
    }


def is_blank(db: sqlite3.Connection) -> bool:
    return (
        not db.execute("PRAGMA application_id").fetchone()[0]
        and not db.execute("SELECT 1 FROM sqlite_master").fetchone()
    )


def pending(db: sqlite3.Connection, place: str) -> dict[str, Sequence[str]]:
    """The steps that this store lacks. Another program's database, or a newer textgauge's store, is refused."""
    steps = _steps()
    if is_blank(db):
        return steps
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        cause = "this is an SQLite database, but not a textgauge store. It was left as it is."
        raise InputError(cause, place=place, fix="name another file with " + Option("store") + ".")
    (format,) = db.execute("SELECT max(format) FROM about").fetchone()
    if format != FORMAT:
        raise _too_new(f"its format is {format}, and textgauge {__version__} reads {FORMAT}", place)
    applied = dict(db.execute("SELECT name, applied_by FROM migrations"))
    for name, version in applied.items():
        if name not in steps:
            raise _too_new(f'textgauge {version} added "{name}" to it, which {__version__} does not know', place)
    return {name: statements for name, statements in steps.items() if name not in applied}


def _too_new(why: str, place: str) -> InputError:
    cause = f"this store was written by a newer textgauge: {why}. It was left as it is."
    return InputError(cause, place=place, fix="upgrade textgauge.")


def migrate(db: sqlite3.Connection, place: str) -> None:
    """Apply what is pending. The caller holds the write lock, so of several processes only the first finds any."""
    steps = pending(db, place)
    if is_blank(db):
        for statement in _FRAME:
            db.execute(statement)
    for name, statements in steps.items():
        for statement in statements:
            db.execute(statement)
        db.execute("INSERT INTO migrations VALUES (?, ?)", (name, __version__))
