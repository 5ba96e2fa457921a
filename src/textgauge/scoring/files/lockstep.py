"""Read the files of a run side by side, as a run of small datasets."""

import pickle
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import compress
from typing import IO, NamedTuple

from textgauge.data.columns import has_column
from textgauge.data.files import File
from textgauge.data.joins import ChunkedJoin, Join, is_blank_lines, may_join, rows_by_system, unequal
from textgauge.data.names import key_rank
from textgauge.data.reading import FORMATS, format_of, is_chunked, read_chunks
from textgauge.data.shards import RowQueue
from textgauge.data.table import ABSENT, Reading, Table
from textgauge.errors import InputError, NotStreamableError, counted
from textgauge.messages import Option
from textgauge.scoring.files.dataset import BySystem, Dataset, Input, Joiner, Sources, paired, readings
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.inputs import Part, Shards

CHUNK = 16_384  # examples, at most

_PIECES_HELD = 24  # by all the files together; a piece is what a reader gives at once
_DOCUMENTS = {"json": "one JSON document", "jsonl": "JSON that is not one value on each line", "xlsx": "a workbook"}


class _Rows(NamedTuple):
    """The same examples from every input."""

    outputs: Sequence[BySystem]
    references: list[Table]
    is_last: bool


class ChunkJoiner(Joiner):
    """Lines up a stream's chunks as its whole files would be, or raises `NotStreamableError` by `finish`."""

    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self._of_systems: dict[str, ChunkedJoin] = {}
        self._of_inputs: dict[tuple[str | int, str, str], ChunkedJoin] = {}

    def systems(self, tables: dict[str, Table]) -> dict[str, Table]:
        (first_name, first), *others = tables.items()
        ordered = {first_name: first}
        for name, table in others:
            join = self._of_systems.setdefault(name, ChunkedJoin(self.fields, (first_name, name)))
            ordered[name] = join.line_up(first, table)
        return ordered

    def line_up(self, leader: Input, other: Input, gaps: bool) -> Table:
        join = self._of_inputs.setdefault((other.key, leader.source, other.source), ChunkedJoin(self.fields))
        return join.line_up(leader.table, other.table)

    @property
    def is_in_doubt(self) -> bool:
        return any(join.is_in_doubt for join in (*self._of_systems.values(), *self._of_inputs.values()))

    def finish(self) -> list[Join]:
        joins = [join.finish() for join in self._of_systems.values()]
        joins += [
            join.finish()._replace(leader=leader, other=other) for (_, leader, other), join in self._of_inputs.items()
        ]
        return list(dict.fromkeys(joins))


def datasets(sources: Sources, part: Part, joiner: ChunkJoiner, *, ends_joins: bool) -> Generator[Dataset, None, None]:
    """With `ends_joins`, no other part follows for this joiner, and the last chunk says how the inputs were joined."""
    if sources.align:
        raise NotStreamableError(Option("align", True) + " needs the whole files.", fix="align the words beforehand.")
    with closing(_side_by_side(sources, joiner.fields, part)) as chunks:
        for rows in chunks:
            lacking = _fill_lacking(
                [*sources.by, *sources.keep, *sources.values],
                [*rows.references, *(x for own in rows.outputs for x in own.values())],
            )
            dataset = paired(sources, rows.outputs, rows.references, joiner)
            yield replace(dataset, lacking=lacking, joins=joiner.finish() if rows.is_last and ends_joins else ())


def _fill_lacking(by: Sequence[str], tables: Sequence[Table]) -> frozenset[str]:
    """The fields to slice by that none of these rows has. In JSON Lines a field may first show far into the file."""
    lacking = frozenset(name for name in by if not any(has_column(table, name) for table in tables))
    for table in tables:
        if not (table.textual or table.sole) and table.noun == "line":
            table.columns.update({name: [ABSENT] * len(table) for name in lacking})
    return lacking


