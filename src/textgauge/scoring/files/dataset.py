"""The files of one run as paired systems: predictions, their references, slices and clusters."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from textgauge.data.cells import look_alikes
from textgauge.data.encodings import Encodings
from textgauge.data.files import STANDARD_INPUT, bare_name, display_name, read_bytes
from textgauge.data.joins import first_repeat, keys, line_up, rows_by_system, same_order, shared_key
from textgauge.data.reading import read_table
from textgauge.data.shards import shards_in
from textgauge.data.table import Reading, Table
from textgauge.errors import ExampleError, InputError
from textgauge.messages import Advice, Message, Option
from textgauge.scoring.chunks import Chunk, System
from textgauge.scoring.files.fields import Fields
from textgauge.scoring.files.system_data import SystemData

# In these, an example that a system left out scores 0, as in their official scorers.
_TASKS_WITH_GAPS = ("qa", "ranking")
_ONLY_COUNTS = ("confusion", "counts")
_FOR_REFERENCES_TOO = ("trec", "conll", "conllu")


@dataclass(frozen=True)
class Sources:
    """What the user named."""

    outputs: Sequence[str]
    references: Sequence[str] = ()
    fields: Sequence[str] = ()  # ROLE=COLUMN
    by: Sequence[str] = ()
    systems: str | None = None
    cluster: str | None = None
    format: str | None = None
    encodings: Encodings = field(default_factory=Encodings)
    sheet: str | None = None
    task: str | None = None
    align: bool = False
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # names above that stand for a list of shards
    names: Sequence[str] = ()  # of the systems, where their files do not name them

    def shards(self, name: str) -> list[str]:
        paths = [path for given in self.lists.get(name, [name]) for path in shards_in(given)]
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise InputError("a file is among its shards twice.", place=name, fix="name each once.")
        return paths

    def paths(self) -> list[str]:
        """Every file that is read."""
        return [path for name in (*self.outputs, *self.references) for path in self.shards(name)]

    def with_encodings(self, assignments: Sequence[str] | None) -> "Sources":
        """Each assignment is PATTERN=NAME, or a bare name where there is one file."""
        return replace(self, encodings=Encodings.parse(assignments, self.paths())) if assignments else self

    def parsed_fields(self) -> Fields:
        return Fields.of(self.fields, filter(None, [*self.by, self.systems, self.cluster]))


@dataclass(frozen=True)
class Differing:
    """The examples in which a system's references are not the first system's."""

    count: int
    where: str  # the first of them

    def cause(self, size: int) -> str:
        return f"the systems' references differ in {self.count} of {size} examples"


@dataclass(frozen=True)
class Findings:
    """What is worth a warning about the files. Those of a stream's chunks add up."""

    size: int
    messages: list[str]
    repeat: InputError | None  # of an id
    groups: Mapping[str, Mapping[str | None, None]]  # the names of systems and slices, by field
    cluster_alikes: list[str]
    differing: Mapping[str, Differing]  # by system
    lacking: frozenset[str]
    is_joined: bool

    def __add__(self, later: "Findings") -> "Findings":
        differing = dict(later.differing)
        for name, own in self.differing.items():
            differing[name] = Differing(own.count + differing.get(name, Differing(0, "")).count, own.where)
        return Findings(
            self.size + later.size,
            list(dict.fromkeys(self.messages + later.messages)),
            self.repeat or later.repeat,
            {field: {**names, **later.groups[field]} for field, names in self.groups.items()},
            self.cluster_alikes or later.cluster_alikes,
            differing,
            self.lacking & later.lacking,
            self.is_joined or later.is_joined,
        )

    @property
    def warnings(self) -> list[str]:
        messages = list(self.messages)
        if repeat := self.repeat:
            advice = Advice(
                " If the file holds several systems, name their column with ", Option("systems", "FIELD"), "."
            )
            messages.append(Message(repeat.place or "", ": ", repeat.cause, advice))
        messages += self.cluster_alikes
        messages += [message for field, names in self.groups.items() for message in look_alikes(field, names)]
        for first in list(self.differing.values())[:1]:
            messages.append(f"{first.cause(self.size)} (as in {first.where}); each is scored against its own.")
        return list(dict.fromkeys(messages))


