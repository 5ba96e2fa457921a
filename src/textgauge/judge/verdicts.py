"""One judge's recorded verdicts, arranged by item, for the audit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices, ratio
from textgauge.data.joins import first_repeat
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError
from textgauge.judge.panel import family
from textgauge.judge.sheet import Sheet
from textgauge.judge.sheet_roles import SIDE_WORDS
from textgauge.rubrics.rubric import Bounds

# What a live audit did to the prompt. In a pair, it is response A that is padded, or given the high or low score.
PLAIN, PADDED, ANCHOR_HIGH, ANCHOR_LOW = VARIANTS = ("plain", "padded", "anchor_high", "anchor_low")

_TELL_APART = 'if they are repeats, number them in a "repeat" field; if separate runs, use --by or --where.'


def codes(keys: Iterable[tuple[object, ...]]) -> Indices:
    """Number the keys in order of first appearance. They cannot be sorted, since a part may be None."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def item_codes(sheet: Sheet) -> Indices:
    """An item is an id with its systems, since one question may be asked of many."""
    ids = sheet.keys("id") if sheet.has("id") else range(len(sheet))
    return codes(zip(ids, sheet.names("system_a"), sheet.names("system_b"), strict=True))


def refuse_shared_ids(sheet: Sheet) -> None:
    """Before a judge is asked, since its verdicts are matched up by item."""
    if error := first_repeat(sheet.tables[0], "id", list(map(str, item_codes(sheet).tolist()))):
        raise InputError(
            "an earlier row has this id, and the same systems.", place=error.place, fix="give each its own."
        )


def orders(sheet: Sheet) -> Floats:
    """1 where response A was shown first, 0 where B was, and NaN where that is not known."""
    first = sheet.sides("shown_first")
    for row in np.flatnonzero(first == 0.5).tolist():
        raise sheet.refuse("shown_first", row, "but one response came first.", "write A or B.")
    return first


def refuse_repeats(sheet: Sheet, *columns: Array, fix: str = _TELL_APART) -> None:
    """Two rows that agree in all of `columns` are most often two runs in one file."""
    seen: dict[tuple[object, ...], int] = {}
    for row, key in enumerate(zip(*(each.astype(str).tolist() for each in columns), strict=True)):
        if (earlier := seen.setdefault(key, row)) != row:
            cause = f"this verdict is given twice: {sheet.place(earlier)} is on the same item."
            raise InputError(cause, place=sheet.place(row), fix=fix)


def _decoded(cell: Any, place: str) -> Any:
    """A spreadsheet holds a list as JSON text."""
    try:
        return load_json(cell, place) if isinstance(cell, str) else cell
    except LimitError:
        raise
    except InputError:
        return cell


def by_order(sheet: Sheet) -> Sheet:
    """Where each row is a whole comparison, as `Preference.to_dict` gives it: a row for each of its answers."""
    table = sheet.tables[0]
    listed = [_decoded(cell, table.place(row)) for row, cell in enumerate(table.columns.get("answers", ()))]
    whole = sheet.has("winner") and not sheet.has("shown_first")
    if not (whole and listed and all(isinstance(each, list) for each in listed)):
        return sheet
    answers = [(row, answer) for row, own in enumerate(listed) for answer in own if isinstance(answer, dict)]
    if not answers:
        return sheet
    # A pair that could not be graded alone was never asked about, and still counts as unscored.
    unasked = [{"model": judge} for judge in dict.fromkeys(each.get("model") for _, each in answers)]
    answers += [(row, each) for row, own in enumerate(listed) if not own for each in unasked]

    def side(answer: dict[str, Any]) -> str | None:
        places = ("left", "right") if answer.get("shown_first") == "A" else ("right", "left")
        return {"A": places[0], "B": places[1]}.get(answer.get("winner", ""), answer.get("winner"))

    ids = sheet.keys("id") if sheet.has("id") else range(len(sheet))
    rows = sheet.take([row for row, _ in answers])
    columns = {name: cells for name, cells in rows.tables[0].columns.items() if name != "p_a"}
    columns["id"] = [ids[row] for row, _ in answers]
    columns["judge"], columns["repeat"] = ([each.get(key) for _, each in answers] for key in ("model", "repeat"))
    columns["shown_first"] = [side(each | {"winner": "A"}) for _, each in answers]
    columns["winner"] = [side(each) for _, each in answers]
    return replace(rows, tables=[replace(rows.tables[0], columns=columns), *rows.tables[1:]])


