"""The stored events as arrays, without their text (about 100 bytes an interaction), and the figures of a set."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import partial
from itertools import count
from typing import Any, Self

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask
from textgauge.feedback.directions import Directions
from textgauge.feedback.selection import Selection
from textgauge.feedback.times import SECOND, moment_of
from textgauge.grouping import grouped
from textgauge.stats.clustered import ClusteredMean
from textgauge.stats.estimate import Estimate

UNNAMED = "(none)"

_BLOCK = 20_000
_QUARTER_HOUR = 900 * SECOND  # every zone's midnight falls on one
# An interaction without a user has the one that its feedback names, if any does.
_USER = "coalesce(user, (SELECT min(user) FROM feedback WHERE interaction = interactions.id))"

WAITING = "NOT EXISTS (SELECT 1 FROM interactions WHERE id = interaction)"


def _coder() -> defaultdict[Any, int]:
    """Numbers names in the order that they come. None is 0."""
    return defaultdict(count(1).__next__, {None: 0})


def _columns(cursor: sqlite3.Cursor, kinds: Sequence[type | defaultdict[Any, int]]) -> list[Array]:
    def array(cells: Sequence[Any], kind: type | defaultdict[Any, int]) -> Array:
        if isinstance(kind, type):
            return np.array(cells, kind)
        return np.fromiter(map(kind.__getitem__, cells), np.intp, len(cells))

    blocks = [[array((), kind)] for kind in kinds]
    for rows in iter(partial(cursor.fetchmany, _BLOCK), []):
        for column, cells, kind in zip(blocks, zip(*rows, strict=True), kinds, strict=True):
            column.append(array(cells, kind))
    return [np.concatenate(blocks.pop(0)) for _ in kinds]


@dataclass(frozen=True)
class Labels:
    codes: Indices
    names: list[Any]

    def groups(self) -> Iterator[tuple[Any, Indices]]:
        """Each name that is used, with its rows in ascending order."""
        order = np.argsort(self.codes, kind="stable")
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self.names)))
        for name, rows in zip(self.names, np.split(order, ends[:-1]), strict=False):
            if len(rows):
                yield name, rows


@dataclass(frozen=True)
class Outcome:
    rows: Indices  # of the interactions that have it, ascending
    values: Floats
    is_rate: bool
    higher_is_better: bool | None  # None: it has no direction


@dataclass(frozen=True)
class Traffic:
    time: Array
    user: Indices  # an interaction of nobody's has a negative one of its own
    version: Labels
    model: Labels
    tags: Labels  # a name is a JSON list
    latency: Floats  # NaN where it is not known, as are the next two
    tokens: Floats
    cost: Floats
    has_feedback: Mask
    outcomes: dict[str, Outcome]
    waiting: int  # interactions that are known only from their feedback
    cautions: Sequence[str] = ()  # about the selection

    @classmethod
    def load(cls, db: sqlite3.Connection, selection: Selection, directions: Directions) -> Self:
        where, parameters = selection.sql()
        coders = [_coder() for _ in range(3)]
        query = f"SELECT number, time, {_USER}, latency, tokens, cost, version, model, tags FROM interactions"
        numbers, time, user, latency, tokens, cost, *codes = _columns(
            db.execute(f"{query} WHERE {where} ORDER BY number", parameters),
            [np.int64, np.int64, _coder(), float, float, float, *coders],
        )
        user = np.where(user == 0, -1 - np.arange(len(user)), user)
        version, model, tags = (Labels(column, list(coder)) for column, coder in zip(codes, coders, strict=True))
        has_feedback, outcomes = _load_feedback(db, selection, numbers, directions)
        (waiting,) = db.execute(f"SELECT count(DISTINCT interaction) FROM feedback WHERE {WAITING}").fetchone()
        cautions = list(selection.cautions(db))
        return cls(time, user, version, model, tags, latency, tokens, cost, has_feedback, outcomes, waiting, cautions)

    def __len__(self) -> int:
        return len(self.time)

    def mean(self, name: str, rows: Indices) -> ClusteredMean | None:
        """An outcome over those of these interactions that have it."""
        outcome = self.outcomes[name]
        at = np.searchsorted(outcome.rows, rows).clip(max=len(outcome.rows) - 1)
        at = at[outcome.rows[at] == rows]
        return ClusteredMean(outcome.values[at], self.user[outcome.rows[at]], outcome.is_rate) if len(at) else None

    def slices(self, by: str, zone: tzinfo) -> dict[str, Indices]:
        """The rows of each version or model, oldest first, or of each tag or day in order."""
        if by == "day":
            quarters, codes = np.unique(self.time // _QUARTER_HOUR, return_inverse=True)
            dates = [
                moment_of(int(quarter) * _QUARTER_HOUR).astimezone(zone).date().isoformat() for quarter in quarters
            ]
            return _regrouped(Labels(codes, dates), lambda date: [date])
        if by == "tag":
            return _regrouped(self.tags, lambda tags: json.loads(tags) if tags else [UNNAMED])
        groups = _regrouped(self.version if by == "version" else self.model, lambda name: [name or UNNAMED])
        return dict(sorted(groups.items(), key=lambda group: (group[0] == UNNAMED, self.time[group[1]].min())))


def _regrouped(labels: Labels, groups_of: Callable[[Any], list[str]]) -> dict[str, Indices]:
    parts = grouped((group, rows) for name, rows in labels.groups() for group in groups_of(name))
    order = sorted(parts, key=lambda group: (group == UNNAMED, group))
    return {group: np.sort(np.concatenate(parts[group])) for group in order}


def _load_feedback(
    db: sqlite3.Connection, selection: Selection, numbers: Array, directions: Directions
) -> tuple[Mask, dict[str, Outcome]]:
    """An outcome without a direction, such as a count of retries, is not taken for feedback from the user."""
    where, parameters = selection.sql()
    names = _coder()
    query = f"""
        SELECT interactions.number, name, CASE name WHEN 'comment' THEN NULL ELSE value END
        FROM latest_feedback CROSS JOIN interactions ON id = interaction WHERE {where}"""
    owners, codes, values = _columns(db.execute(query, parameters), [np.int64, names, float])
    rows = np.searchsorted(numbers, owners)
    has_feedback = np.zeros(len(numbers), bool)
    outcomes = {}
    for name, given in sorted(Labels(codes, list(names)).groups(), key=lambda group: _precedence(group[0])):
        if name == "comment" or name in directions:
            has_feedback[rows[given]] = True
        if name != "comment":
            given = given[np.argsort(rows[given])]
            is_rate = name != "rating" and bool(np.isin(values[given], (0, 1)).all())
            outcomes[name] = Outcome(rows[given], values[given], is_rate, directions.get(name))
    return has_feedback, outcomes


def _precedence(name: str) -> tuple[bool, bool, str]:
    return name != "thumbs", name != "rating", name


@dataclass(frozen=True, repr=False)
class OutcomeEstimate(Estimate):
    """An outcome's rate or mean over the `n` interactions that have it, which came from `users` users."""

    users: int = 0

    @classmethod
    def of(cls, mean: ClusteredMean | None) -> Self:
        if mean is None:
            return cls(None, 0, "no interaction has this outcome")
        return cls(mean.value, mean.n, None, "wilson" if mean.is_rate else "t", mean.interval, len(mean.clusters))


