"""MRR, MAP, nDCG, and precision, recall and hit at k, from where each query's relevant documents were ranked."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from math import isfinite, isnan, log2, nan
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from textgauge.arrays import Floats, Indices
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
from textgauge.kernels.ranking import Grades, Hits, Rankings, Results, counted_within, in_order, rank, rank_unchecked
from textgauge.messages import with_options
from textgauge.text.normal_forms import loose_form

LOOK_ALIKE = Flag(
    "look_alike",
    "a result differs from a relevant id only in letter case, spacing or Unicode form",
    "it counts as not relevant. If they are the same, clean both sides first.",
)

_ENOUGH_TO_TELL = 10
_LOOKED_AT = 10  # results of a query without a hit, in the search for look-alikes

MISSING_QUERY = Flag("missing_query", "a judged query has no results", "it scores 0 and stays in the mean.")
NOTHING_RELEVANT = Flag("nothing_relevant", "no document is judged relevant", "the query scores 0 whatever is ranked.")
_TIE_RULE = "as in trec_eval, the greater id (as text) goes first, whatever the order of the input."

_SHOWN_RANKS = 10
_SHOWN_TERMS = 12
_HIGHEST_EXPONENT = 1000
_SAME = 1e-9  # the relative difference below which a tie decides nothing


def _ids(ids: list[Any], column: str, index: int) -> list[str]:
    """Ids are compared as text: JSON's keys are always text, and trec_eval breaks ties by text."""
    if set(map(type, ids)) <= {str}:
        return ids
    for document in ids:
        if not isinstance(document, str | Integral) or isinstance(document, bool):
            fix = "give texts or whole numbers as ids; scores and grades go in a mapping, {id: number}."
            raise ExampleError(f"{shown(document)} is not an id.", column, index, fix=fix)
    return list(map(str, ids))


def _distinct(ids: list[str], column: str, index: int) -> list[str]:
    if len(set(ids)) < len(ids):
        twice = next(document for document, count in Counter(ids).items() if count > 1)
        item = ids.index(twice, ids.index(twice) + 1)
        raise ExampleError(f"{shown(twice)} is listed twice.", column, index, item=item, fix="keep one of them.")
    return ids


def _numbers(mapping: Mapping[Any, Any], column: str, index: int) -> Mapping[str, float]:
    # Judgments run to thousands a query, so sound ones are checked without a Python loop.
    with suppress(TypeError, OverflowError):
        "".join(mapping)  # it raises unless every id is text
        if type(total := sum(mapping.values())) in (int, float) and isfinite(total):
            return mapping if type(mapping) is dict else dict(mapping)
    ids = _distinct(_ids(list(mapping), column, index), column, index)
    noun, is_sound = ("grade", isfinite) if column == "references" else ("score", lambda score: not isnan(score))
    numbers = dict(zip(ids, map(_as_float, mapping.values()), strict=True))
    for (document, number), given in zip(numbers.items(), mapping.values(), strict=True):
        if not is_sound(number):
            cause = f"the {noun} of {shown(document)} is {shown(given)}."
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
    if len(set(ids)) < len(ids) and not any(isinstance(entry, str) for entry in listed):
        cause = f"{shown(reference)} repeats a number, so it looks like a grade for each document."
        raise ExampleError(cause, "references", index, fix="give each relevant id once, or {id: grade}.")
    return dict.fromkeys(filter(None, ids), 1)


def _results(prediction: Any, index: int) -> Results:
    if isinstance(prediction, Mapping):
        return _numbers(prediction, "predictions", index)
    if is_collection(prediction) and not isinstance(prediction, set | frozenset):
        return _distinct(_ids(members(prediction), "predictions", index), "predictions", index)
    if is_missing(prediction):
        return []
    fix = "give a list of ids, best first, or {id: score}; in a text file, put | or a tab between the ids."
    raise ExampleError(f"{shown(prediction)} is not a ranking.", "predictions", index, fix=fix)


def _query(examples: Examples, index: int) -> tuple[Results, Grades]:
    grades = _grades((examples.references or [])[index], index)
    return _results(examples.predictions[index], index), grades


