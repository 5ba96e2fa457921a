"""Recorded verdicts: the two orders of a pair as one vote, and for the audit every verdict by its item."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError
from textgauge.grouping import positions_of
from textgauge.judge.panel import family
from textgauge.messages import Advice, Option
from textgauge.ratings.records import WINNER, Vote
from textgauge.ratings.sides import joint_share, standing_order, systems_of
from textgauge.ratings.tables import Rows
from textgauge.ratings.votes import SIDE_WORDS, read_sides, refuse_same_system
from textgauge.rubrics.rubric import Bounds

# What a live audit did to the prompt. In a pair, it is response A that is padded, or given the high or low score.
PLAIN, PADDED, ANCHOR_HIGH, ANCHOR_LOW = VARIANTS = ("plain", "padded", "anchor_high", "anchor_low")

_TELL_APART = (
    'if they are repeats, number them in a "repeat" field'
    + Advice("; if separate runs, use ", Option("by"), " or ", Option("where"))
    + "."
)


def _codes(keys: Iterable[tuple[object, ...]]) -> Indices:
    """Number the keys in order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.intp)


def _ids(rows: Rows) -> Sequence[str | int]:
    return rows.keys("item") if rows.has("item") else range(len(rows))


def _item_codes(rows: Rows) -> Indices:
    """An item is an id with its systems, since one question may be asked of many."""
    return _codes(zip(_ids(rows), rows.names("system_a"), rows.names("system_b"), strict=True))


def _first_repeat(*columns: Array) -> tuple[int, int] | None:
    """An earlier and a later row that agree in all of `columns`."""
    seen: dict[tuple[object, ...], int] = {}
    for row, key in enumerate(zip(*(column.astype(str).tolist() for column in columns), strict=True)):
        if (earlier := seen.setdefault(key, row)) != row:
            return earlier, row
    return None


def refuse_shared_ids(rows: Rows) -> None:
    """Before a judge is asked, since its verdicts are matched up by item."""
    if repeat := _first_repeat(_item_codes(rows)):
        cause = "an earlier row has this id, and the same systems."
        raise InputError(cause, place=rows.place(repeat[1]), fix="give each its own.")


def _refuse_repeats(rows: Rows, *columns: Array) -> None:
    """They are most often two runs in one file."""
    if repeat := _first_repeat(*columns):
        cause = f"this verdict is given twice: {rows.place(repeat[0])} is on the same item."
        raise InputError(cause, place=rows.place(repeat[1]), fix=_TELL_APART)


def _orders(rows: Rows) -> Floats:
    """1 where response A was shown first, 0 where B was, and NaN where that is not known."""
    first = read_sides(rows, "shown_first")
    if ties := np.flatnonzero(first == 0.5).tolist():
        raise rows.refuse("shown_first", ties[0], "cannot be: one response came first.", "write A or B.")
    return first


def _has_chances(rows: Rows) -> bool:
    return rows.has("p_a") and not rows.finder.named.get(WINNER)


def _points(rows: Rows) -> Floats:
    """Each verdict as response A's share of the win."""
    if _has_chances(rows):
        return rows.numbers("p_a", 0, 1)
    rows.need(WINNER)
    return read_sides(rows, WINNER)


def lengths(rows: Rows, side: str) -> Floats:
    """In characters, where the texts are given rather than their lengths."""
    if rows.has(f"length_{side}"):
        return rows.numbers(f"length_{side}", 0)
    return np.array([len(text) if isinstance(text, str) else np.nan for text in rows.cells(f"response_{side}")])


def unaltered(rows: Rows) -> Rows:
    """Without the verdicts on prompts that an audit changed."""
    altered = set(VARIANTS) - {PLAIN}
    return rows.take([row for row, name in enumerate(rows.names("variant")) if name.lower() not in altered])


class JudgedPairs(NamedTuple):
    votes: list[Vote]
    rows: Indices  # one that stands for each vote
    inconsistent: Mask  # whether its two orders disagreed


