"""Read the files of a run side by side, as a run of small datasets."""

import pickle
import tempfile
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from typing import IO, NamedTuple

from textgauge.backend import thread_count
from textgauge.data.cells import as_key
from textgauge.data.columns import has_column
from textgauge.data.joins import rows_by_system, same_order, shared_key, unequal
from textgauge.data.pieces import tables
from textgauge.data.table import ABSENT, Reading, Table
from textgauge.errors import InputError, NotStreamableError, counted
from textgauge.messages import Option
from textgauge.scoring.files.dataset import Dataset, Sources, paired, readings, system_name, system_names
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.inputs import Part, Shards

CHUNK = 16_384  # examples, at most

_PIECES_HELD = 8  # by all the files together; a piece is about a megabyte of its file
_SAME_ORDER = "put the same examples in the same order everywhere."


class _Rows(NamedTuple):
    """The same examples from every input."""

    outputs: Sequence[dict[str | None, Table]]  # by file, and within a long one by system
    references: list[Table]


class _Queue:
    """The rows that have been read from one input and not yet taken."""

    def __init__(self, pieces: Iterator[Table]) -> None:
        self._pieces, self._next = pieces, next(pieces, None)
        assert self._next is not None
        self.held, self.taken = self._next.between(0, 0), 0

    def fill(self, pieces: int) -> int:
        """Rows of two shards are never held together."""
        gathered, size = [self.held] * bool(len(self.held)), len(self.held)
        while (table := self._next) is not None and size < min(CHUNK, pieces * len(table)):
            if gathered and table.name != gathered[0].name:
                break
            gathered.append(table)
            size, self._next = size + len(table), next(self._pieces, None)
        self.held = Table.join(gathered) if gathered else self.held
        return size

    def take(self, size: int) -> Table:
        table, self.held = self.held.between(0, size), self.held.between(size, len(self.held))
        self.taken += size
        return table

    def length(self) -> int:
        return self.taken + len(self.held) + sum(map(len, chain(filter(None, [self._next]), self._pieces)))


def datasets(sources: Sources, part: Part, threads: int | None) -> Generator[Dataset, None, None]:
    if sources.align:
        raise NotStreamableError(Option("align", True) + " needs the whole files.", fix="align the words beforehand.")
    fields = sources.parsed_fields()
    read = _side_by_side(sources, fields, part)
    with closing(read if thread_count(threads) == 1 else _read_ahead(read)) as chunks:
        for rows in chunks:
            yield _dataset(sources, fields, *rows)


