"""Columns from Python, any of which may be an iterator too long to hold."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import aligned, as_list, is_collection, may_be_endless, unequal
from textgauge.core.examples import Examples
from textgauge.core.rows import Places
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, InputError, NotStreamableError, shown
from textgauge.scoring.chunks import Chunk, Run, Stream, System
from textgauge.scoring.repeats import with_single_outputs
from textgauge.scoring.runs import Runs

HELD = 100_000  # examples; more than this from an iterator are streamed
CHUNK = 8192  # examples

Cells: TypeAlias = dict[str, list[Any]]  # of some examples, by column

_SHARED = ("references", "inputs", "contexts")


class Columns(NamedTuple):
    """Each column under the name that messages give it."""

    given: Mapping[str, Any]
    systems: Mapping[str, str]  # a system's name -> its column
    by: Mapping[str, str] | str | None  # a field's name -> its column; or the one unnamed column
    runs: Mapping[str, Run] = {}  # where `systems` are training runs

    @staticmethod
    def of(systems: Mapping[str, Any], by: Any, **others: Any) -> "Columns":
        """A system without a name is the `predictions`."""
        names = {name: f"systems[{name!r}]" if name else "predictions" for name in systems}
        given = {names[name]: column for name, column in systems.items()}
        runs: dict[str, Run] = {}
        if any(isinstance(column, Runs) for column in systems.values()):
            whole, names, given = names, {}, {}
            for name, column in systems.items():
                is_runs = isinstance(column, Runs)
                for label, predictions in (column.predictions if is_runs else {"1": column}).items():
                    key = f"{whole[name]}, run {label}" if is_runs else whole[name]
                    names[key], given[key], runs[key] = key, predictions, Run(name, label)
        given |= {name: column for name, column in others.items() if column is not None}
        if not isinstance(by, Mapping):
            return Columns(given, names, None, runs) if by is None else Columns(given | {"by": by}, names, "by", runs)
        given |= {f"by[{name!r}]": column for name, column in by.items()}
        return Columns(given, names, {name: f"by[{name!r}]" for name in by}, runs)

    @contextmanager
    def opened(self) -> Iterator[Chunk | Stream]:
        """One chunk, unless an iterator turns out to be long. Training runs are always held."""
        given = dict(self.given)
        for name, column in self.given.items():
            if may_be_endless(column) and not self.runs:
                given[name] = list(islice(rest := iter(column), HELD + 1))
                if len(given[name]) > HELD:
                    # Those that follow are left unread, so that `tee` of one source holds no more than this.
                    given[name] = chain(iter(given[name]), rest)
                    with _streamed(self._replace(given=given)) as stream:
                        yield stream
                    return
        lists = self._replace(given={name: as_list(column, name) for name, column in given.items()})
        place_of = partial(self.place_of, start=0) if self.runs else None
        yield Chunk(len(next(iter(lists.given.values()))), lists.built(), lists.given.get("clusters"), place_of)

    def by_set(self, sets: Any) -> tuple[dict[str, Chunk], dict[str, Indices]]:
        """Each test set's examples, and their indices among all. Iterators are held whole."""
        given = {name: as_list(column, name) for name, column in self.given.items()}
        size = len(next(iter(given.values())))
        self._replace(given=given).built()  # for its checks of the columns' lengths
        given = {name: aligned(column, name, size) for name, column in given.items()}

        def chunk(rows: list[int]) -> Chunk:
            def place_of(error: ExampleError) -> str:
                return self.place_of(error, rows[error.index] - error.index)

            cells = {name: [column[row] for row in rows] for name, column in given.items()}
            built = self._replace(given=cells).built()
            systems = {name: replace(system, places=Places("index", rows)) for name, system in built.items()}
            return Chunk(len(rows), systems, cells.get("clusters"), place_of)

        members = _members(aligned(sets, "sets", size))
        chunks = {name: chunk(rows) for name, rows in members.items()}
        return chunks, {name: np.array(rows, dtype=np.intp) for name, rows in members.items()}

    def built(self) -> dict[str, System]:
        """Of columns that are lists."""
        given = self.given
        if isinstance(self.by, str):
            by = given[self.by]
        else:
            by = self.by and {field: given[column] for field, column in self.by.items()}
        shared = {name: given[name] for name in _SHARED if name in given}
        size = len(next(iter(given.values()), ()))
        return {
            name: replace(
                System.of(with_single_outputs(Examples.of(aligned(given[column], column, size), **shared)), by),
                run=self.runs.get(name),
            )
            for name, column in self.systems.items()
        }

    def pieces(self, size: int) -> Iterator[Cells]:
        """All the columns, `size` entries at a time. They must end together."""
        sources = {
            name: iter(column if may_be_endless(column) else as_list(column, name))
            for name, column in self.given.items()
        }
        done = 0
        while any((piece := {name: list(islice(source, size)) for name, source in sources.items()}).values()):
            first, *others = piece
            for name in others:
                if len(piece[name]) != len(piece[first]):
                    raise unequal(name, *(_length(done, piece[column], sources[column]) for column in (name, first)))
            done += len(piece[first])
            yield piece

    def place_of(self, error: ExampleError, start: int) -> str:
        column = self.systems.get(error.system, error.column) if error.column == "predictions" else error.column
        return f"{column}[{start + error.index}]" + ("" if error.item is None else f"[{error.item}]")


