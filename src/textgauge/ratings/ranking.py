"""Win rates and a Bradley-Terry ranking from pairwise votes."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from textgauge.arrays import Floats, Indices, Mask
from textgauge.core.score import check_whole
from textgauge.data.table import quoted
from textgauge.grouping import grouped
from textgauge.ratings.records import Vote, Votes, few_items
from textgauge.ratings.sides import numbered_by_content, one_vote_each
from textgauge.stats.bradley_terry import BradleyTerry
from textgauge.stats.estimate import Estimate, EstimateRecord, win_rate_estimate
from textgauge.stats.resampling import DEFAULT_SEED

FORMAT = "textgauge.ranking/1"


class TallyRecord(TypedDict):
    wins: int
    ties: int
    losses: int
    win_rate: EstimateRecord


class SystemRecord(TallyRecord):
    name: str
    rank: int | None
    rank_interval: tuple[int, int] | None
    strength: EstimateRecord


class HeadToHeadRecord(TallyRecord):
    systems: list[str]


class CriterionRankingRecord(TypedDict):
    n: int
    n_items: int
    smoothed: bool
    systems: list[SystemRecord]
    pairs: list[HeadToHeadRecord]


class RankingRecord(TypedDict):
    format: str
    warnings: list[str]
    seed: int
    criteria: dict[str, CriterionRankingRecord]


@dataclass(frozen=True)
class Tally:
    wins: int
    ties: int
    losses: int
    win_rate: Estimate  # a tie is half a win

    @staticmethod
    def of(outcomes: Floats, items: Indices) -> "Tally":
        """A probability counts for the side that it leans to, and in the rate as it is."""
        wins, ties, losses = (int(which.sum()) for which in (outcomes > 0.5, outcomes == 0.5, outcomes < 0.5))
        return Tally(wins, ties, losses, win_rate_estimate(outcomes, items))

    def to_dict(self, level: float) -> TallyRecord:
        return {"wins": self.wins, "ties": self.ties, "losses": self.losses, "win_rate": self.win_rate.to_dict(level)}


@dataclass(frozen=True)
class Ranked:
    name: str
    rank: int | None
    strength: Estimate
    tally: Tally


class CriterionRanking:
    """Votes on one item are resampled together."""

    def __init__(self, votes: list[Vote], seed: int) -> None:
        self._names, a, b, clusters = numbered_by_content(votes)
        outcomes = np.array([vote.p_a for vote in votes])
        self.n, self.n_items = len(votes), int(clusters.max()) + 1
        self._fit = BradleyTerry(a, b, outcomes, len(self._names), clusters, seed)
        # Each vote twice, once as each side saw it.
        self._own, self._other = np.concatenate([a, b]), np.concatenate([b, a])
        self._outcomes, self._items = np.concatenate([outcomes, 1 - outcomes]), np.tile(clusters, 2)
        self.systems = [
            Ranked(name, self._fit.ranks[code], self._fit.strengths[code], self._tally(self._own == code))
            for code, name in enumerate(self._names)
        ]
        self.systems.sort(key=lambda system: (system.rank or 0, -(system.tally.win_rate.value or 0)))

    def _tally(self, rows: Mask | Indices) -> Tally:
        return Tally.of(self._outcomes[rows], self._items[rows])

    def rank_intervals(self, level: float = 0.95) -> dict[str, tuple[int, int] | None]:
        return dict(zip(self._names, self._fit.rank_intervals(level), strict=True))

    def head_to_head(self) -> dict[tuple[str, str], Tally]:
        """For every two systems that met, the tally of the higher ranked against the other."""
        codes = [self._names.index(system.name) for system in self.systems]
        tallies = {}
        for at, own in enumerate(codes):
            rows = np.flatnonzero(self._own == own)
            for other in codes[at + 1 :]:
                if len(met := rows[self._other[rows] == other]):
                    tallies[self._names[own], self._names[other]] = self._tally(met)
        return tallies

    @property
    def warnings(self) -> list[str]:
        messages = []
        if len(groups := self._fit.groups) > 1:
            apart = quoted(sorted(self._names[code] for code in min(groups, key=len)))
            messages.append(f"strengths are undefined: {apart} never met the other systems. Add votes across them.")
        if self._fit.smoothed:
            messages.append(
                "some systems never lost to the rest, so no finite strengths fit the votes. "
                "Each system was given one imagined tie: read the order, not the size of the gaps."
            )
        return messages + few_items(self.n_items)

    def to_dict(self, level: float = 0.95) -> CriterionRankingRecord:
        ranks = self.rank_intervals(level)
        systems: list[SystemRecord] = [
            {
                "name": system.name,
                "rank": system.rank,
                "rank_interval": ranks[system.name],
                "strength": system.strength.to_dict(level),
                **system.tally.to_dict(level),
            }
            for system in self.systems
        ]
        return {
            "n": self.n,
            "n_items": self.n_items,
            "smoothed": self._fit.smoothed,
            "systems": systems,
            "pairs": [{"systems": list(names), **tally.to_dict(level)} for names, tally in self.head_to_head().items()],
        }


class Ranking:
    def __init__(self, votes: Votes, seed: int = DEFAULT_SEED) -> None:
        self.seed = check_whole(seed, "seed", 0)
        votes = one_vote_each(votes)
        groups = grouped((vote.criterion, vote) for vote in votes.rows)
        self.criteria = {name: CriterionRanking(own, self.seed) for name, own in groups.items()}
        self.warnings = votes.warnings + [
            f"{name}: {text}" if len(groups) > 1 else text
            for name, own in self.criteria.items()
            for text in own.warnings
        ]

    def to_dict(self, level: float = 0.95) -> RankingRecord:
        criteria = {name: own.to_dict(level) for name, own in self.criteria.items()}
        return {"format": FORMAT, "warnings": self.warnings, "seed": self.seed, "criteria": criteria}
