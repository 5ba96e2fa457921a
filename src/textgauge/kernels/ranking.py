"""Where each query's relevant documents are ranked, as flat arrays over all the queries."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import compress, groupby
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from textgauge import backend
from textgauge.arrays import Floats, Indices

Results: TypeAlias = list[str] | Mapping[str, float]  # distinct ids, best first, or their scores
Grades: TypeAlias = Mapping[str, float]


class Hits(NamedTuple):
    """Ranked documents whose grade is above 0: query by query, and best rank first."""

    queries: Indices
    ranks: Indices  # from 1
    grades: Floats

    def where(self, kept: NDArray[np.bool_]) -> "Hits":
        return Hits(self.queries[kept], self.ranks[kept], self.grades[kept])


class Rankings(NamedTuple):
    sizes: Indices  # the number of each query's results
    hits: Hits
    best: Hits  # under the best order of documents with equal scores
    worst: Hits
    ideal: Hits  # all the documents whose grade is above 0, ranked by it
    suspects: Indices  # queries without a hit; those may be left out in which no result resembles a relevant id


def counted_within(queries: Indices) -> Indices:
    """Each entry's place, from 1, among those of its query.

    >>> counted_within(np.array([0, 0, 2, 2, 2]))
    array([1, 2, 1, 2, 3])
    """
    counts = np.bincount(queries)
    return np.arange(1, len(queries) + 1) - np.repeat(np.cumsum(counts) - counts, counts)


def in_order(results: Results) -> list[str]:
    """Best first. As in trec_eval, the greater id wins a tie."""
    if isinstance(results, list):
        return results
    return sorted(sorted(results, reverse=True), key=results.__getitem__, reverse=True)


def rank_unchecked(results: list[Any], judgments: list[Any]) -> Rankings | None:
    """`rank` by the native kernel, which checks as it goes. None without it, or unless all is sound and plain.

    Plain are dicts from str to int or float, lists of str, and as a judgment one str. A listed id has grade 1.
    """
    native = backend.native()
    tables = None if native is None else native.rank(results, judgments)
    return None if tables is None else _rankings(*map(np.frombuffer, tables))


def rank(results: list[Results], judgments: list[Grades]) -> Rankings:
    """
    >>> rank([{"a": 0.5, "b": 0.9}], [{"a": 2, "c": 1}]).hits
    Hits(queries=array([0]), ranks=array([2]), grades=array([2.]))
    """
    if (rankings := rank_unchecked(results, judgments)) is not None:
        return rankings
    counts: list[int] = []
    hits: list[tuple[float, ...]] = []
    ideal: list[float] = []
    for own, grades in zip(results, judgments, strict=True):
        relevant = {name: grades[name] for name in compress(grades, grades.values()) if grades[name] > 0}
        found = _hits(own, relevant)
        counts += len(own), len(found), len(relevant), not found
        hits += found
        ideal += sorted(relevant.values(), reverse=True)
    return _rankings(np.array(counts, float), np.array(hits, float), np.array(ideal, float))


def _hits(results: Results, relevant: Grades) -> list[tuple[float, ...]]:
    """A rank and a grade for each hit: as it is, under the best order of tied documents, and under the worst."""
    documents = in_order(results)
    hits = [(rank, relevant[name]) for rank, name in enumerate(documents, 1) if name in relevant]
    if isinstance(results, list) or not hits:
        return [(*hit, *hit, *hit) for hit in hits]
    ascending = [-results[name] for name in documents]
    best: list[tuple[int, float]] = []
    worst: list[tuple[int, float]] = []
    for score, tied in groupby(hits, lambda hit: ascending[hit[0] - 1]):
        grades = sorted(grade for _, grade in tied)
        best += enumerate(reversed(grades), bisect_left(ascending, score) + 1)
        worst += enumerate(grades, bisect_right(ascending, score) + 1 - len(grades))
    return [(*hit, *lucky, *unlucky) for hit, lucky, unlucky in zip(hits, best, worst, strict=True)]


def _rankings(counts: Floats, hits: Floats, ideal: Floats) -> Rankings:
    sizes, found, relevant, is_suspect = counts.reshape(-1, 4).T.astype(np.intp)
    of_hits, of_ideal = (np.repeat(np.arange(len(sizes)), repeats) for repeats in (found, relevant))
    orders = hits.reshape(-1, 3, 2).transpose(1, 2, 0)
    actual, best, worst = (Hits(of_hits, ranks.astype(np.intp), grades) for ranks, grades in orders)
    return Rankings(
        sizes, actual, best, worst, Hits(of_ideal, counted_within(of_ideal), ideal), np.flatnonzero(is_suspect)
    )
