"""Win rates, raw and at equal length, and a ranking, from verdicts on pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Array, Floats, Indices
from textgauge.errors import InputError, warn
from textgauge.judge.sheet import Sheet
from textgauge.judge.to_json import to_json
from textgauge.judge.verdicts import PLAIN, VARIANTS, codes, item_codes, one_way_round, orders, refuse_repeats
from textgauge.ratings.records import numbered
from textgauge.stats.bradley_terry import BradleyTerry
from textgauge.stats.contrasts import share_estimate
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
            f"{each.system} against {each.opponent}: {each.win_rate}, at equal length {each.length_controlled}"
            for each in self.matchups
        )
        return "\n  ".join([" ".join([*self.group.values(), f"{self.n_scored} of {self.n} scored"]), *lines])


class Games(NamedTuple):
    """An entry for each pair of responses."""

    a: Array
    b: Array
    points: Floats  # of A; NaN if unscored
    inconsistent: Array
    extra_length: Floats  # of A
    difficulty: Floats
    clusters: Indices

    def take(self, which: Array) -> "Games":
        return Games._make(each[which] for each in self)


def win_rates(verdicts: Any, *, level: float = 0.95, seed: int = DEFAULT_SEED) -> list[WinRates]:
    """From what `Judge.compare_all` returns, or from rows with `winner` (A, B or tie) or `p_a`, A's chance to win.

    Rows may add `id`, `system_a`, `system_b`, `length_a`, `length_b`, `difficulty`, `shown_first` and `judge`.
    Each judge gets a result.

    >>> win_rates([{"winner": "A"}, {"winner": "tie"}])[0].matchups[0].win_rate.value
    0.75
    """
    results = sheet_win_rates(Sheet.of_rows(verdicts, "verdicts"), (), None, level, seed)
    warn(message for each in results for message in each.warnings)
    return results


def sheet_win_rates(sheet: Sheet, by: Sequence[str], cluster: str | None, level: float, seed: int) -> list[WinRates]:
    return [_win_rates(group, games_of(rows, cluster), check_level(level), seed) for group, rows in sheet.groups(by)]


def joined_orders(sheet: Sheet) -> tuple[Indices, Floats, Array]:
    """For each verdict, its two orders taken together: a row that stands for it, A's points, and if they disagreed."""
    points, first = sheet.points(), orders(sheet)
    keys = codes(zip(item_codes(sheet).tolist(), sheet.names("repeat"), sheet.names("rater"), strict=True))
    refuse_repeats(sheet, keys, first)
    for row in np.flatnonzero(np.isnan(first) & (np.bincount(keys)[keys] > 1)).tolist():
        cause = "this verdict does not say which response was shown first, and another on the same item does."
        raise InputError(cause, place=sheet.place(row), fix='fill in "shown_first".')
    rows, last = (np.unique(each, return_index=True)[1] for each in (keys, keys[::-1]))
    one, other = points[rows], points[::-1][last]
    inconsistent = (np.sign(one - 0.5) != np.sign(other - 0.5)) & ~np.isnan(one + other)
    inconsistent |= np.array(sheet.names("consistent"))[rows] == "false"
    hard = np.isin(one, (0, 0.5, 1)) & np.isin(other, (0, 0.5, 1))  # probabilities are averaged instead
    return rows, np.where(inconsistent & hard & (one != other), 0.5, (one + other) / 2), inconsistent


def unaltered(sheet: Sheet) -> Sheet:
    """Without the verdicts on prompts that an audit changed."""
    altered = set(VARIANTS) - {PLAIN}
    return sheet.take([row for row, name in enumerate(sheet.names("variant")) if (name or "").lower() not in altered])


