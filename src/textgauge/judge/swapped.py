"""Verdicts whose two orders are rows with their systems swapped, as rows that say which response came first."""

from dataclasses import replace
from typing import Any

import numpy as np

from textgauge.judge.sheet import Sheet
from textgauge.judge.sheet_roles import SIDE_WORDS


def one_way_round(sheet: Sheet) -> Sheet:
    """Else the two orders would count as two pairs, and a judge that always picks the first as steady."""
    own = replace(sheet, tables=sheet.tables[:1])
    if not (all(map(own.has, ("id", "system_a", "system_b"))) and (own.has("winner") or own.has("p_a"))):
        return sheet
    kept, turned = _rows_by_way(sheet, own)
    if not turned:
        return sheet
    table = own.tables[0]
    columns = {name: list(cells) for name, cells in table.columns.items()}

    def put(role: str, rows: list[int], cells: list[Any]) -> None:
        column = columns.setdefault(own.need(role)[1] if own.has(role) else role, [None] * len(table))
        for row in rows:
            column[row] = cells[row]

    for a, b in ((f"{role}_a", f"{role}_b") for role in ("system", "response", "length")):
        if own.has(a) and own.has(b):
            put(a, turned, own.cells(b))
            put(b, turned, own.cells(a))
    has_chances = own.has("p_a") and "winner" not in own.named
    if has_chances:
        put("p_a", turned, (1 - own.points()).tolist())
    for role in filter(own.has, ("human",) if has_chances else ("human", "winner")):
        put(role, turned, list(map(SIDE_WORDS.get, (1 - own.sides(role)).tolist())))
    first = np.nan_to_num(own.sides("shown_first"), nan=1)
    first[turned] = 1 - first[turned]
    put("shown_first", kept + turned, list(map(SIDE_WORDS.get, first.tolist())))
    return replace(sheet, tables=[replace(table, columns=columns), *sheet.tables[1:]])


def _rows_by_way(sheet: Sheet, own: Sheet) -> tuple[list[int], list[int]]:
    """Of the pairs that stand both ways round, the rows to leave and the rows to turn."""
    rows: dict[tuple[str | None, ...], list[int]] = {}
    for row, key in enumerate(zip(*map(own.names, ("id", "system_a", "system_b")), strict=True)):
        rows.setdefault(key, []).append(row)
    # A file that is joined by id has its labels and lengths one way round, and that way has to stay.
    others = replace(sheet, tables=sheet.tables[1:], named={})
    fixed = others.names("system_a") if others.tables else [None] * len(sheet)
    first, both_orders = own.sides("shown_first").astype(str).tolist(), own.names("consistent")
    kept, turned = [], []
    for (item, a, b), these in rows.items():
        those = rows.get((item, b, a))
        if not (item and a and b and those and these[0] < those[0]):
            continue
        # Where each way round was itself judged in both orders, the two are whole verdicts.
        if len({first[row] for row in these + those}) == 1 and not any(both_orders[row] for row in these + those):
            kept += those if fixed[these[0]] == b else these
            turned += these if fixed[these[0]] == b else those
    return kept, turned
