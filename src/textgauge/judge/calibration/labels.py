"""A judge's verdicts and people's labels: read from tables, keyed alike, and set side by side."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from textgauge.arrays import Array, Floats, Indices, Mask, ratio
from textgauge.core.columns import as_list
from textgauge.core.score import Score
from textgauge.data.cells import as_yes_no, is_gap, is_missing
from textgauge.data.columns import Finder, column_named
from textgauge.data.files import bare_name
from textgauge.data.joins import Join
from textgauge.data.names import fold
from textgauge.errors import InputError, counted, shown
from textgauge.grouping import grouped
from textgauge.judge.results import Batch, Preference
from textgauge.judge.tables import VERDICTS, groups, has_verdicts_on_pairs, joined, warnings_of, where, with_systems
from textgauge.judge.verdicts import judged_pairs, one_way_round, unaltered
from textgauge.messages import Advice, Option
from textgauge.ratings.correlation import as_metric_scores, metric_name, refuse_other_numbers
from textgauge.ratings.reading import join_rated_items, read_ratings
from textgauge.ratings.records import SCORE, WINNER, Rating, Ratings, Scheme, Vote, numbered, refuse_repeats
from textgauge.ratings.sides import baseline_of, has_fair_sides, one_vote_each, standing_order, systems_of
from textgauge.ratings.summary import scores_by_criterion
from textgauge.ratings.tables import EXAMPLES_FORMAT, RATINGS, Rows, join_items
from textgauge.ratings.votes import collect_votes, items_of, read_sides, with_sides
from textgauge.rubrics.loading import RubricSource
from textgauge.rubrics.rubric import OVERALL, Bounds, Rubric
from textgauge.scoring.evaluation import Evaluation
from textgauge.stats.content_order import content_order
from textgauge.stats.panel import codes_of

_RATING_ROLES = {"system_a": "system", "judge": "rater"}
_PEOPLES_FIELDS = "human_field"  # the option that names the columns of people's files

_MOST_LEVELS = 11
_BANDS = 5
_DIGITS = 12  # weighted means that differ only after this many are equal


@dataclass(frozen=True)
class Labels:
    """An unscored verdict has NaN. For a pair, the score is A's share of the win, and the system names both."""

    verdicts: list[Rating]
    labels: list[Rating]
    pairwise: bool
    joins: list[Join]
    warnings: list[str]
    has_scale: bool = True  # both sides are known to be on one
    side_a: str = "A"  # whose share of the win a pair's score is
    without_sides: bool = False  # the pairs are of several systems, so that A is no one thing
    scheme: Scheme = field(default_factory=Scheme)  # of people's labels
    metrics: frozenset[str] = frozenset()  # the verdicts' raters that have a scale and a direction of their own


def labels_of_rows(
    verdicts: Any, human: Any, rubric: RubricSource | None, scale: Any, metrics: Sequence[str]
) -> Labels:
    if isinstance(verdicts, Score | Evaluation):
        scores = {verdicts.metric.name: verdicts} if isinstance(verdicts, Score) else dict(verdicts.items())
        (verdicts, human), metrics = _rows_of_scores(scores, human), metrics or list(scores)
    if isinstance(verdicts, Batch):
        row = '{"id": id, **result.to_dict()}' if isinstance(verdicts[0], Preference) else '{"id": id, **result.scores}'
        fix = f"give [{row} for id, result in zip(ids, results)], with the ids that people's labels have."
        raise InputError("these results do not say which example each is of.", place="verdicts", fix=fix)
    people = [] if human is None else [Rows.of(human, VERDICTS, "human", owner="human")]
    return read_labels(
        [Rows.of(verdicts, VERDICTS, "judge", owner="judge")], people, Scheme.of(rubric, scale), metrics=metrics
    )


