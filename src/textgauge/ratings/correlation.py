"""Which metric or judge to trust: how closely each follows people's ratings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, TypedDict

import numpy as np

from textgauge.arrays import Indices
from textgauge.core import registry
from textgauge.core.score import check_whole
from textgauge.data.columns import Finder, column_named
from textgauge.data.joins import Pair
from textgauge.data.names import fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.grouping import grouped
from textgauge.messages import Option
from textgauge.ratings.reading import join_rated_items, read_ratings
from textgauge.ratings.records import SCORE, Rating, Ratings, Scheme, numbered, to_json
from textgauge.ratings.summary import Means, means_by_criterion, overall_ratings, rubric_of
from textgauge.ratings.tables import EXAMPLES_FORMAT, RATINGS, Rows
from textgauge.stats.content_order import content_order
from textgauge.stats.correlation import ACCURACY, METHODS, Association, paired_test
from textgauge.stats.estimate import Estimate, EstimateRecord
from textgauge.stats.intervals import FEW_UNITS, too_few
from textgauge.stats.panel import codes_of
from textgauge.stats.resampling import DEFAULT_SEED
from textgauge.stats.significance import holm

FORMAT = "textgauge.correlation/1"

_FEW_SYSTEMS = 8


def metric_name(spec: str) -> str:
    return re.split("[:@|]", spec.lower())[0]


def as_metric_scores(rows: Rows, only: Sequence[str]) -> Rows:
    """The user's fields are meant for the ratings, but the scores may well use the same names."""
    given = rows.with_own_fields().finder.named
    named = {role: given[role] for role in ("item", "system") if role in given and not rows.has_column(role)}
    if rows.format == EXAMPLES_FORMAT:  # the system, then the example's id or number, the metrics, slices and texts
        known = {entry.name.lower() for entry in registry.entries()}
        columns = [
            name
            for name in rows.table.columns
            if name not in ("system", "set", "run") and not name.endswith(" unscored")
        ]
        # Scores from elsewhere have their columns' own names, and past the first they look like slices.
        metrics = [name for name in columns if metric_name(name) in known or name in (*columns[1:2], *only)]
        named = {"item": columns[:1], "score": metrics, "rater": [], "criterion": []} | named
    elif rows.has_column("metric") and not rows.has_column("rater"):
        named["rater"] = ["metric"]
    return replace(rows, finder=Finder(RATINGS, named), wide="raters")


def _associations(
    human: Means, metrics: Mapping[str, Means], keys: Sequence[tuple[str, str]], clusters: Mapping[str, str], seed: int
) -> dict[str, dict[str, Association]]:
    """By metric, per "example" and per "system". All meet the same resamples of the examples that `keys` name."""
    y, *xs = (np.array([side[key] for key in keys]) for side in (human, *metrics.values()))
    items, systems = (numbered(key[part] for key in keys)[1] for part in range(2))

    def tiled(codes: Indices) -> Indices:
        return np.tile(codes, len(xs) + 1)

    # A row for each of an example's scores and one for its rating, as ranks that cannot meet.
    ranks = np.concatenate([*map(codes_of, xs), -1 - codes_of(y)])
    shared, own = [tiled(items), tiled(systems)], [tiled(np.arange(len(keys)))]
    if clusters:
        shared[0] = tiled(numbered(clusters[item] for item, _ in keys)[1])
        own.append(tiled(items))
    if len(xs) > 1:
        shared.append(np.repeat(np.arange(len(xs) + 1), len(keys)))
    units, systems = (codes[: len(keys)] for codes in content_order(ranks, shared, own)[:2])
    return {
        metric: {
            "example": Association.over_examples(x, y, units, seed, items),
            "system": Association.over_systems(x, y, systems, units, seed),
        }
        for metric, x in zip(metrics, xs, strict=True)
    }


def _direction(metric: str, kendall: Estimate) -> int:
    """-1 for a metric that falls as the ratings rise. Where the data do not show which way it goes, its name does."""
    low, high = kendall.interval() or (kendall.value or 0,) * 2
    if low > 0 or high < 0:
        return 1 if low > 0 else -1
    entry = registry.built_in().get(metric_name(metric))
    return -1 if entry and not entry.load().traits.scale.higher_is_better else 1