def _missed_by_spelling(results: Results, grades: Grades) -> bool:
    relevant = {loose_form(name) for name, grade in grades.items() if grade > 0}
    return not relevant.isdisjoint(map(loose_form, in_order(results)[:_LOOKED_AT]))


class RankingInput(InputKind[Rankings]):
    name = "ranking"
    prediction = "a list of ids, best first, or {id: score}"
    reference = "the relevant id, a list of them, or {id: grade}"
    takes_replies = True

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return self.from_cell(answer or "", "predictions")

    def read(self, examples: Examples) -> Rankings:
        if (rankings := rank_unchecked(list(examples.predictions), list(examples.references or []))) is not None:
            return rankings
        queries = [_query(examples, index) for index in range(len(examples))]
        return rank([results for results, _ in queries], [grades for _, grades in queries])

    def flags(self, examples: Examples) -> dict[Flag, Indices]:
        def look_alikes() -> Indices:
            suspects = self.of(examples).suspects.tolist()
            return np.array([index for index in suspects if _missed_by_spelling(*_query(examples, index))], np.intp)

        return {LOOK_ALIKE: examples.remembered(LOOK_ALIKE, look_alikes)}

    def cautions(self, examples: Examples) -> list[str]:
        rankings = self.of(examples)
        if len(rankings.hits.queries):
            return []
        answered = np.flatnonzero(rankings.sizes * np.bincount(rankings.ideal.queries, minlength=len(examples)))
        if len(answered) < _ENOUGH_TO_TELL:
            return []
        results, grades = _query(examples, int(answered[0]))
        return [
            f"no query has a relevant result; check that both sides spell ids alike. One query's first result is "
            f"{shown(in_order(results)[0])}, and its first judged id {shown(next(iter(grades)))}."
        ]

    def from_cell(self, cell: str, column: str) -> Any:
        """JSON, or ids between |, ; or tabs. Other text is one id: an answer may hold spaces and commas."""
        if holds_reasoning(cell, column):
            return cell
        if (structure := spelled_structure(cell)) is not None:
            return structure
        separator = next((separator for separator in "\t|;" if separator in cell), None)
        if separator is None and column == "predictions" and len(cell.replace(",", " ").split()) > 1:
            return cell  # one id or several? It is refused in its place.
        return [document for piece in (cell.split(separator) if separator else [cell]) if (document := piece.strip())]


RANKINGS = RankingInput()


