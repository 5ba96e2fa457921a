"""Files into the store: all their events, or none."""

import marshal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import IO, Any

from textgauge.errors import InputError, counted
from textgauge.feedback import recording
from textgauge.feedback.events import Event, EventReader
from textgauge.readers.streaming import stream_rows
from textgauge.readers.table import Reading
from textgauge.store.database import Store, StoreError
from textgauge.text.files import display_name

_BATCH = 1000
# Random ids touch the whole index, and a page that leaves the cache is written again and again. This holds a million.
_CACHE_KIB = 250_000
_MOST_NAMED = 20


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
    encoding: str | None = None
    skip_bad: bool = False
    result: Imported = field(default_factory=Imported)

    def run(self, paths: Sequence[str]) -> Imported:
        """Every row is checked, and set aside on disk, before the store is locked: live writers wait the less."""
        try:
            with tempfile.TemporaryFile(dir=self.store.path.parent) as spool:
                sizes = [spool.write(marshal.dumps(batch)) for path in paths for batch in self._batches(path)]
                spool.seek(0)
                self._write(spool, sizes)
        except OSError as error:
            cause = f"the disk is full, or this folder cannot be written. Nothing was changed ({error.strerror})."
            raise StoreError(cause, place=self.store.name, fix="check the free space and the permissions.") from None
        if self.result.skipped > _MOST_NAMED:
            self.result.warnings.append(f"skipped {counted(self.result.skipped - _MOST_NAMED, 'more bad row')}.")
        return self.result

    def _batches(self, path: str) -> Iterator[list[tuple[Any, ...]]]:
        reader, name = self.new_reader(), display_name(path)
        rows = stream_rows(path, Reading(name, reader.is_field, self.encoding), self.result.warnings)
        is_empty = True
        while batch := list(islice(rows, _BATCH)):
            is_empty = False
            try:
                reader.survey([record for _, record in batch if isinstance(record, dict)])
            except InputError as error:  # no single row is at fault
                raise InputError(error.cause, place=name, fix=f"{error.fix} Nothing was imported.") from None
            events = []
            for place, record in batch:
                try:
                    if isinstance(record, InputError):
                        raise record
                    events.append((place, *reader.read(record)))
                except InputError as error:
                    self._reject(error, place)
            yield events
        messages = ["there are no events in it."] if is_empty else reader.warnings
        self.result.warnings += [f"{name}: {message}" for message in messages]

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
            cause = f"every row is bad, so nothing was imported: {result.warnings[0]}"
            raise InputError(cause, fix="run it without --skip-bad to see how to mend the first.")

    def _reject(self, error: InputError, place: str) -> None:
        if not self.skip_bad:
            fix = f"{error.fix} Nothing was imported; --skip-bad imports the good rows."
            raise InputError(error.cause, place=place, fix=fix) from None
        self.result.skipped += 1
        if self.result.skipped <= _MOST_NAMED:
            self.result.warnings.append(f"skipped {place}: {error.cause}")
