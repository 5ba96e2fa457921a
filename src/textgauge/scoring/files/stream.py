"""Files as a stream for the driver, with the checks that no single chunk can make."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from platform import node
from typing import IO, Any, TypeAlias

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.columns import hashes
from textgauge.core.examples import Examples, InputKind
from textgauge.core.metric import Metric
from textgauge.core.rows import Places
from textgauge.data.columns import column_named
from textgauge.data.joins import repeated_id
from textgauge.data.names import fold
from textgauge.data.table import ABSENT, Table, quoted
from textgauge.errors import InputError, NotStreamableError
from textgauge.messages import Option
from textgauge.scoring.chunks import Chunk, Stream, System
from textgauge.scoring.files.dataset import Dataset, Findings, Sources
from textgauge.scoring.files.inputs import Part
from textgauge.scoring.files.lockstep import ChunkJoiner, datasets
from textgauge.scoring.files.system_data import SystemData

HELD_HASHES = 1 << 20

_RANGES = np.arange(256, dtype=np.uint64) << np.uint64(56)
_WIDTH = 8

Key: TypeAlias = tuple[str, int, str]  # a system, the number of one of its files, and a role
Roles: TypeAlias = Mapping[Key, list[str]]


@dataclass(frozen=True)
class _InShard:
    table: Table

    def __getitem__(self, row: int) -> str:
        return f"{self.table.name}:{self.table.numbers[row]}"


@dataclass(frozen=True)
class _Chunks:
    """The chunks of one part, read as what is known of the whole input says. This travels to a cluster's workers."""

    part: Part
    sources: Sources
    systems: Sequence[str]  # the baseline first
    roles: Roles  # in the first chunk
    joiner: ChunkJoiner  # here all the parts of a pass share one
    ends_joins: bool = True
    by_id: bool = True  # every example has an id of its own, which then names it
    list_writers: frozenset[str] = frozenset()
    on_workers: bool = False

    def __iter__(self) -> Iterator[Chunk]:
        if self.on_workers:
            for file in self.part.files:
                if not Path(str(file.content)).is_file():
                    fix = "put the files where every worker sees them at the same path."
                    raise InputError(f"the worker on {node()} has no file {file.content!s}.", place=file.name, fix=fix)
        with closing(datasets(self.sources, self.part, self.joiner, ends_joins=self.ends_joins)) as read:
            yield from map(self.chunk, read)

    def chunk(self, dataset: Dataset) -> Chunk:
        if set(dataset.systems) != set(self.systems):
            cause = (
                f"this shard has the systems {', '.join(dataset.systems)}, but the first has {', '.join(self.systems)}."
            )
            fix = "put all the systems' outputs for an example in one shard."
            raise InputError(cause, place=self.part.files[0].name, fix=fix)
        _refuse_drift(self.roles, dataset)
        for name in self.list_writers:
            dataset.systems[name].writes_lists = True
        systems = {name: self._system(dataset.systems[name]) for name in self.systems}
        return Chunk(dataset.size, systems, dataset.clusters, dataset.place_of, lambda: dataset.findings)

    def _system(self, data: SystemData) -> System:
        table = data.table
        by_number = Places(table.noun, _InShard(table) if self.part.is_sharded else table.numbers)
        places = data.places if self.by_id and data.places.noun == "id" else by_number
        return System(data.examples, data.slices(self.sources.by), places, kept=data.kept(self.sources.kept))


