"""Which metric or judge to trust: how closely each follows people's ratings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from textgauge.core import registry
from textgauge.core.score import check_whole
from textgauge.data.columns import Finder
from textgauge.data.joins import Pair
from textgauge.data.names import fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.messages import Option
from textgauge.ratings.reading import join_rated_items, read_ratings
from textgauge.ratings.records import SCORE, Rating, Ratings, Scheme, numbered
from textgauge.ratings.summary import Means, means_by_criterion, overall_ratings, rubric_of
from textgauge.ratings.tables import EXAMPLES_FORMAT, RATINGS, Rows
from textgauge.stats.content_order import content_order
from textgauge.stats.correlation import correlations, system_correlations
from textgauge.stats.estimate import Estimate
from textgauge.stats.panel import codes_of
from textgauge.stats.resampling import DEFAULT_SEED

FORMAT = "textgauge.correlation/1"

_FEW_SYSTEMS = 8


def _as_scores(rows: Rows) -> Rows:
    """The user's fields are meant for the ratings, but the scores may well use the same names."""
    given = rows.with_own_fields().finder.named
    named = {role: given[role] for role in ("item", "system") if role in given and not rows.has_column(role)}
    if rows.format == EXAMPLES_FORMAT:  # the system, then the example's id or number, the metrics, slices and texts
        known = {entry.name.lower() for entry in registry.entries()}
        columns = [name for name in rows.table.columns if name != "system" and not name.endswith(" unscored")]
        metrics = [name for name in columns if re.split("[:@|]", name.lower())[0] in known]
        named = {"item": columns[:1], "score": metrics, "rater": [], "criterion": []} | named
    elif rows.has_column("metric") and not rows.has_column("rater"):
        named["rater"] = ["metric"]
    return replace(rows, finder=Finder(RATINGS, named), wide="raters")


@dataclass(frozen=True)
class Fit:
    """One metric against one criterion. Both levels are by method: pearson, spearman and kendall."""

    example: dict[str, Estimate]
    system: dict[str, Estimate]

    @staticmethod
    def of(human: Means, scores: Means, seed: int) -> "Fit":
        keys = [key for key in human if key in scores]
        x, y = (np.array([side[key] for key in keys]) for side in (scores, human))
        named = [np.tile(numbered(key[part] for key in keys)[1], 2) for part in range(2)]
        # A row for each example's score and one for its rating, as ranks that cannot meet.
        ranks = np.concatenate([codes_of(x), -1 - codes_of(y)])
        examples = np.tile(np.arange(len(keys)), 2)
        items, systems = (codes[: len(keys)] for codes in content_order(ranks, named, [examples]))
        return Fit(correlations(x, y, items, seed), system_correlations(x, y, systems, items, seed))

    def to_dict(self, level: float) -> dict[str, Any]:
        return {
            name: {method: estimate.to_dict(level) for method, estimate in own.items()}
            for name, own in vars(self).items()
        }