def _rows_of_scores(scores: Mapping[str, Score], human: Any) -> tuple[list[dict[str, Any]], Any]:
    """`human` is a label or None for each example, or a table whose items are the examples' ids or indices."""
    first = next(iter(scores.values()))
    if human is None:
        fix = "give a list with a label for each example, and None where there is none."
        raise InputError("there are no labels by people.", place="human", fix=fix)
    keys: list[dict[str, Any]] = [{"item": first.places.label(index)} for index in range(first.n)]
    is_table = isinstance(human, str | os.PathLike) or hasattr(type(human), "columns")
    human = human if is_table else as_list(human, "human")
    if not is_table and not any(isinstance(label, Mapping) for label in human):
        if len(human) != first.n:
            cause = f"{counted(len(human), 'label')} for {counted(first.n, 'example')}."
            raise InputError(cause, place="human", fix="give one for each example, and None where there is none.")
        if first.clusters is not None:  # a cluster is then an item, and its examples are that item's responses
            keys = [{"item": cluster, "system": index} for index, cluster in enumerate(first.clusters)]
        human = [key | {SCORE: label} for key, label in zip(keys, human, strict=True) if not is_missing(label)]
    values = zip(*(score.per_example for score in scores.values()), strict=True)
    return [key | dict(zip(scores, own, strict=True)) for key, own in zip(keys, values, strict=True)], human


def read_labels(
    judged: Sequence[Rows],
    people: Sequence[Rows],
    scheme: Scheme,
    only: Sequence[str] = (),
    *,
    sides_given: bool = True,
    metrics: Sequence[str] = (),
) -> Labels:
    """Files of verdicts on pairs are joined by id. Files of scores follow one another, as files of ratings do.

    Without `sides_given`, nobody chose which system is A. `metrics` are the columns that hold a metric's scores; a
    file of per-example scores needs none.
    """
    if metrics or all(rows.format == EXAMPLES_FORMAT for rows in judged):
        return _of_metrics([where(rows, only) for rows in judged], people, scheme, metrics)
    if any(map(has_verdicts_on_pairs, judged)):
        return _of_pairs(where(with_systems(joined(judged)), only), people, sides_given)
    return _of_scores([where(rows, only) for rows in judged], people, scheme)


def _of_scores(judged: Sequence[Rows], people: Sequence[Rows], scheme: Scheme) -> Labels:
    scoring, rated, labels, joins = _peoples_labels(judged, list(map(_as_rating_rows, judged)), people, scheme)
    if not people:
        scheme = rated.scheme
    criteria = {fold(label.criterion): label.criterion for label in labels}
    # Off the scale, a person's rating is a mistake in the file, and a judge's score is a failed verdict.
    scored = read_ratings([_by_criteria(rows, criteria) for rows in scoring], scheme if scheme.labels else Scheme())
    verdicts = list(_as_numbers(scored))
    # A lone criterion without a name of its own is the other side's.
    if len({verdict.criterion for verdict in verdicts}) == len(criteria) == 1:
        own, other = verdicts[0].criterion, labels[0].criterion
        if other == SCORE or not people:
            labels, criteria = [label._replace(criterion=own) for label in labels], {}
        elif own == SCORE:
            criteria[SCORE] = other
    verdicts = [
        _checked(verdict._replace(criterion=criteria.get(fold(verdict.criterion), verdict.criterion)), scheme)
        for verdict in verdicts
    ]
    if scheme.rubric and len(scheme.rubric.criteria) > 1:
        verdicts, labels = ([*side, *_overall(side, scheme.rubric)] for side in (verdicts, labels))
    warnings = [*rated.warnings, *scored.warnings] if people else []
    return Labels(
        verdicts, _matched(labels, verdicts), False, joins, warnings, has_scale=scheme != Scheme(), scheme=scheme
    )


