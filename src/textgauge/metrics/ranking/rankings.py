"""The input of the ranking metrics: for each query, where its relevant documents were ranked."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import compress, groupby
from math import isfinite, isnan, nan
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.replies import holds_reasoning
from textgauge.core.rows import Flag
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, shown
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
