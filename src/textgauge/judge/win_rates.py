"""Win rates, raw and at equal length, and a ranking, from verdicts on pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Indices, Mask
from textgauge.data.columns import Finder
from textgauge.errors import warn
from textgauge.judge.tables import groups, rows_of
from textgauge.judge.to_json import to_json
from textgauge.judge.verdicts import (
    judged_pairs,
    lengths,
    one_way_round,
    unaltered,
)
from textgauge.messages import Option
from textgauge.ratings.ranking import CriterionRanking, Tally
from textgauge.ratings.records import Vote, numbered
from textgauge.ratings.tables import VOTES, Rows
from textgauge.ratings.votes import items_of
from textgauge.stats.estimate import Estimate, StudentMean
from textgauge.stats.intervals import check_level
from textgauge.stats.length_control import controlled_win_rate
from textgauge.stats.resampling import DEFAULT_SEED, Units

_LEAST_FOR_LENGTH = 20


@dataclass(frozen=True)
class Matchup:
    """`system` against `opponent`. A tie is half a win."""

    system: str
    opponent: str
    n: int
    n_scored: int
    wins: int
    ties: int
    losses: int
    inconsistent: int  # the pairs on which the two orders disagreed
    win_rate: Estimate
    standard_error: float | None
    length_controlled: Estimate


@dataclass(frozen=True)
class Standing:
    name: str
    rank: int | None
    rank_interval: tuple[int, int] | None
    strength: Estimate  # Bradley and Terry's; they sum to 1
    win_rate: Estimate  # against the opponents that it met


@dataclass(frozen=True)
class WinRates:
    group: Mapping[str, str]  # which judge, and which slice
    n: int
    n_scored: int
    level: float
    matchups: Sequence[Matchup]
    ranking: Sequence[Standing]  # the strongest first; empty with two systems
    warnings: Sequence[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(to_json(self, self.level))

    def __repr__(self) -> str:
        lines = (
            f"{pair.system} against {pair.opponent}: {pair.win_rate}, at equal length {pair.length_controlled}"
            for pair in self.matchups
        )
        return "\n  ".join([" ".join([*self.group.values(), f"{self.n_scored} of {self.n} scored"]), *lines])


def win_rates(verdicts: Any, *, level: float = 0.95, seed: int = DEFAULT_SEED) -> list[WinRates]:
    """From what `Judge.compare_all` returns, or from rows with `winner` (A, B or tie) or `p_a`, A's chance to win.

    Rows may add `id`, `system_a`, `system_b`, `length_a`, `length_b`, `difficulty`, `shown_first` and `judge`.
    Each judge gets a result.

    >>> win_rates([{"winner": "A"}, {"winner": "tie"}])[0].matchups[0].win_rate.value
    0.75
    """
    results = win_rates_of(rows_of(verdicts, "verdicts"), (), None, level, seed)
    warn(message for result in results for message in result.warnings)
    return results


def win_rates_of(rows: Rows, by: Sequence[str], cluster: str | None, level: float, seed: int) -> list[WinRates]:
    if len(set(rows.names("criterion"))) > 1:
        by = [*by, rows.need("criterion")]
    return [_win_rates(group, own, cluster, check_level(level), seed) for group, own in groups(rows, by)]


def _clusters(rows: Rows, cluster: str | None) -> list[str]:
    """By default the items, as `ratings rank` finds them."""
    if cluster:
        return rows.filled(cluster, Option("cluster"))
    named = {"item": columns} if (columns := rows.finder.named.get("item")) else {}
    return items_of(replace(rows, tables=rows.tables if named else rows.tables[:1], finder=Finder(VOTES, named)))


def _has_anonymous_voters(rows: Rows) -> bool:
    """Whether a pair recurs in a plain table of votes. Each row is then someone's vote, as in `ratings rank`."""
    if rows.format or any(map(rows.has, ("rater", "judge", "repeat", "shown_first", "p_a"))):
        return False
    return len(set(zip(*map(rows.names, ("item", "system_a", "system_b")), strict=True))) < len(rows)


def _win_rates(group: Mapping[str, str], rows: Rows, cluster: str | None, level: float, seed: int) -> WinRates:
    rows = unaltered(rows)
    clusters = _clusters(rows, cluster)
    rows = rows.naming("item") if _has_anonymous_voters(rows) else one_way_round(rows)
    pairs = judged_pairs(rows, clusters, "", ("A", "baseline" if rows.has("system_a") else "B"))
    extra_length = (lengths(rows, "a") - lengths(rows, "b"))[pairs.rows]
    difficulty = rows.numbers("difficulty")[pairs.rows]
    meetings: dict[frozenset[str], list[int]] = {}
    for at, vote in enumerate(pairs.votes):
        meetings.setdefault(frozenset((vote.system_a, vote.system_b)), []).append(at)
    matchups = [
        _matchup([pairs.votes[at] for at in own], pairs.inconsistent[own], extra_length[own], difficulty[own])
        for own in meetings.values()
    ]
    scored = [vote for vote in pairs.votes if not math.isnan(vote.p_a)]
    ranking, warnings = _ranking(scored, level, seed)
    if len(scored) < len(pairs.votes):
        warnings.insert(0, f"{len(scored)} of {len(pairs.votes)} scored; the rest are in no win rate.")
    about = f"{', '.join(group.values())}: " if group else ""
    return WinRates(group, len(pairs.votes), len(scored), level, matchups, ranking, [about + text for text in warnings])


def _ranking(votes: list[Vote], level: float, seed: int) -> tuple[list[Standing], list[str]]:
    if len({name for vote in votes for name in (vote.system_a, vote.system_b)}) < 3:
        return [], []
    ranking = CriterionRanking(votes, seed)
    ranks = ranking.rank_intervals(level)
    standings = [
        Standing(system.name, system.rank, ranks[system.name], system.strength, system.tally.win_rate)
        for system in ranking.systems
    ]
    return standings, ranking.warnings


def _matchup(votes: list[Vote], inconsistent: Mask, extra_length: Floats, difficulty: Floats) -> Matchup:
    """`extra_length` is that of each vote's response A."""
    system, opponent = votes[0].system_a, votes[0].system_b
    shares, is_a = np.array([vote.p_a for vote in votes]), np.array([vote.system_a == system for vote in votes])
    scored = ~np.isnan(shares)
    points, clusters = np.where(is_a, shares, 1 - shares)[scored], numbered(vote.item for vote in votes)[1][scored]
    tally, extra = Tally.of(points, clusters), np.where(is_a, extra_length, -extra_length)[scored]
    counts = len(votes), len(points), tally.wins, tally.ties, tally.losses, int(inconsistent[scored].sum())
    error = StudentMean.of(points, clusters).error if len(points) else None
    controlled = _at_equal_length(points, extra, difficulty[scored], clusters) if extra.any() else tally.win_rate
    return Matchup(system, opponent, *counts, tally.win_rate, error, controlled)


def _at_equal_length(points: Floats, extra: Floats, difficulty: Floats, clusters: Indices) -> Estimate:
    units, known = Units.of(len(points), clusters), ~np.isnan(difficulty)
    obstacles = {
        "it needs the length of every response": np.isnan(extra).any(),
        f"it needs {_LEAST_FOR_LENGTH} items": units.count < _LEAST_FOR_LENGTH,
        "only some items have a difficulty": known.any() and not known.all(),
    }
    if reason := next((reason for reason, holds in obstacles.items() if holds), None):
        return Estimate(None, len(points), reason)
    return controlled_win_rate(points, extra, difficulty if known.all() else None, units)