@dataclass(frozen=True)
class Dataset:
    sources: Sources
    systems: dict[str, SystemData]
    clusters: list[str] | None
    leader: Table  # the one that sets the order
    messages: list[str]  # from reading and joining
    task: str | None = None  # the one that the files' format is made for
    lacking: frozenset[str] = frozenset()  # in a chunk: the fields to slice by that none of its rows has
    is_joined: bool = False  # in a chunk: by id

    @property
    def size(self) -> int:
        return len(next(iter(self.systems.values())).table)

    @cached_property
    def findings(self) -> Findings:
        sources, first = self.sources, next(iter(self.systems.values()))
        groups: dict[str, dict[str | None, None]] = (
            {sources.systems: dict.fromkeys(self.systems)} if sources.systems else {}
        )
        for name, column in (first.slices(sources.by) or {}).items():
            groups[name] = dict.fromkeys(tag for cell in column for tag in (cell if isinstance(cell, list) else [cell]))
        return Findings(
            self.size,
            self.messages,
            first_repeat(self.leader, "id", first.ids) if first.ids and first.places.noun != "id" else None,
            groups,
            list(look_alikes(sources.cluster or "", self.clusters or ())),
            _differing_references(self.systems, sources.systems is not None),
            self.lacking,
            self.is_joined,
        )

    @cached_property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    def chunk(self, order: Sequence[str] = ()) -> Chunk:
        """For the driver, with the systems in this order."""
        systems = {name: self.systems[name] for name in order or self.systems}
        by = self.sources.by
        chunk = {name: System(data.examples, data.slices(by), data.places) for name, data in systems.items()}
        return Chunk(self.size, chunk, self.clusters, self.place_of)

    def place_of(self, error: ExampleError) -> str:
        return (self.systems.get(error.system) or next(iter(self.systems.values()))).place_of(error)

    @contextmanager
    def naming_lines(self, of: str = "") -> Iterator[None]:
        """Within this, an error about an example names its file and line instead of its index."""
        try:
            yield
        except ExampleError as error:
            error.system = error.system or of
            raise InputError(error.cause, place=self.place_of(error), fix=error.fix) from error


def _differing_references(systems: Mapping[str, SystemData], by_field: bool) -> dict[str, Differing]:
    """Systems that bring their own references should bring the same ones."""
    (_, first), *others = systems.items()
    if first.reference_tables or all(other.table is first.table for _, other in others):
        return {}
    ours, found = first.comparable_references(), {}
    for name, other in others:
        pairs = zip(ours, other.comparable_references(), strict=False)
        if rows := [row for row, (a, b) in enumerate(pairs) if a != b]:
            found[name] = Differing(len(rows), f"{first.table.place(rows[0])} and {other.table.place(rows[0])}")
            if not (by_field or shared_key(first.table, other.table, first.fields)):
                raise InputError(
                    f"in order, this pairs with {first.table.place(rows[0])}, but {found[name].cause(len(ours))}.",
                    place=other.table.place(rows[0]),
                    fix='put the examples in the same order, or give both files an "id".',
                )
    return found


def check_paths(sources: Sources) -> None:
    paths = [*sources.outputs, *sources.references]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("standard input is named twice.", fix="use - for one file only.")
    if sources.format in _ONLY_COUNTS and len(paths) > 1:
        cause = "counts do not say which example is which, so they cannot be paired with another file."
        raise InputError(cause, place=Option("input_format", sources.format), fix="score one file at a time.")


def readings(sources: Sources, fields: Fields) -> Iterator[tuple[Reading, str | None]]:
    """How to read each of the systems' files and then each of the references', and its format if that is named."""
    side: Any = "prediction" if sources.references else "both"
    reading = Reading("", fields.is_field, None, sources.sheet, side, sources.task)
    for path in sources.outputs:
        yield replace(reading, name=display_name(path), encoding=sources.encodings(path)), sources.format
    for path in sources.references:
        format = sources.format if path == STANDARD_INPUT or sources.format in _FOR_REFERENCES_TOO else None
        yield replace(reading, name=display_name(path), encoding=sources.encodings(path), side="reference"), format


def _read(sources: Sources, fields: Fields, content: Callable[[str], bytes]) -> tuple[list[Table], list[Table]]:
    """The systems' tables, and the references'."""
    check_paths(sources)
    tables: list[Table] = []
    for path, (reading, format) in zip((*sources.outputs, *sources.references), readings(sources, fields), strict=True):
        if reading.side == "reference":
            reading = replace(reading, task=sources.task or tables[0].task)
        tables.append(read_table(path, reading, format, content(path)))
    return tables[: len(sources.outputs)], tables[len(sources.outputs) :]


def _aligned(outputs: list[Table], references: list[Table]) -> tuple[list[Table], list[Table]]:
    from textgauge.scoring.files.alignment import align, as_spans

    if len(references) != 1:
        raise InputError(
            "it needs one file of references.",
            place=Option("align", True),
            fix="give the gold file with " + Option("reference", "GOLD.conllu") + ".",
        )
    return [align(references[0], table) for table in outputs], [as_spans(references[0])]