class Correlation:
    """`criteria` maps each criterion to its metrics, the closest first. A judge is held to the criterion it scored."""

    def __init__(
        self,
        people: Sequence[Rows],
        score_tables: Sequence[Rows],
        scheme: Scheme | None = None,
        only: Sequence[str] = (),
        seed: int = DEFAULT_SEED,
    ) -> None:
        is_chosen = "item" in people[0].finder.named
        people, score_tables, self.join = join_rated_items(people, list(map(_as_scores, score_tables)))
        ratings, measures = read_ratings(people, scheme), read_ratings(score_tables)
        if not is_chosen:
            _refuse_other_numbers(self.join.columns[0], ratings, measures)
        self.seed = check_whole(seed, "seed", 0)
        human, self.warnings = means_by_criterion(ratings)
        self.warnings += measures.warnings
        scored = _by_metric(_lined_up(ratings, measures), only)
        self.criteria: dict[str, dict[str, Fit]] = {}
        for criterion, means in human.items():
            fits = {}
            for metric, parts in scored.items():
                if (scores := parts.get(fold(criterion), parts.get(SCORE))) is not None:
                    fits[metric] = Fit.of(means, scores, self.seed)
            order = sorted(fits, key=lambda metric: -abs(fits[metric].example["kendall"].value or 0))
            if fits:
                self.criteria[criterion] = {metric: fits[metric] for metric in order}
        if not self.criteria:
            cause = f"the scores are for {quoted(measures.by_criterion())}, but the ratings for {quoted(human)}."
            raise InputError(cause, place=measures.places[0], fix="call the criteria by the same names.")
        self._note_gaps(human, scored, measures)

    def _note_gaps(self, human: dict[str, Means], scored: dict[str, dict[str, Means]], measures: Ratings) -> None:
        rated = {key for means in human.values() for key in means}
        for metric, parts in scored.items():
            if (found := len(rated & {key for scores in parts.values() for key in scores})) < len(rated):
                self.warnings.append(
                    f"{metric}: {found} of {len(rated)} scored; the other rated examples are left out."
                )
        if unrated := [name for name in measures.by_criterion() if fold(name) not in (SCORE, *map(fold, human))]:
            self.warnings.append(f"nobody rated {quoted(unrated)}, so those scores are left out.")
        systems = max(fit.system["kendall"].n for fits in self.criteria.values() for fit in fits.values())
        if 2 < systems < _FEW_SYSTEMS:
            self.warnings.append(f"a correlation over {counted(systems, 'system')} says little.")

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        criteria = {
            name: {metric: fit.to_dict(level) for metric, fit in fits.items()} for name, fits in self.criteria.items()
        }
        return {
            "format": FORMAT,
            "warnings": self.warnings,
            "seed": self.seed,
            "joins": [self.join.to_dict()],
            "criteria": criteria,
        }


def _refuse_other_numbers(join: Pair, ratings: Ratings, measures: Ratings) -> None:
    """Ids that are numbers meet line numbers by accident. If they are not lines, each side has some of its own."""
    rated, scored = ({row.item for row in (*side.rows, *side.blanks)} for side in (ratings, measures))
    if fold(join.theirs) == "line" != fold(join.ours) and rated & scored and rated - scored and scored - rated:
        cause = (
            f'the scores go by line, and the ratings\' "{join.ours}" does not look like a line number: '
            f"no scored line is {min(rated - scored)}."
        )
        fix = (
            'give the ratings a column "line", and if they are in a study, import their file again. '
            "If these are line numbers, say so with " + Option("field", join.ours, key="item") + "."
        )
        raise InputError(cause, place=ratings.places[0], fix=fix)


def _lined_up(ratings: Ratings, measures: Ratings) -> list[Rating]:
    """The scores under the ratings' names for systems, with each judge's overall score."""
    rows = measures.rows
    for row, place in zip(rows, measures.places, strict=True):
        if not isinstance(row.score, float):
            raise InputError(
                f'"{row.score}" is not a number.', place=place, fix="give each metric a column of numbers."
            )
    rated, scored = ({row.system for row in side} for side in (ratings.rows, rows))
    if len(rated) == len(scored) == 1 and "" in rated | scored:  # one system, which one side does not name
        rows = [row._replace(system=ratings.rows[0].system) for row in rows]
    if {row[:2] for row in rows}.isdisjoint(row[:2] for row in ratings.rows):
        theirs, ours = (f'item "{row.item}" of system "{row.system}"' for row in (rows[0], ratings.rows[0]))
        cause = f"no scored example is a rated one: the scores start with {theirs}, the ratings with {ours}."
        fix = "use the same names in both. Examples without ids go by line number, and systems by file name."
        raise InputError(cause, place=measures.places[0], fix=fix)
    if rubric := rubric_of(ratings):
        spelled = {fold(name): name for name in rubric.names}
        own = [row._replace(criterion=spelled.get(fold(row.criterion), row.criterion)) for row in rows]
        return rows + overall_ratings(own, rubric)[0]
    return rows


def _by_metric(rows: list[Rating], only: Sequence[str]) -> dict[str, dict[str, Means]]:
    """metric -> folded criterion -> its scores"""
    scored: dict[str, dict[str, Means]] = {}
    folded = {name: fold(name) for name in {row.criterion for row in rows}}
    for row in rows:
        scored.setdefault(row.rater, {}).setdefault(folded[row.criterion], {})[row[:2]] = row.score
    for name in only:
        if name not in scored:
            raise InputError(f'there are no scores by "{name}".', place=Option("metric"), fix=suggest(name, scored))
    return {name: scored[name] for name in only or scored}
