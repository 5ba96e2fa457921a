"""Mean ratings per system and criterion, and the overall score."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np

from textgauge.data.names import fold
from textgauge.errors import InputError, counted
from textgauge.grouping import grouped
from textgauge.messages import Advice, Option
from textgauge.ratings.records import Rating, Ratings, to_json
from textgauge.ratings.tables import MEANS_FORMAT
from textgauge.rubrics.rubric import OVERALL, Criterion, Rubric
from textgauge.stats.estimate import Estimate, mean_estimate

FORMAT = "textgauge.ratings-summary/1"

_UNLIKE = 3  # times another criterion's highest score, past which one is hardly on the same scale
_ORDER_THEM = "put them in order, worst first, as in " + Option("scale", "bad,fair,good") + "."

Means: TypeAlias = dict[tuple[str, str], float]  # (item, system) -> the mean over its raters


def rubric_of(ratings: Ratings) -> Rubric | None:
    """The given rubric, or else equal weights where the criteria are alike enough to have a mean."""
    if ratings.scheme.rubric:
        return ratings.scheme.rubric
    names = _to_average(ratings)
    if not names or _unlike_scales(ratings):
        return None
    return Rubric("equal weights", tuple(map(Criterion, names)))


def _to_average(ratings: Ratings) -> list[str]:
    """Ratings on one criterion, or with an overall of their own, need no mean of criteria."""
    groups = ratings.by_criterion()
    names = [name for name, rows in groups.items() if isinstance(rows[0].score, float)]
    return [] if len(names) < 2 or OVERALL in map(fold, groups) else names


def scores_by_criterion(rows: Iterable[Rating]) -> dict[tuple[str, str, str], dict[str, float]]:
    """For each item, system and rater."""
    return {key: dict(scores) for key, scores in grouped((row[:3], row[3:]) for row in rows).items()}


def overall_ratings(rows: Iterable[Rating], rubric: Rubric) -> tuple[list[Rating], int]:
    """Each rater's overall score for each thing, and how many there would be more but for a missing criterion."""
    given = scores_by_criterion(rows)
    needed = {criterion.name for criterion in rubric.criteria if criterion.weight}
    whole = {key: scores for key, scores in given.items() if scores.keys() >= needed}
    overall = rubric.weighted_mean({name: np.array([scores[name] for scores in whole.values()]) for name in needed})
    found = [Rating(*key, OVERALL, score) for key, score in zip(whole, overall.tolist(), strict=True)]
    return found, len(given) - len(whole)


def mean_over_raters(rows: Iterable[Rating]) -> Means:
    scores = grouped((row[:2], row.score) for row in rows)
    # To 12 digits, so that equal means tie.
    return {
        key: float(f"{math.fsum(own) / len(own):.12g}") if len(own) > 1 else own[0]
        for key, own in sorted(scores.items())
    }


def means_by_criterion(ratings: Ratings) -> tuple[dict[str, Means], list[str]]:
    """For the overall score, where there is one, and each criterion with numbers. Then the warnings."""
    means, warnings = {}, [*ratings.warnings, *_unlike_scales(ratings)]
    if rubric := rubric_of(ratings):
        overall, incomplete = overall_ratings(ratings.rows, rubric)
        means[OVERALL] = mean_over_raters(overall)
        if incomplete:
            warnings.append(
                f"overall: {len(overall)} of {len(overall) + incomplete} scored; "
                "in the rest, a rater did not score every criterion."
            )
    for name, rows in ratings.by_criterion().items():
        if isinstance(rows[0].score, float):
            means[name] = mean_over_raters(rows)
        else:
            warnings.append(f"{name} is left out, since labels have no mean: " + _ORDER_THEM)
    if not means:
        raise InputError("the ratings are labels, which have no mean.", place=ratings.places[0], fix=_ORDER_THEM)
    return means, warnings


def _unlike_scales(ratings: Ratings) -> list[str]:
    if ratings.scheme.rubric or ratings.scheme.scale or not (names := _to_average(ratings)):
        return []
    groups = ratings.by_criterion()
    tops = {name: max(abs(row.score) for row in groups[name]) for name in names}
    least, most = min(tops, key=tops.__getitem__), max(tops, key=tops.__getitem__)
    if tops[most] <= _UNLIKE * max(tops[least], 1):
        return []
    cause = f'no overall score: "{most}" reaches {tops[most]:g}, but "{least}" only {tops[least]:g}.'
    scales = " Give a " + Option("rubric") + " if their scales differ, or a " + Option("scale") + " if not"
    return [cause + Advice(scales, "; if one is no rating, choose with ", Option("field", "COLUMN", key="score"), ".")]


def _column(criterion: str) -> str:
    return f"{criterion}_mean" if fold(criterion) in ("system", "item", "format") else criterion


@dataclass(frozen=True)
class SystemSummary:
    name: str
    n: int  # items
    n_ratings: int
    scores: dict[str, Estimate]  # by criterion


class SummaryRecord(TypedDict):
    format: str
    warnings: list[str]
    weights: dict[str, float] | None
    systems: list[dict[str, Any]]  # each `SystemSummary`, as `to_json` gives it


class Summary:
    """Each item counts once in a system's mean, however many rated it, and intervals run over items."""

    def __init__(self, ratings: Ratings) -> None:
        self.rubric = rubric_of(ratings)
        self.means, self.warnings = means_by_criterion(ratings)
        items = grouped((row.system, row.item) for row in ratings.rows)
        self.systems = [
            SystemSummary(system, len(set(own)), len(own), self._scores(ratings, system, sorted(set(own))))
            for system, own in sorted(items.items())
        ]
        self.systems.sort(
            key=lambda system: [math.inf if mean.value is None else -mean.value for mean in system.scores.values()]
        )
        if len({frozenset(own) for own in items.values()}) > 1:
            shared = set.intersection(*map(set, items.values()))
            self.warnings.append(
                f"the systems were not all rated on the same items (they share {counted(len(shared), 'item')}), "
                "so a difference may come from the items."
            )

    def _scores(self, ratings: Ratings, system: str, items: list[str]) -> dict[str, Estimate]:
        scheme, scores = ratings.scheme, {}
        for name, means in self.means.items():
            values = np.array([means[item, system] for item in items if (item, system) in means])
            bounds = scheme.rubric.scale if scheme.rubric and name == OVERALL else scheme.bounds(name)
            scores[name] = mean_estimate(values, bounds=bounds)
        return scores

    def per_example(self) -> Iterator[dict[str, str | float | None]]:
        """The means over raters, for each item and system."""
        for key in sorted({key for means in self.means.values() for key in means}):
            scores = {_column(name): means.get(key) for name, means in self.means.items()}
            yield {"system": key[1], "item": key[0], **scores, "format": MEANS_FORMAT}

    def to_dict(self, level: float = 0.95) -> SummaryRecord:
        systems = to_json(self.systems, level)
        weights = self.rubric.shares if self.rubric else None
        return {"format": FORMAT, "warnings": self.warnings, "weights": weights, "systems": systems}