def load(sources: Sources, content: Callable[[str], bytes] = read_bytes) -> Dataset:
    """Read the files whole. `content` gives a path's bytes."""
    fields = sources.parsed_fields()
    return joined(sources, fields, *_read(sources, fields, content))


def joined(sources: Sources, fields: Fields, outputs: list[Table], references: list[Table]) -> Dataset:
    """From a table for each of the files."""
    task = next((table.task for table in (*references, *outputs) if table.task), None)
    messages = [message for table in (*outputs, *references) for message in table.warnings]
    if sources.align:
        outputs, references = _aligned(outputs, references)
    elif task == "tagging" and references:
        from textgauge.scoring.files.alignment import token_cautions

        messages += [message for table in outputs for message in token_cautions(references[0], table)]
    dataset = paired(sources, fields, _by_system(sources, outputs, fields), references, task, messages)
    dataset.findings  # noqa: B018  # some are errors
    return dataset


def paired(
    sources: Sources,
    fields: Fields,
    tables: dict[str, Table],
    references: list[Table],
    task: str | None = None,
    warnings: Sequence[str] = (),
) -> Dataset:
    """Line up the systems' tables with the references'."""
    messages = [*warnings, *(message for table in (*tables.values(), *references) for message in table.warnings)]
    if len(sources.outputs) > 1 and references and not sources.names:
        messages += _references_among_systems(sources)

    # The references set the order, so that shuffling a system's file changes nothing.
    everything = [*references, *tables.values()]
    leader = next((table for table in everything if fields.find(table, "id")), everything[0])
    gaps = (sources.task or task) in _TASKS_WITH_GAPS and any(leader is table for table in references)
    references = [line_up(leader, table, fields) if table is not leader else table for table in references]
    if sources.systems is None or references or len(sources.outputs) > 1:  # one long file is paired already
        tables = {
            name: each if each is leader else line_up(leader, each, fields, gaps) for name, each in tables.items()
        }
    messages += [message for table in tables.values() for message in table.warnings]
    if not references:
        messages += [
            f'"{column}" in {table.name} is both a prediction and a reference, so it is scored against itself.'
            for table in tables.values()
            for column in fields.scored_against_themselves(table)
        ]
    systems = {name: SystemData(table, references, own) for name, table, own in _with_own_fields(tables, fields)}
    first = next(iter(systems.values()))
    clusters = keys(*first.named(sources.cluster, Option("cluster"))) if sources.cluster else None
    return Dataset(sources, systems, clusters, leader, list(dict.fromkeys(messages)), task)


def _with_own_fields(tables: dict[str, Table], fields: Fields) -> Iterator[tuple[str, Table, Fields]]:
    """Each table is a system, unless it has a column for each of several."""
    for name, table in tables.items():
        columns = fields.by_column(table)
        for column, own in columns.items():
            yield f"{name}/{column}" if len(tables) > 1 else column, table, own
        if not columns:
            yield name, table, fields


def _references_among_systems(sources: Sources) -> Iterator[str]:
    """After `-r ref.*.txt` the shell leaves all the files but the first to be read as systems."""
    for path in sources.outputs:
        if path not in sources.references and re.match(r"ref(erence)?s?(?![a-z])", bare_name(path).name):
            yield Message(
                f"{path} is scored as a system. If it holds references, give it a ", Option("reference"), " of its own."
            )


def _by_system(sources: Sources, outputs: list[Table], fields: Fields) -> dict[str, Table]:
    names = system_names(sources)
    if sources.systems is None:
        return dict(zip(names, outputs, strict=True))
    return {
        system_name(sources, name, system): rows
        for name, table in zip(names, outputs, strict=True)
        for system, rows in same_order(table, rows_by_system(table, sources.systems), fields).items()
    }


def system_name(sources: Sources, file: str, system: str) -> str:
    """Of a system in a long file."""
    return f"{file}/{system}" if len(sources.outputs) > 1 else system


def system_names(sources: Sources) -> Sequence[str]:
    """The files' stems, or as much more of their paths as tells them apart. A pattern goes by its folder."""
    if sources.names:
        return sources.names
    paths = [re.sub(r"/[^/]*[*?].*", "", path) or path for path in sources.outputs]
    paths = paths if len(set(paths)) == len(set(sources.outputs)) else list(sources.outputs)
    for spell in (lambda path: bare_name(path).stem, lambda path: bare_name(path).name, str):
        names = ["stdin" if path == STANDARD_INPUT else spell(path) or path for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    repeats = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if repeat == 1 else f"{name} ({repeat})" for name, repeat in zip(names, repeats, strict=True)]