@dataclass(frozen=True)
class Latency:
    n: int = 0
    p50: float | None = None
    p90: float | None = None
    p95: float | None = None
    p99: float | None = None

    @classmethod
    def of(cls, known: Floats) -> Self:
        return cls(len(known), *np.percentile(known, (50, 90, 95, 99)).tolist()) if len(known) else cls()


@dataclass(frozen=True)
class Spending:
    n: int = 0
    total: float | None = None
    mean: float | None = None

    @classmethod
    def of(cls, known: Floats) -> Self:
        return cls(len(known), float(known.sum()), float(known.mean())) if len(known) else cls()


@dataclass(frozen=True)
class Summary:
    interactions: int
    with_feedback: int
    users: int  # those who are named
    outcomes: dict[str, OutcomeEstimate]
    latency: Latency
    cost: Spending
    tokens: Spending

    @classmethod
    def of(cls, traffic: Traffic, rows: Indices) -> Self:
        def known(column: Floats) -> Floats:
            values = column[rows]
            return values[~np.isnan(values)]

        users = traffic.user[rows]
        return cls(
            interactions=len(rows),
            with_feedback=int(traffic.has_feedback[rows].sum()),
            users=len(np.unique(users[users > 0])),
            outcomes={name: OutcomeEstimate.of(traffic.mean(name, rows)) for name in traffic.outcomes},
            latency=Latency.of(known(traffic.latency)),
            cost=Spending.of(known(traffic.cost)),
            tokens=Spending.of(known(traffic.tokens)),
        )
