"""MRR, MAP, nDCG, and precision, recall and hit at k, from where each query's relevant documents were ranked."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, groupby
from math import isclose, isfinite, isnan, log2, nan
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.base_metric import Work
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.explanation import Against, Listing, RawExplanation, Step, figure
from textgauge.core.mean import MeanMetric
from textgauge.core.options import option
from textgauge.core.replies import holds_reasoning
from textgauge.core.rows import Flag, Rows
from textgauge.core.traits import Traits
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, InputError, shown
from textgauge.messages import with_options
from textgauge.text.normal_forms import loose_form

LOOK_ALIKE = Flag(
    "look_alike",
    "a result differs from a relevant id only in letter case, spacing or Unicode form",
    "it counts as not relevant. If they are the same, clean both sides first.",
)

_ENOUGH_TO_TELL = 10
_LOOKED_AT = 10  # results of a query without a hit, in the search for look-alikes

# The rank, from 1, and the grade of each retrieved document whose grade is above 0; best rank first.
Hits = list[tuple[int, float]]

MISSING_QUERY = Flag("missing_query", "a judged query has no results", "it scores 0 and stays in the mean.")
NOTHING_RELEVANT = Flag("nothing_relevant", "no document is judged relevant", "the query scores 0 whatever is ranked.")
_TIE_RULE = "as in trec_eval, the greater id (as text) goes first, whatever the order of the input."

_SHOWN_RANKS = 10
_SHOWN_TERMS = 12
_HIGHEST_EXPONENT = 1000


class Ranking(NamedTuple):
    documents: list[str]  # best first
    grades: Mapping[str, float]  # of the judged documents
    hits: Hits
    ideal: list[float]  # the grades above 0, highest first
    scores: Mapping[str, float] | None = None
    luck: tuple[Hits, Hits] | None = None  # the hits under the best and the worst order of tied documents


def _ids(ids: list[Any], column: str, index: int) -> list[str]:
    """Ids are compared as text: JSON's keys are always text, and trec_eval breaks ties by text."""
    if set(map(type, ids)) <= {str}:
        return ids
    for each in ids:
        if not isinstance(each, str | Integral) or isinstance(each, bool):
            fix = "give texts or whole numbers as ids; scores and grades go in a mapping, {id: number}."
            raise ExampleError(f"{shown(each)} is not an id.", column, index, fix=fix)
    return list(map(str, ids))


def _distinct(ids: list[str], column: str, index: int) -> list[str]:
    if len(set(ids)) < len(ids):
        twice = next(each for each, count in Counter(ids).items() if count > 1)
        item = ids.index(twice, ids.index(twice) + 1)
        raise ExampleError(f"{shown(twice)} is listed twice.", column, index, item=item, fix="keep one of them.")
    return ids


def _numbers(mapping: Mapping[Any, Any], column: str, index: int) -> Mapping[str, float]:
    # Judgments run to thousands a query, so sound ones are checked without a Python loop.
    with suppress(TypeError, OverflowError):
        "".join(mapping)  # it raises unless every id is text
        if type(total := sum(mapping.values())) in (int, float) and isfinite(total):
            return mapping
    ids = _distinct(_ids(list(mapping), column, index), column, index)
    noun, is_sound = ("grade", isfinite) if column == "references" else ("score", lambda score: not isnan(score))
    numbers = dict(zip(ids, map(_as_float, mapping.values()), strict=True))
    for (each, number), given in zip(numbers.items(), mapping.values(), strict=True):
        if not is_sound(number):
            cause = f"the {noun} of {shown(each)} is {shown(given)}."
            raise ExampleError(cause, column, index, fix="give a number, or leave the document out.")
    return numbers


def _as_float(value: object) -> float:
    try:
        return float(value) if isinstance(value, Real) else nan
    except OverflowError:
        return nan