def _read_ahead(chunks: Generator[_Rows, None, None]) -> Generator[_Rows, None, None]:
    """Another thread reads the next chunk while this one is measured, which the kernels do without the GIL."""
    with closing(chunks), ThreadPoolExecutor(1, "textgauge-reader") as reader:
        coming = reader.submit(next, chunks, None)
        while (rows := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield rows


def _side_by_side(sources: Sources, fields: Fields, part: Part) -> Generator[_Rows, None, None]:
    def read(shards: Shards, reading: Reading, format: str | None) -> Iterator[Table]:
        for file in shards:
            yield from tables(
                file,
                replace(reading, name=file.name, encoding=sources.encodings(file.path)),
                format,
                or_whole=part.is_sharded,
            )

    how = readings(sources, fields)
    inputs = [read(shards, *each) for shards, each in zip((*part.outputs, *part.references), how, strict=True)]
    with ExitStack() as stack:
        outputs = [
            {None: _Queue(pieces)} if sources.systems is None
            else _by_system(pieces, sources.systems, stack.enter_context(tempfile.TemporaryFile()))
            for pieces in inputs[: len(part.outputs)]
        ]  # fmt: skip
        references = [_Queue(pieces) for pieces in inputs[len(part.outputs) :]]
        queues = [*references, *(queue for each in outputs for queue in each.values())]
        while any(sizes := [queue.fill(max(_PIECES_HELD // len(queues), 1)) for queue in queues]):
            if not all(sizes):
                raise _ended_early(queues[sizes.index(0)], queues[sizes.index(max(sizes))], sources, fields, part)
            size = min(CHUNK, *sizes)
            taken = [{system: queue.take(size) for system, queue in each.items()} for each in outputs]
            yield _Rows(taken, [queue.take(size) for queue in references])


def _by_system(pieces: Iterator[Table], field: str, spool: IO[bytes]) -> dict[str | None, _Queue]:
    """One long file may have its systems one after another, so their rows are first sorted out on disk."""
    offsets: dict[str | None, list[int]] = {}
    for table in pieces:
        for system, rows in rows_by_system(table, field).items():
            offsets.setdefault(system, []).append(spool.tell())
            pickle.dump(rows, spool, pickle.HIGHEST_PROTOCOL)

    def load(offset: int) -> Table:
        spool.seek(offset)
        table: Table = pickle.load(spool)
        return table

    return {system: _Queue(map(load, each)) for system, each in offsets.items()}


def _ended_early(short: _Queue, long: _Queue, sources: Sources, fields: Fields, part: Part) -> InputError:
    if sources.systems is not None or shared_key(short.held, long.held, fields):
        cause = f"{long.held.place(0)} is past the last example of another {'system' if sources.systems else 'file'}."
        return NotStreamableError(cause, fix=_SAME_ORDER)
    if len(part.files) > len(part.outputs) + len(part.references):
        cause = (
            f"counting all their shards, this input has {counted(long.length(), 'example')}, "
            f"but the one that ends with {short.held.name} has {short.taken}."
        )
        fix = (
            "the files of a folder, a pattern or a list are read one after another; give all inputs the same examples."
        )
        return InputError(cause, place=long.held.place(0), fix=fix)
    return unequal(short.held, long.held, short.taken, long.length())


def _dataset(
    sources: Sources, fields: Fields, outputs: Sequence[dict[str | None, Table]], references: list[Table]
) -> Dataset:
    systems: dict[str, Table] = {}
    for name, own in zip(system_names(sources), outputs, strict=True):
        split = {system: table for system, table in own.items() if system is not None}
        try:
            ordered = same_order(Table.join(list(split.values())), split, fields) if split else {}
        except InputError:
            cause = (
                f"the systems' examples differ, or are in different orders, from {next(iter(split.values())).place(0)}."
            )
            raise NotStreamableError(cause, fix=_SAME_ORDER) from None
        systems |= {system_name(sources, name, system): table for system, table in ordered.items()} or {name: own[None]}
    everything = [*references, *systems.values()]
    leader = next((table for table in everything if fields.find(table, "id")), everything[0])
    is_one_file = len(outputs) == 1 and not references
    joined = [_is_joined(leader, table, fields) for table in everything if table is not leader and not is_one_file]
    # In JSON Lines a field may first show far into the file.
    lacking = frozenset(name for name in sources.by if not any(has_column(table, name) for table in everything))
    for table in everything:
        if not (table.textual or table.sole) and table.noun == "line":
            table.columns.update({name: [ABSENT] * len(table) for name in lacking})
    is_joined = any(joined) or (is_one_file and len(systems) > 1)
    return replace(paired(sources, fields, systems, references), lacking=lacking, is_joined=is_joined)


def _is_joined(leader: Table, table: Table, fields: Fields) -> bool:
    if not (key := shared_key(leader, table, fields)):
        return False
    ours, theirs = leader.cells(key[0]), table.cells(key[1])
    if ours != theirs and set(map(as_key, ours)) != set(map(as_key, theirs)):
        row = next(row for row, pair in enumerate(zip(ours, theirs, strict=True)) if len(set(map(as_key, pair))) > 1)
        raise NotStreamableError(f"the ids of {leader.place(row)} and {table.place(row)} differ.", fix=_SAME_ORDER)
    return True