def _peoples_labels(
    judged: Sequence[Rows], scoring: Sequence[Rows], people: Sequence[Rows], scheme: Scheme
) -> tuple[Sequence[Rows], Ratings, list[Rating], list[Join]]:
    """From people's own files, to which `scoring` is then joined, or else from a column beside the scores."""
    if not people:
        return scoring, *_labels_beside(judged, scoring, scheme), []
    people, scoring, join = join_rated_items(list(map(_as_rating_rows, people)), scoring, _PEOPLES_FIELDS)
    rated = read_ratings(people, scheme)
    return scoring, rated, list(_as_numbers(rated)), [join]


def _labels_beside(judged: Sequence[Rows], scoring: Sequence[Rows], scheme: Scheme) -> tuple[Ratings, list[Rating]]:
    if (rubric := scheme.rubric) and not any(rows.has("criterion") for rows in judged):
        # One score a row, so none of its criteria.
        scheme = Scheme(None, rubric.scale, scheme.labels, rubric.yes_no and len(rubric.criteria) == 1)
    columns = map(_human_column, judged)
    rated = read_ratings(
        [_with_criteria(rows, [column]) for rows, column in zip(scoring, columns, strict=True)], scheme
    )
    rated.rows = [row._replace(rater="human") for row in rated.rows]
    return rated, _once_each(list(_as_numbers(replace(rated, blanks=[]))), rated.places)


def _of_metrics(judged: Sequence[Rows], people: Sequence[Rows], scheme: Scheme, names: Sequence[str]) -> Labels:
    """A metric knows no criteria, so it is held against each of people's."""
    metric_rows = [_as_metric_rows(rows, names) for rows in judged]
    scoring, rated, labels, joins = _peoples_labels(judged, metric_rows, people, scheme)
    scored = read_ratings(scoring)
    for score, place in zip(scored.rows, scored.places, strict=True):
        if isinstance(score.score, str) and as_yes_no(score.score) is None and not is_gap(score.score):
            raise InputError(f"{shown(score.score)} is not a number.", place=place, fix="name a column of scores.")
    if joins and "item" not in judged[0].finder.named:
        refuse_other_numbers(joins[0].columns[0], rated, scored)
    if (rubric := rated.scheme.rubric) and len(rubric.criteria) > 1:
        labels += _overall(list(labels), rubric)
    criteria = dict.fromkeys(label.criterion for label in labels)
    verdicts = [score._replace(criterion=name) for score in _as_numbers(scored) for name in criteria]
    metrics = frozenset(verdict.rater for verdict in verdicts if metric_name(verdict.rater) != "judge")
    warnings = [*(rated.warnings if people else ()), *(message for rows in judged for message in rows.warnings)]
    return Labels(
        verdicts, _matched(labels, verdicts), False, joins, warnings, False, scheme=rated.scheme, metrics=metrics
    )


def _as_metric_rows(rows: Rows, names: Sequence[str]) -> Rows:
    """With each metric as a rater."""
    names = names or rows.finder.named.get("score", ())
    columns = [column_named(rows.table, name, Option("metric", name)) for name in names]
    scoring = as_metric_scores(_as_rating_rows(rows), columns)
    if not scoring.has("item"):  # the labels stand beside the scores, or have line numbers
        scoring = scoring.with_columns({**rows.table.columns, "line": list(rows.table.numbers)})
    return scoring.naming("score", *columns).naming("rater").naming("criterion") if columns else scoring


def _as_rating_rows(rows: Rows) -> Rows:
    named = {_RATING_ROLES.get(role, role): columns for role, columns in rows.finder.named.items()}
    return replace(rows, finder=Finder(RATINGS, named)).under(RATINGS)


def _with_criteria(rows: Rows, columns: Sequence[str]) -> Rows:
    return replace(rows.naming("score", *columns), wide="criteria")


def _by_criteria(rows: Rows, criteria: dict[str, str]) -> Rows:
    """Columns that bear the names of people's criteria are those criteria, and not several judges."""
    columns = [column for column in rows.table.columns if fold(column) in criteria.keys() - {SCORE, "human"}]
    if rows.has("criterion") or "score" in rows.finder.named or not columns:
        return rows
    return _with_criteria(rows, columns)


