"""A user's texts, and their copies in the items of rating rounds."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from textgauge.feedback.values import unpacked
from textgauge.models.chat import as_text
from textgauge.models.forgetting import strings_in

_DISTINCTIVE = 20  # characters; a shorter text, such as "Thanks!", may be anyone's


def _plain(text: str | None) -> str:
    """As it is after a trip through a spreadsheet, which changes line ends and puts ' before a formula."""
    return " ".join((text or "").split()).lstrip("'")


def _texts(stored: Any) -> set[str]:
    """A stored input, output or comment as a sample writes it, and the long texts inside it, such as its messages."""
    if not isinstance(stored, bytes):
        return {_plain(stored)} - {""}
    value = json.loads(stored)
    return {_plain(as_text(value)), *(text for text in map(_plain, strings_in(value)) if len(text) >= _DISTINCTIVE)}


def _exchange(input: Any, output: Any) -> tuple[str, str]:
    question, response = (_plain(None if text is None else as_text(unpacked(text))) for text in (input, output))
    return question, response


@dataclass(frozen=True)
class Traces:
    ids: set[str]
    texts: set[str]
    own_texts: set[str]  # those that no remaining interaction has too, as it may a stock answer
    own_exchanges: set[tuple[str, str]]  # likewise, of an input with its output

    @classmethod
    def of(cls, db: sqlite3.Connection, interactions: Sequence[tuple[str, Any, Any]], comments: Sequence[Any]) -> Self:
        """From the id, input and output of each interaction, once these have left the store."""
        stored = [*comments, *(text for _, *texts in interactions for text in texts)]
        texts = {text for value in stored for text in _texts(value)}
        own_texts, own_exchanges = set(texts), {_exchange(input, output) for _, input, output in interactions}
        for input, output in db.execute("SELECT input, output FROM interactions") if texts else ():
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
