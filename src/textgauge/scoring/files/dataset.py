"""The files of one run as paired systems: predictions, their references, slices and clusters."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from textgauge.data.cells import look_alikes
from textgauge.data.columns import has_column
from textgauge.data.encodings import Encodings
from textgauge.data.files import STANDARD_INPUT, bare_name, display_name, read_bytes
from textgauge.data.joins import (
    Join,
    Pair,
    find_join,
    first_repeat,
    keys,
    leading,
    line_up_systems,
    repeating_key,
    rows_by_system,
    without_spare_lines,
)
from textgauge.data.reading import read_table
from textgauge.data.shards import cases_of_run, shards_in
from textgauge.data.table import Reading, Table
from textgauge.errors import ExampleError, InputError
from textgauge.messages import Advice, Message, Option
from textgauge.scoring.chunks import Chunk, Run, System
from textgauge.scoring.files.fields import RAG, Fields
from textgauge.scoring.files.samples import gathered, gathered_references
from textgauge.scoring.files.system_data import SystemData

# In these, an example that a system left out scores 0, as in their official scorers.
_TASKS_WITH_GAPS = ("math", "qa", "ranking")
_ONLY_COUNTS = ("confusion", "counts")
_FOR_REFERENCES_TOO = ("trec", "conll", "conllu")

BySystem: TypeAlias = Mapping[str, Table]  # the systems of a long file; under "", a file that is one


class Sources(NamedTuple):
    """What the user named."""

    outputs: Sequence[str]
    references: Sequence[str] = ()
    fields: Sequence[str] = ()  # ROLE=COLUMN
    by: Sequence[str] = ()
    systems: str | None = None
    cluster: str | None = None
    format: str | None = None
    encodings: Encodings = Encodings()
    sheet: str | None = None
    task: str | None = None
    align: bool = False
    lists: Mapping[str, Sequence[str]] = {}  # names above that stand for a list of shards
    names: Sequence[str] = ()  # of the systems, where their files do not name them
    sets: str | None = None  # the field that names each row's test set
    runs: str | None = None  # and its training run
    source_texts: str | None = None  # a file of lines, for a list of examples to show
    keep: Sequence[str] = ()  # fields to copy beside each example's scores
    values: Sequence[str] = ()  # columns of scores
    takes_logs: bool = False  # see `Reading.takes_logs`
    has_samples: bool = False  # the rows that share an id are one example's
    gathers_references: bool = False  # the metrics take several references, so a file may have a row for each
    held_for: Option | None = None  # what else the user asked for that needs all the rows

    @property
    def needs_all_rows(self) -> Option | str | None:
        """What keeps the files from being streamed, because it gathers rows from anywhere in them."""
        if self.sets or self.runs:
            return Option("sets" if self.sets else "runs")
        return "gathering each task's samples" if self.has_samples else self.held_for

    def shards(self, name: str) -> list[str]:
        paths = [path for given in self.lists.get(name, [name]) for path in shards_in(given)]
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise InputError("a file is among its shards twice.", place=name, fix="name each once.")
        return paths

    def paths(self) -> list[str]:
        """Every file that is read."""
        paths = [path for name in (*self.outputs, *self.references) for path in self.shards(name)]
        return paths if self.source_texts is None else [*paths, self.source_texts]

    def with_encodings(self, assignments: Sequence[str] | None) -> "Sources":
        """Each assignment is PATTERN=NAME, or a bare name where there is one file."""
        return self._replace(encodings=Encodings.parse(assignments, self.paths())) if assignments else self

    @property
    def kept(self) -> list[str]:
        """The cluster is always kept. Slices are there already."""
        return [name for name in dict.fromkeys([self.cluster, *self.keep]) if name and name not in self.by]

    def parsed_fields(self) -> Fields:
        fields = Fields.of(self.fields, filter(None, [*self.by, self.systems, self.cluster, self.sets, self.runs]))
        return replace(fields, values=tuple(self.values), precedence=RAG if self.task == "rag" else fields.precedence)


class DifferingReferences(NamedTuple):
    """The examples in which a system's references are not the first system's."""

    examples: int
    places: tuple[str, str]  # of the first of them, in the first system and in this one
    inputs: tuple[str, str]  # likewise

    def cause(self, size: int) -> str:
        return f"the systems' references differ in {self.examples} of {size} examples"


@dataclass(frozen=True)
class Findings:
    """What is worth a warning about the files. Those of a stream's chunks add up."""

    size: int
    messages: list[str]
    repeat: InputError | None  # of an id
    groups: Mapping[str, Mapping[str | None, None]]  # the names of systems and slices, by field
    cluster_alikes: list[str]
    differing: Mapping[str, DifferingReferences]  # by system
    lacking: frozenset[str]
    joins: Sequence[Join]
    list_writers: frozenset[str]  # see `SystemData.writes_lists`
    list_readers: frozenset[str]  # see `SystemData.took_for_lists`

    def __add__(self, later: "Findings") -> "Findings":
        differing = dict(later.differing)
        for name, own in self.differing.items():
            differing[name] = (
                own._replace(examples=own.examples + differing[name].examples) if name in differing else own
            )
        return Findings(
            self.size + later.size,
            list(dict.fromkeys(self.messages + later.messages)),
            self.repeat or later.repeat,
            {field: {**names, **later.groups[field]} for field, names in self.groups.items()},
            self.cluster_alikes or later.cluster_alikes,
            differing,
            self.lacking & later.lacking,
            list(dict.fromkeys([*self.joins, *later.joins])),
            self.list_writers | later.list_writers,
            self.list_readers | later.list_readers,
        )

    def refuse_shifted_rows(self, sources: Sources) -> None:
        """Where rows pair by position, references that differ show that they are not the same examples."""
        by_position = {join.other for join in self.joins if not join.columns}
        if sources.systems is not None:
            return
        for differing in self.differing.values():
            if not by_position.isdisjoint(differing.inputs):
                ours, theirs = differing.places
                cause = Message("in order, this pairs with ", ours, f", but {differing.cause(self.size)}.")
                fix = 'put the examples in the same order, or give both files an "id".'
                raise InputError(cause, place=theirs, fix=fix)

    @property
    def warnings(self) -> list[str]:
        messages = list(self.messages)
        if repeat := self.repeat:
            advice = Advice(" If the file holds several systems, add ", Option("systems", "FIELD"), ".")
            messages.append(Message(repeat.place or "", ": ", repeat.cause, advice))
        messages += self.cluster_alikes
        messages += [message for field, names in self.groups.items() for message in look_alikes(field, names)]
        for first in list(self.differing.values())[:1]:
            where = Message(" (as in ", first.places[0], " and ", first.places[1], ")")
            messages.append(Message(first.cause(self.size), where, "; each is scored against its own."))
        return list(dict.fromkeys(messages))