def _side_by_side(sources: Sources, fields: Fields, part: Part) -> Generator[_Rows, None, None]:
    def read(shards: Shards, reading: Reading, format: str | None) -> Iterator[Table]:
        for file in shards:
            own = reading._replace(name=file.name, encoding=sources.encodings(file.path))
            yield from _pieces(file, own, format, part.is_sharded)

    how = readings(sources, fields)
    inputs = [read(shards, *reading) for shards, reading in zip((*part.outputs, *part.references), how, strict=True)]
    with ExitStack() as stack:
        outputs = [
            {"": RowQueue(pieces)} if not sources.systems
            else _by_system(pieces, sources.systems, stack.enter_context(tempfile.TemporaryFile()))
            for pieces in inputs[: len(part.outputs)]
        ]  # fmt: skip
        references = [RowQueue(pieces) for pieces in inputs[len(part.outputs) :]]
        queues = [*references, *(queue for by_system in outputs for queue in by_system.values())]
        last: _Rows | None = None
        while any(sizes := [queue.fill(max(_PIECES_HELD // len(queues), 1), CHUNK) for queue in queues]):
            if not all(sizes):
                if last and sources.gathers_references:
                    _refuse_reference_rows(last, sizes[: len(references)], fields)
                raise _ended_early(queues[sizes.index(0)], queues[sizes.index(max(sizes))], sources, fields, part)
            size = min(CHUNK, *sizes)
            taken = [{system: queue.take(size) for system, queue in by_system.items()} for by_system in outputs]
            last = _Rows(taken, [queue.take(size) for queue in references], all(queue.is_done for queue in queues))
            yield last


def _refuse_reference_rows(last: _Rows, left: Sequence[int], fields: Fields) -> None:
    """A file of references with rows `left` may have a row for each reference, and those are gathered in memory."""
    for table in compress(last.references, left):
        if any(may_join(table, system, fields) for own in last.outputs for system in own.values()):
            cause = f"{table.name} has more rows than another file."
            raise NotStreamableError(cause, fix="give each example one row, with all its references.")


def _pieces(file: File, reading: Reading, format: str | None, is_shard: bool) -> Iterator[Table]:
    """A shard is taken to be small enough to hold, so it may be a document."""
    chosen = format_of(file, reading, format)
    if not is_chunked(file, reading, chosen) and not (
        is_shard and (chosen in _DOCUMENTS or FORMATS[chosen].is_chunked)
    ):
        cause = f"{file.name} is {_DOCUMENTS.get(chosen, f'in the format {chosen}')}, which cannot be read in pieces."
        raise NotStreamableError(
            cause, fix=None if FORMATS[chosen].log_in else "save it as JSON Lines, CSV or Parquet."
        )
    return read_chunks(file, reading, chosen)


def _by_system(pieces: Iterator[Table], field: str, spool: IO[bytes]) -> dict[str, RowQueue]:
    """One long file may have its systems one after another, so their rows are first sorted out on disk."""
    offsets: dict[str, list[int]] = {}
    for table in pieces:
        for system, rows in rows_by_system(table, field).items():
            offsets.setdefault(system, []).append(spool.tell())
            pickle.dump(rows, spool, pickle.HIGHEST_PROTOCOL)

    def load(offset: int) -> Table:
        spool.seek(offset)
        table: Table = pickle.load(spool)
        return table

    return {system: RowQueue(map(load, offset)) for system, offset in offsets.items()}


def _ended_early(short: RowQueue, long: RowQueue, sources: Sources, fields: Fields, part: Part) -> InputError:
    def has_key(table: Table) -> bool:
        return bool(fields.find(table, "id")) or any(key_rank(column) is not None for column in table.columns)

    if sources.systems is not None or (has_key(short.held) and has_key(long.held)):
        cause = long.held.place(0) + f" is past the last example of another {'system' if sources.systems else 'file'}."
        return NotStreamableError(cause, fix="put the same examples in the same order everywhere.")
    if is_blank_lines(long.held) and not part.is_sharded:
        return NotStreamableError(f"{long.held.name} ends in blank lines.", fix="remove them.")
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
