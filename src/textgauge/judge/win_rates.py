"""Win rates, raw and at equal length, and a ranking, from verdicts on pairs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.arrays import Floats, Indices, Mask
from textgauge.data.columns import Finder
from textgauge.data.names import fold
from textgauge.data.table import quoted
from textgauge.errors import fixes_worded, warn
from textgauge.grouping import positions_of
from textgauge.judge.tables import groups, rows_of, with_systems
from textgauge.judge.verdicts import judged_pairs, lengths, one_way_round, unaltered
from textgauge.messages import Arguments, Option
from textgauge.ratings.ranking import CriterionRanking, Tally
from textgauge.ratings.records import Vote, numbered, to_json
from textgauge.ratings.sides import systems_of
from textgauge.ratings.tables import VERDICTS_FORMAT, VOTES, Rows
from textgauge.ratings.votes import item_column, items_of, unnamed_raters
from textgauge.results import Presentable, ResultList
from textgauge.stats.estimate import Estimate, StudentMean
from textgauge.stats.intervals import check_level
from textgauge.stats.length_control import CONFOUNDED, controlled_win_rate, losses_stand_apart, stubs_among
from textgauge.stats.resampling import DEFAULT_SEED, Units

_LEAST_FOR_LENGTH = 20
_OF_MODELS = ("shown_first", "consistent", "repeat", "variant", "p_a")
_ARGUMENTS = Arguments("by")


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
class WinRates(Presentable):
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


@fixes_worded(_ARGUMENTS)
def win_rates(
    verdicts: Any, *, by: str | Sequence[str] = (), level: float = 0.95, seed: int = DEFAULT_SEED
) -> ResultList[WinRates]:
    """How often each system wins. Each judge gets a result.

    In a plain table of votes between named systems, the judges are raters, whose votes count together as in `textgauge
    ratings rank`.

    Args:
        verdicts: What `Judge.compare_all` returns, or rows with `winner` (A, B or tie) or `p_a`, A's chance to win.
            Rows may add `id`, `system_a`, `system_b`, `length_a`, `length_b`, `difficulty`, `shown_first` and `judge`.
        by: Fields to slice by. Each of their values gets a result.
        level: The confidence of the intervals.
        seed: The seed of the resampling. The same seed gives the same intervals.

    >>> win_rates([{"winner": "A"}, {"winner": "tie"}])[0].matchups[0].win_rate.value
    0.75
    """
    results = win_rates_of(rows_of(verdicts, "verdicts"), [by] if isinstance(by, str) else by, None, level, seed)
    warn(_ARGUMENTS(message) for result in results for message in result.warnings)
    return ResultList(results)


def win_rates_of(rows: Rows, by: Sequence[str], cluster: str | None, level: float, seed: int) -> list[WinRates]:
    rows, level, notes = with_systems(rows), check_level(level), []
    if len(set(rows.names("criterion"))) > 1:
        by = [*by, rows.need("criterion")]
    judges = list(dict.fromkeys(rows.names("judge")))
    if len(judges) > 1 and _are_plain_votes(rows) and not rows.has("rater") and "judge" not in rows.finder.named:
        column = rows.need("judge")
        rows = rows.naming("rater", column).naming("judge")
        if fold(column) not in map(fold, by):
            apart = Option("by", column)
            notes.append(f"the votes of {quoted(judges)} count together; " + apart + " gives each judge a result.")
    first, *others = (_win_rates(group, own, cluster, level, seed) for group, own in groups(rows, by))
    return [replace(first, warnings=[*notes, *first.warnings]), *others]


def _as_votes(rows: Rows) -> Rows:
    """With the roles that `ratings rank` finds."""
    named = {"item": columns} if (columns := rows.finder.named.get("item")) else {}
    return replace(rows, tables=rows.tables if named else rows.tables[:1], finder=Finder(VOTES, named))


def _are_plain_votes(rows: Rows) -> bool:
    """Whether the table has named systems and winners, and nothing that only a model's verdicts have."""
    is_recorded = rows.format == VERDICTS_FORMAT or any(map(rows.has, _OF_MODELS))
    return rows.has("system_a") and rows.has("system_b") and not is_recorded


def _clusters(rows: Rows, cluster: str | None) -> list[str]:
    """By default the items, as `ratings rank` finds them."""
    if cluster:
        return rows.filled(cluster, Option("cluster"))
    return items_of(_as_votes(rows))


def _recurs(rows: Rows) -> bool:
    """Whether two rows have the same item, rater and systems, the same way round."""
    return len(set(zip(*map(rows.names, ("item", "rater", "system_a", "system_b")), strict=True))) < len(rows)


