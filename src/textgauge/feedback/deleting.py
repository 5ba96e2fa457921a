"""Delete by user or by age, so that the text is gone from the disk."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.errors import counted, shown
from textgauge.feedback.traffic import WAITING
from textgauge.store.database import Store
from textgauge.store.erasing import erase_deleted

# Feedback that names the user also gives away an interaction that names nobody, or one that has yet to arrive.
_OF_USER = """
    SELECT id FROM interactions WHERE user = ?1
    UNION SELECT interaction FROM feedback WHERE user = ?1
        AND NOT EXISTS (SELECT 1 FROM interactions WHERE id = interaction AND interactions.user IS NOT NULL)"""


@dataclass(frozen=True)
class Deleted:
    interactions: int
    feedback: int  # single values: a thumb with a comment is two
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {"format": "textgauge.feedback-deletion/1", **vars(self)}


def delete(store: Store, users: Sequence[str], before: int | None) -> Deleted:
    """Delete what is these users', or else what is older than `before`.

    The file is rewritten even when nothing matches, which finishes a deletion that was cut short.
    """
    with store.writing() as db:
        interactions = feedback = 0
        warnings = []
        for user in dict.fromkeys(users):
            ids = db.execute(_OF_USER, (user,)).fetchall()
            own = db.execute("DELETE FROM feedback WHERE user = ?", (user,)).rowcount
            feedback += own + db.executemany("DELETE FROM feedback WHERE interaction = ?", ids).rowcount
            if not (ids or own):
                warnings.append(f"the store has nothing of the user {shown(user)}. Names must match exactly.")
            interactions += db.executemany("DELETE FROM interactions WHERE id = ?", ids).rowcount
        if before is not None:
            interactions, feedback = _delete_older(db, before)
        query = f"SELECT count(DISTINCT interaction) FROM feedback WHERE user IS NULL AND {WAITING}"
        (unowned,) = db.execute(query).fetchone() if users else (0,)
    erase_deleted(store)
    warning = (
        f"feedback on {counted(unowned, 'interaction')} names no user and still waits for the interaction, so it is "
        "not known whose it is, and it stays. Delete again when those have arrived, or delete by age."
    )
    return Deleted(interactions, feedback, [warning, *warnings] if unowned else warnings)


def _delete_older(db: sqlite3.Connection, before: int) -> tuple[int, int]:
    """Feedback goes with its interaction. While it waits for one, its age is its own, or else that of its arrival."""
    age = "coalesce((SELECT time FROM interactions WHERE id = interaction), time, received)"
    feedback = db.execute(f"DELETE FROM feedback WHERE {age} < ?", (before,)).rowcount
    return db.execute("DELETE FROM interactions WHERE time < ?", (before,)).rowcount, feedback
