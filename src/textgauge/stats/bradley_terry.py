"""Strengths from pairwise outcomes: system i beats j with probability s_i / (s_i + s_j). A tie is half a win each.

Reference: Bradley and Terry (1952), doi:10.2307/2334029.
"""

from functools import partial

import numpy as np

from textgauge.arrays import Floats, Indices, Mask
from textgauge.stats.estimate import Bootstrap, Estimate, spread_of, unit_table
from textgauge.stats.intervals import Interval, check_level, percentile_interval
from textgauge.stats.resampling import DEFAULT_SEED, Units

_TOLERANCE = 1e-7  # of a Newton step, whose error is about its square
_LONGEST_STEP = 1.5  # no step that changes log odds by less than 1.79 can lower the likelihood
_MOST_STEPS = 500
_IMAGINED = 0.25  # wins and losses of each system, which between two systems make Jeffreys' prior
_LEAST_IMAGINED = 1e-4


class BradleyTerry:
    """The maximum-likelihood strengths of systems 0 to `count` - 1, which sum to 1.

    `outcomes` is 1 where `first` won, 0 where `second` did, and 0.5 for a tie. Votes of one cluster are resampled
    together. If some systems never lost to the rest, their strength has no finite estimate: each system then gets
    one imagined tie, spread over its opponents, and `smoothed` is true. If the systems fall into `groups` that never
    met, every strength is undefined.

    >>> fit = BradleyTerry(np.array([0, 0, 1, 1]), np.array([1, 1, 0, 0]), np.array([1, 1, 0, 1.0]), 2)
    >>> [round(strength.value, 6) for strength in fit.strengths], fit.ranks
    ([0.75, 0.25], [1, 2])
    """

    def __init__(
        self,
        first: Indices,
        second: Indices,
        outcomes: Floats,
        count: int,
        clusters: Indices | None = None,
        seed: int = DEFAULT_SEED,
    ) -> None:
        units = Units.of(len(outcomes), clusters).bounded(seed)
        cells = np.concatenate([first * count + second, second * count + first])
        rows = np.tile(np.arange(len(outcomes)), 2)
        self._table = unit_table(units, rows, cells, np.concatenate([outcomes, 1 - outcomes]), count**2)
        self._count = count
        self._draws = np.random.default_rng([seed, 1])
        self._bootstrap = Bootstrap(self._resampled_strengths, units.count, seed, 4 * count**2)
        wins = self._wins(np.ones((1, units.count)))
        self._met = (wins[0] + wins[0].T) > 0
        self.groups = _groups(self._met)
        self.smoothed = len(self.groups) == 1 and not _is_bounded(wins)[0]
        votes = np.bincount(np.concatenate([first, second]), minlength=count).tolist()
        self.ranks: list[int | None] = [None] * count
        self.strengths = [Estimate(None, n, "the systems fall into groups that were never compared") for n in votes]
        if len(self.groups) == 1:
            imagined = self._imagined(np.full((2, 1, count), _IMAGINED))
            self._logs = _fit(wins + self.smoothed * imagined, np.zeros(count))[0]
            values = _shares(self._logs[None])
            self.ranks = _ranks(values)[0].tolist()
            self.strengths = [
                Estimate(value, n, None, "bootstrap", partial(self._interval, system, value))
                for system, (value, n) in enumerate(zip(values[0].tolist(), votes, strict=True))
            ]

    def rank_intervals(self, level: float = 0.95) -> list[tuple[int, int] | None]:
        """The best and the worst rank that the votes allow each system."""
        level = check_level(level)
        if len(self.groups) > 1:
            return [None] * self._count
        resampled = _ranks(self._bootstrap.resampled["strengths"]).astype(np.float64)
        intervals = [percentile_interval(ranks, level, self._bootstrap.units) for ranks in resampled.T]
        return [
            (min(int(ends[0]), rank), max(int(ends[1]), rank)) if ends and rank and strength.interval(level) else None
            for ends, rank, strength in zip(intervals, self.ranks, self.strengths, strict=True)
        ]

    def _interval(self, system: int, value: float, level: float) -> Interval | None:
        return spread_of(self._bootstrap.resampled["strengths"][:, system], level, self._bootstrap.units, value)

    def _wins(self, weights: Floats) -> Floats:
        return np.asarray(weights @ self._table).reshape(len(weights), self._count, self._count)

    def _imagined(self, amounts: Floats) -> Floats:
        """A table of wins, from each system's imagined wins and losses."""
        won, lost = amounts / self._met.sum(axis=1)
        return np.asarray((won[:, :, None] + lost[:, None, :]) * self._met)

    def _resampled_strengths(self, weights: Floats) -> dict[str, Floats]:
        wins = self._wins(weights)
        unbounded = ~_is_bounded(wins)
        # Drawn afresh each time, or a system that won all of five votes would seem certain to.
        amounts = self._draws.gamma(_IMAGINED, size=(2, int(unbounded.sum()), self._count))
        wins[unbounded] += self._imagined(amounts + _LEAST_IMAGINED)
        return {"strengths": _shares(_fit(wins, self._logs))}


def _reached(edges: Mask, start: int = 0) -> Mask:
    """In each of several graphs, the systems that a path leads to."""
    reached = np.zeros(edges.shape[:2], dtype=np.bool_)
    reached[:, start] = True
    while (further := (edges & reached[:, :, None]).any(axis=1) & ~reached).any():
        reached |= further
    return reached


def _is_bounded(wins: Floats) -> Mask:
    """Ford's condition for finite strengths: a chain of wins leads from every system to every other."""
    won = wins > 0
    return np.asarray((_reached(won) & _reached(won.transpose(0, 2, 1))).all(axis=1))


def _groups(met: Mask) -> list[list[int]]:
    groups, left = [], np.ones(len(met), dtype=np.bool_)
    while left.any():
        members = _reached(met[None], int(left.argmax()))[0]
        groups.append(np.flatnonzero(members).tolist())
        left &= ~members
    return groups


def _fit(wins: Floats, start: Floats) -> Floats:
    """The log strengths for each table of wins, by Newton's method."""
    count = len(start)
    logs, active = np.tile(start, (len(wins), 1)), np.arange(len(wins))
    games, totals = wins + wins.transpose(0, 2, 1), wins.sum(axis=2)
    for _ in range(_MOST_STEPS):
        current = logs[active]
        chances = (1 + np.tanh((current[:, :, None] - current[:, None]) / 2)) / 2
        expected = games[active] * chances
        variances = expected * chances.transpose(0, 2, 1)
        curvature = 1 / count - variances  # the constant pins the mean of the logs, which the votes leave free
        curvature[:, range(count), range(count)] += variances.sum(axis=2) + 1e-12
        steps = np.linalg.solve(curvature, (totals[active] - expected.sum(axis=2))[:, :, None])[:, :, 0]
        lengths = np.ptp(steps, axis=1)
        logs[active] += steps * (_LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP))[:, None]
        active = active[lengths > _TOLERANCE]
        if not len(active):
            return logs
    raise ArithmeticError("the Bradley-Terry strengths did not converge")


def _shares(logs: Floats) -> Floats:
    strengths = np.exp(logs - logs.max(axis=1, keepdims=True))
    return np.asarray(strengths / strengths.sum(axis=1, keepdims=True))


def _ranks(strengths: Floats) -> Indices:
    """From 1 for the strongest. Equals share the better rank."""
    return np.asarray(1 + (strengths[:, None] > strengths[:, :, None] * (1 + 1e-9)).sum(axis=2))
