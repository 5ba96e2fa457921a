"""Delete by user or by age, so that the text is gone from the disk."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from textgauge.errors import counted, shown
from textgauge.feedback.times import now
from textgauge.feedback.tombstones import Tombstones
from textgauge.feedback.traces import Traces
from textgauge.feedback.traffic import WAITING
from textgauge.models.forgetting import forget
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
    round_items: int = 0  # responses or pairs of rating rounds
    cached_replies: int = 0
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"format": "textgauge.feedback-deletion/1", **vars(self)}


def delete_users(store: Store, users: Sequence[str], caches: Iterable[Path]) -> Deleted:
    """The store is rewritten even when nothing matches, which finishes a deletion that was cut short."""
    with store.writing() as db:
        interactions: list[tuple[str, Any, Any]] = []
        feedback: list[tuple[str, Any]] = []
        warnings = []
        tombstones, time = Tombstones(db), now()
        for user in dict.fromkeys(users):
            ids = [id for (id,) in db.execute(_OF_USER, (user,))]
            own = _take(db, "name, value", "feedback WHERE user = ?", user)
            if not (ids or own):
                warnings.append(f"the store has nothing of the user {shown(user)}. Names must match exactly.")
            feedback += own
            for id in ids:
                feedback += _take(db, "name, value", "feedback WHERE interaction = ?", id)
                interactions += _take(db, "id, input, output", "interactions WHERE id = ?", id)
            tombstones.add("user", [user], time)
            tombstones.add("interaction", ids, time)
        traces = Traces.of(db, interactions, [value for name, value in feedback if name == "comment"])
        round_items = traces.delete_from_rounds(db)
        # Before the commit: if a cache cannot be cleaned, the store still has the texts to look for the next time.
        texts = [*traces.own_texts, *map(" ".join, traces.own_exchanges)]
        cached_replies = sum(forget(cache, texts) for cache in caches)
        query = f"SELECT count(DISTINCT interaction) FROM feedback WHERE user IS NULL AND {WAITING}"
        (unowned,) = db.execute(query).fetchone()
    erase_deleted(store)
    if unowned:
        warnings.insert(
            0,
            f"feedback on {counted(unowned, 'interaction')} names no user and still waits for the interaction, so it "
            "is not known whose it is, and it stays. Delete again when those have arrived, or delete by age.",
        )
    return Deleted(len(interactions), len(feedback), round_items, cached_replies, warnings)


def _take(db: sqlite3.Connection, columns: str, rows: str, parameter: str) -> list[Any]:
    """Delete some rows, and return these columns of them."""
    taken = db.execute(f"SELECT {columns} FROM {rows}", (parameter,)).fetchall()
    db.execute(f"DELETE FROM {rows}", (parameter,))
    return taken


def delete_older(store: Store, before: int) -> Deleted:
    """Feedback goes with its interaction. While it waits for one, its age is its own, or else that of its arrival."""
    age = "coalesce((SELECT time FROM interactions WHERE id = interaction), time, received)"
    with store.writing() as db:
        feedback = db.execute(f"DELETE FROM feedback WHERE {age} < ?", (before,)).rowcount
        interactions = db.execute("DELETE FROM interactions WHERE time < ?", (before,)).rowcount
    erase_deleted(store)
    return Deleted(interactions, feedback)