@dataclass(frozen=True)
class Fit:
    """One metric against one criterion. Both levels are by method: pearson, spearman, kendall and accuracy."""

    example: dict[str, Estimate]
    system: dict[str, Estimate]
    direction: int  # -1 if accuracy and the tests read its lower scores as better, and otherwise 1

    @staticmethod
    def of(metric: str, human: Means, scores: Means, clusters: Mapping[str, str], seed: int) -> "Fit":
        keys = [key for key in human if key in scores]
        levels = _associations(human, {metric: scores}, keys, clusters, seed)[metric]
        direction = _direction(metric, levels["example"].correlations()["kendall"])
        example, system = (own.correlations() | {ACCURACY: own.accuracy(direction)} for own in levels.values())
        return Fit(example, system, direction)

    @property
    def levels(self) -> dict[str, dict[str, Estimate]]:
        return {"example": self.example, "system": self.system}


class OutcomeRecord(TypedDict):
    p_value: float | None
    p_adjusted: float | None
    verdict: str


class MetricTestRecord(EstimateRecord, OutcomeRecord):
    """The estimate is of the difference."""


@dataclass(frozen=True)
class MetricTest:
    """Whether `metric` follows the ratings more closely than `against`, on the examples that both scored."""

    metric: str
    against: str
    per: str
    method: str
    difference: Estimate
    p_value: float | None
    p_adjusted: float | None = None  # by Holm's method, over all pairs of metrics

    def verdict(self, level: float) -> str:
        if self.p_adjusted is None or self.p_adjusted > 1 - level or not self.difference.value:
            return "cannot tell"
        return "better" if self.difference.value > 0 else "worse"

    def outcome(self, level: float) -> OutcomeRecord:
        return {"p_value": self.p_value, "p_adjusted": self.p_adjusted, "verdict": self.verdict(level)}


def _test_metrics(
    human: Means, metrics: Mapping[str, Means], fits: Mapping[str, Fit], clusters: Mapping[str, str], seed: int
) -> list[MetricTest]:
    """Every two metrics, the closer one first. Pairs that share the same examples share their resamples too."""
    made: dict[tuple[tuple[str, str], ...], dict[str, dict[str, Association]]] = {}
    tests = []
    for one, other in combinations(fits, 2):
        keys = tuple(key for key in human if key in metrics[one] and key in metrics[other])
        if keys not in made:
            covering = {name: scores for name, scores in metrics.items() if all(key in scores for key in keys)}
            made[keys] = _associations(human, covering, keys, clusters, seed)
        directions = fits[one].direction, fits[other].direction
        for per, ours in made[keys][one].items():
            for method in (*METHODS, ACCURACY):
                difference, p_value = paired_test(ours, made[keys][other][per], method, directions)
                tests.append(MetricTest(one, other, per, method, difference, p_value))
    return [
        replace(test, p_adjusted=adjusted)
        for family in grouped(((test.per, test.method), test) for test in tests).values()
        for test, adjusted in zip(family, holm([test.p_value for test in family]), strict=True)
    ]


def _item_clusters(tables: Sequence[Rows], name: str) -> dict[str, str]:
    """Each item's cluster, from whichever tables have the column."""
    clusters: dict[str, str] = {}
    holders = [rows for rows in tables if rows.has_column(name) and rows.has("item")]
    for rows in holders or tables[:1]:  # without any, the first raises the error for a missing column
        labels = rows.filled(name, Option("cluster"))
        for row, (item, label) in enumerate(zip(rows.keys("item"), labels, strict=True)):
            if clusters.setdefault(item, label) != label:
                cause = f'item "{item}" is in two clusters, "{clusters[item]}" and "{label}".'
                fix = "name a column that groups whole items, such as their document."
                raise InputError(cause, place=rows.place(row), fix=fix)
    return clusters


def _without_column(rows: Rows, name: str) -> Rows:
    """So that clusters that are numbers are not read as scores."""
    if not rows.has_column(name):
        return rows
    column = column_named(rows.table, name, Option("cluster"))
    if column in map(rows.column, ("item", "system", "rater", "criterion")) or rows.format == EXAMPLES_FORMAT:
        return rows
    return rows.with_columns({key: cells for key, cells in rows.tables[0].columns.items() if key != column})


# By criterion, metric, the metric that it is tested against, "example" or "system", and method.
TestRecords = dict[str, dict[str, dict[str, dict[str, dict[str, MetricTestRecord]]]]]


