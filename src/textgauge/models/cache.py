"""Replies by key in an SQLite file: the cache that runs share, and the journal that one run keeps to itself."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

from textgauge.data import sqlite_files
from textgauge.data.json_text import load_json
from textgauge.data.private import (
    create_private_file,
    create_private_folder,
    database_files,
    ignore_in_git,
    make_private,
)
from textgauge.errors import InputError
from textgauge.models import forgetting
from textgauge.models.chat import Reply
from textgauge.models.policy import CACHE_FILE

_APPLICATION_ID = int.from_bytes(b"tgRP")  # names the format: textgauge replies
_VERSION = 2
_PATIENCE = 30.0  # seconds to wait for another process
_KEYS_PER_QUERY = 500


class InUseError(Exception):
    """Another run holds the journal."""


class Row(NamedTuple):
    """A reply as it is kept. Of its request, there is only a fingerprint."""

    reply: str
    words: bytes

    @staticmethod
    def of(reply: Reply, payload: Any) -> "Row":
        return Row(json.dumps(reply.to_dict()), forgetting.fingerprint(payload))


class ReplyStore:
    """A reply that `put` has returned from survives a kill of the process."""

    def __init__(self, path: Path, *, exclusive: bool = False) -> None:
        """An `exclusive` store is locked until it is closed or its process ends, however that happens."""
        self.path = path
        self.trouble: str | None = None  # why a reply could not be read or kept
        self._lock = threading.Lock()
        with suppress(OSError):  # opening it says what is wrong
            create_private_file(path)
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                self._database = _connect(path, exclusive)
                return
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    fix = "check the folder's permissions, or delete the file: its calls are then made again."
                    raise InputError(f"it cannot be used: {error}.", place=str(path), fix=fix) from None
                if exclusive:
                    raise InUseError from None
                time.sleep(0.02)  # SQLite does not itself wait while another process changes the journal mode

    @classmethod
    def cache(cls, folder: Path) -> Self:
        try:
            files = database_files(CACHE_FILE)
            if not create_private_folder(folder, files) and not (folder / CACHE_FILE).exists():
                ignore_in_git(folder, files)
            make_private(folder, files)
        except OSError as error:
            fix = "name another folder for the cache, or turn it off."
            raise InputError(f"it cannot be made: {error.strerror}.", place=str(folder), fix=fix) from None
        return cls(folder / CACHE_FILE)

    def find(self, keys: Iterable[str], *, cached: bool = False) -> dict[str, Reply]:
        """`cached` marks the replies as cached. Otherwise they are as they were kept."""
        mark = {"cached": True} if cached else {}
        wanted, found = list(keys), {}
        try:
            for start in range(0, len(wanted), _KEYS_PER_QUERY):
                some = wanted[start : start + _KEYS_PER_QUERY]
                with self._lock:
                    query = f"SELECT key, reply FROM replies WHERE key IN ({','.join('?' * len(some))})"
                    rows = self._database.execute(query, some).fetchall()
                found.update({key: Reply.from_dict(load_json(text) | mark) for key, text in rows})
        except (sqlite3.Error, ValueError, TypeError) as error:
            self.trouble = f"{self.path} could not be read ({error}), so calls were made again; delete it."
        return found

    def put(self, key: str, reply: Reply, payload: Any = None) -> None:
        self.put_row(key, Row.of(reply, payload))

    def put_row(self, key: str, row: Row) -> None:
        """A full disk does not lose the reply for the run in hand."""
        try:
            with self._lock:
                self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (key, *row))
        except sqlite3.Error as error:
            self.trouble = f"{self.path} could not be written ({error}), so some replies were not kept."

    def is_empty(self) -> bool:
        with self._lock:
            return self._database.execute("SELECT 1 FROM replies").fetchone() is None

    def close(self) -> None:
        with self._lock:
            self._database.close()


def _connect(path: Path, exclusive: bool) -> sqlite3.Connection:
    patience = 0 if exclusive else _PATIENCE
    database = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
    try:
        if exclusive:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > _VERSION:
            cause = f"a newer textgauge wrote it (version {version}; this one reads up to {_VERSION})."
            raise InputError(cause, place=str(path), fix="upgrade textgauge, or use another folder.")
        if not sqlite_files.is_on_network_disk(path):
            database.execute("PRAGMA synchronous = NORMAL")  # safe only with the write-ahead log
        sqlite_files.set_journal_mode(database, path, is_new=version < _VERSION)
        if exclusive or version < _VERSION:
            database.execute("BEGIN IMMEDIATE")
            database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)")
            forgetting.make_room_for_fingerprints(database)
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {_VERSION}")
            database.execute("COMMIT")
    except BaseException:
        database.close()
        raise
    return database
