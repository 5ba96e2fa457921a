"""What a store remembers of deleted users, so that their old events are not taken again: salted digests, no names."""

import hashlib
import sqlite3
from collections.abc import Iterable

from textgauge.data.writing import encode
from textgauge.feedback.events import Event


class Tombstones:
    """For the length of one transaction."""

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
