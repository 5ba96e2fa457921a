"""What a store's file is, and the named, ordered steps that bring an older one up to date.

`MIGRATIONS` has each step's SQL statements. A released step is never changed or renamed: add another after it.
"""

import sqlite3
from collections.abc import Sequence

from textgauge.errors import InputError
from textgauge.messages import Option
from textgauge.version import __version__

FORMAT = "textgauge.store/1"
FIRST_PRIVATE = "feedback/deleted"  # a store without this step is new, or was made readable by all
_APPLICATION_ID = int.from_bytes(b"TxGg")  # in the file's header, where SQLite keeps room for its owner's mark

_FRAME = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "CREATE TABLE about (format TEXT NOT NULL)",
    f"INSERT INTO about VALUES ('{FORMAT}')",
    "CREATE TABLE migrations (name TEXT PRIMARY KEY, applied_by TEXT NOT NULL)",
)

MIGRATIONS: dict[str, Sequence[str]] = {
    # The tables of human ratings. A study holds ratings on one rubric, and votes between pairs of systems.
    "ratings/studies": (
        """CREATE TABLE studies (
            id INTEGER PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            rubric TEXT,
            scale TEXT
        )""",
        # An empty system is that of data without systems: NULL would escape the uniqueness.
        # A score is a number or a label, so it has no type.
        """CREATE TABLE ratings (
            id INTEGER PRIMARY KEY,
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            item TEXT NOT NULL,
            system TEXT NOT NULL,
            rater TEXT NOT NULL,
            criterion TEXT NOT NULL,
            score NOT NULL,
            UNIQUE (study, item, system, rater, criterion)
        )""",
        """CREATE TABLE votes (
            id INTEGER PRIMARY KEY,
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            item TEXT NOT NULL,
            system_a TEXT NOT NULL,
            system_b TEXT NOT NULL,
            rater TEXT NOT NULL,
            criterion TEXT NOT NULL,
            winner TEXT NOT NULL CHECK (winner IN ('a', 'b', 'tie')),
            UNIQUE (study, item, system_a, system_b, rater, criterion)
        )""",
    ),
    # A round is a study that is rated in the workbench. Its raters' answers are the study's ratings or votes.
    # Ids are never used again, so a judge that outlives a deleted round cannot write into the next one.
    # The task is "score" or "pick". That is not a CHECK: SQLite widens one only by dropping the table, which cascades.
    "ratings/rounds": (
        """CREATE TABLE rounds (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            study INTEGER NOT NULL UNIQUE REFERENCES studies ON DELETE CASCADE,
            task TEXT NOT NULL,
            instructions TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0
        )""",
        # A subject is one response to score, or a pair to pick from. Their ids are in random order.
        """CREATE TABLE subjects (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
            shared INTEGER NOT NULL,
            item TEXT NOT NULL,
            system_a TEXT NOT NULL,
            system_b TEXT NOT NULL,
            question TEXT,
            reference TEXT,
            context TEXT,
            response_a TEXT NOT NULL,
            response_b TEXT,
            UNIQUE (round, item, system_a, system_b)
        )""",
        # A withdrawn link has no key. The mark outlasts the keys: a browser keeps unsent answers under it.
        """CREATE TABLE raters (
            id INTEGER PRIMARY KEY,
            round INTEGER NOT NULL REFERENCES rounds ON DELETE CASCADE,
            name TEXT NOT NULL,
            key TEXT UNIQUE,
            mark TEXT NOT NULL,
            UNIQUE (round, name)
        )""",
        # A released subject has gone to another rater, but an answer from a page that is still open is taken.
        """CREATE TABLE assignments (
            rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
            number INTEGER NOT NULL,
            subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
            swapped INTEGER NOT NULL,
            released INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (rater, number),
            UNIQUE (subject, rater)
        )""",
        # The attempt rises whenever failures are asked again, so that their replies do not come from the cache.
        """CREATE TABLE judge_runs (
            round INTEGER PRIMARY KEY REFERENCES rounds ON DELETE CASCADE,
            judge TEXT NOT NULL,
            audit INTEGER NOT NULL,
            attempt INTEGER NOT NULL,
            running INTEGER NOT NULL,
            error TEXT
        )""",
        # Apart from ratings and votes, so that a judge never counts as a rater. The records are a JSON list.
        # The stage is "rating" or "audit".
        """CREATE TABLE verdicts (
            subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
            judge TEXT NOT NULL,
            stage TEXT NOT NULL,
            error TEXT,
            records TEXT NOT NULL,
            PRIMARY KEY (subject, judge, stage)
        )""",
    ),
    # The imported files that name no rater, and so stand for one. The path is absolute, in the system's own bytes.
    "ratings/rater_files": (
        """CREATE TABLE rater_files (
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            rater TEXT NOT NULL,
            path BLOB NOT NULL,
            digest TEXT NOT NULL,
            PRIMARY KEY (study, rater)
        )""",
        # Any rater so far may stand for a file, and an empty path says that nobody knows which.
        """INSERT INTO rater_files
            SELECT study, rater, x'', '' FROM ratings UNION SELECT study, rater, x'', '' FROM votes""",
    ),
    # What each column that could name a rated item held, such as seg_id and line. Scores may go by any of them.
    "ratings/item_keys": (
        """CREATE TABLE item_keys (
            study INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
            name TEXT NOT NULL,
            item TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (study, name, item)
        )""",
    ),
    # The highest number on each rater's list so far. A deleted item's is not used again: a page may still show it.
    "ratings/last_numbers": (
        "ALTER TABLE raters ADD COLUMN last_number INTEGER NOT NULL DEFAULT 0",
        "UPDATE raters SET last_number = (SELECT coalesce(max(number), 0) FROM assignments WHERE rater = raters.id)",
    ),
    # The tables of production feedback. Times are microseconds since 1970, UTC.
    "feedback/events": (
        # Input and output come last, so that a report does not read through them. A BLOB in them is JSON.
        """CREATE TABLE interactions (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            time INTEGER NOT NULL,
            user TEXT,
            version TEXT,
            model TEXT,
            latency REAL,
            tokens INTEGER,
            cost REAL,
            tags TEXT,
            input,
            output
        )""",
        # No foreign key: feedback may arrive first. A change of mind is a further row, and the highest rank counts.
        """CREATE TABLE feedback (
            number INTEGER PRIMARY KEY,
            interaction TEXT NOT NULL,
            name TEXT NOT NULL,
            rank INTEGER NOT NULL,
            time INTEGER,
            received INTEGER NOT NULL DEFAULT (strftime('%s', 'now') * 1000000),
            user TEXT,
            value NOT NULL
        )""",
        "CREATE INDEX feedback_in_order ON feedback (interaction, name, rank)",
        """CREATE VIEW latest_feedback AS
            SELECT * FROM feedback AS given WHERE number = (
                SELECT number FROM feedback WHERE interaction = given.interaction AND name = given.name
                ORDER BY rank DESC, number DESC LIMIT 1
            )""",
    ),
    # The outcomes that the user has declared a direction for.
    "feedback/directions": ("CREATE TABLE directions (name TEXT PRIMARY KEY, higher_is_better INTEGER NOT NULL)",),
    # A digest of the events of each imported file that had feedback without a time, by which it is known again.
    "feedback/imported": (
        "CREATE TABLE imported (events INTEGER NOT NULL, digest BLOB NOT NULL, PRIMARY KEY (events, digest))",
    ),
    # Salted digests of the deleted users' names and of their interactions' ids, each with the time of its deletion.
    "feedback/deleted": (
        "CREATE TABLE deleted (digest BLOB PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE salt (value BLOB NOT NULL)",
        "INSERT INTO salt VALUES (randomblob(16))",
    ),
    # An interaction's whole conversation, with its tool calls, as JSON.
    "feedback/messages": ("ALTER TABLE interactions ADD COLUMN messages BLOB",),
    # Those of a subject's texts that are conversations: a JSON object from the column's name to its messages.
    "ratings/conversations": (
        """CREATE TABLE conversations (
            subject INTEGER PRIMARY KEY REFERENCES subjects ON DELETE CASCADE,
            messages TEXT NOT NULL
        )""",
    ),
    # When each answer was given or taken back, in milliseconds by the server's clock, so that the later one wins.
    "ratings/answer_times": (
        """CREATE TABLE answer_times (
            rater INTEGER NOT NULL,
            number INTEGER NOT NULL,
            criterion TEXT NOT NULL,
            given_at REAL NOT NULL,
            PRIMARY KEY (rater, number, criterion),
            FOREIGN KEY (rater, number) REFERENCES assignments ON DELETE CASCADE
        )""",
    ),
}


def is_blank(db: sqlite3.Connection) -> bool:
    return (
        not db.execute("PRAGMA application_id").fetchone()[0]
        and not db.execute("SELECT 1 FROM sqlite_master").fetchone()
    )


def pending(db: sqlite3.Connection, place: str) -> dict[str, Sequence[str]]:
    """The steps that this store lacks. Another program's database, or a newer textgauge's store, is refused."""
    if is_blank(db):
        return MIGRATIONS
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        cause = "this is an SQLite database, but not a textgauge store. It was left as it is."
        raise InputError(cause, place=place, fix="name another file with " + Option("store") + ".")
    (format,) = db.execute("SELECT max(format) FROM about").fetchone()
    if format != FORMAT:
        raise _too_new(f"its format is {format}, and textgauge {__version__} reads {FORMAT}", place)
    applied = dict(db.execute("SELECT name, applied_by FROM migrations"))
    for name, version in applied.items():
        if name not in MIGRATIONS:
            raise _too_new(f'textgauge {version} added "{name}" to it, which {__version__} does not know', place)
    return {name: statements for name, statements in MIGRATIONS.items() if name not in applied}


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
