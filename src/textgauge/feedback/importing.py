"""Files into the store: all their events, or none."""

import hashlib
import json
import marshal
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, cast

from textgauge.data.encodings import Encodings
from textgauge.data.files import File
from textgauge.data.reading import format_of, read_records
from textgauge.data.shards import open_file
from textgauge.data.table import Reading
from textgauge.errors import InputError, counted
from textgauge.feedback import directions, recording
from textgauge.feedback.directions import Directions
from textgauge.feedback.events import Event, EventReader
from textgauge.grouping import grouped
from textgauge.messages import Message, Option
from textgauge.store.database import Store, StoreError

if TYPE_CHECKING:
    from textgauge.data.formats.traces import TraceRow

_BATCH = 1000
# Random ids touch the whole index, and a page that leaves the cache is written again and again. This holds a million.
_CACHE_KIB = 250_000
_MOST_NAMED = 20
_SKIP_BAD = Option("skip_bad", True)


@dataclass
class Imported:
    added: int = 0
    duplicates: int = 0
    skipped: int = 0
    deleted: int = 0  # events of users who were deleted
    outcomes: set[str] = field(default_factory=set)
    directions: dict[str, bool] = field(default_factory=dict)  # of those that have one: whether higher is better
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"format": "textgauge.feedback-import/1", **vars(self), "outcomes": sorted(self.outcomes)}


def _of_trace(row: "TraceRow") -> dict[str, Any]:
    """The row as an event."""
    tokens = (row["input_tokens"], row["output_tokens"])
    return {
        **{name: row[name] for name in ("id", "time", "user", "version", "model", "input", "latency", "cost")},
        "output": None if row["error"] else row["output"],
        "messages": [*row["history"], *row["messages"]],
        "tokens": None if None in tokens else sum(tokens),
        "tags": ["error"] if row["has_failed"] else None,
    }


class _Spooled:
    """One file's events on their way to the store, and how many at its start the store has had before.

    Feedback without a time cannot be told from a repeat of itself, but the file can: by a digest of its events, which
    also finds a log that has grown since.
    """

    def __init__(self, imported: Mapping[int, list[bytes]]) -> None:
        self.sizes: list[int] = []  # of its batches in the spool
        self.replayed = 0
        self._imported = imported
        self._events = 0
        self._digest = b""
        self._has_untimed = False

    def write(self, batch: Sequence[tuple[str, Event]], spool: IO[bytes]) -> None:
        self.sizes.append(spool.write(marshal.dumps([(place, *event) for place, event in batch])))
        marks = [(event.id, event.reactions if event.time is None else event.time) for _, event in batch]
        self._has_untimed = self._has_untimed or any(event.time is None for _, event in batch)
        for events in sorted(self._imported.keys() & range(self._events + 1, self._events + len(batch) + 1)):
            if self._digest_with(marks[: events - self._events]) in self._imported[events]:
                self.replayed = events
        if batch:
            self._events, self._digest = self._events + len(batch), self._digest_with(marks)

    def _digest_with(self, marks: list[Any]) -> bytes:
        return hashlib.sha256(self._digest + json.dumps(marks, default=bytes.hex).encode()).digest()

    def read(self, spool: IO[bytes]) -> Iterator[tuple[str, Event]]:
        for size in self.sizes:
            for place, *fields in marshal.loads(spool.read(size)):
                yield place, Event._make(fields)

    def remember(self, db: sqlite3.Connection) -> None:
        if self._has_untimed:
            db.execute("INSERT OR IGNORE INTO imported VALUES (?, ?)", self.identity)

    @property
    def identity(self) -> tuple[int, bytes]:
        return self._events, self._digest


