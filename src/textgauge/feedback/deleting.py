"""Delete by user or by age, so that the text is gone from the disk, and its copies from the rating rounds."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from textgauge.errors import counted, shown
from textgauge.feedback.recording import Tombstones
from textgauge.feedback.times import now
from textgauge.feedback.traffic import WAITING
from textgauge.feedback.values import Content, unpacked
from textgauge.models.chat import as_text
from textgauge.models.forgetting import forget, strings_in
from textgauge.store.database import Store, erase_deleted

# Feedback that names the user also gives away an interaction that names nobody, or one that has yet to arrive.
_OF_USER = """
    SELECT id FROM interactions WHERE user = ?1
    UNION SELECT interaction FROM feedback WHERE user = ?1
        AND NOT EXISTS (SELECT 1 FROM interactions WHERE id = interaction AND interactions.user IS NOT NULL)"""

_DISTINCTIVE = 20  # characters; a shorter text, such as "Thanks!", may be anyone's


class _Interaction(NamedTuple):
    id: str
    input: Content | None
    output: Content | None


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
        interactions: list[_Interaction] = []
        feedback: list[tuple[str, Any]] = []  # names and values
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
                interactions += map(_Interaction._make, _take(db, "id, input, output", "interactions WHERE id = ?", id))
            tombstones.add("user", [user], time)
            tombstones.add("interaction", ids, time)
        deleted = DeletedTexts.of(db, interactions, [value for name, value in feedback if name == "comment"])
        round_items = deleted.delete_from_rounds(db)
        # Before the commit: if a cache cannot be cleaned, the store still has the texts to look for the next time.
        texts = [*deleted.own_texts, *map(" ".join, deleted.own_exchanges)]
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


def _plain(text: str | None) -> str:
    """As it is after a trip through a spreadsheet, which changes line ends and puts ' before a formula."""
    return " ".join((text or "").split()).lstrip("'")


def _texts(stored: Content | None) -> set[str]:
    """A stored input, output or comment as a sample writes it, and the long texts inside it, such as its messages."""
    if not isinstance(stored, bytes):
        return {_plain(stored)} - {""}
    value = json.loads(stored)
    return {_plain(as_text(value)), *(text for text in map(_plain, strings_in(value)) if len(text) >= _DISTINCTIVE)}


def _exchange(input: Content | None, output: Content | None) -> tuple[str, str]:
    question, response = (_plain(None if text is None else as_text(unpacked(text))) for text in (input, output))
    return question, response


@dataclass(frozen=True)
class DeletedTexts:
    ids: set[str]
    texts: set[str]
    own_texts: set[str]  # those that no remaining interaction has too, as it may a stock answer
    own_exchanges: set[tuple[str, str]]  # likewise, of an input with its output

    @classmethod
    def of(cls, db: sqlite3.Connection, interactions: Sequence[_Interaction], comments: Sequence[Content]) -> Self:
        """Once these have left the store."""
        stored = [*comments, *(text for _, *texts in interactions for text in texts)]
        texts = {text for value in stored for text in _texts(value)}
        own_texts, own_exchanges = set(texts), {_exchange(input, output) for _, input, output in interactions}
        remaining = db.execute("SELECT input, output FROM interactions") if texts else []
        for input, output in remaining:
            if shared := texts & (_texts(input) | _texts(output)):
                own_texts -= shared
                own_exchanges.discard(_exchange(input, output))
        return cls({id for id, _, _ in interactions}, texts, own_texts, own_exchanges)

    def delete_from_rounds(self, db: sqlite3.Connection) -> int:
        """Delete the responses and pairs that show these texts, with their ratings and verdicts, and count them."""
        subjects = self._subjects(db) if self.texts else []
        for id in subjects:
            query = "SELECT round, study, item, system_a, system_b FROM subjects JOIN rounds ON rounds.id = round"
            round, *key = db.execute(f"{query} WHERE subjects.id = ?", (id,)).fetchone()
            db.execute("DELETE FROM ratings WHERE study = ? AND item = ? AND system = ?", key[:3])
            pair = "(system_a, system_b) IN (VALUES (?3, ?4), (?4, ?3))"
            db.execute(f"DELETE FROM votes WHERE study = ?1 AND item = ?2 AND {pair}", key)
            db.execute("DELETE FROM subjects WHERE id = ?", (id,))
            db.execute("UPDATE rounds SET revision = revision + 1 WHERE id = ?", (round,))
        return len(subjects)

    def _subjects(self, db: sqlite3.Connection) -> list[int]:
        """A round keeps an interaction's id only if its table had it, so the texts themselves are looked for too."""
        distinctive = [text for text in self.own_texts if len(text) >= _DISTINCTIVE]
        found, items, same_question = [], set(), []
        query = "SELECT id, round, item, question, response_a, response_b, reference, context FROM subjects"
        for id, round, item, *stored in db.execute(query):
            question, response_a, response_b, *_ = cells = list(map(_plain, stored))
            shown = "\n".join(cells)
            responses = {response_a, response_b} - {""}
            has_their_id = item in self.ids or item.removeprefix("feedback-") in self.ids
            if (
                (has_their_id and not self.texts.isdisjoint(cells))
                or any((question, response) in self.own_exchanges for response in responses)
                or (not question and not self.own_texts.isdisjoint(responses))
                or any(text in shown for text in distinctive)
            ):
                found.append(id)
                items.add((round, item))
            elif question in self.texts:  # another system's answer, if it is under the same item
                same_question.append((id, (round, item)))
        return found + [id for id, item in same_question if item in items]
