"""The samples of each source in a file, and the best of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from textgauge.core import registry
from textgauge.core.examples import Examples
from textgauge.core.metric import Metric
from textgauge.core.rows import Flag
from textgauge.core.text_input import TEXT
from textgauge.core.text_metric import WordMetric
from textgauge.data.cells import Repeats, as_keys, look_alikes, spelled_list
from textgauge.data.columns import Finder, column_named
from textgauge.data.joins import keys
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import Table
from textgauge.errors import ExampleError, InputError, counted
from textgauge.grouping import grouped, positions_of
from textgauge.messages import Message, Option
from textgauge.scoring.all_pairs import Pick, best_sample
from textgauge.scoring.files.fields import SCORES

MBR = Precedence(
    "`mbr`",
    {
        "prediction": Role("prediction", last="sample translation", several=True),
        "id": Role("id"),
        "task": Role("example id", first="source_id src_id", last="sample_id"),
        "input": Role("input"),
        "reference": SCORES.roles["reference"],
    },
    {
        "sample": "prediction",
        "samples": "prediction",
        "source": "input",
        "predictions": "prediction",
        "references": "reference",
    },
)
_OWN_COLUMNS = ("prediction", "sample_index", "sample_count", "utility")
_FAILED = Flag("failed", "a row records a failure in place of a sample", "the pick is among the other samples.")
_ALONE = Flag("alone", "there is only one sample", "it is the pick.")


class Sample(NamedTuple):
    value: Any
    row: int
    item: int | None  # within its cell's list


@dataclass(frozen=True)
class Sources:
    """A table's samples, source by source, in the order in which the sources first appear."""

    table: Table
    samples: list[list[Sample]]
    key: str | None  # the column that tells the sources apart
    size: int  # without one, the number of rows that each has
    kept: dict[str, list[Any]]  # the columns that go with a pick
    failed: list[int]  # the sources with a row that has no sample

    @staticmethod
    def of(table: Table, finder: Finder, size: int | None = None, keep: Sequence[str] = ()) -> "Sources":
        """`size` is the number of rows that each source has, one after another."""
        columns = [table.sole] if table.sole else finder.need(table, "prediction")
        if table.sole and (named := [name for names in finder.named.values() for name in names]):
            column_named(table, named[0], Option("field"))
        groups, key = (_in_runs(table, size), None) if size else _by_key(table, finder, ("id", "task"))
        cells = [_cells(table, column, may_be_text=bool(groups)) for column in columns]
        if not groups and (len(cells) > 1 or any(isinstance(cell, list | Repeats) for cell in cells[0])):
            groups = _in_runs(table, 1)
        if not groups:
            groups, key = _by_key(table, finder, ("input",))
        if not groups:
            raise _ungrouped(table)
        samples = [[s for row in rows for own in cells for s in _samples(own[row], row)] for rows in groups]
        for rows, found in zip(groups, samples, strict=True):
            if not found:
                raise InputError("this source has no samples.", place=table.place(rows[0]), fix="give it at least one.")
        failed = [n for n, rows in enumerate(groups) if any(not _samples(own[r], r) for r in rows for own in cells)]
        return Sources(table, samples, key, size or 1, _kept(table, finder, keep), failed)

    @property
    def layout(self) -> str:
        return f'rows that share "{self.key.strip()}"' if self.key else f"{counted(self.size, self.table.noun)} each"

    def place(self, sample: Sample) -> str:
        place = self.table.place(sample.row)
        return place if sample.item is None else Message(place, f", sample {sample.item + 1}")

    def picks(self, metric: Metric, threads: int | None, progress: Callable[[float], None] | None) -> list[Pick]:
        metric, picks = self._fitted(metric), []
        for samples in self.samples:
            try:
                picks.append(best_sample(metric, [sample.value for sample in samples], threads))
            except ExampleError as error:
                raise InputError(error.cause, place=self.place(samples[error.index]), fix=error.fix) from None
            if progress:
                progress(len(picks) / len(self.samples))
        return picks

    def _fitted(self, metric: Metric) -> Metric:
        """Frequencies come from the whole file. Within one source, what the samples agree on would weigh nothing."""
        groups = [[sample.value for sample in own] for own in self.samples]
        if len(groups) < 2 or metric.traits.kind != TEXT or not all(isinstance(x, str) for own in groups for x in own):
            return metric
        groups = [metric.answers(Examples(own)).predictions for own in groups]
        firsts = [own[0] for own in groups]
        if metric.fitting() is None:
            return _for_script_of(firsts, metric)
        try:
            return metric.fit(firsts, groups)
        except ExampleError as error:
            place = self.place(self.samples[error.index][error.item or 0])
            raise InputError(error.cause, place=place, fix=error.fix) from None

    def records(self, picks: Sequence[Pick]) -> Iterator[dict[str, Any]]:
        for samples, pick in zip(self.samples, picks, strict=True):
            sample = samples[pick.position]
            own = zip(_OWN_COLUMNS, (sample.value, pick.position, len(samples), pick.utility), strict=True)
            yield {name: cells[sample.row] for name, cells in self.kept.items()} | dict(own)

    def lines(self, picks: Sequence[Pick]) -> list[str]:
        chosen = [samples[pick.position] for samples, pick in zip(self.samples, picks, strict=True)]
        for sample in chosen:
            if "\n" in str(sample.value):
                cause = "this pick has a line break, so the picks cannot be written one to a line."
                fix = "write them as JSON Lines, with " + Option("output", "picks.jsonl") + "."
                raise InputError(cause, place=self.place(sample), fix=fix)
        return [f"{sample.value}\n" for sample in chosen]

    def warnings(self, picks: Sequence[Pick]) -> Iterator[str]:
        yield from self.table.warnings
        if self.key:
            yield from look_alikes(self.key, keys(self.table, self.key))
        flagged = grouped((flag, source) for source, pick in enumerate(picks) for flag in pick.remarks.flags)
        flagged |= {_FAILED: self.failed, _ALONE: [n for n, own in enumerate(self.samples) if len(own) == 1]}
        for flag, sources in flagged.items():
            if sources:
                first = self.table.place(self.samples[sources[0]][0].row)
                where = f" for {len(sources)} of {counted(len(picks), 'source')} (the first starts at "
                yield Message(flag.problem, where, first, "); ", flag.advice)
        yield from dict.fromkeys(caution for pick in picks for caution in pick.remarks.cautions)