@dataclass(frozen=True)
class Dataset:
    sources: Sources
    systems: dict[str, SystemData]
    clusters: list[str] | None
    leader: Table  # the one that sets the order
    messages: list[str]  # from reading and joining
    joins: Sequence[Join]  # of a stream's chunks, only the last has them
    task: str | None = None  # the one that the files' format is made for
    lacking: frozenset[str] = frozenset()  # in a chunk: the fields to slice by that none of its rows has
    runs: Mapping[str, Run] = field(default_factory=dict)  # where `systems` are training runs

    @property
    def size(self) -> int:
        return len(next(iter(self.systems.values())).table)

    @property
    def names(self) -> list[str]:
        """Of the systems as results show them, where runs are one."""
        return list(dict.fromkeys(run.system for run in self.runs.values()) or self.systems)

    @cached_property
    def findings(self) -> Findings:
        sources, first = self.sources, next(iter(self.systems.values()))
        groups: dict[str, dict[Any, None]] = {sources.systems: dict.fromkeys(self.names)} if sources.systems else {}
        if sources.runs:
            groups[sources.runs] = dict.fromkeys(run.name for run in self.runs.values())
        for name, column in (first.slices(sources.by) or {}).items():
            groups[name] = dict.fromkeys(tag for cell in column for tag in (cell if isinstance(cell, list) else [cell]))
        return Findings(
            self.size,
            self.messages,
            first_repeat(self.leader, "id", first.ids) if first.ids and first.places.noun != "id" else None,
            groups,
            list(look_alikes(sources.cluster or "", self.clusters or ())),
            _differing_references(self.systems),
            self.lacking,
            self.joins,
            frozenset(name for name, system in self.systems.items() if system.writes_lists),
            frozenset(name for name, system in self.systems.items() if system.took_for_lists),
        )

    @cached_property
    def warnings(self) -> list[str]:
        return self.findings.warnings

    @property
    def keyless(self) -> frozenset[str]:
        """The inputs that are bare lists, such as lines of text, and so leave no choice of a join."""
        first = next(iter(self.systems.values()))
        inputs = [(system.source, system.table) for system in self.systems.values()]
        inputs += zip(map(display_name, self.sources.references), first.reference_tables, strict=True)
        return frozenset(name for name, table in inputs if table.sole and len(table.columns) == 1)

    def chunk(self, order: Sequence[str] = ()) -> Chunk:
        """For the driver, with the systems in this order."""
        order = order or self.names
        of_runs = sorted(self.runs, key=lambda key: order.index(self.runs[key].system))
        systems, by = {key: self.systems[key] for key in of_runs or order}, self.sources.by
        chunk = {
            key: System(
                data.examples, data.slices(by), data.places, self.runs.get(key), kept=data.kept(self.sources.kept)
            )
            for key, data in systems.items()
        }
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


