"""Files that hold several test sets. They are split before they are joined, since ids may repeat across sets."""

from collections.abc import Callable, Iterator, Sequence

from textgauge.data.columns import column_named, has_column
from textgauge.data.joins import find_join, keys, without_spare_lines
from textgauge.data.table import Table
from textgauge.errors import InputError
from textgauge.grouping import positions_of
from textgauge.messages import Option
from textgauge.scoring.files.dataset import Dataset, Sources, joined, read_tables
from textgauge.scoring.files.fields import Fields


def load_sets(sources: Sources, content: Callable[[str], bytes]) -> dict[str, Dataset]:
    """Each set as if its rows were the whole files."""
    fields = sources.parsed_fields()
    return joined_sets(sources, fields, *read_tables(sources, fields, content))


def joined_sets(sources: Sources, fields: Fields, outputs: list[Table], references: list[Table]) -> dict[str, Dataset]:
    """From a table for each of the files."""
    tables, count = [*outputs, *references], len(outputs)
    if not (sources.systems or sources.runs):
        tables = without_spare_lines(tables)
    split = [positions_of(labels) for labels in _set_names(sources, fields, tables)]
    datasets = {}
    for name in dict.fromkeys(name for rows in split for name in rows):
        if lacking := [table for table, rows in zip(tables, split, strict=True) if name not in rows]:
            fix = "each file needs every set. To read files that hold a set each as one, give a quoted pattern."
            raise InputError(f'there are no rows of the set "{name}".', place=lacking[0].name, fix=fix)
        own = [table.take(rows[name]) for table, rows in zip(tables, split, strict=True)]
        datasets[name] = joined(sources, fields, own[:count], own[count:])
    return datasets


def _set_names(sources: Sources, fields: Fields, tables: Sequence[Table]) -> Iterator[list[str]]:
    """For each table, its rows' sets. One that lacks the column gets them from the rows that it pairs with."""
    field = sources.sets or ""

    def names(table: Table) -> list[str]:
        return keys(table, column_named(table, field, Option("sets")))

    having = [table for table in tables if has_column(table, field)]
    if not having:
        names(next((table for table in tables if not table.sole), tables[0]))  # which says what columns there are
    for table in tables:
        if has_column(table, field):
            yield names(table)
            continue
        known, found = having[0].take(_copies(sources, having[0])[0]), dict[int, str]()
        for rows in _copies(sources, table):
            own = table.take(rows)
            found.update(zip(rows, names(find_join(own, known, fields).line_up(own, known)), strict=True))
        yield [found[row] for row in range(len(table))]


def _copies(sources: Sources, table: Table) -> list[list[int]]:
    """The rows of each system and run, which each have every example once."""
    named = [name for name in (sources.systems, sources.runs) if name and has_column(table, name)]
    columns = [keys(table, column_named(table, name, name)) for name in named]
    return list(positions_of(list(map(str, zip(*columns, strict=True))) or [""] * len(table)).values())