def _human_column(rows: Rows) -> str:
    if column := rows.column("human"):
        return column
    fix = (
        'give these rows a field "human"'
        + Advice(", name theirs with ", Option("field", "COLUMN", key="human"))
        + Advice(", or add ", Option("human", "FILE"))
        + "."
    )
    raise InputError("there are no labels by people.", place=rows.name, fix=fix)


def _once_each(labels: Sequence[Rating], places: Sequence[str]) -> list[Rating]:
    """Labels that stand beside the verdicts recur with every judge and order, and must be the same each time."""
    first = {label: place for label, place in zip(labels, places, strict=True) if not math.isnan(label.score)}
    refuse_repeats(list(first), list(first.values()), "keep one of them.")
    return list(first)


def _as_numbers(ratings: Ratings) -> Iterator[Rating]:
    for row, place in zip(ratings.rows, ratings.places, strict=True):
        score = row.score
        if isinstance(score, str) and (is_gap(score) or as_yes_no(score) is not None):
            score = math.nan if is_gap(score) else float(bool(as_yes_no(score)))
        if isinstance(score, str):
            fix = "list the labels from worst to best, as in " + Option("scale", "fail,pass") + "."
            raise InputError(f'"{score}" is a label, and calibrating needs its place on a scale.', place=place, fix=fix)
        yield row._replace(score=score)
    yield from (row._replace(score=math.nan) for row in ratings.blanks)


def _checked(verdict: Rating, scheme: Scheme) -> Rating:
    low, high = scheme.bounds(verdict.criterion) or (-math.inf, math.inf)
    return verdict if low <= verdict.score <= high else verdict._replace(score=math.nan)


def _overall(ratings: Sequence[Rating], rubric: Rubric) -> Iterator[Rating]:
    for key, own in scores_by_criterion(ratings).items():
        if OVERALL not in own:
            yield Rating(*key, OVERALL, float(rubric.weighted_mean(dict.fromkeys(rubric.names, math.nan) | own)))


def _matched(labels: Sequence[Rating], verdicts: Sequence[Rating]) -> list[Rating]:
    """People's labels under the judge's keys. Where an item has one system, one side need not name it."""
    judged, rated = (grouped({rating[:2] for rating in side}) for side in (verdicts, labels))  # each item's systems

    def keyed(label: Rating) -> Rating:
        known = judged.get(label.item, [])
        if len(known) == len(rated[label.item]) == 1 and not (label.system and known[0]):
            return label._replace(system=known[0])
        return label

    return [keyed(label) for label in labels if not math.isnan(label.score)]


def _of_pairs(judged: Rows, people: Sequence[Rows], sides_given: bool) -> Labels:
    joins = []
    if people:
        people, (judged,), join = join_items(list(map(_as_vote_rows, people)), [judged], _PEOPLES_FIELDS)
        joins.append(join)
    judged = one_way_round(unaltered(judged))
    name = (judged.finder.named.get(WINNER) or [bare_name(judged.name).stem])[0]
    judges_votes = [
        vote
        for group, rows in groups(judged)
        for vote in judged_pairs(rows, items_of(rows), ", ".join(group.values()) or name).votes
    ]
    verdicts, warnings = _mean_over_repeats(_as_ratings(judges_votes)), warnings_of(judged)
    if people:
        votes = one_vote_each(collect_votes(people, anonymous=False))  # the judge is held against each rater
        shown = {vote[:3] for vote in judges_votes}
        ways = ((vote, vote.turned()) for vote in votes.rows)
        labels = _as_ratings(
            [turned if vote[:3] not in shown and turned[:3] in shown else vote for vote, turned in ways]
        )
        warnings += votes.warnings
    else:
        _human_column(judged)
        roles = judged.names("system_a"), judged.names("system_b"), judged.keys("rater", name)
        beside = map(
            Vote, items_of(judged), *roles, judged.keys("criterion", WINNER), read_sides(judged, "human").tolist()
        )
        labels = _once_each(_as_ratings(list(beside)), list(map(judged.place, range(len(judged)))))
    turned, side_a = _sides(judges_votes, sides_given, both_orders=judged.has("shown_first") or bool(judged.format))

    def one_way(rating: Rating) -> Rating:
        if rating.system in turned:
            return rating._replace(system=turned[rating.system], score=1 - rating.score)
        return rating

    without_sides = len(systems_of(judges_votes) - {""}) > 2
    verdicts, labels = (_mean_over_repeats(map(one_way, side)) for side in (verdicts, _matched(labels, verdicts)))
    return Labels(verdicts, labels, True, joins, warnings, side_a=side_a, without_sides=without_sides)