def judged_pairs(rows: Rows, items: Sequence[str], judge: str, systems: tuple[str, str] = ("", "")) -> JudgedPairs:
    """A vote for each verdict, its two orders taken together. `systems` stand in where the rows name none."""
    points, first = _points(rows), _orders(rows)
    criteria = rows.keys("criterion", WINNER)
    keys = _codes(zip(_item_codes(rows).tolist(), criteria, rows.names("repeat"), rows.names("rater"), strict=True))
    _refuse_repeats(rows, keys, first)
    if unordered := np.flatnonzero(np.isnan(first) & (np.bincount(keys)[keys] > 1)).tolist():
        cause = "this verdict does not say which response was shown first, and another on the same item does."
        raise InputError(cause, place=rows.place(unordered[0]), fix='fill in "shown_first".')
    firsts, lasts = (np.unique(order, return_index=True)[1] for order in (keys, keys[::-1]))
    one, other = points[firsts], points[::-1][lasts]
    inconsistent = (np.sign(one - 0.5) != np.sign(other - 0.5)) & ~np.isnan(one + other)
    inconsistent |= np.array(rows.names("consistent"))[firsts] == "false"
    shares = np.where(inconsistent, joint_share(one, other), (one + other) / 2)
    a, b = rows.keys("system_a", systems[0]), rows.keys("system_b", systems[1])
    votes = []
    for row, share in zip(firsts.tolist(), shares.tolist(), strict=True):
        votes.append(Vote(items[row], a[row], b[row], judge, criteria[row], share))
        refuse_same_system(votes[-1], rows, row)
    return JudgedPairs(votes, firsts, inconsistent)


def one_way_round(rows: Rows) -> Rows:
    """Two rows with their systems swapped, as rows that say which response came first.

    Else the two orders would count as two pairs, and a judge that always picks the first as steady.
    """
    own = replace(rows, tables=rows.tables[:1]).with_own_fields()
    if not (all(map(own.has, ("item", "system_a", "system_b"))) and (own.has(WINNER) or own.has("p_a"))):
        return rows
    kept, turned = _rows_by_way(rows, own)
    if not turned:
        return rows
    columns = {name: list(cells) for name, cells in own.table.columns.items()}

    def put(role: str, chosen: list[int], cells: Sequence[Any]) -> None:
        column = columns.setdefault(own.column(role) or role, [None] * len(own))
        for row in chosen:
            column[row] = cells[row]

    for a, b in ((f"{role}_a", f"{role}_b") for role in ("system", "response", "length")):
        if own.has(a) and own.has(b):
            put(a, turned, own.cells(b))
            put(b, turned, own.cells(a))
    if has_chances := _has_chances(own):
        put("p_a", turned, (1 - _points(own)).tolist())
    for role in filter(own.has, ("human",) if has_chances else ("human", WINNER)):
        put(role, turned, list(map(SIDE_WORDS.get, (1 - read_sides(own, role)).tolist())))
    first = np.nan_to_num(read_sides(own, "shown_first"), nan=1)
    first[turned] = 1 - first[turned]
    put("shown_first", kept + turned, list(map(SIDE_WORDS.get, first.tolist())))
    return rows.with_columns(columns)


def _places(rows: Rows) -> dict[str, int]:
    """The system with the earlier place is A. Two systems stand as the first row has them."""
    names = zip(*map(rows.names, ("item", "system_a", "system_b")), _points(rows).tolist(), strict=True)
    votes = [Vote(item, a, b, "", WINNER, share) for item, a, b, share in names if a and b]
    if len(systems_of(votes)) > 2:
        return standing_order(votes)
    return {name: place for vote in votes[:1] for place, name in enumerate(vote[1:3])}


def _rows_by_way(rows: Rows, own: Rows) -> tuple[list[int], list[int]]:
    """Of the pairs that stand both ways round, the rows to leave and the rows to turn."""
    ways = positions_of(zip(*map(own.names, ("item", "system_a", "system_b")), strict=True))
    # A file that is joined by id has its labels and lengths one way round, and that way has to stay.
    others = replace(rows, tables=rows.tables[1:])
    fixed = others.with_own_fields().names("system_a") if others.tables else [""] * len(rows)
    first, both_orders = read_sides(own, "shown_first").astype(str).tolist(), own.names("consistent")
    kept, turned = [], []
    is_both_ways = any(a != b and (item, b, a) in ways for item, a, b in ways)
    places = _places(own) if is_both_ways else {}
    for (item, a, b), these in ways.items():
        those = ways.get((item, b, a))
        if not (item and a and b and those and places.get(a, 0) < places.get(b, 0)):
            continue
        # Where each way round was itself judged in both orders, the two are whole verdicts.
        if len({first[row] for row in these + those}) == 1 and not any(both_orders[row] for row in these + those):
            kept += those if fixed[these[0]] == b else these
            turned += these if fixed[these[0]] == b else those
    return kept, turned


def _decoded(cell: Any, place: str) -> Any:
    """A spreadsheet holds a list as JSON text."""
    try:
        return load_json(cell, place) if isinstance(cell, str) else cell
    except LimitError:
        raise
    except InputError:
        return cell


