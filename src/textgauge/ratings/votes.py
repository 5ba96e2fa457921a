"""Pairwise votes from tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from textgauge.data.cells import look_alikes
from textgauge.data.columns import column_named, has_column
from textgauge.data.names import fold
from textgauge.data.table import Table
from textgauge.errors import InputError, counted
from textgauge.ratings.reading import is_gap
from textgauge.ratings.records import WINNER, Rating, Ratings, Vote, Votes, refuse_repeats
from textgauge.ratings.tables import ITEMS_OF_VOTES, Layout, as_name, file_owners, names, owner_warnings

_SIDES = {
    word: side
    for side, words in {
        "a": "a left first 1 system_a model_a response_a",
        "b": "b right second 2 system_b model_b response_b",
        "tie": "tie draw equal same both neither both_good both_bad tie_(bothbad) =",
    }.items()
    for word in words.split()
}
_OTHER_SIDE = {"a": "b", "b": "a", "tie": "tie"}
_TWICE = "keep one. If they are votes on different outputs, name the column that tells them apart: --field item=COLUMN."


def holds_votes(table: Table, layout: Layout) -> bool:
    has_sides = has_column(table, "loser") or (layout.find(table, "system_a") and layout.find(table, "system_b"))
    return WINNER in layout.named or bool(has_sides and layout.find(table, WINNER))


def read_votes(tables: Sequence[Table], layout: Layout | None = None) -> Votes:
    votes, blanks, layout = Votes(), [], layout or Layout()
    owners = {table.name: table.name for table in tables} | file_owners(tables)
    for table in tables:
        votes.warnings += table.warnings
        owner = owners[table.name]
        if item := layout.find(table, "item", ITEMS_OF_VOTES):
            items = names(table, item)
        else:
            source = owner if list(owners.values()).count(owner) == 1 else table.name
            items = [f"{source}:{number}" for number in table.numbers]
            votes.by_line.update(items)
        for at, vote in enumerate(_votes_in(table, layout, owner, items)):
            if vote.system_a == vote.system_b:
                fix = "remove the row: it says nothing about a ranking."
                raise InputError(f'"{vote.system_a}" is compared with itself.', place=table.place(at), fix=fix)
            if vote.winner:
                votes.rows.append(vote)
                votes.places.append(table.place(at))
            else:
                blanks.append(table.place(at))
    if not votes.rows:
        raise InputError("no vote has a winner.", place=tables[0].name, fix="check that it was saved filled in.")
    refuse_repeats(votes.rows, votes.places, _TWICE)
    if blanks:
        total = counted(len(votes.rows) + len(blanks), "vote")
        votes.warnings.append(f"{len(blanks)} of {total} left empty (first at {blanks[0]}); a gap is not a tie.")
    votes.warnings += owner_warnings(owners, (row.rater for row in votes.rows))
    votes.warnings += look_alikes("system", (name for row in votes.rows for name in (row.system_a, row.system_b)))
    votes.warnings += look_alikes("rater", (row.rater for row in votes.rows))
    votes.warnings += look_alikes("criterion", (row.criterion for row in votes.rows))
    return votes


def _votes_in(table: Table, layout: Layout, owner: str, items: list[str]) -> Iterator[Vote]:
    winner = layout.need(table, WINNER, "Scores, unlike votes, are ranked by textgauge ratings summary.")
    if has_column(table, "loser") and not layout.find(table, "system_a"):
        a, b = names(table, winner), names(table, column_named(table, "loser", "the loser"))
        winners = ["a"] * len(table)
    else:
        a, b = (names(table, layout.need(table, role)) for role in ("system_a", "system_b"))
        winners = _winners(table, winner, a, b)
    rater = layout.find(table, "rater")
    criteria = names(table, layout.find(table, "criterion"), otherwise=WINNER)
    raters = names(table, rater) if rater else _slots(owner, list(zip(items, a, b, criteria, strict=True)))
    return map(Vote, items, a, b, raters, criteria, winners)


def _slots(owner: str, questions: list[tuple[str, ...]]) -> list[str]:
    """Where nobody is named, a second vote on one question is taken to be someone else's."""
    seen: Counter[tuple[str, ...]] = Counter()
    slots = []
    for question in questions:
        seen[question] += 1
        slots.append(owner if seen[question] == 1 else f"{owner} #{seen[question]}")
    return slots


def _winners(table: Table, column: str, a: list[str], b: list[str]) -> list[str]:
    """Each winner's side, or "" for a gap. A table names either sides or systems, and a system may be called B."""
    cells = list(map(as_name, table.cells(column, optional=table.textual)))
    words = {cell: "" if not cell or is_gap(cell) else _SIDES.get(fold(cell)) for cell in set(cells)}
    by_side = [words[cell] for cell in cells]
    by_name = [
        "a" if cell == first else "b" if cell == second else None if side in ("a", "b") else side
        for cell, first, second, side in zip(cells, a, b, by_side, strict=True)
    ]
    if None not in by_side and None not in by_name and by_side != by_name:
        at = next(at for at, sides in enumerate(zip(by_side, by_name, strict=True)) if sides[0] != sides[1])
        cause = f'the winner "{cells[at]}" could be a side or the system of that name, which is on the other side.'
        raise InputError(cause, place=table.place(at), fix='write the winners as "left" and "right".')
    sides = min(by_side, by_name, key=lambda reading: reading.count(None))
    if None in sides:
        at = sides.index(None)
        fix = "write a, b or tie (or left and right), or else the winning system's name, the same way on every row."
        cause = f'the winner "{cells[at]}" is not clear between "{a[at]}" and "{b[at]}".'
        raise InputError(cause, place=table.place(at), fix=fix)
    return [side or "" for side in sides]


def as_ratings(votes: Votes) -> Ratings:
    """Each vote as a label for its pair, so that agreement can be measured.

    A pair that was shown both ways round is turned to the more usual way. A rater who saw both ways keeps that vote.
    """
    shown = Counter(vote[:3] for vote in votes.rows)
    cast = {vote[:-1] for vote in votes.rows}
    ratings, left_out = Ratings(warnings=list(votes.warnings)), 0
    for (item, a, b, rater, criterion, winner), place in zip(votes.rows, votes.places, strict=True):
        if (shown[item, b, a], a) > (shown[item, a, b], b):
            if (item, b, a, rater, criterion) in cast:
                left_out += 1
                continue
            a, b, winner = b, a, _OTHER_SIDE[winner]
        ratings.rows.append(Rating(item, f"{a} | {b}", rater, criterion, winner))
        ratings.places.append(place)
    if left_out:
        ratings.warnings.append(
            f"{counted(left_out, 'vote')} left out of agreement: the same rater also saw that pair the other way round."
        )
    return ratings


_SPELLINGS = [
    {"a": "system_a", "tie": "tie", "b": "system_b"},  # not a and b, which a system may well be called
    *({"a": a, "tie": "draw", "b": b} for a, b in [("left", "right"), ("model_a", "model_b")]),
]


def side_names(systems: Iterable[str]) -> dict[str, str]:
    """Words that none of the systems is called, since a winner may also be given by its name.

    >>> side_names(["old", "new"])["a"], side_names(["system_a", "system_b"])["a"]
    ('system_a', 'left')
    """
    taken = set(systems)
    return next((words for words in _SPELLINGS if taken.isdisjoint(words.values())), _SPELLINGS[0])
