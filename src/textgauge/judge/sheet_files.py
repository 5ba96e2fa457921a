"""The files of a command as sheets: each by itself, or joined by id."""

from collections.abc import Sequence
from dataclasses import replace

from textgauge.data.columns import column_named, has_column
from textgauge.data.joins import first_repeat
from textgauge.data.roles import assigned
from textgauge.data.table import Table
from textgauge.errors import InputError
from textgauge.judge.sheet import Sheet, read_file
from textgauge.judge.sheet_roles import ROLES, SYNONYMS, VERDICTS
from textgauge.ratings.tables import names


def read_sheets(
    paths: Sequence[str], fields: Sequence[str], format: str | None, encoding: str | None, sheet: str | None
) -> list[Sheet]:
    """Each file gets those of `fields` (ROLE=COLUMN) that it has."""
    given = assigned(fields, ROLES, role_of=lambda role: SYNONYMS.get(role, role))
    named = {role: column.strip() for role, (column,) in given.items()}
    tables = [read_file(path, named.values(), format, encoding, sheet) for path in paths]
    singles = [Sheet([table], {r: c for r, c in named.items() if has_column(table, c)}) for table in tables]
    for role, column in named.items():
        if not any(role in single.named for single in singles):
            column_named(tables[0], column, f"--field {role}={column}")
    return singles


def joined(singles: Sequence[Sheet]) -> Sheet:
    """The file with the verdicts leads, or else the first. The others add their columns to it, by id."""
    named = {role: column for single in singles for role, column in single.named.items()}
    leader = next((each for each in singles if any(map(each.has, VERDICTS))), singles[0])
    others = (_with_overlap(each, leader) for each in singles if each is not leader)
    return Sheet([*leader.tables, *(_looked_up(each, leader) for each in others)], named)


def _with_overlap(other: Sheet, leader: Sheet) -> Sheet:
    """A further file only adds columns, so what the leader holds too would be passed over unseen."""
    table, first = other.tables[0], leader.tables[0].name

    def shared(*roles: str) -> bool:
        return any(map(leader.has, roles)) and any(map(other.has, roles))

    if not any(map(leader.has, VERDICTS)) and (shared("response") or shared("response_a")):
        fix = "put them in one file: a row for each response, or for each pair with response_a and response_b."
        raise InputError(f"it holds responses, as {first} does, and only adds fields to it.", place=table.name, fix=fix)
    if shared("winner", "p_a") or (shared("score") and not (leader.has("winner") or leader.has("p_a"))):
        unused = f"{table.name} only adds fields to {first}, so its own verdicts are not used; put them in one file."
        return replace(other, tables=[replace(table, warnings=[*table.warnings, unused])])
    return other


def _looked_up(other: Sheet, leader: Sheet) -> Table:
    table, column = other.need("id")
    ids = names(table, column)
    if repeat := first_repeat(table, column, ids):
        fix = f"{table.name} adds columns to {leader.tables[0].name}, so it needs one row for each id."
        raise InputError(repeat.cause, place=repeat.place, fix=fix)
    rows, wanted = {key: row for row, key in enumerate(ids)}, leader.keys("id")
    for row, key in enumerate(wanted):
        if key not in rows:
            raise InputError(f'the id "{key}" is not in {table.name}.', place=leader.place(row), fix="add it there.")
    return table.take([rows[key] for key in wanted])