class CorrelationRecord(TypedDict):
    format: str
    warnings: list[str]
    seed: int
    joins: list[Mapping[str, Any]]
    cluster: str | None
    n_clusters: int | None
    criteria: dict[str, Any]  # the fits, as `to_json` gives them
    tests: TestRecords


class Correlation:
    """`criteria` maps each criterion to its metrics, the closest first, and `tests` to the tests between them.

    A judge is held to the criterion it scored. `cluster` names a column whose items are resampled together.
    """

    def __init__(
        self,
        people: Sequence[Rows],
        score_tables: Sequence[Rows],
        scheme: Scheme | None = None,
        only: Sequence[str] = (),
        seed: int = DEFAULT_SEED,
        cluster: str | None = None,
    ) -> None:
        is_chosen = "item" in people[0].finder.named
        people, score_tables, self.join = join_rated_items(
            people, [as_metric_scores(rows, only) for rows in score_tables]
        )
        clusters: dict[str, str] = {}
        if cluster is not None:
            clusters = _item_clusters([*people, *score_tables], cluster)
            people, score_tables = ([_without_column(rows, cluster) for rows in own] for own in (people, score_tables))
        ratings, measures = read_ratings(people, scheme), read_ratings(score_tables)
        if not is_chosen:
            refuse_other_numbers(self.join.columns[0], ratings, measures)
        self.seed = check_whole(seed, "seed", 0)
        human, self.warnings = means_by_criterion(ratings)
        self.warnings += measures.warnings
        scored = _by_metric(_lined_up(ratings, measures), only)
        self.cluster, self.n_clusters = cluster, None
        if cluster is not None:
            self.n_clusters = _count_clusters(human, scored, clusters)
            if self.n_clusters < FEW_UNITS:
                self.warnings.append(too_few(self.n_clusters, "cluster"))
        self.criteria: dict[str, dict[str, Fit]] = {}
        self.tests: dict[str, list[MetricTest]] = {}
        for criterion, means in human.items():
            metrics = {
                metric: scores
                for metric, parts in scored.items()
                if (scores := parts.get(fold(criterion), parts.get(SCORE))) is not None
            }
            fits = {metric: Fit.of(metric, means, scores, clusters, self.seed) for metric, scores in metrics.items()}
            order = sorted(fits, key=lambda metric: -abs(fits[metric].example["kendall"].value or 0))
            if fits:
                self.criteria[criterion] = {metric: fits[metric] for metric in order}
                self.tests[criterion] = _test_metrics(means, metrics, self.criteria[criterion], clusters, self.seed)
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

    def to_dict(self, level: float = 0.95) -> CorrelationRecord:
        tests: TestRecords = {criterion: {} for criterion in self.tests}
        for criterion, own in self.tests.items():
            for test in own:
                pair = tests[criterion].setdefault(test.metric, {}).setdefault(test.against, {})
                pair.setdefault(test.per, {})[test.method] = {**test.difference.to_dict(level), **test.outcome(level)}
        return {
            "format": FORMAT,
            "warnings": self.warnings,
            "seed": self.seed,
            "joins": [self.join.to_dict()],
            "cluster": self.cluster,
            "n_clusters": self.n_clusters,
            "criteria": to_json(self.criteria, level),
            "tests": tests,
        }


def _count_clusters(human: dict[str, Means], scored: dict[str, dict[str, Means]], clusters: Mapping[str, str]) -> int:
    """Among the items that are both rated and scored, each of which must have one."""
    items = {item for means in human.values() for item, _ in means}
    items &= {item for parts in scored.values() for scores in parts.values() for item, _ in scores}
    if missing := items - clusters.keys():
        fix = "give the column in every file of ratings, or in every file of scores."
        raise InputError(f'item "{min(missing)}" has no cluster.', place=Option("cluster"), fix=fix)
    return len({clusters[item] for item in items})


def refuse_other_numbers(join: Pair, ratings: Ratings, measures: Ratings) -> None:
    """Ids that are numbers meet line numbers by accident. If they are not lines, each side has some of its own."""
    rated, scored = ({row.item for row in (*side.rows, *side.blanks)} for side in (ratings, measures))
    only_scores_go_by_line = fold(join.theirs) == "line" and fold(join.ours) != "line"
    if only_scores_go_by_line and rated & scored and rated - scored and scored - rated:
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