def _differing_references(systems: Mapping[str, SystemData]) -> dict[str, DifferingReferences]:
    """Systems that bring their own references should bring the same ones."""
    (_, first), *others = systems.items()
    if first.reference_tables:
        return {}
    found = {}
    for name, other in others:
        if other.table is first.table or other.reference_cells == first.reference_cells:  # which is quick to tell
            continue
        pairs = zip(first.comparable_references, other.comparable_references, strict=False)
        if rows := [row for row, (ours, theirs) in enumerate(pairs) if ours != theirs]:
            places = first.table.place(rows[0]), other.table.place(rows[0])
            found[name] = DifferingReferences(len(rows), places, (first.source, other.source))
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
    id_name = next(iter(fields.named.get("id", ())), None)
    reading = Reading("", fields.is_field, None, sources.sheet, side, sources.task, id_name, has_empty_examples=True)
    reading = reading._replace(takes_logs=sources.takes_logs)
    for path in sources.outputs:
        yield reading._replace(name=display_name(path), encoding=sources.encodings(path)), sources.format
    for path in sources.references:
        format = sources.format if path == STANDARD_INPUT or sources.format in _FOR_REFERENCES_TOO else None
        yield reading._replace(name=display_name(path), encoding=sources.encodings(path), side="reference"), format


def read_tables(sources: Sources, fields: Fields, content: Callable[[str], bytes]) -> tuple[list[Table], list[Table]]:
    """The systems' tables, and the references'."""
    check_paths(sources)
    tables: list[Table] = []
    for path, (reading, format) in zip((*sources.outputs, *sources.references), readings(sources, fields), strict=True):
        if reading.side == "reference":
            reading = reading._replace(task=sources.task or tables[0].task)
        shards = sources.shards(path) if sources.needs_all_rows else [path]  # others' shards are streamed
        if shards == [path]:
            tables.append(read_table(path, reading, format, content(path)))
            continue
        readers = (reading._replace(name=display_name(shard), encoding=sources.encodings(shard)) for shard in shards)
        whole = Table.join([read_table(x, own, format, content(x)) for x, own in zip(shards, readers, strict=True)])
        tables.append(replace(whole, name=reading.name, numbers=range(1, len(whole) + 1), noun="row", sheet_rows=None))
    return tables[: len(sources.outputs)], tables[len(sources.outputs) :]


def load(sources: Sources, content: Callable[[str], bytes] = read_bytes) -> Dataset:
    """Read the files whole. `content` gives a path's bytes."""
    fields = sources.parsed_fields()
    return joined(sources, fields, *read_tables(sources, fields, content))