@dataclass(frozen=True, kw_only=True)
class _RankingMetric(MeanMetric):
    """A query's score is a sum of terms, one for each hit that counts, over a divisor."""

    traits: ClassVar[Traits] = Traits(RANKINGS)
    formula: ClassVar[str]
    counts_first_only: ClassVar[bool] = False

    k: int | None = option(None, "Look at the first k results only; name@k says the same.", low=1)

    def is_relevant(self, grades: Floats) -> NDArray[np.bool_]:
        return grades > 0

    @abstractmethod
    def terms(self, hits: Hits) -> Floats:
        """What each of the relevant hits within `k` adds."""

    def divisors(self, rankings: Rankings, needed: NDArray[np.bool_]) -> Floats | Indices:
        """One for each query. Only those that are `needed` have to be right."""
        return np.ones(len(needed))

    def relevant(self, rankings: Rankings) -> Indices:
        """The number of each query's relevant documents."""
        ideal = rankings.ideal
        return np.bincount(ideal.queries[self.is_relevant(ideal.grades)], minlength=len(rankings.sizes))

    def _counted(self, hits: Hits) -> Hits:
        is_relevant = self.is_relevant(hits.grades)
        counted = hits.where(is_relevant & (hits.ranks <= self.k) if self.k else is_relevant)
        return counted.where(counted_within(counted.queries) == 1) if self.counts_first_only else counted

    def _totals(self, hits: Hits, queries: int) -> Floats:
        counted = self._counted(hits)
        return np.bincount(counted.queries, self.terms(counted), queries).astype(float)

    @np.errstate(invalid="ignore")  # huge grades can add up to infinity
    def _scores(self, rankings: Rankings) -> Floats:
        totals = self._totals(rankings.hits, len(rankings.sizes))
        needed = totals > 0
        return np.minimum(np.divide(totals, self.divisors(rankings, needed), out=totals, where=needed), 1.0)

    def _decided_by_ties(self, rankings: Rankings) -> Indices:
        best, worst = rankings.best, rankings.worst
        differs = (best.ranks != worst.ranks) | (best.grades != worst.grades)
        if not differs.any():
            return np.empty(0, np.intp)
        highest, lowest = (self._totals(hits, len(rankings.sizes)) for hits in (best, worst))
        return np.flatnonzero(np.minimum(highest, lowest) < np.maximum(highest, lowest) * (1 - _SAME))

    def measure(self, examples: Examples, work: Work) -> Rows:
        rankings = RANKINGS.of(examples)
        # A tie decides some metrics and not others, so the warning says whose count it is.
        name = f"{self.name}@{self.k}" if self.k else self.name
        tie = Flag("deciding_tie", f"the order of documents with equal scores decides {name}", _TIE_RULE)
        flags = {
            MISSING_QUERY: np.flatnonzero(rankings.sizes == 0),
            NOTHING_RELEVANT: np.flatnonzero(self.relevant(rankings) == 0),
            tie: self._decided_by_ties(rankings),
        }
        return Rows(self._scores(rankings)[:, None], flags=flags)

    def explanation(self, example: Examples) -> RawExplanation:
        rankings, (results, grades) = RANKINGS.of(example), _query(example, 0)
        documents, scores = in_order(results), results if isinstance(results, Mapping) else {}
        hits = self._counted(rankings.hits)
        terms = dict(zip(hits.ranks.tolist(), self.terms(hits).tolist(), strict=True))
        added = " + ".join(map(figure, list(terms.values())[:_SHOWN_TERMS]))
        if len(terms) > _SHOWN_TERMS:
            added += " + ..."
        value, divisor = self._scores(rankings).item(), self.divisors(rankings, np.array([True])).item()
        step = Step(str(self), self.formula, f"({added or 0}) / {figure(divisor)}", value)
        rows = [
            (place, name, scores.get(name), grades.get(name), terms.get(place))
            for place, name in enumerate(documents, 1)
            if place <= _SHOWN_RANKS or grades.get(name, 0) > 0
        ]
        relevant = list(compress(grades, self.is_relevant(np.array(list(grades.values()), float))))
        found = set(documents)
        missed = [(name, grades[name]) for name in relevant if name not in found]
        listings = [
            Listing("The first and the relevant results", ("rank", "id", "score", "grade", "adds"), rows),
            Listing("Relevant, but not retrieved", ("id", "grade"), missed),
        ]
        against = Against(
            _first(relevant), value, steps=[step], listings=[listing for listing in listings if listing.rows]
        )
        return RawExplanation(_first(documents), value, references=[against])


def _first(ids: list[str]) -> str:
    return ", ".join(ids[:_SHOWN_RANKS]) + (f", ... ({len(ids)} in all)" if len(ids) > _SHOWN_RANKS else "")


@dataclass(frozen=True, kw_only=True)
class _RelevantOrNot(_RankingMetric):
    min_grade: float = option(1.0, "The lowest grade that counts as relevant (trec_eval's -l).", low=1e-9)

    def is_relevant(self, grades: Floats) -> NDArray[np.bool_]:
        return grades >= self.min_grade

    def terms(self, hits: Hits) -> Floats:
        return np.ones(len(hits.ranks))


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
    counts_first_only = True

    @property
    def is_rate(self) -> bool:
        return self.k == 1

    def terms(self, hits: Hits) -> Floats:
        return 1 / hits.ranks


@dataclass(frozen=True, kw_only=True)
class Map(_RelevantOrNot):
    """The mean average precision: how early all the relevant documents come.

    Formula: the sum of the precisions at the ranks of the relevant results / all relevant documents, even with k.
    Range: 0 to 1, higher is better.
    Blind to: grades. A document that nobody judged counts as not relevant.
    Canonical scorer: trec_eval -c, map and map_cut.

    >>> round(Map().score([["d3", "d1", "d9", "d2"]], [["d1", "d2"]]).value, 4)
    0.5
    """

    formula = "Σ precision at each relevant result / relevant documents"

    def terms(self, hits: Hits) -> Floats:
        return counted_within(hits.queries) / hits.ranks

    def divisors(self, rankings: Rankings, needed: NDArray[np.bool_]) -> Floats | Indices:
        return self.relevant(rankings)


