"""The files of one run as paired systems: predictions, their references, slices and clusters."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from textgauge.errors import ExampleError, InputError
from textgauge.readers.fields import Fields
from textgauge.readers.formats import bare_name, read_table
from textgauge.readers.joining import first_repeat, keys, line_up, look_alikes, shared_key, split_systems
from textgauge.readers.system_data import SystemData
from textgauge.readers.table import Reading, Table
from textgauge.text.files import STANDARD_INPUT, display_name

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
    encoding: str | None = None
    sheet: str | None = None
    task: str | None = None
    align: bool = False


@dataclass(frozen=True)
class Dataset:
    systems: dict[str, SystemData]
    clusters: list[str] | None
    warnings: list[str]
    task: str | None = None  # the one that the files' format is made for

    @contextmanager
    def naming_lines(self, of: str = "") -> Iterator[None]:
        """Within this, an error about an example names its file and line instead of its index."""
        try:
            yield
        except ExampleError as error:
            system = self.systems.get(error.system or of) or next(iter(self.systems.values()))
            raise InputError(error.cause, place=system.place_of(error), fix=error.fix) from error


def _read(sources: Sources, fields: Fields) -> tuple[list[Table], list[Table]]:
    """The systems' tables, and the references'."""
    paths = [*sources.outputs, *sources.references]
    if paths.count(STANDARD_INPUT) > 1:
        raise InputError("standard input is named twice.", fix="use - for one file only.")
    if sources.format in _ONLY_COUNTS and len(paths) > 1:
        cause = "counts do not say which example is which, so they cannot be paired with another file."
        raise InputError(cause, place=f"--input-format {sources.format}", fix="score one file at a time.")
    side: Any = "prediction" if sources.references else "both"
    reading = Reading("", fields.is_field, sources.encoding, sources.sheet, side, sources.task)
    outputs = [read_table(path, replace(reading, name=display_name(path)), sources.format) for path in sources.outputs]
    reading = replace(reading, side="reference", task=sources.task or outputs[0].task)
    references = []
    for path in sources.references:
        format = sources.format if path == STANDARD_INPUT or sources.format in _FOR_REFERENCES_TOO else None
        references.append(read_table(path, replace(reading, name=display_name(path)), format))
    return outputs, references


def _aligned(outputs: list[Table], references: list[Table]) -> tuple[list[Table], list[Table]]:
    from textgauge.readers.alignment import align, as_spans

    if len(references) != 1:
        raise InputError("it needs one file of references.", place="--align", fix="add -r GOLD.conllu.")
    return [align(references[0], table) for table in outputs], [as_spans(references[0])]


def load(sources: Sources) -> Dataset:
    fields = Fields.parse(sources.fields, filter(None, [*sources.by, sources.systems, sources.cluster]))
    outputs, references = _read(sources, fields)
    task = next((table.task for table in (*references, *outputs) if table.task), None)
    messages = [message for table in (*outputs, *references) for message in table.warnings]
    if sources.align:
        outputs, references = _aligned(outputs, references)
    elif task == "tagging" and references:
        from textgauge.readers.alignment import token_cautions

        messages += [message for table in outputs for message in token_cautions(references[0], table)]
    tables = _by_system(sources, outputs, fields)
    if len(outputs) > 1 and references:
        messages += _references_among_systems(sources)

    # The references set the order, so that shuffling a system's file changes nothing.
    everything = [*references, *tables.values()]
    leader = next((table for table in everything if fields.find(table, "id")), everything[0])
    gaps = (sources.task or task) in _TASKS_WITH_GAPS and any(leader is table for table in references)
    references = [line_up(leader, table, fields) if table is not leader else table for table in references]
    if sources.systems is None or references or len(outputs) > 1:  # one long file is paired already
        tables = {
            name: each if each is leader else line_up(leader, each, fields, gaps) for name, each in tables.items()
        }
    messages += [message for table in tables.values() for message in table.warnings if message not in messages]
    systems = {name: SystemData(table, references, fields) for name, table in tables.items()}
    first = next(iter(systems.values()))
    if (ids := first.ids) and (repeat := first_repeat(leader, "id", ids)):
        messages.append(f"{repeat.place}: {repeat.cause} If the file holds several systems, add --systems FIELD.")
    clusters = keys(*first.named(sources.cluster, "--cluster")) if sources.cluster else None
    groups = {sources.systems: list(systems), sources.cluster: clusters or []}
    for name, column in (first.slices(sources.by) or {}).items():
        groups[name] = [tag for cell in column for tag in (cell if isinstance(cell, list) else [cell])]
    messages += [message for name, values in groups.items() if name for message in look_alikes(name, values)]
    return Dataset(
        systems, clusters, messages + list(_differing_references(systems, sources.systems is not None)), task
    )


def _references_among_systems(sources: Sources) -> Iterator[str]:
    """After `-r ref.*.txt` the shell leaves all the files but the first to be read as systems."""
    for path in sources.outputs:
        if path not in sources.references and re.match(r"ref(erence)?s?(?![a-z])", bare_name(path).name):
            yield f"{path} is scored as a system. If it holds references, give it a -r of its own."


def _by_system(sources: Sources, outputs: list[Table], fields: Fields) -> dict[str, Table]:
    names = _system_names(sources.outputs)
    if sources.systems is None:
        return dict(zip(names, outputs, strict=True))
    return {
        f"{name}/{system}" if len(outputs) > 1 else system: rows
        for name, table in zip(names, outputs, strict=True)
        for system, rows in split_systems(table, sources.systems, fields).items()
    }


def _system_names(paths: Sequence[str]) -> list[str]:
    """The files' stems, or as much more of their paths as tells them apart."""
    for spell in (lambda path: bare_name(path).stem, lambda path: bare_name(path).name, str):
        names = ["stdin" if path == STANDARD_INPUT else spell(path) for path in paths]
        if len(set(names)) == len(set(paths)):
            break
    repeats = [names[: index + 1].count(name) for index, name in enumerate(names)]
    return [name if repeat == 1 else f"{name} ({repeat})" for name, repeat in zip(names, repeats, strict=True)]


def _differing_references(systems: dict[str, SystemData], by_field: bool) -> Iterator[str]:
    """Systems that bring their own references should bring the same ones."""
    first, *others = systems.values()
    if first.reference_tables or not others:
        return
    ours = first.comparable_references()
    for other in others:
        pairs = zip(ours, other.comparable_references(), strict=False)
        if rows := [row for row, (a, b) in enumerate(pairs) if a != b]:
            cause = f"the systems' references differ in {len(rows)} of {len(ours)} examples"
            if not (by_field or shared_key(first.table, other.table, first.fields)):
                raise InputError(
                    f"in order, this pairs with {first.table.place(rows[0])}, but {cause}.",
                    place=other.table.place(rows[0]),
                    fix='put the examples in the same order, or give both files an "id".',
                )
            where = f"{first.table.place(rows[0])} and {other.table.place(rows[0])}"
            yield f"{cause} (as in {where}); each is scored against its own."
            return