class FileStream(Stream):
    """Until a pass has shown otherwise, the whole input is taken to be like its first chunk."""

    def __init__(
        self,
        sources: Sources,
        files: Part,
        stack: ExitStack,
        *,
        order: Callable[[Sequence[str]], list[str]],
        choose_metrics: Callable[[Dataset], Mapping[str, Metric]],
        on_workers: bool,
    ) -> None:
        self._stack, self._choose_metrics = stack, choose_metrics
        if on_workers:
            self._parts = files.for_workers()
        else:  # here each system of a long file may have shards of its own
            self._parts = files.split() if sources.systems is None else [files]
        joiner = ChunkJoiner(sources.parsed_fields())
        rest = datasets(sources, self._parts[0], joiner, ends_joins=len(self._parts) == 1)
        stack.callback(rest.close)
        self.first = next(rest)
        self._unread = None if on_workers else rest
        systems, roles = order(list(self.first.systems)), {key: columns for key, _, columns in _roles(self.first)}
        chunks = _Chunks(self._parts[0], sources, systems, roles, joiner, on_workers=on_workers)
        self.head = chunks.chunk(self.first)
        self._chunks = replace(chunks, by_id=self.head.ids is not None)
        self._seen: Findings | None = None
        self._has_ids = True  # every example has one, and no chunk has one twice
        self._hashes = _IdHashes(stack)
        self.findings: Findings | None = None  # once a pass is over

    def parts(self, *, again: bool) -> Sequence[Iterable[Chunk]]:
        joiner = self._chunks.joiner if self._unread is not None else ChunkJoiner(self._chunks.joiner.fields)
        parts: list[Iterable[Chunk]] = [
            replace(
                self._chunks, part=part, joiner=joiner, ends_joins=self._chunks.on_workers or part is self._parts[-1]
            )
            for part in self._parts
        ]
        if self._unread is not None:
            parts[0], self._unread = chain([self.head], map(self._chunks.chunk, self._unread)), None
        return parts

    def note(self, findings: Findings, id_hashes: Array | None) -> None:
        self._seen = self._seen + findings if self._seen else findings
        if id_hashes is None:
            self._has_ids = False
        else:
            self._hashes.add(id_hashes)

    def settle(self) -> bool:
        seen, guessed = self._seen, self._chunks
        assert seen is not None
        for name in seen.lacking:
            table = next(iter(self.first.systems.values())).table
            others = {column: cells for column, cells in table.columns.items() if column != name}
            asked_by = "by" if name in guessed.sources.by else "keep" if name in guessed.sources.keep else "value"
            column_named(replace(table, columns=others), name, Option(asked_by))
        seen.refuse_shifted_rows(guessed.sources)
        repeat = self._first_repeat(self._hashes.repeated()) if self._has_ids else seen.repeat
        ids = guessed.joiner.fields.find(self.first.leader, "id")
        if repeat and any(pair.ours in ids for join in seen.joins for pair in join.columns):
            raise repeat
        self.findings = replace(seen, repeat=repeat)
        self._chunks = replace(guessed, by_id=self._has_ids and not repeat, list_writers=seen.list_writers)
        self._seen, self._hashes = None, _IdHashes(self._stack)
        return self._chunks.by_id == guessed.by_id and seen.list_writers.isdisjoint(seen.list_readers)

    def _first_repeat(self, suspects: Array) -> InputError | None:
        """Read the ids once more, to say where one of those with these hashes is repeated."""
        earlier: dict[str, str] = {}
        if not len(suspects):
            return None
        for dataset in self._read_again():
            system = dataset.systems[self._chunks.systems[0]]
            ids = list(map(str, system.ids or ()))
            for row in np.flatnonzero(np.isin(hashes(ids), suspects)).tolist():
                place = system.id_table.place(row)
                if ids[row] in earlier:
                    return repeated_id("id", ids[row], earlier[ids[row]], place)
                earlier[ids[row]] = place if self._chunks.part.is_sharded else f"{place.unit} {place.number}"
        return None

    def _read_again(self) -> Iterator[Dataset]:
        joiner = ChunkJoiner(self._chunks.joiner.fields)
        for part in self._parts:
            yield from datasets(self._chunks.sources, part, joiner, ends_joins=part is self._parts[-1])

    @contextmanager
    def blaming_joins(self) -> Iterator[None]:
        """Rows that a key would have paired otherwise can look like bad examples before the stream shows that key."""
        try:
            yield
        except InputError as error:
            try:
                if self._chunks.joiner.is_in_doubt and not isinstance(error, NotStreamableError):
                    deque(self._read_again(), maxlen=0)
            except InputError as later:
                raise (later if isinstance(later, NotStreamableError) else error) from None
            raise

    def metrics_for(self, samples: Callable[[str], Mapping[InputKind[Any], Examples]]) -> Mapping[str, Metric]:
        sampled = {name: system.showing(samples(name)) for name, system in self.first.systems.items()}
        return self._choose_metrics(replace(self.first, systems=sampled))

    def size(self) -> int:
        return self.findings.size if self.findings else self._estimate

    @cached_property
    def _estimate(self) -> int:
        rows = sum(part.estimated_rows() for part in self._parts)
        return max(rows // (len(self._chunks.systems) if self._chunks.sources.systems else 1), 1)


def _refuse_drift(first: Roles, dataset: Dataset) -> None:
    """Each chunk finds its fields anew, and a better name further on must not take a role over.

    One of several references may come and go.
    """
    for key, table, columns in _roles(dataset):
        if key in first and set(map(fold, first[key])).isdisjoint(map(fold, columns)):
            row = next((row for row, cell in enumerate(table.columns[columns[0]]) if cell is not ABSENT), 0)
            raise InputError(
                f"the {key[2]} would be {quoted(columns)} here, but it is {quoted(first[key])} in the first rows.",
                place=table.place(row),
                fix="give it one name throughout, or choose with " + Option("field", "NAME", key=key[2]) + ".",
            )


def _roles(dataset: Dataset) -> Iterator[tuple[Key, Table, list[str]]]:
    """The columns that hold the predictions and the references."""
    for name, system in dataset.systems.items():
        references = [(table, "reference") for table in system.reference_tables or [system.table]]
        for number, (table, role) in enumerate([(system.table, "prediction"), *references]):
            with suppress(InputError):  # a metric that needs the role will raise it
                if columns := system.fields.find(table, role):
                    yield (name, number, role), table, columns


class _IdHashes:
    """Finds repeats in bounded memory: hashes go to a file in sorted runs, and are compared a range at a time."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._held: list[Array] = []
        self._runs: list[Indices] = []  # where in the file each range of a run starts, and where the last ends

    @cached_property
    def _file(self) -> IO[bytes]:
        return self._stack.enter_context(tempfile.TemporaryFile())

    def add(self, hashes: Array) -> None:
        self._held.append(hashes)
        if sum(map(len, self._held)) >= HELD_HASHES:
            self._spill()

    def _spill(self) -> None:
        run = np.sort(np.concatenate([np.empty(0, np.uint64), *self._held]))
        self._runs.append(self._file.tell() + _WIDTH * np.append(run.searchsorted(_RANGES), len(run)))
        self._file.write(run.tobytes())
        self._held = []

    def repeated(self) -> Array:
        """Hashes that were added more than once: all of them, or the first HELD_HASHES."""
        self._spill()
        found = np.empty(0, np.uint64)
        for starts, ends in pairwise(np.array(self._runs).T):
            hashes = np.sort(np.concatenate(list(map(self._read, starts, ends))))
            found = np.append(found, np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))[:HELD_HASHES]
        return found

    def _read(self, start: int, end: int) -> Array:
        self._file.seek(start)
        return np.frombuffer(self._file.read(end - start), np.uint64)
