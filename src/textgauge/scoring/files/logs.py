"""The checks that pairing other tools' logs calls for."""

from collections.abc import Sequence
from dataclasses import replace

from textgauge.data.cells import as_keys
from textgauge.data.columns import Finder
from textgauge.data.names import key_rank
from textgauge.data.table import ABSENT, Table
from textgauge.errors import InputError, counted
from textgauge.messages import Advice, Message, Option


def refuse_pairing_by_position(tables: Sequence[Table], finder: Finder) -> None:
    """A log in no particular order pairs only by its ids."""
    unordered = next((table for table in tables if table.log and not table.log.is_ordered), None)
    if not unordered:
        return
    for table in tables:
        if not finder.find(table, "id") and all(key_rank(column) is None for column in table.columns):
            cause = f"{unordered.name} is in no particular order, and this file has no ids to pair it by."
            fix = f'give each row an "id" as that file has them, such as "{unordered.columns["id"][0]}".'
            advice = Advice(" Or name its column of ids with ", Option("field", "COLUMN", key="id"), ".")
            raise InputError(cause, place=table.name, fix=fix + advice)


def refuse_other_examples(tables: Sequence[Table]) -> None:
    """Of tables that are lined up: ids that only count the examples also pair those of two different tasks."""
    marked = [(x, x.columns[name]) for x in tables if x.log and (name := x.log.fingerprint) and name in x.columns]
    for table, marks in marked[1:]:
        first, ours = marked[0]
        pairs = enumerate(zip(ours, marks, strict=True))
        if rows := [row for row, pair in pairs if pair[0] != pair[1] and ABSENT not in pair]:
            assert table.log is not None
            cause = Message(
                "by its id this pairs with ",
                first.place(rows[0]),
                f", but their {table.log.fingerprint} differs, as in {len(rows)} of {counted(len(table), 'example')}.",
            )
            fix = "compare runs of one task, on one version of its data."
            raise InputError(cause, place=table.place(rows[0]), fix=fix)


def only_answered(references: Table, output: Table, finder: Finder) -> Table:
    """References for a whole data set, cut down to the examples that a system has, as COCO's own scorer does."""
    column = finder.column(output, "id") or next((x for x in output.columns if x in references.columns), None)
    if not (references.log and references.log.covers_more and column):
        return references
    answered = set(as_keys(output.cells(column)))
    rows = [row for row, key in enumerate(as_keys(references.cells("id"))) if key in answered]
    if len(rows) in (0, len(references)):
        return references
    warning = f"{output.name} has {len(rows)} of the {len(references)} examples of {references.name}; only those count."
    return replace(references.take(rows), warnings=[*references.warnings, warning])