def joined(sources: Sources, fields: Fields, outputs: list[Table], references: list[Table]) -> Dataset:
    """From a table for each of the files."""
    task = next((table.task for table in (*references, *outputs) if table.task), None)
    if not (sources.systems or sources.runs):
        tables = without_spare_lines([*outputs, *references])
        outputs, references = tables[: len(outputs)], tables[len(outputs) :]
    if any(table.log for table in references):
        from textgauge.scoring.files.logs import only_answered

        references = [only_answered(table, outputs[0], fields) for table in references]
    messages = [message for table in (*outputs, *references) for message in table.warnings]
    if sources.align:
        from textgauge.data.alignment import aligned

        outputs, references = aligned(outputs, references)
    elif task == "tagging" and references:
        from textgauge.data.alignment import token_cautions

        messages += [message for table in outputs for message in token_cautions(references[0], table)]
    columns = [sources.systems or (table.log.systems if table.log else None) for table in outputs]
    split = [rows_by_system(x, column) if column else {"": x} for x, column in zip(outputs, columns, strict=True)]
    joiner = Joiner(fields)
    dataset = replace(paired(sources, split, references, joiner, task, messages), joins=joiner.finish())
    dataset.findings.refuse_shifted_rows(sources)
    return dataset


class Joiner:
    """Lines up whole tables, and remembers how."""

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self._joins: list[Join] = []
        self._keys: dict[str | int, str] = {}  # of the inputs that `gather` has paired

    def systems(self, tables: dict[str, Table]) -> dict[str, Table]:
        """The systems of one long file, in the first one's order."""
        ordered, joins = line_up_systems(tables, self.fields)
        self._joins += joins
        return ordered

    def gather(self, references: "Input", systems: Sequence["Input"]) -> "Input":
        """With one row for each example, where the file has one for each reference."""
        for system in systems:
            key = repeating_key(references.table, system.table, self.fields)
            if key and self._keys.setdefault(references.key, key.ours) == key.ours:
                self._keys.setdefault(system.key, key.theirs)
        if references.key not in self._keys:
            return references
        return references._replace(table=gathered_references(references.table, self._keys[references.key], self.fields))

    def line_up(self, leader: "Input", other: "Input", gaps: bool) -> Table:
        if leader.key in self._keys and other.key in self._keys:
            join = Join(leader.table.name, other.table.name, (Pair(self._keys[leader.key], self._keys[other.key]),))
        else:
            join = find_join(leader.table, other.table, self.fields)
        self._joins.append(join)
        return join.line_up(leader.table, other.table, gaps)

    def finish(self) -> list[Join]:
        return list(dict.fromkeys(self._joins))


class Input(NamedTuple):
    key: str | int  # a system's name, or the number of a set of references
    source: str  # the file, folder or pattern, as the user named it
    table: Table
    run: Run | None = None


def paired(
    sources: Sources,
    outputs: Sequence[BySystem],
    references: list[Table],
    joiner: Joiner,
    task: str | None = None,
    warnings: Sequence[str] = (),
) -> Dataset:
    """Line up the systems' tables with the references'."""
    fields = joiner.fields
    given = [table for own in outputs for table in own.values()] + references
    messages = [*warnings, *(message for table in given for message in table.warnings)]
    if len(sources.outputs) > 1 and references and not sources.names:
        messages += _references_among_systems(sources)

    # The references set the order, so that shuffling a system's file changes nothing.
    inputs = list(map(Input, range(len(references)), map(display_name, sources.references), references))
    of_systems = list(_systems(sources, outputs, joiner))
    if sources.gathers_references:
        inputs = [joiner.gather(own, of_systems) for own in inputs]
    inputs += of_systems
    if has_logs := any(table.log for table in given):
        from textgauge.scoring.files import logs

        logs.refuse_pairing_by_position(given, fields)
    leader = inputs[leading([own.table for own in inputs], fields)]
    gaps = (sources.task or task) in _TASKS_WITH_GAPS and isinstance(leader.key, int)
    for number, other in enumerate(inputs):
        is_system = isinstance(other.key, str)
        is_long = "" not in outputs[0] or sources.runs is not None
        is_paired = is_long and isinstance(leader.key, str) and len(outputs) == 1 and is_system
        if other is not leader and not is_paired:
            inputs[number] = other._replace(table=joiner.line_up(leader, other, gaps and is_system))
    if has_logs:
        logs.refuse_other_examples([own.table for own in inputs])
    references, own_inputs = [own.table for own in inputs[: len(references)]], inputs[len(references) :]
    messages += [message for own in own_inputs for message in own.table.warnings]
    if not references:
        messages += [
            f'"{column}" in {own.table.name} is both a prediction and a reference, so it is scored against itself.'
            for own in own_inputs
            for column in fields.scored_against_themselves(own.table)
        ]
    columns = list(_by_column(own_inputs, references, fields))
    systems = {str(name): data for name, data in columns}
    runs = {str(name): name for name, _ in columns if isinstance(name, Run)}
    first = next(iter(systems.values()))
    clusters = keys(*first.named(sources.cluster, Option("cluster"))) if sources.cluster else None
    return Dataset(sources, systems, clusters, leader.table, list(dict.fromkeys(messages)), (), task, runs=runs)