def games_of(sheet: Sheet, cluster: str | None) -> Games:
    sheet = one_way_round(unaltered(sheet))
    rows, points, inconsistent = joined_orders(sheet)
    lone = "baseline" if sheet.has("system_a") else "B"
    a, b = (
        np.array(sheet.keys(role) if sheet.has(role) else [default] * len(sheet))
        for role, default in (("system_a", "A"), ("system_b", lone))
    )
    for row in np.flatnonzero(a == b).tolist():
        raise InputError(f'"{a[row]}" is on both sides.', place=sheet.place(row), fix="name two different systems.")
    if cluster:
        clusters = numbered(sheet.filled(cluster, "--cluster"))[1]
    else:
        clusters = numbered(sheet.keys("id"))[1] if sheet.has("id") else np.arange(len(sheet))
    extra_length, difficulty = sheet.lengths("a") - sheet.lengths("b"), sheet.numbers("difficulty")
    return Games(a[rows], b[rows], points, inconsistent, extra_length[rows], difficulty[rows], clusters[rows])


def _win_rates(group: Mapping[str, str], games: Games, level: float, seed: int) -> WinRates:
    rows: dict[frozenset[str], list[int]] = {}
    for row, pair in enumerate(zip(games.a.tolist(), games.b.tolist(), strict=True)):
        rows.setdefault(frozenset(pair), []).append(row)
    matchups = [_matchup(games.take(np.array(members))) for members in rows.values()]
    n, n_scored = len(games.points), sum(each.n_scored for each in matchups)
    about = f"{', '.join(group.values())}: " if group else ""
    warnings = [f"{about}{n_scored} of {n} scored; the rest are in no win rate."] if n_scored < n else []
    ranking, cautions = _ranking(games.take(~np.isnan(games.points)), level, seed)
    return WinRates(group, n, n_scored, level, matchups, ranking, [*warnings, *(about + each for each in cautions)])


def _ranking(games: Games, level: float, seed: int) -> tuple[list[Standing], list[str]]:
    names, sides = np.unique(np.concatenate([games.a, games.b]), return_inverse=True)
    if len(names) < 3:
        return [], []
    fit = BradleyTerry(sides[: len(games.a)], sides[len(games.a) :], games.points, len(names), games.clusters, seed)
    points, clusters = np.concatenate([games.points, 1 - games.points]), np.tile(games.clusters, 2)
    standings = [
        Standing(str(name), rank, ranks, strength, share_estimate(points[sides == at], clusters[sides == at]))
        for at, (name, rank, ranks, strength) in enumerate(
            zip(names, fit.ranks, fit.rank_intervals(level), fit.strengths, strict=True)
        )
    ]
    cautions = ["some systems never lost to the rest, so each was given one imagined tie."] if fit.smoothed else []
    cautions += [f"there is no ranking: {fit.strengths[0].reason}."] if len(fit.groups) > 1 else []
    return sorted(standings, key=lambda each: each.rank or 0), cautions


def _matchup(games: Games) -> Matchup:
    system, opponent, n = str(games.a[0]), str(games.b[0]), len(games.points)
    games = games.take(~np.isnan(games.points))
    facing = np.where(games.a == system, 1, -1)
    points = np.where(facing > 0, games.points, 1 - games.points)
    wins, ties, losses = (int(each.sum()) for each in (points > 0.5, points == 0.5, points < 0.5))
    counts = n, len(points), wins, ties, losses, int(games.inconsistent.sum())
    if not len(points):
        nothing = Estimate(None, 0, "no pair was scored")
        return Matchup(system, opponent, *counts, nothing, None, nothing)
    raw, extra = share_estimate(points, games.clusters), facing * games.extra_length
    controlled = _at_equal_length(points, extra, games) if extra.any() else raw
    return Matchup(system, opponent, *counts, raw, StudentMean.of(points, games.clusters).error, controlled)


def _at_equal_length(points: Floats, extra: Floats, games: Games) -> Estimate:
    units, known = Units.of(len(points), games.clusters), ~np.isnan(games.difficulty)
    obstacles = {
        "it needs the length of every response": np.isnan(extra).any(),
        f"it needs {_LEAST_FOR_LENGTH} items": units.count < _LEAST_FOR_LENGTH,
        "only some items have a difficulty": known.any() and not known.all(),
    }
    if reason := next((reason for reason, holds in obstacles.items() if holds), None):
        return Estimate(None, len(points), reason)
    return controlled_win_rate(points, extra, games.difficulty if known.all() else None, units)