@dataclass(frozen=True)
class Verdicts:
    """An entry for each verdict. A value is A's share of the win, or the score; NaN if it is unscored."""

    sheet: Sheet
    pairwise: bool
    span: float  # of the values
    items: Indices
    values: Floats
    variants: Array
    a_first: Floats
    rounds: Indices  # 0 the first time that a prompt was asked

    @classmethod
    def of(cls, sheet: Sheet, scale: Bounds) -> "Verdicts":
        pairwise = sheet.has("winner") or sheet.has("p_a") or not sheet.has("score")
        values = sheet.points() if pairwise else sheet.numbers("score", *scale)
        variants = np.array([(name or PLAIN).lower() for name in sheet.names("variant")])
        for row in np.flatnonzero(~np.isin(variants, VARIANTS)).tolist():
            raise sheet.refuse("variant", row, "which no audit makes.", f"write one of {', '.join(VARIANTS)}.")
        items, a_first, repeats = item_codes(sheet), orders(sheet), np.nan_to_num(sheet.numbers("repeat"), nan=-1)
        refuse_repeats(sheet, items, variants, a_first, repeats)
        prompts = codes(zip(items.tolist(), variants.tolist(), a_first.astype(str).tolist(), strict=True))
        in_turn, rounds = np.lexsort((repeats, prompts)), np.empty(len(sheet), dtype=np.intp)
        rounds[in_turn] = np.arange(len(sheet)) - np.searchsorted(prompts[in_turn], prompts[in_turn])
        return cls(sheet, pairwise, 1 if pairwise else scale[1] - scale[0], items, values, variants, a_first, rounds)

    @property
    def n_items(self) -> int:
        return int(self.items.max()) + 1

    def by_item(self, values: Floats, among: Array | bool = True) -> Floats:
        """The mean of each item's values `among` some verdicts; NaN if it has none."""
        used = among & ~np.isnan(values)
        totals, counts = (np.bincount(self.items[used], each, self.n_items) for each in (values[used], None))
        return ratio(totals, counts, np.nan)

    def first_time(self, variant: str) -> Array:
        return np.asarray((self.variants == variant) & (self.rounds == 0))

    def mean(self, variant: str = PLAIN) -> Floats:
        return self.by_item(self.values, self.first_time(variant))

    def in_order(self, a_first: bool, variant: str = PLAIN) -> Floats:
        return self.by_item(self.values, self.first_time(variant) & (self.a_first == a_first))

    def human(self) -> Floats:
        return self.by_item(self.sheet.sides("human") if self.pairwise else np.full(len(self.items), np.nan))

    def longer(self) -> Floats:
        """1 where A is the longer response, -1 where B is, and else 0 or NaN."""
        return np.sign(self.by_item(self.sheet.lengths("a") - self.sheet.lengths("b")))

    def own(self, judge: str) -> Floats:
        """1 where only A is by the judge's family, -1 where only B is, and else 0 or NaN."""
        authors = [self.sheet.names(role) for role in ("system_a", "system_b")]
        kin = {name: float(family(name) == family(judge)) for name in {*authors[0], *authors[1]} if name}
        a, b = (np.array([kin[name] if name else np.nan for name in side]) for side in authors)
        return self.by_item(a - b)

    def changes(self, step: float) -> Floats:
        """For each item, the share of its repeats that are more than `step` from the first verdict."""
        plain, firsts = self.variants == PLAIN, np.full(len(self.items), np.nan)
        for order in np.unique(self.a_first.astype(str)):
            alike = plain & (self.a_first.astype(str) == order)
            firsts[alike] = self.by_item(self.values, alike & (self.rounds == 0))[self.items[alike]]
        gaps = np.abs(self.values - firsts)
        return self.by_item(np.where(np.isnan(gaps), np.nan, gaps > step + 1e-9), self.rounds > 0)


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