def _systems(sources: Sources, outputs: Sequence[BySystem], joiner: Joiner) -> Iterator[Input]:
    some_have_runs = any(has_column(table, sources.runs) for own in outputs for table in own.values() if sources.runs)

    def by_run(table: Table, field: str) -> dict[str, Table]:
        is_lone = some_have_runs and not has_column(table, field)
        return {"1": table} if is_lone else rows_by_system(table, field, "runs")

    for name, path, own in zip(system_names(sources), sources.outputs, outputs, strict=True):
        prefix = f"{name}/" if len(outputs) > 1 else ""
        tables = {f"{prefix}{system}" if system else name: table for system, table in own.items()}
        runs: dict[str, Run] = {}
        if field := sources.runs:
            split = {Run(x, run): rows for x, table in tables.items() for run, rows in by_run(table, field).items()}
            runs, tables = {str(run): run for run in split}, {str(run): rows for run, rows in split.items()}
        if sources.has_samples:
            tables = {key: gathered(table, joiner.fields) for key, table in tables.items()}
        if runs or "" not in own:
            tables = joiner.systems(tables)
        yield from (Input(key, display_name(path), table, runs.get(key)) for key, table in tables.items())


def _by_column(
    inputs: Sequence[Input], references: list[Table], fields: Fields
) -> Iterator[tuple[str | Run, SystemData]]:
    """Each table is a system, unless it has a column for each of several."""
    names = [own.run.system if own.run else str(own.key) for own in inputs]
    for name, (_, source, table, run) in zip(names, inputs, strict=True):
        prefix = f"{name}/" if len(set(names)) > 1 else ""
        columns = {f"{prefix}{column}": own for column, own in fields.by_column(table).items()}
        for system, own in (columns or {name: fields}).items():
            yield Run(system, run.name) if run else system, SystemData(table, references, own, source)


def _references_among_systems(sources: Sources) -> Iterator[str]:
    """After `-r ref.*.txt` the shell leaves all the files but the first to be read as systems."""
    for path in sources.outputs:
        if path not in sources.references and re.match(r"ref(erence)?s?(?![a-z])", bare_name(path).name):
            yield Message(
                f"{path} is scored as a system. If it holds references, give it a ", Option("reference"), " of its own."
            )


def _stem(path: str) -> str:
    """A dot in a run's name belongs to its prompt's version."""
    return bare_name(path).name if cases_of_run(path) else bare_name(path).stem


def system_names(sources: Sources) -> Sequence[str]:
    """The files' stems, or as much more of their paths as tells them apart. A pattern goes by its folder."""
    if sources.names:
        return sources.names
    paths = [re.sub(r"/[^/]*[*?].*", "", path) or path for path in sources.outputs]
    paths = paths if len(set(paths)) == len(set(sources.outputs)) else list(sources.outputs)
    for spell in (_stem, lambda path: bare_name(path).name, str):
        names = ["stdin" if path == STANDARD_INPUT else spell(path) or path for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    repeats = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if repeat == 1 else f"{name} ({repeat})" for name, repeat in zip(names, repeats, strict=True)]
