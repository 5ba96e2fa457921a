"""Which system of a pair is A: votes in a form that neither the systems' names nor the order of rows decides."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.errors import counted
from textgauge.ratings.records import Rating, Ratings, Vote, Votes, numbered
from textgauge.ratings.votes import unnamed_raters
from textgauge.stats.content_order import content_order

_EVEN = 0.1  # sides are even if each has within this much of half of the decided votes


def joint_share(one: Floats, other: Floats) -> Floats:
    """A's share of the win from the two orders of a pair. Picks that differ are a tie; probabilities are averaged."""
    are_picks = np.isin(one, (0, 0.5, 1)) & np.isin(other, (0, 0.5, 1))
    return np.where(are_picks & (one != other), 0.5, (one + other) / 2)


def one_vote_each(votes: Votes) -> Votes:
    """A rater who saw a pair both ways round has one vote on it, as a judge has."""
    unnamed = unnamed_raters(vote.rater for vote in votes.rows)
    row_of = {vote[:-1]: row for row, vote in enumerate(votes.rows)}
    twins = {
        row: twin
        for row, (item, a, b, rater, criterion, _) in enumerate(votes.rows)
        if (twin := row_of.get((item, b, a, rater, criterion), row)) > row and rater not in unnamed
    }
    if not twins:
        return votes
    shares = np.array([vote.p_a for vote in votes.rows])
    shares[list(twins)] = joint_share(shares[list(twins)], 1 - shares[list(twins.values())])
    kept = sorted(set(range(len(shares))).difference(twins.values()))
    note = (
        f"one rater saw the same pair both ways round in {counted(len(twins), 'case')}. "
        "Each is one vote, and a tie if the two orders disagree."
    )
    return replace(
        votes,
        rows=[votes.rows[row]._replace(p_a=float(shares[row])) for row in kept],
        places=[votes.places[row] for row in kept],
        warnings=[*votes.warnings, note],
    )


def systems_of(votes: Sequence[Vote]) -> set[str]:
    return {name for vote in votes for name in (vote.system_a, vote.system_b)}


def numbered_by_content(votes: Sequence[Vote]) -> tuple[list[str], Indices, Indices, Indices]:
    """The systems' names, and for each vote the numbers of system A, of system B and of its item."""
    names, systems = numbered([*(vote.system_a for vote in votes), *(vote.system_b for vote in votes)])
    shares, items = np.array([vote.p_a for vote in votes]), numbered(vote.item for vote in votes)[1]
    # A row for each side of each vote.
    shared, own = [np.tile(items, 2), systems], [np.tile(np.arange(len(votes)), 2)]
    items, ordered = content_order(np.concatenate([shares, 1 - shares]), shared, own)
    name_of = dict(zip(ordered.tolist(), systems.tolist(), strict=True))
    a, b = ordered.reshape(2, -1)
    return [names[name_of[code]] for code in range(len(names))], a, b, items[: len(votes)]


def baseline_of(votes: Sequence[Vote]) -> str | None:
    """Of three systems or more, the one that is in every pair."""
    pairs = {frozenset(vote[1:3]) for vote in votes}
    return min(frozenset.intersection(*pairs), default=None) if len(pairs) > 1 else None


def standing_order(votes: Sequence[Vote]) -> dict[str, int]:
    """Each system's place: by its win rate, the highest first, but with a baseline last."""
    votes = [vote._replace(p_a=0.5) if math.isnan(vote.p_a) else vote for vote in votes]
    names, a, b, _ = numbered_by_content(votes)
    sides, shares = np.concatenate([a, b]), np.array([vote.p_a for vote in votes])
    rates = (np.bincount(sides, np.concatenate([shares, 1 - shares])) / np.bincount(sides)).round(9)
    baseline = baseline_of(votes)
    order = sorted(range(len(names)), key=lambda code: (names[code] == baseline, -rates[code]))
    return {names[code]: place for place, code in enumerate(order)}


def has_fair_sides(votes: Sequence[Vote]) -> bool:
    """Whether each pair stands only one way round, and A wins about as often as B, as when sides are drawn by lot.

    Such sides are the order in which everyone saw the responses, and published figures take them as they are.
    """
    shown = {vote[:3] for vote in votes}
    if any((item, b, a) in shown for item, a, b in shown):
        return False
    wins = Counter(vote.winner for vote in votes)
    return abs(wins["a"] - wins["b"]) <= 2 * _EVEN * (wins["a"] + wins["b"])


def as_ratings(votes: Votes) -> Ratings:
    """Each vote as a label for its pair, so that agreement can be measured.

    Between two systems, the label names the system. Among more it names a side, if the sides are fair. Otherwise
    whoever made the table chose them, and they must have no say in what chance would give.
    """
    has_several = len(systems_of(votes.rows)) > 2
    keeps_sides = has_several and has_fair_sides(votes.rows)
    unnamed, votes = unnamed_raters(vote.rater for vote in votes.rows), one_vote_each(votes)
    ratings = Ratings(places=votes.places, warnings=list(votes.warnings), anonymous=bool(unnamed))
    ratings.without_sides = has_several and not keeps_sides
    shown = Counter(vote[1:3] for vote in votes.rows)
    seen: Counter[tuple[str, ...]] = Counter()
    for given in votes.rows:
        ways = [given] if keeps_sides else [given, given.turned()]
        vote = max(ways, key=lambda way: (shown[way[1:3]], way.system_b))
        pair, rater = f"{vote.system_a} | {vote.system_b}", vote.rater
        if rater in unnamed:
            seen[vote.item, pair, vote.criterion] += 1
            rater = f"vote {seen[vote.item, pair, vote.criterion]}"
        ratings.rows.append(Rating(vote.item, pair, rater, vote.criterion, vote.winner))
    return ratings