def _sides(votes: Sequence[Vote], given: bool, *, both_orders: bool) -> tuple[dict[str, str], str]:
    """The pairs to turn round, each with its new name, and who is then A."""
    votes = [vote for vote in votes if vote.system_a and vote.system_b]
    ways, baseline = {vote[1:3] for vote in votes}, baseline_of(votes)
    if not votes:
        return {}, "A"
    if given and len(ways) == 1:
        return {}, votes[0].system_a
    has_several = len(systems_of(votes)) > 2
    if given and has_several and not (baseline or both_orders) and has_fair_sides(votes):
        return {}, "A"
    places = standing_order(votes)
    turned = {_pair_name(a, b): _pair_name(b, a) for way in ways for a, b in (way, way[::-1]) if places[a] > places[b]}
    if not has_several:
        return turned, min(places, key=places.__getitem__)
    return turned, f"the systems that met {baseline}" if baseline else "the system that the judge ranks higher"


def _pair_name(a: str, b: str) -> str:
    return f"{a} against {b}" if a and b else ""


def _as_vote_rows(rows: Rows) -> Rows:
    """People's votes may stand under "human", and their names under "judge"."""
    rows = with_systems(rows)
    if human := rows.column("human"):
        return rows.naming(WINNER, human)
    if not rows.has("rater") and (judge := rows.column("judge")):
        rows = rows.naming("rater", judge)
    return with_sides(rows)


def _as_ratings(votes: Sequence[Vote]) -> list[Rating]:
    """A lone criterion needs no name, so the two sides need not spell it alike."""
    has_several = len({vote.criterion for vote in votes}) > 1
    return [
        Rating(item, _pair_name(a, b), rater, criterion if has_several else WINNER, p_a)
        for item, a, b, rater, criterion, p_a in votes
    ]


def _mean_over_repeats(verdicts: Iterable[Rating]) -> list[Rating]:
    repeats = grouped((verdict[:4], verdict.score) for verdict in verdicts)
    scored = {key: [score for score in scores if not math.isnan(score)] for key, scores in repeats.items()}
    return [Rating(*key, fmean(scores) if scores else math.nan) for key, scores in scored.items()]


def subject_of(rating: Rating) -> tuple[str, str, str]:
    return rating.item, rating.system, rating.criterion