def _with_orders(rows: Rows) -> Rows:
    """With the two orders of a pair marked as such. A plain table of votes is read as `ratings rank` reads it."""
    if _are_plain_votes(rows) and (column := item_column(_as_votes(rows))):
        by_prompt = rows.naming("item", column)
        rows = rows if rows.has("item") and _recurs(by_prompt) else by_prompt
    if unnamed_raters(rows.names("rater")):  # an export of votes that named nobody
        return rows.naming("item")
    is_anonymous = not (rows.format or any(map(rows.has, ("rater", "repeat", "shown_first", "p_a", "judge"))))
    return rows.naming("item") if is_anonymous and _recurs(rows) else one_way_round(rows)


def _win_rates(group: Mapping[str, str], rows: Rows, cluster: str | None, level: float, seed: int) -> WinRates:
    rows = unaltered(rows)
    clusters = _clusters(rows, cluster)
    rows = _with_orders(rows)
    pairs = judged_pairs(rows, clusters, "", ("A", "baseline" if rows.has("system_a") else "B"))
    sizes = np.column_stack([lengths(rows, "a"), lengths(rows, "b")])[pairs.rows]
    difficulty = rows.numbers("difficulty")[pairs.rows]
    by_systems = positions_of(frozenset((vote.system_a, vote.system_b)) for vote in pairs.votes)
    matchups = [
        _matchup([pairs.votes[at] for at in own], pairs.inconsistent[own], sizes[own], difficulty[own])
        for own in by_systems.values()
    ]
    scored = [vote for vote in pairs.votes if not math.isnan(vote.p_a)]
    ranking, warnings = _ranking(scored, level, seed)
    if len(scored) < len(pairs.votes):
        warnings.insert(0, f"{len(scored)} of {len(pairs.votes)} scored; the rest are in no win rate.")
    about = f"{', '.join(group.values())}: " if group else ""
    return WinRates(group, len(pairs.votes), len(scored), level, matchups, ranking, [about + text for text in warnings])


def _ranking(votes: list[Vote], level: float, seed: int) -> tuple[list[Standing], list[str]]:
    if len(systems_of(votes)) < 3:
        return [], []
    ranking = CriterionRanking(votes, seed)
    ranks = ranking.rank_intervals(level)
    standings = [
        Standing(system.name, system.rank, ranks[system.name], system.strength, system.tally.win_rate)
        for system in ranking.systems
    ]
    return standings, ranking.warnings


def _matchup(votes: list[Vote], inconsistent: Mask, sizes: Floats, difficulty: Floats) -> Matchup:
    """`sizes` has a row for each vote: the lengths of its responses A and B."""
    system, opponent = votes[0].system_a, votes[0].system_b
    shares, is_a = np.array([vote.p_a for vote in votes]), np.array([vote.system_a == system for vote in votes])
    scored = ~np.isnan(shares)
    points, clusters = np.where(is_a, shares, 1 - shares)[scored], numbered(vote.item for vote in votes)[1][scored]
    tally, (ours, theirs) = Tally.of(points, clusters), np.where(is_a, sizes.T, sizes.T[::-1])[:, scored]
    counts = len(votes), len(points), tally.wins, tally.ties, tally.losses, int(inconsistent[scored].sum())
    error = StudentMean.of(points, clusters).error if len(points) else None
    controlled = tally.win_rate
    if (ours != theirs).any():
        controlled = _at_equal_length(points, ours, theirs, difficulty[scored], clusters)
    return Matchup(system, opponent, *counts, tally.win_rate, error, controlled)


def _at_equal_length(points: Floats, ours: Floats, theirs: Floats, difficulty: Floats, clusters: Indices) -> Estimate:
    units, known, extra = Units.of(len(points), clusters), ~np.isnan(difficulty), ours - theirs
    obstacles = {
        "it needs the length of every response": np.isnan(extra).any(),
        f"it needs {_LEAST_FOR_LENGTH} items": units.count < _LEAST_FOR_LENGTH,
        "only some items have a difficulty": known.any() and not known.all(),
    }
    if reason := next((reason for reason, holds in obstacles.items() if holds), None):
        return Estimate(None, len(points), reason)
    rate = controlled_win_rate(points, extra, difficulty if known.all() else None, units, stubs_among(ours, theirs))
    if rate.value is not None and losses_stand_apart(points, ours, theirs):
        return Estimate(None, len(points), CONFOUNDED)
    return rate
