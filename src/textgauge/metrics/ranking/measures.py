"""MRR, MAP, nDCG, and precision, recall and hit at k."""

from abc import abstractmethod
from dataclasses import dataclass
from math import isclose, log2
from typing import ClassVar, Literal

import numpy as np

from textgauge.core.base_metric import Work
from textgauge.core.examples import Examples
from textgauge.core.explanation import Against, Listing, RawExplanation, Step, figure
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.rows import Flag, Rows
from textgauge.core.traits import Traits
from textgauge.errors import InputError
from textgauge.messages import with_options
from textgauge.metrics.ranking.rankings import RANKINGS, Hits, Ranking

MISSING_QUERY = Flag("missing_query", "a judged query has no results", "it scores 0 and stays in the mean.")
NOTHING_RELEVANT = Flag("nothing_relevant", "no document is judged relevant", "the query scores 0 whatever is ranked.")
_TIE_RULE = "as in trec_eval, the greater id (as text) goes first, whatever the order of the input."

_SHOWN_RANKS = 10
_SHOWN_TERMS = 12
_HIGHEST_EXPONENT = 1000


@dataclass(frozen=True, kw_only=True)
class _RankingMetric(MeanMetric):
    """A query's score is a sum of terms, one for each hit that counts, over a divisor."""

    traits: ClassVar[Traits] = Traits(RANKINGS)
    formula: ClassVar[str]

    k: int | None = option(None, "Look at the first k results only; name@k says the same.", low=1)

    def is_relevant(self, grade: float) -> bool:
        return grade > 0

    @abstractmethod
    def terms(self, hits: Hits) -> list[float]:
        """What each of the relevant hits within `k` adds. It may stop early."""

    def divisor(self, ranking: Ranking) -> float:
        return 1

    def _counted(self, hits: Hits) -> Hits:
        return [(rank, grade) for rank, grade in hits if rank <= (self.k or rank) and self.is_relevant(grade)]

    def _total(self, hits: Hits) -> float:
        return sum(self.terms(self._counted(hits)))

    def _score(self, ranking: Ranking) -> float:
        return min(total / self.divisor(ranking), 1.0) if (total := self._total(ranking.hits)) else 0.0

    def measure(self, examples: Examples, work: Work) -> Rows:
        rankings = RANKINGS.of(examples)
        # A tie decides some metrics and not others, so the warning says whose count it is.
        name = f"{self.name}@{self.k}" if self.k else self.name
        tie = Flag("deciding_tie", f"the order of documents with equal scores decides {name}", _TIE_RULE)
        flags = {
            MISSING_QUERY: [not each.documents for each in rankings],
            NOTHING_RELEVANT: [not (each.ideal and self.is_relevant(each.ideal[0])) for each in rankings],
            tie: [each.luck is not None and not isclose(*map(self._total, each.luck)) for each in rankings],
        }
        values = np.array(list(map(self._score, rankings)))[:, None]
        return Rows(values, flags={flag: np.flatnonzero(where) for flag, where in flags.items()})

    def explanation(self, example: Examples) -> RawExplanation:
        (ranking,) = RANKINGS.of(example)
        hits = self._counted(ranking.hits)
        terms = dict(zip((rank for rank, _ in hits), self.terms(hits), strict=False))
        added = " + ".join(map(figure, list(terms.values())[:_SHOWN_TERMS]))
        if len(terms) > _SHOWN_TERMS:
            added += " + ..."
        value = self._score(ranking)
        step = Step(str(self), self.formula, f"({added or 0}) / {figure(self.divisor(ranking))}", value)
        rows = [
            (rank, each, ranking.scores and ranking.scores[each], ranking.grades.get(each), terms.get(rank))
            for rank, each in enumerate(ranking.documents, 1)
            if rank <= _SHOWN_RANKS or ranking.grades.get(each, 0) > 0
        ]
        relevant = [each for each, grade in ranking.grades.items() if self.is_relevant(grade)]
        found = set(ranking.documents)
        missed = [(each, ranking.grades[each]) for each in relevant if each not in found]
        listings = [
            Listing("The first and the relevant results", ("rank", "id", "score", "grade", "adds"), rows),
            Listing("Relevant, but not retrieved", ("id", "grade"), missed),
        ]
        against = Against(_first(relevant), value, steps=[step], listings=[each for each in listings if each.rows])
        return RawExplanation(_first(ranking.documents), value, references=[against])


def _first(ids: list[str]) -> str:
    return ", ".join(ids[:_SHOWN_RANKS]) + (f", ... ({len(ids)} in all)" if len(ids) > _SHOWN_RANKS else "")