@dataclass(frozen=True)
class Sample:
    """A subject is a response or a pair that the judge scored. Some subjects have ratings by people."""

    pairwise: bool
    judged: Floats  # of each subject
    items: Indices  # of each subject
    systems: Array  # of each subject, by name
    subjects: Indices  # of each rating
    raters: Indices  # of each rating, as a position in `rater_names`
    ratings: Floats
    rater_names: Sequence[str]
    is_overall: bool = False  # the scores are weighted means, which lie between the points of the scale
    without_sides: bool = False  # either response of a pair might be called A
    no_and_yes: Bounds | None = None  # the two scores, where people had only two to choose from
    on_one_scale: bool = True  # the judge's 4 means what a rater's does

    @classmethod
    def of(
        cls, verdicts: Sequence[Rating], labels: Sequence[Rating], *, pairwise: bool, without_sides: bool = False
    ) -> "Sample":
        """From one judge's scored verdicts, one for each subject. Labels of any other subject are left out."""
        at = {subject_of(verdict): row for row, verdict in enumerate(verdicts)}
        labels = [label for label in labels if subject_of(label) in at]
        rater_names, raters = numbered(label.rater for label in labels)
        sample = cls(
            pairwise,
            np.array([verdict.score for verdict in verdicts]),
            numbered(verdict.item for verdict in verdicts)[1],
            np.array([verdict.system for verdict in verdicts]),
            np.array([at[subject_of(label)] for label in labels], dtype=np.intp),
            raters,
            np.array([label.score for label in labels]),
            rater_names,
            all(fold(verdict.criterion) == OVERALL for verdict in verdicts),
            without_sides,
        )
        return replace(sample, items=sample._items_by_content())

    def _items_by_content(self) -> Indices:
        """From a row for each verdict and each rating. The sides of a pair are names too."""
        subjects = np.concatenate([np.arange(len(self.judged)), self.subjects])
        scores = np.concatenate([self.judged, self.ratings])
        is_rating = np.arange(len(scores)) >= len(self.judged)
        shared, own = [self.items[subjects], np.concatenate([np.full(len(self.judged), -1), self.raters])], [subjects]
        if self.pairwise:
            sides, scores = np.sign(scores - 0.5), np.abs(scores - 0.5)
            if self.without_sides:
                own.append(3 * subjects + sides)
            else:
                shared.append(sides)
        values = 2 * codes_of(scores.round(_DIGITS)) + is_rating
        return content_order(values, shared, own)[0][: len(self.judged)]

    def labelled_scores(self) -> tuple[Floats, Floats, Indices]:
        """Of each labelled subject: the judge's score, the raters' mean, the item. Without sides, both ways round."""
        judged, human, items = self.judged[self.labelled], self.human[self.labelled], self.items[self.labelled]
        if self.without_sides:
            judged, human, items = np.append(judged, 1 - judged), np.append(human, 1 - human), np.tile(items, 2)
        return judged.round(_DIGITS), human.round(_DIGITS), items

    @cached_property
    def human(self) -> Floats:
        """Each subject's mean rating; NaN if it has none."""
        totals, counts = (np.bincount(self.subjects, weights, len(self.judged)) for weights in (self.ratings, None))
        return ratio(totals, counts, np.nan)

    @cached_property
    def labelled(self) -> Mask:
        return np.asarray(~np.isnan(self.human))

    @cached_property
    def _seen(self) -> Floats:
        return np.unique(np.concatenate([self.ratings, self.judged[self.labelled]]).round(_DIGITS))

    @cached_property
    def has_points(self) -> bool:
        """Whether people chose among a few points of a scale, so that a judge can at best pick the same one."""
        return self.pairwise or not (self.is_overall or (self.ratings % 1).any() or np.ptp(self._seen) >= _MOST_LEVELS)

    @cached_property
    def levels(self) -> Floats:
        """Of the confusion matrix: the scale's points, or the values seen, or even steps where those are many."""
        if self.pairwise:
            return np.array([0, 0.5, 1])
        if self.no_and_yes:
            return np.array(self.no_and_yes, dtype=np.float64)
        seen = self._seen
        if self.has_points:
            return np.arange(np.floor(seen[0] + 0.5), np.floor(seen[-1] + 0.5) + 1)
        return seen if len(seen) <= _MOST_LEVELS else np.linspace(seen[0], seen[-1], _BANDS)

    def rounded(self, scores: Floats) -> Floats:
        """To the nearest level, and up from halfway. A probability goes to the side that it leans to."""
        if self.pairwise:
            return np.asarray((np.sign(scores.round(_DIGITS) - 0.5) + 1) / 2)
        return self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, scores, side="right")]

    def comparable(self, scores: Floats) -> Floats:
        """As agreement takes them: as they are, unless people could only give the points of a scale."""
        return self.rounded(scores) if self.has_points else scores.round(_DIGITS)