@dataclass
class Importer:
    store: Store
    new_reader: Callable[[], EventReader] = EventReader
    encodings: Callable[[str], str | None] = field(default_factory=Encodings)
    skip_bad: bool = False
    format: str | None = None
    sheet: str | None = None
    declared: Directions = field(default_factory=dict)
    result: Imported = field(default_factory=Imported, init=False)

    def run(self, paths: Sequence[str]) -> Imported:
        """Every row is checked, and set aside on disk, before the store is locked: live writers wait the less."""
        try:
            with tempfile.TemporaryFile(dir=self.store.path.parent) as spool, ExitStack() as copies:
                files = list(self._set_aside((open_file(path, copies) for path in paths), spool))
                spool.seek(0)
                self._write(spool, files)
        except OSError as error:
            cause = f"the disk is full, or this folder cannot be written. Nothing was changed ({error.strerror})."
            raise StoreError(cause, place=self.store.name, fix="check the free space and the permissions.") from None
        if self.result.skipped > _MOST_NAMED:
            self.result.warnings.append(f"skipped {counted(self.result.skipped - _MOST_NAMED, 'more bad row')}.")
        self.result.warnings += recording.deleted_warnings(self.result.deleted)
        return self.result

    def _set_aside(self, files: Iterable[File], spool: IO[bytes]) -> Iterator[_Spooled]:
        with self.store.reading() as db:  # the digests of files, by their number of events
            imported = grouped(db.execute("SELECT events, digest FROM imported"))
        for file in files:
            spooled = _Spooled(imported)
            for batch in self._batches(file):
                spooled.write(batch, spool)
            events, digest = spooled.identity
            imported.setdefault(events, []).append(digest)
            yield spooled

    def _batches(self, file: File) -> Iterator[list[tuple[str, Event]]]:
        reader, name = self.new_reader(), file.name
        reading = Reading(name, reader.layouts.is_field, self.encodings(file.path), self.sheet)
        rows = read_records(file, reading, self.result.warnings, self.format)
        if format_of(file, reading._replace(task="records"), self.format) == "traces":
            rows = ((place, _of_trace(cast("TraceRow", row)) if isinstance(row, dict) else row) for place, row in rows)
        is_empty = True
        while batch := list(islice(rows, _BATCH)):
            is_empty = False
            try:
                reader.survey([record for _, record in batch if isinstance(record, dict)])
            except InputError as error:  # no single row is at fault
                raise InputError(
                    error.cause, place=name, fix=Message(error.fix or "", " Nothing was imported.")
                ) from None
            events = []
            for place, record in batch:
                try:
                    if isinstance(record, InputError):
                        raise record
                    events.append((str(place), reader.read(record)))
                except InputError as error:
                    self._reject(error, place)
            yield events
        messages = ["there are no events in it."] if is_empty else reader.layouts.warnings
        self.result.warnings += [Message(name, ": ", message) for message in messages]

    def _write(self, spool: IO[bytes], files: Sequence[_Spooled]) -> None:
        result, counts = self.result, Counter[recording.Result]()
        with self.store.writing() as db:
            db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            for file in files:
                recorder = recording.Recorder(db)
                for index, (place, event) in enumerate(file.read(spool)):
                    try:
                        counts[recorder.add(event, index < file.replayed)] += 1
                    except InputError as error:
                        self._reject(error, place)
                        continue
                    result.outcomes.update(event.reactions)
                file.remember(db)
            in_force = directions.declare(db, self.declared)
        result.added, result.duplicates, result.deleted = counts["added"], counts["duplicate"], counts["deleted"]
        result.outcomes.discard("comment")
        result.directions = {name: higher for name, higher in in_force.items() if name in result.outcomes}
        if result.skipped and not counts.total():
            cause = "every row is bad, so nothing was imported: " + result.warnings[0]
            raise InputError(cause, fix="run it without " + _SKIP_BAD + " to see how to mend the first.")

    def _reject(self, error: InputError, place: str) -> None:
        if not self.skip_bad:
            fix = Message(error.fix or "", " Nothing was imported; ", _SKIP_BAD, " imports the good rows.")
            raise InputError(error.cause, place=place, fix=fix) from None
        self.result.skipped += 1
        if self.result.skipped <= _MOST_NAMED:
            self.result.warnings.append(Message("skipped ", place, ": ", error.cause))