def _for_script_of(texts: list[str], metric: Metric) -> Metric:
    """A Chinese file's tokeniser serves its sources that are mostly Latin too. Otherwise each source chooses."""
    if not (isinstance(metric, WordMetric) and metric.follows_script):
        return metric
    try:
        choices = metric.choices(Examples(texts, texts))
    except ExampleError:  # the file has several languages
        return metric
    return metric if choices == metric.tokenizer_choice("spaced") else registry.metric(metric, **choices)


def _in_runs(table: Table, size: int) -> list[list[int]]:
    if len(table) % size:
        cause = f"its {counted(len(table), table.noun)} cannot be divided into sources of {size}."
        fix = "check " + Option("samples", str(size)) + ", and that no sample is missing or has a line break."
        raise InputError(cause, place=table.name, fix=fix)
    return [list(range(start, start + size)) for start in range(0, len(table), size)]


def _by_key(table: Table, finder: Finder, roles: Sequence[str]) -> tuple[list[list[int]], str | None]:
    """By the first of these roles that rows share. A column that the user names is the only one that counts."""
    if table.sole:
        return [], None
    named = [role for role in ("id", "task", "input") if role in finder.named][:1]
    for role in roles:
        if (named and role not in named) or (column := finder.column(table, role)) is None:
            continue
        groups = list(positions_of(keys(table, column)).values())
        if len(groups) < len(table) and (named or _inputs_agree(table, finder, groups)):
            return groups, column
    return [], None


def _inputs_agree(table: Table, finder: Finder, groups: Sequence[Sequence[int]]) -> bool:
    """Where they do not, the id numbers the samples within a source."""
    if (column := finder.column(table, "input")) is None:
        return True
    inputs = as_keys(table.cells(column, optional=True))
    return all(len({inputs[row] for row in rows} - {None}) <= 1 for rows in groups)


def _cells(table: Table, column: str, may_be_text: bool) -> list[Any]:
    """Where rows are samples, a cell that spells a list is one sample, unless its column's name is a plural."""
    cells = table.cells(column)
    is_plural = fold(column).endswith("s")
    if not table.textual or table.sole or (may_be_text and not is_plural):
        return cells
    lists = [spelled_list(cell) if isinstance(cell, str) else None for cell in cells]
    if None not in lists:
        return lists
    if is_plural and not may_be_text and 2 * lists.count(None) <= len(lists):
        fix = 'write it as in ["first sample", "second sample"].'
        raise InputError(f'"{column.strip()}" is not a list here.', place=table.place(lists.index(None)), fix=fix)
    return cells


def _samples(cell: Any, row: int) -> list[Sample]:
    if not isinstance(cell, list | Repeats):
        return [Sample(cell, row, None)]
    return [Sample(value, row, item) for item, value in enumerate(cell.outputs if isinstance(cell, Repeats) else cell)]


def _kept(table: Table, finder: Finder, keep: Sequence[str]) -> dict[str, list[Any]]:
    roles = () if table.sole else ("id", "task", "input", "reference")
    columns = [column for role in roles for column in finder.find(table, role)]
    columns += [column_named(table, name, Option("keep")) for name in keep]
    for column in columns:
        if column.strip() in _OWN_COLUMNS:
            cause = f'the picks have a column "{column.strip()}" of their own.'
            raise InputError(cause, place=table.name, fix="rename it in this file.")
    return {column.strip(): table.cells(column, optional=True) for column in columns}


def _ungrouped(table: Table) -> InputError:
    size = "say how many " + table.noun + "s each source has, as in " + Option("samples", "16")
    if table.sole:
        return InputError("nothing says which lines belong to one source.", place=table.name, fix=size + ".")
    cause = "no rows share an id or an input, and no cell holds a list of samples."
    fix = "name the column that tells the sources apart with " + Option("field", "COLUMN", key="id") + ", or " + size
    return InputError(cause, place=table.name, fix=fix + ".")
