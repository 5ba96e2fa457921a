"""Pairwise votes from tables and as flat records, and the words for the sides of a pair."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict

import numpy as np

from textgauge.arrays import Floats
from textgauge.data.cells import is_gap, look_alikes
from textgauge.data.names import fold
from textgauge.errors import InputError, counted
from textgauge.messages import Advice, Option
from textgauge.ratings.records import OUTCOMES, WINNER, Vote, Votes, refuse_repeats
from textgauge.ratings.tables import VOTES, VOTES_FORMAT, Rows, is_text, owner_warnings

# Each side's words. The first three are also written.
_WORDS = {
    "a": ["system_a", "left", "model_a", "a", "first", "1", "response_a", "output_a", "output_1", "system"],
    "b": ["system_b", "right", "model_b", "b", "second", "2", "response_b", "output_b", "output_2", "baseline"],
    "tie": ["tie", "draw", "equal", "same", "both", "neither", "both_good", "both_bad", "tie_(bothbad)", "="],
}
_SHARES = {word: OUTCOMES[side] for side, words in _WORDS.items() for word in words}
SIDE_WORDS = {OUTCOMES["a"]: "left", OUTCOMES["b"]: "right", OUTCOMES["tie"]: "tie"}  # by A's share
_TWICE = 'keep one, or say in a field "rater" whose each vote is.' + Advice(
    " If they are votes on different outputs, name the column that tells them apart: ",
    Option("field", "COLUMN", key="item"),
    ".",
)


def side_names(systems: Iterable[str]) -> dict[str, str]:
    """Words that none of the systems is called, since a winner may also be given by its name.

    >>> side_names(["old", "new"])["a"], side_names(["system_a", "system_b"])["a"]
    ('system_a', 'left')
    """
    taken = set(systems)
    spellings = [{side: words[at] for side, words in _WORDS.items()} for at in range(3)]
    return next((words for words in spellings if taken.isdisjoint(words.values())), spellings[0])


def read_sides(rows: Rows, role: str) -> Floats:
    """1 where a cell names response A, 0 for B, one half for a tie, and NaN where it is empty.

    A cell names a side or a system. A system may be called B, so a reading that fits the whole column goes first.
    """
    cells, a, b = (rows.names(name) for name in (role, "system_a", "system_b"))
    words = {cell: math.nan if is_gap(cell) else _SHARES.get(fold(cell.removesuffix(".0"))) for cell in set(cells)}
    # These two are as often the names of systems.
    words |= dict.fromkeys({"system", "baseline"}.intersection([*a, *b]))
    by_word = [words[cell] for cell in cells]
    by_name = [_side_by_name(*row) for row in zip(cells, a, b, by_word, strict=True)]
    if (None in by_word) != (None in by_name):
        return np.array(by_name if None in by_word else by_word, dtype=float)
    shares = []
    for row, (word, name) in enumerate(zip(by_word, by_name, strict=True)):
        if word is None and name is None:
            fix = "write left, right or tie (A and B, or 1 and 2, serve as well), or the winning system's name."
            raise rows.refuse(role, row, "names no side.", fix)
        if word is not None and name is not None and word is not name and word != name:
            cause = "is one side's word and the other's system."
            raise rows.refuse(role, row, cause, 'write the sides as "left" and "right".')
        shares.append(name if word is None else word)
    return np.array(shares, dtype=float)


def _side_by_name(cell: str, a: str, b: str, by_word: float | None) -> float | None:
    if cell and a != b and cell in (a, b):
        return OUTCOMES["a" if cell == a else "b"]
    return None if by_word in (0, 1) else by_word  # a tie and a gap have no system's name


def with_sides(rows: Rows) -> Rows:
    """A table of winners and losers, as one of two systems of which the first won. Any other stays as it is."""
    if rows.has("system_a") or not (rows.has("loser") and rows.has(WINNER)):
        return rows
    won = {rows.need(WINNER) + " side": [SIDE_WORDS[1]] * len(rows)}
    sided = rows.naming("system_a", rows.need(WINNER)).naming("system_b", rows.need("loser"))
    return sided.with_columns({**rows.tables[0].columns, **won}).naming(WINNER, *won)


def holds_votes(rows: Rows) -> bool:
    rows = with_sides(rows.under(VOTES))
    return WINNER in rows.finder.named or all(map(rows.has, ("system_a", "system_b", WINNER)))


def item_column(rows: Rows) -> str | None:
    """What says which votes are on the same item. A question that is missing or never varies yields to an id."""
    columns = rows.usual("item")
    if "item" not in rows.finder.named:
        columns = [column for column in columns if not is_text(column) or all(rows.labels(column))]
        columns.sort(key=lambda column: is_text(column) and len(set(rows.labels(column))) == 1)
    return columns[0] if columns else None


def items_of(rows: Rows) -> list[str]:
    """Votes without an item go by their file and line."""
    if column := item_column(rows):
        return rows.filled(column)
    return [f"{rows.owner or rows.name}:{number}" for number in rows.tables[0].numbers]


def read_votes(files: Sequence[Rows]) -> Votes:
    """The votes of all the tables together, checked."""
    files = [with_sides(rows.under(VOTES)) for rows in files]
    for rows in files:
        rows.need(WINNER, "Scores, unlike votes, are ranked by textgauge ratings summary.")
        for role in ("system_a", "system_b"):
            rows.need(role)
    return collect_votes(files)


def collect_votes(files: Sequence[Rows], *, anonymous: bool = True) -> Votes:
    """As `read_votes`, with the roles that the tables come with. They need not name the systems.

    With `anonymous`, a table that names no rater may hold several people's votes on one pair.
    """
    votes, blanks = Votes(), []
    for rows in files:
        votes.warnings += rows.warnings
        items = items_of(rows)
        if item_column(rows) is None:
            votes.by_line.update(items)
        for at, vote in enumerate(_votes_in(rows, items, anonymous)):
            refuse_same_system(vote, rows, at)
            if math.isnan(vote.p_a):
                blanks.append(rows.place(at))
            else:
                votes.rows.append(vote)
                votes.places.append(rows.place(at))
    if not votes.rows:
        raise InputError("no vote has a winner.", place=files[0].name, fix="check that it was saved filled in.")
    refuse_repeats(votes.rows, votes.places, _TWICE)
    if blanks:
        total = counted(len(votes.rows) + len(blanks), "vote")
        votes.warnings.append(f"{len(blanks)} of {total} left empty (first at {blanks[0]}); a gap is not a tie.")
    votes.warnings += owner_warnings(files, (row.rater for row in votes.rows))
    votes.warnings += look_alikes("system", (name for row in votes.rows for name in (row.system_a, row.system_b)))
    votes.warnings += look_alikes("rater", (row.rater for row in votes.rows))
    votes.warnings += look_alikes("criterion", (row.criterion for row in votes.rows))
    return votes


def refuse_same_system(vote: Vote, rows: Rows, row: int) -> None:
    if vote.system_a and vote.system_a == vote.system_b:
        fix = "name two different systems, or remove the row."
        raise InputError(
            f'"{vote.system_a}" is on both sides, and compared with itself.', place=rows.place(row), fix=fix
        )


def _votes_in(rows: Rows, items: list[str], anonymous: bool) -> Iterator[Vote]:
    rows.values(rows.need(WINNER), optional=rows.table.textual)  # a record without its winner is a mistake
    a, b = (rows.keys(role) if rows.has(role) else [""] * len(rows) for role in ("system_a", "system_b"))
    criteria = rows.keys("criterion", otherwise=WINNER)
    if rows.has("rater"):
        raters = rows.keys("rater")
    elif not anonymous:
        raters = [rows.owner or rows.name] * len(rows)
    else:
        raters = _slots(rows.owner or rows.name, zip(items, a, b, criteria, strict=True))
    return map(Vote, items, a, b, raters, criteria, read_sides(rows, WINNER).tolist())


def _slots(owner: str, questions: Iterable[tuple[str, ...]]) -> list[str]:
    """Where nobody is named, a second vote on one question is taken to be someone else's."""
    seen: Counter[tuple[str, ...]] = Counter()
    slots = []
    for question in questions:
        seen[question] += 1
        slots.append(owner if seen[question] == 1 else f"{owner} #{seen[question]}")
    return slots


def unnamed_raters(names: Iterable[str]) -> set[str]:
    """The raters that `_slots` made up. A store and an export keep only their names."""
    raters = set(names)
    owners = {owner for rater in raters if (owner := rater.removesuffix(" #2")) != rater and owner in raters}
    return {rater for rater in raters if rater in owners or rater.rpartition(" #")[0] in owners}


class VoteRecord(TypedDict):
    item: str
    system_a: str
    system_b: str
    rater: str
    criterion: str
    winner: str
    format: str


def vote_records(votes: Votes) -> list[VoteRecord]:
    words = side_names(system for row in votes.rows for system in (row.system_a, row.system_b))
    return [
        VoteRecord(
            item=row.item,
            system_a=row.system_a,
            system_b=row.system_b,
            rater=row.rater,
            criterion=row.criterion,
            winner=words[row.winner],
            format=VOTES_FORMAT,
        )
        for row in votes.rows
    ]