def by_order(rows: Rows) -> Rows:
    """Where each row is a whole comparison, as `Preference.to_dict` gives it: a row for each of its answers."""
    listed = [_decoded(cell, rows.place(row)) for row, cell in enumerate(rows.tables[0].columns.get("answers", ()))]
    whole = rows.has(WINNER) and not rows.has("shown_first")
    if not (whole and listed and all(isinstance(own, list) for own in listed)):
        return rows
    answers = [(row, answer) for row, own in enumerate(listed) for answer in own if isinstance(answer, dict)]
    if not answers:
        return rows
    # A pair that could not be graded alone was never asked about, and still counts as unscored.
    unasked = [{"model": judge} for judge in dict.fromkeys(answer.get("model") for _, answer in answers)]
    answers += [(row, answer) for row, own in enumerate(listed) if not own for answer in unasked]

    def side(first: object, winner: Any) -> str | None:
        """The judge calls the response that it saw first A."""
        places = ("left", "right") if first == "A" else ("right", "left")
        return {"A": places[0], "B": places[1]}.get(winner, winner)

    ids, spread = _ids(rows), rows.take([row for row, _ in answers])
    columns = {name: cells for name, cells in spread.tables[0].columns.items() if name != "p_a"}
    columns["id"] = [ids[row] for row, _ in answers]
    columns["judge"], columns["repeat"] = ([answer.get(key) for _, answer in answers] for key in ("model", "repeat"))
    columns["shown_first"] = [side(answer.get("shown_first"), "A") for _, answer in answers]
    columns["winner"] = [side(answer.get("shown_first"), answer.get("winner")) for _, answer in answers]
    return spread.with_columns(columns).naming("item", "id")


@dataclass(frozen=True)
class Verdicts:
    """An entry for each verdict. A value is A's share of the win, or the score; NaN if it is unscored."""

    rows: Rows
    pairwise: bool
    span: float  # of the values
    items: Indices
    values: Floats
    variants: Array
    a_first: Floats
    rounds: Indices  # 0 the first time that a prompt was asked

    @classmethod
    def of(cls, rows: Rows, scale: Bounds) -> "Verdicts":
        pairwise = rows.has(WINNER) or rows.has("p_a") or not rows.has("score")
        values = _points(rows) if pairwise else rows.numbers("score", *scale)
        variants = np.array([(name or PLAIN).lower() for name in rows.names("variant")])
        if unknown := np.flatnonzero(~np.isin(variants, VARIANTS)).tolist():
            raise rows.refuse("variant", unknown[0], "no audit makes.", f"write one of {', '.join(VARIANTS)}.")
        items, a_first, repeats = _item_codes(rows), _orders(rows), np.nan_to_num(rows.numbers("repeat"), nan=-1)
        _refuse_repeats(rows, items, variants, a_first, repeats)
        prompts = _codes(zip(items.tolist(), variants.tolist(), a_first.astype(str).tolist(), strict=True))
        in_turn, rounds = np.lexsort((repeats, prompts)), np.empty(len(rows), dtype=np.intp)
        rounds[in_turn] = np.arange(len(rows)) - np.searchsorted(prompts[in_turn], prompts[in_turn])
        return cls(rows, pairwise, 1 if pairwise else scale[1] - scale[0], items, values, variants, a_first, rounds)

    @property
    def n_items(self) -> int:
        return int(self.items.max()) + 1

    def by_item(self, values: Floats, among: Array | bool = True) -> Floats:
        """The mean of each item's values `among` some verdicts; NaN if it has none."""
        used = among & ~np.isnan(values)
        totals, counts = (np.bincount(self.items[used], weights, self.n_items) for weights in (values[used], None))
        return ratio(totals, counts, np.nan)

    def first_time(self, variant: str) -> Array:
        return np.asarray((self.variants == variant) & (self.rounds == 0))

    def mean(self, variant: str = PLAIN) -> Floats:
        return self.by_item(self.values, self.first_time(variant))

    def in_order(self, a_first: bool, variant: str = PLAIN) -> Floats:
        return self.by_item(self.values, self.first_time(variant) & (self.a_first == a_first))

    def human(self) -> Floats:
        return self.by_item(read_sides(self.rows, "human") if self.pairwise else np.full(len(self.items), np.nan))

    def longer(self) -> Floats:
        """1 where A is the longer response, -1 where B is, and else 0 or NaN."""
        return np.sign(self.by_item(lengths(self.rows, "a") - lengths(self.rows, "b")))

    def own(self, judge: str) -> Floats:
        """1 where only A is by the judge's family, -1 where only B is, and else 0 or NaN."""
        authors = [self.rows.names(role) for role in ("system_a", "system_b")]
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
