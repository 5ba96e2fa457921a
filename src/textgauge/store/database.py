"""Open the store safely from any number of threads and processes."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from textgauge.data import sqlite_files
from textgauge.data.private import create_private_file, database_files, ignore_in_git, make_private
from textgauge.data.writing import check_location
from textgauge.errors import InputError, TextgaugeError
from textgauge.messages import Option
from textgauge.store import migrations

DEFAULT_PATH = "textgauge.db"
PATH_VARIABLE = "TEXTGAUGE_STORE"

_LOCKED = ("another program has kept this store locked.", "close that program or let it finish, then try again.")
_UNUSABLE = ("this store cannot be opened or written.", "check the permissions of the file and of its folder.")
_FAULTS = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_CANTOPEN: _UNUSABLE,
    sqlite3.SQLITE_PERM: _UNUSABLE,
    sqlite3.SQLITE_READONLY: _UNUSABLE,
    sqlite3.SQLITE_FULL: ("the disk is full.", "free some space, then try again."),
    sqlite3.SQLITE_IOERR: (
        "the disk failed to read or write this store.",
        "check the free space and any quota, and keep the store on a local disk.",
    ),
    sqlite3.SQLITE_CORRUPT: (
        "this store is damaged.",
        'restore a backup, or rescue what is left with the ".recover" command of sqlite3.',
    ),
    sqlite3.SQLITE_NOTADB: (
        "this file is not a textgauge store, or its start is damaged.",
        "name another file with " + Option("store") + ", or restore a backup.",
    ),
}


class StoreError(TextgaugeError):
    """The store is locked, full, damaged or out of reach. The transaction that met this has changed nothing."""


def store_name(path: str | os.PathLike[str] | None) -> str:
    return os.fspath(path or os.environ.get(PATH_VARIABLE) or DEFAULT_PATH)


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF  # without the extended part


class Store:
    """One SQLite file. With no path, it is the one that TEXTGAUGE_STORE names, or else textgauge.db.

    Each transaction has a connection of its own, so a Store may be shared by threads, forked and pickled, and needs
    no closing. Writers take turns, each waiting up to `timeout` seconds. On a local disk readers never wait; on a
    network disk they take turns with the writers.
    Commands that only read pass `create=False`, so that a mistyped path is an error and not a new, empty store.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, create: bool = True, timeout: float = 30) -> None:
        self.name = store_name(path)
        self.path = Path(self.name).expanduser().resolve()
        self.timeout = timeout
        if not create and not self.path.exists():
            advice = "import something first, or name the store with " + Option("store") + "."
            raise InputError("there is no store here.", place=self.name, fix=advice)
        check_location(self.path)
        with suppress(OSError):  # opening it says what is wrong
            create_private_file(self.path)
        with self.connection("mode=rw"):
            if self.path.stat().st_size == 1:  # SQLite would take it for empty, and write over it
                cause, fix = _FAULTS[sqlite3.SQLITE_NOTADB]
                raise StoreError(cause, place=self.name, fix=fix)
        with self._snapshot() as db:
            outdated = migrations.pending(db, self.name)
        is_writable = os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)
        self._reads_a_copy = bool(outdated) and not is_writable
        if self._reads_a_copy:
            return
        if migrations.FIRST_PRIVATE in outdated:  # once, so that its owner can still choose to share it
            make_private(self.path.parent, database_files(self.path.name))
            ignore_in_git(self.path.parent, database_files(self.path.name))
        if is_writable:
            self._set_journal_mode(is_new=bool(outdated))
        if outdated:
            with self.writing() as db:
                migrations.migrate(db, self.name)

    def __repr__(self) -> str:
        return f"Store({self.name!r})"

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A snapshot: every query in the block sees the same data, whatever is written meanwhile."""
        with self._snapshot() as db:
            if not self._reads_a_copy:
                yield db
                return
            with closing(sqlite3.connect("")) as copy:  # an older store that cannot be brought up to date in place
                db.backup(copy)
                migrations.migrate(copy, self.name)
                yield copy

    @contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        with self.connection("mode=ro&immutable=1" if self._is_frozen() else "mode=rw") as db:
            db.execute("PRAGMA query_only = ON")
            db.execute("BEGIN")
            yield db

    def _is_frozen(self) -> bool:
        """The log needs files beside the store. Where none can be made and none is there, nobody is writing."""
        if os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists():
            return False
        if not sqlite_files.is_on_network_disk(self.path):
            return True
        with self.connection("mode=ro") as db:  # a store without the log opens, and others may be writing to it
            try:
                db.execute("PRAGMA schema_version")
            except sqlite3.OperationalError as error:
                if _code(error) not in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                    raise
                return True
        return False

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction: when the block ends all of it is on disk, and after an exception or a kill none of it is."""
        with self.connection("mode=rw") as db:
            db.execute("PRAGMA synchronous = EXTRA")  # FULL, and the removal of a rollback journal too
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE")  # a lock taken later could fail without waiting
            yield db
            db.execute("COMMIT")

    @contextmanager
    def connection(self, how: str) -> Iterator[sqlite3.Connection]:
        address = sqlite_files.address(self.path, how)
        try:
            with closing(sqlite3.connect(address, timeout=self.timeout, isolation_level=None, uri=True)) as db:
                try:
                    yield db
                finally:
                    db.rollback()  # a cursor that is still referred to would keep the lock past the closing
        except sqlite3.Error as error:
            if _code(error) not in _FAULTS:
                raise
            cause, fix = _FAULTS[_code(error)]
            raise StoreError(f"{cause} Nothing was changed (SQLite: {error}).", place=self.name, fix=fix) from error

    def _set_journal_mode(self, *, is_new: bool) -> None:
        """SQLite does not wait for its turn to change the journal, so this does."""
        deadline = time.monotonic() + self.timeout
        with self.connection("mode=rw") as db:
            while True:
                try:
                    sqlite_files.set_journal_mode(db, self.path, is_new=is_new)
                    return
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                time.sleep(0.01)


def erase_deleted(store: Store) -> None:
    """Make what was deleted leave the disk. SQLite only marks it as free, in the file and in its log.

    It writes the file afresh, then empties the log. This needs free space of up to twice the store's size.
    """
    fix = "free some space or close the programs that are reading the store, then run the same deletion again."
    cause = "the rows are deleted, but their text is still in the file"
    try:
        with store.connection("mode=rw") as db:  # neither statement can be part of a transaction
            db.execute("VACUUM")
            (blocked, _, _) = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except StoreError as error:
        raise StoreError(f"{cause} (SQLite: {error.__cause__}).", place=store.name, fix=fix) from error
    if blocked:
        raise StoreError(f"{cause}, because another program is still using it.", place=store.name, fix=fix)
