"""Line up the rows of two tables: by id where both have one, or else by position."""

from collections.abc import Sequence
from dataclasses import replace

from textgauge.data.cells import as_key
from textgauge.data.columns import Finder, column_named, has_column
from textgauge.data.table import Table, quoted
from textgauge.errors import InputError, counted

# What pairs rows where `id` is missing or names the row rather than the example.
_EXAMPLE_KEYS = ("example_id", "item_id", "question_id", "sample_id", "segment_id", "seg_id", "doc_id")


def keys(table: Table, column: str) -> list[str]:
    """A column in which every row must have a value."""
    found = list(map(as_key, table.cells(column)))
    if None in found:
        raise InputError(f'"{column}" is empty.', place=table.place(found.index(None)), fix="give every row one.")
    return list(filter(None, found))


def first_repeat(table: Table, column: str, ids: Sequence[str | None]) -> InputError | None:
    rows: dict[str | None, int] = {}
    for row, key in enumerate(ids):
        if key is not None and (earlier := rows.setdefault(key, row)) != row:
            return repeated_id(column, key, f"{table.noun} {table.numbers[earlier]}", table.place(row))
    return None


def repeated_id(column: str, key: str, earlier: str, place: str) -> InputError:
    fix = "give each example its own id. If the file holds several systems, add --systems FIELD."
    return InputError(f'duplicate {column} "{key}": {earlier} has it too.', place=place, fix=fix)


def _rows_by_id(table: Table, column: str) -> dict[str, int]:
    ids = keys(table, column)
    if error := first_repeat(table, column, ids):
        raise error
    return {key: row for row, key in enumerate(ids)}


def join_on(
    leader: Table, leading_column: str, table: Table, column: str, names: tuple[str, str] | None = None
) -> Table:
    """`table` in the order of `leader`. Both must have the same ids, since dropping any would change the score."""
    wanted, present = _rows_by_id(leader, leading_column), _rows_by_id(table, column)
    leader_name, table_name = names or (leader.name, table.name)
    for has, ids, lacks, other_ids in ((leader, wanted, table_name, present), (table, present, leader_name, wanted)):
        if missing := [key for key in ids if key not in other_ids]:
            more = f", nor are {len(missing) - 1} more" if len(missing) > 1 else ""
            raise InputError(
                f'{column} "{missing[0]}" is not in {lacks}{more}.',
                place=has.place(ids[missing[0]]),
                fix='give both the same examples; a system that gave no output can have "".',
            )
    return table.take([present[key] for key in wanted])


def _join_with_gaps(leader: Table, leading_column: str, table: Table, column: str) -> Table:
    """As `join_on`, where the references say which examples count. One that `table` lacks gets None throughout."""
    wanted, present = _rows_by_id(leader, leading_column), _rows_by_id(table, column)
    if wanted.keys().isdisjoint(present):
        cause = (
            f'no {column} is in {leader.name}, which has "{next(iter(wanted))}" where this has "{next(iter(present))}".'
        )
        raise InputError(cause, place=table.place(0), fix="check that the files belong together, and spell ids alike.")
    warnings = []
    if extra := [key for key in present if key not in wanted]:
        warnings.append(
            f"{table.name} has {counted(len(extra), 'id')} that {leader.name} lacks ({quoted(extra, 3)}), "
            "which cannot be scored and are left out."
        )
    columns = {name: [*cells, None] for name, cells in table.columns.items()}
    padded = replace(table, columns=columns, numbers=[*table.numbers, table.numbers[-1]], warnings=warnings)
    joined = padded.take([present.get(key, -1) for key in wanted])
    return replace(joined, columns=joined.columns | {column: list(wanted)})


def shared_key(first: Table, second: Table, fields: Finder) -> tuple[str, str] | None:
    """The columns that name the examples of both tables: their ids, or else a usual key that is unique in both."""
    ours, theirs = fields.find(first, "id"), fields.find(second, "id")
    if ours and theirs:
        return ours[0], theirs[0]
    for name in _EXAMPLE_KEYS:
        if (own := _unique_key(first, name)) and (other := _unique_key(second, name)):
            return own, other
    return None


def _unique_key(table: Table, name: str) -> str | None:
    if not has_column(table, name):
        return None
    column = column_named(table, name, "to join on")
    found = set(map(as_key, table.cells(column, optional=True)))
    return column if len(found - {None}) == len(table) else None


def line_up(leader: Table, table: Table, fields: Finder, gaps: bool = False) -> Table:
    """With `gaps`, `table` may lack examples of the leader and have others; its warnings then say so."""
    if key := shared_key(leader, table, fields):
        return (_join_with_gaps if gaps else join_on)(leader, key[0], table, key[1])
    if len(leader) != len(table):
        short, long = sorted((leader, table), key=len)
        raise unequal(short, long.between(len(short), len(long)), len(short), len(long))
    return table


def unequal(short: Table, excess: Table, short_size: int, long_size: int) -> InputError:
    """`excess` is the longer table from where the other ends. Of either, some rows are enough."""
    fix = "each needs one entry per example, in the same order. A blank line is an example."
    if excess.sole and excess.textual and not any(cell.strip() for cell in excess.columns[excess.sole]):
        fix = f"{excess.name} ends in blank lines, and a blank line is an example: remove them if they are not."
    elif short.sole and short.textual and any("\r" in cell for cell in short.columns[short.sole]):
        fix = f"{short.name} has bare CRs, and only LF or CRLF ends a line: convert them if they are line ends."

    def has(table: Table, size: int) -> str:
        return f"{table.name} has {counted(size, 'line' if table.sole and table.textual else 'example')}"

    return InputError(f"{has(excess, long_size)}, but {has(short, short_size)}.", place=excess.place(0), fix=fix)


def rows_by_system(table: Table, field: str) -> dict[str, Table]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(keys(table, column_named(table, field, "--systems"))):
        rows.setdefault(name, []).append(row)
    return {name: table.take(members) for name, members in rows.items()}


def same_order(table: Table, systems: dict[str, Table], fields: Finder) -> dict[str, Table]:
    """The systems of one long table, all in the same order of examples."""
    (first_name, first), *others = systems.items()
    if column := _example_key(table, systems, fields):
        for name, other in others:
            systems[name] = join_on(first, column, other, column, (f'system "{first_name}"', f'system "{name}"'))
        return systems
    # By position, which the references must bear out.
    references = fields.find(table, "reference")
    fix = "name the field that says which example a row is: --field id=COLUMN."
    for name, other in others:
        if len(other) != len(first):
            cause = f'system "{name}" has {counted(len(other), "row")}, but "{first_name}" has {len(first)}.'
            raise InputError(cause, place=table.name, fix=fix)
        for row in range(len(first)):
            if any(first.columns[each][row] != other.columns[each][row] for each in references):
                cause = f"in order, this row pairs with {first.place(row)}, but their references differ."
                raise InputError(cause, place=other.place(row), fix=fix)
    return systems


def _example_key(table: Table, systems: dict[str, Table], fields: Finder) -> str | None:
    ids = fields.find(table, "id")
    if ids and ("id" in fields.named or len(set(keys(table, ids[0]))) < len(table)):
        return ids[0]
    for name in _EXAMPLE_KEYS:
        if all(columns := [_unique_key(each, name) for each in systems.values()]):
            return columns[0]
    return None