@dataclass(frozen=True, kw_only=True)
class _RelevantOrNot(_RankingMetric):
    min_grade: float = option(1.0, "The lowest grade that counts as relevant (trec_eval's -l).", low=1e-9)

    def is_relevant(self, grade: float) -> bool:
        return grade >= self.min_grade

    def terms(self, hits: Hits) -> list[float]:
        return [1.0] * len(hits)

    def relevant(self, ranking: Ranking) -> int:
        return sum(map(self.is_relevant, ranking.ideal))


@dataclass(frozen=True, kw_only=True)
class Mrr(_RelevantOrNot):
    """The mean reciprocal rank: how soon the first relevant result comes.

    Formula: 1 / the rank of the first relevant result, or 0 without one, averaged over queries.
    Range: 0 to 1, higher is better.
    Blind to: every result after the first relevant one.
    Canonical scorer: trec_eval -c, recip_rank.

    >>> Mrr().score([["Lyon", "Paris"], ["Rome"]], ["Paris", "Rome"]).value
    0.75
    """

    formula = "1 / the rank of the first relevant result"

    @property
    def is_rate(self) -> bool:
        return self.k == 1

    def terms(self, hits: Hits) -> list[float]:
        return [1 / rank for rank, _ in hits[:1]]


@dataclass(frozen=True, kw_only=True)
class Map(_RelevantOrNot):
    """The mean average precision: how early all the relevant documents come.

    Formula: the sum of the precisions at the ranks of the relevant results / all relevant documents, even with k.
    Range: 0 to 1, higher is better.
    Blind to: grades. A document that nobody judged counts as not relevant.
    Canonical scorer: trec_eval -c, map and map_cut.
    """

    formula = "Σ precision at each relevant result / relevant documents"

    def terms(self, hits: Hits) -> list[float]:
        return [found / rank for found, (rank, _) in enumerate(hits, 1)]

    def divisor(self, ranking: Ranking) -> float:
        return self.relevant(ranking)


@dataclass(frozen=True, kw_only=True)
class Ndcg(_RankingMetric):
    """The normalised discounted cumulative gain: how near the ranking is to the best one possible.

    Formula: Σ gain / log2(rank + 1), divided by the same sum for the ideal ranking. Negative grades gain 0.
    Range: 0 to 1, higher is better.
    Blind to: relevant documents that nobody judged.
    Canonical scorer: trec_eval -c, ndcg and ndcg_cut.
    Reference: Järvelin and Kekäläinen (2002), Cumulated Gain-Based Evaluation of IR Techniques.
    """

    formula = "Σ gain / log2(rank + 1), over the same for the ideal ranking"

    gain: Literal["linear", "exponential"] = option("linear", "A document's gain: its grade, or 2^grade - 1.")

    def terms(self, hits: Hits) -> list[float]:
        if self.gain == "linear":
            return [grade / log2(rank + 1) for rank, grade in hits]
        if any(grade > _HIGHEST_EXPONENT for _, grade in hits):
            fix = with_options("use {gain=linear}.")
            raise InputError(with_options("a grade is too high for {gain=exponential}."), place=self.name, fix=fix)
        return [(2**grade - 1) / log2(rank + 1) for rank, grade in hits]

    def divisor(self, ranking: Ranking) -> float:
        return sum(self.terms(list(enumerate(ranking.ideal[: self.k], 1))))


@dataclass(frozen=True, kw_only=True)
class PrecisionAtK(_RelevantOrNot):
    """The share of the first k results that are relevant.

    Formula: relevant results among the first k / k, even if fewer were returned. Without k: / all results.
    Range: 0 to 1, higher is better.
    Blind to: the order within the first k, and how many relevant documents there are.
    Canonical scorer: trec_eval -c, P and set_P.
    """

    name = "p"
    formula = "relevant results / k, or without k all results"

    @property
    def is_rate(self) -> bool:
        return self.k == 1

    def divisor(self, ranking: Ranking) -> float:
        return self.k or len(ranking.documents)


@dataclass(frozen=True, kw_only=True)
class RecallAtK(_RelevantOrNot):
    """The share of the relevant documents that are among the first k results.

    Formula: relevant results among the first k / all relevant documents.
    Range: 0 to 1, higher is better.
    Blind to: the order within the first k, and the results that are not relevant.
    Canonical scorer: trec_eval -c, recall and set_recall.
    """

    name = "r"
    formula = "relevant results / relevant documents"

    def divisor(self, ranking: Ranking) -> float:
        return self.relevant(ranking)


@dataclass(frozen=True, kw_only=True)
class Hit(_RelevantOrNot):
    """The share of queries with a relevant result among the first k. It is also top-k accuracy.

    Formula: 1 if one of the first k results is relevant, else 0, averaged over queries.
    Range: 0 to 1, higher is better.
    Blind to: where in the first k it stands, and whether there are more.
    Canonical scorer: trec_eval -c, success.
    """

    formula = "1 if a result is relevant"
    is_rate = True

    def terms(self, hits: Hits) -> list[float]:
        return super().terms(hits[:1])