@dataclass(frozen=True, kw_only=True)
class Ndcg(_RankingMetric):
    """The normalised discounted cumulative gain: how near the ranking is to the best one possible.

    Formula: Σ gain / log2(rank + 1), divided by the same sum for the ideal ranking. Negative grades gain 0.
    Range: 0 to 1, higher is better.
    Blind to: relevant documents that nobody judged.
    Canonical scorer: trec_eval -c, ndcg and ndcg_cut.
    Reference: Järvelin and Kekäläinen (2002), Cumulated Gain-Based Evaluation of IR Techniques.

    >>> round(Ndcg().score([["d3", "d1", "d9", "d2"]], [["d1", "d2"]]).value, 4)
    0.6509
    """

    formula = "Σ gain / log2(rank + 1), over the same for the ideal ranking"

    gain: Literal["linear", "exponential"] = option("linear", "A document's gain: its grade, or 2^grade - 1.")

    def terms(self, hits: Hits) -> Floats:
        discounts = _mapped(log2, hits.ranks + 1)
        if self.gain == "linear":
            return hits.grades / discounts
        if (hits.grades > _HIGHEST_EXPONENT).any():
            fix = with_options("use {gain=linear}.")
            raise InputError(with_options("a grade is too high for {gain=exponential}."), place=self.name, fix=fix)
        return _mapped(lambda grade: 2**grade - 1, hits.grades) / discounts

    def divisors(self, rankings: Rankings, needed: NDArray[np.bool_]) -> Floats:
        return self._totals(rankings.ideal.where(needed[rankings.ideal.queries]), len(needed))


def _mapped(function: Callable[[float], float], values: Floats | Indices) -> Floats:
    """NumPy's own logarithms and powers differ in the last digit from one processor to another."""
    distinct, positions = np.unique(values, return_inverse=True)
    return np.array(list(map(function, distinct.tolist())), float)[positions]


@dataclass(frozen=True, kw_only=True)
class PrecisionAtK(_RelevantOrNot):
    """The share of the first k results that are relevant.

    Formula: relevant results among the first k / k, even if fewer were returned. Without k: / all results.
    Range: 0 to 1, higher is better.
    Blind to: the order within the first k, and how many relevant documents there are.
    Canonical scorer: trec_eval -c, P and set_P.

    >>> round(PrecisionAtK(k=3).score([["d3", "d1", "d9", "d2"]], [["d1", "d2"]]).value, 4)
    0.3333
    """

    name = "p"
    formula = "relevant results / k, or without k all results"

    @property
    def is_rate(self) -> bool:
        return self.k == 1

    def divisors(self, rankings: Rankings, needed: NDArray[np.bool_]) -> Floats | Indices:
        return np.full(len(needed), float(self.k)) if self.k else rankings.sizes


@dataclass(frozen=True, kw_only=True)
class RecallAtK(_RelevantOrNot):
    """The share of the relevant documents that are among the first k results.

    Formula: relevant results among the first k / all relevant documents.
    Range: 0 to 1, higher is better.
    Blind to: the order within the first k, and the results that are not relevant.
    Canonical scorer: trec_eval -c, recall and set_recall.

    >>> round(RecallAtK(k=3).score([["d3", "d1", "d9", "d2"]], [["d1", "d2"]]).value, 4)
    0.5
    """

    name = "r"
    formula = "relevant results / relevant documents"

    def divisors(self, rankings: Rankings, needed: NDArray[np.bool_]) -> Floats | Indices:
        return self.relevant(rankings)


@dataclass(frozen=True, kw_only=True)
class Hit(_RelevantOrNot):
    """The share of queries with a relevant result among the first k. It is also top-k accuracy.

    Formula: 1 if one of the first k results is relevant, else 0, averaged over queries.
    Range: 0 to 1, higher is better.
    Blind to: where in the first k it stands, and whether there are more.
    Canonical scorer: trec_eval -c, success.

    >>> round(Hit(k=2).score([["d3", "d1", "d9", "d2"]], [["d1", "d2"]]).value, 4)
    1.0
    """

    formula = "1 if a result is relevant"
    is_rate = True
    counts_first_only = True