def _grades(reference: Any, index: int) -> Mapping[str, float]:
    if isinstance(reference, Mapping):
        return _numbers(reference, "references", index)
    listed = members(reference) if is_collection(reference) else [reference]
    ids = _ids(listed, "references", index)
    if len(set(ids)) < len(ids) and not any(isinstance(each, str) for each in listed):
        cause = f"{shown(reference)} repeats a number, so it looks like a grade for each document."
        raise ExampleError(cause, "references", index, fix="give each relevant id once, or {id: grade}.")
    return dict.fromkeys(filter(None, ids), 1)


def _ranking(prediction: Any, reference: Any, index: int) -> Ranking:
    grades, scores = _grades(reference, index), None
    if isinstance(prediction, Mapping):
        scores = _numbers(prediction, "predictions", index)
        documents = sorted(scores, reverse=True)
        documents.sort(key=scores.__getitem__, reverse=True)
    elif is_collection(prediction) and not isinstance(prediction, set | frozenset):
        documents = _distinct(_ids(members(prediction), "predictions", index), "predictions", index)
    elif is_missing(prediction):
        documents = []
    else:
        fix = "give a list of ids, best first, or {id: score}; in a text file, put | or a tab between the ids."
        raise ExampleError(f"{shown(prediction)} is not a ranking.", "predictions", index, fix=fix)
    relevant = {each: grades[each] for each in compress(grades, grades.values()) if grades[each] > 0}
    hits = [(rank, relevant[each]) for rank, each in enumerate(documents, 1) if each in relevant]
    luck = _luck(hits, [-scores[each] for each in documents]) if scores and hits else None
    return Ranking(documents, grades, hits, sorted(relevant.values(), reverse=True), scores, luck)


def _luck(hits: Hits, ascending: list[float]) -> tuple[Hits, Hits] | None:
    best: Hits = []
    worst: Hits = []
    for score, tied in groupby(hits, lambda hit: ascending[hit[0] - 1]):
        grades = sorted(grade for _, grade in tied)
        best += enumerate(reversed(grades), bisect_left(ascending, score) + 1)
        worst += enumerate(grades, bisect_right(ascending, score) + 1 - len(grades))
    return None if best == worst else (best, worst)


def _missed_by_spelling(ranking: Ranking) -> bool:
    if ranking.hits or not ranking.documents:
        return False
    relevant = {loose_form(each) for each, grade in ranking.grades.items() if grade > 0}
    return not relevant.isdisjoint(map(loose_form, ranking.documents[:_LOOKED_AT]))


class RankingInput(InputKind[list[Ranking]]):
    name = "ranking"
    prediction = "a list of ids, best first, or {id: score}"
    reference = "the relevant id, a list of them, or {id: grade}"
    takes_replies = True

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return self.from_cell(answer or "", "predictions")

    def read(self, examples: Examples) -> list[Ranking]:
        return list(map(_ranking, examples.predictions, examples.references or [], range(len(examples))))

    def flags(self, examples: Examples) -> dict[Flag, Indices]:
        return {LOOK_ALIKE: np.flatnonzero(list(map(_missed_by_spelling, self.of(examples))))}

    def cautions(self, examples: Examples) -> list[str]:
        rankings = self.of(examples)
        answered = [each for each in rankings if each.documents and each.ideal]
        if len(answered) < _ENOUGH_TO_TELL or any(each.hits for each in answered):
            return []
        return [
            f"no query has a relevant result; check that both sides spell ids alike. One query's first result is "
            f"{shown(answered[0].documents[0])}, and its first judged id {shown(next(iter(answered[0].grades)))}."
        ]

    def from_cell(self, cell: str, column: str) -> Any:
        """JSON, or ids between |, ; or tabs. Other text is one id: an answer may hold spaces and commas."""
        if holds_reasoning(cell, column):
            return cell
        if (structure := spelled_structure(cell)) is not None:
            return structure
        separator = next((each for each in "\t|;" if each in cell), None)
        if separator is None and column == "predictions" and len(cell.replace(",", " ").split()) > 1:
            return cell  # one id or several? It is refused in its place.
        return [each for piece in (cell.split(separator) if separator else [cell]) if (each := piece.strip())]


RANKINGS = RankingInput()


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