def _members(sets: list[Any]) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for index, name in enumerate(sets):
        if is_missing(name) or is_collection(name) or isinstance(name, Mapping):
            fix = "give every example the text or number of its set."
            raise ExampleError(f"{shown(name)} does not name a test set.", "sets", index, fix=fix)
        members.setdefault(str(name), []).append(index)
    return members


def _length(done: int, piece: list[Any], rest: Iterator[Any]) -> int | str:
    """An iterator may never end, so it is counted only so far."""
    more = sum(1 for _ in islice(rest, HELD))
    return f"at least {done + len(piece) + more}" if more == HELD else done + len(piece) + more


@contextmanager
def _streamed(columns: Columns) -> Iterator[Stream]:
    with ExitStack() as stack:
        try:
            yield _Iterators(columns, stack)
        except NotStreamableError as error:
            raise InputError(error.cause, fix="give lists, which are scored whole; or, " + (error.fix or "")) from None


class _Iterators(Stream):
    """An iterator can be read once, so a second pass reads a copy on disk."""

    def __init__(self, columns: Columns, stack: ExitStack) -> None:
        self._columns, self._stack = columns, stack
        pieces = columns.pieces(CHUNK)
        first = next(pieces)
        self.head, self._unread = self._chunk(first, 0), chain([first], pieces)
        self._spool: IO[bytes] | None = None

    def parts(self, *, again: bool) -> Sequence[Iterable[Chunk]]:
        if self._spool:
            return [self._chunks(_unspooled(self._spool))]
        return [self._chunks(self._spooled() if again else self._unread)]

    def _chunk(self, cells: Cells, start: int) -> Chunk:
        size = len(next(iter(cells.values())))
        places = Places("index", range(start, start + size))
        built = self._columns._replace(given=cells).built()
        systems = {name: replace(system, places=places) for name, system in built.items()}
        return Chunk(size, systems, cells.get("clusters"), partial(self._columns.place_of, start=start))

    def _chunks(self, pieces: Iterator[Cells]) -> Iterator[Chunk]:
        start = 0
        for cells in pieces:
            yield (chunk := self._chunk(cells, start))
            start += chunk.size

    def _spooled(self) -> Iterator[Cells]:
        import tempfile

        self._spool = self._stack.enter_context(tempfile.SpooledTemporaryFile(max_size=1))  # noqa: SIM115
        for cells in self._unread:
            try:
                pickle.dump(cells, self._spool, pickle.HIGHEST_PROTOCOL)
            except (pickle.PicklingError, TypeError, AttributeError, OSError) as error:
                cause = f"a metric needs a first pass, and the examples cannot be saved for a second pass ({error})."
                fix = "give plain values, or set TMPDIR to a folder with room, or give lists."
                raise InputError(cause, fix=fix) from None
            yield cells


def _unspooled(spool: IO[bytes]) -> Iterator[Cells]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)
