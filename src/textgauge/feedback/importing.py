"""Files into the store: all their events, or none."""

import marshal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

from textgauge.data.encodings import Encodings
from textgauge.data.files import File
from textgauge.data.reading import read_records
from textgauge.data.shards import open_file
from textgauge.data.table import Reading, quoted
from textgauge.errors import InputError, counted
from textgauge.feedback import recording
from textgauge.feedback.events import Event, EventReader
from textgauge.messages import Message, Option
from textgauge.store.database import Store, StoreError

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
    outcomes: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {"format": "textgauge.feedback-import/1", **vars(self), "outcomes": sorted(self.outcomes)}


@dataclass
class Importer:
    store: Store
    new_reader: Callable[[], EventReader] = EventReader
    encodings: Callable[[str], str | None] = field(default_factory=Encodings)
    skip_bad: bool = False
    format: str | None = None
    sheet: str | None = None
    result: Imported = field(default_factory=Imported, init=False)
    _guessed: set[str] = field(default_factory=set, init=False)

    def run(self, paths: Sequence[str]) -> Imported:
        """Every row is checked, and set aside on disk, before the store is locked: live writers wait the less."""
        try:
            with tempfile.TemporaryFile(dir=self.store.path.parent) as spool, ExitStack() as copies:
                files = (open_file(path, copies) for path in paths)
                sizes = [spool.write(marshal.dumps(batch)) for file in files for batch in self._batches(file)]
                spool.seek(0)
                unheard_of = self._unheard_of()
                self._write(spool, sizes)
        except OSError as error:
            cause = f"the disk is full, or this folder cannot be written. Nothing was changed ({error.strerror})."
            raise StoreError(cause, place=self.store.name, fix="check the free space and the permissions.") from None
        if self.result.skipped > _MOST_NAMED:
            self.result.warnings.append(f"skipped {counted(self.result.skipped - _MOST_NAMED, 'more bad row')}.")
        if new := sorted(unheard_of & self.result.outcomes):
            cause = (
                f"taken for outcomes, since they hold numbers: {quoted(new)}. The gate fails when any outcome drops. "
            )
            fix = "If one is no outcome, import with " + Option("ignore") + " from now on, and choose a report's with "
            self.result.warnings.append(Message(cause, fix, Option("outcome"), "."))
        return self.result

    def _unheard_of(self) -> set[str]:
        """The guessed outcomes that the store does not have yet, so that each is warned of once."""
        query = "SELECT 1 FROM feedback WHERE name = ? LIMIT 1"
        with self.store.reading() as db:
            return {name for name in self._guessed if not db.execute(query, (name,)).fetchone()}

    def _batches(self, file: File) -> Iterator[list[tuple[Any, ...]]]:
        reader, name = self.new_reader(), file.name
        reading = Reading(name, reader.layouts.is_field, self.encodings(file.path), self.sheet)
        rows = read_records(file, reading, self.result.warnings, self.format)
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
                    events.append((str(place), *reader.read(record)))
                except InputError as error:
                    self._reject(error, place)
            yield events
        self._guessed |= reader.layouts.guessed
        messages = ["there are no events in it."] if is_empty else reader.layouts.warnings
        self.result.warnings += [Message(name, ": ", message) for message in messages]

    def _write(self, spool: IO[bytes], sizes: list[int]) -> None:
        result = self.result
        with self.store.writing() as db:
            db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            for size in sizes:
                for place, *fields in marshal.loads(spool.read(size)):
                    event = Event._make(fields)
                    try:
                        is_new = recording.add(db, event)
                    except InputError as error:
                        self._reject(error, place)
                        continue
                    result.added += is_new
                    result.duplicates += not is_new
                    result.outcomes.update(event.reactions)
        result.outcomes.discard("comment")
        if result.skipped and not result.added + result.duplicates:
            cause = "every row is bad, so nothing was imported: " + result.warnings[0]
            raise InputError(cause, fix="run it without " + _SKIP_BAD + " to see how to mend the first.")

    def _reject(self, error: InputError, place: str) -> None:
        if not self.skip_bad:
            fix = Message(error.fix or "", " Nothing was imported; ", _SKIP_BAD, " imports the good rows.")
            raise InputError(error.cause, place=place, fix=fix) from None
        self.result.skipped += 1
        if self.result.skipped <= _MOST_NAMED:
            self.result.warnings.append(Message("skipped ", place, ": ", error.cause))
