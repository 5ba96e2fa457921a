"""A judge's verdicts and people's labels, read from tables and keyed alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from textgauge.data.names import fold
from textgauge.errors import InputError, counted
from textgauge.judge.calibration.sample import Label
from textgauge.judge.results import Batch, Preference
from textgauge.judge.sheet import Sheet
from textgauge.judge.sheet_files import joined
from textgauge.judge.verdicts import codes, item_codes, one_way_round, refuse_repeats
from textgauge.judge.win_rates import joined_orders, unaltered
from textgauge.ratings.reading import read_ratings
from textgauge.ratings.records import SCORE, WINNER, Rating, Ratings, Scheme
from textgauge.ratings.tables import Layout, file_owners, owner_warnings
from textgauge.rubrics.loading import RubricSource
from textgauge.rubrics.rubric import OVERALL, Rubric

_RATING_ROLES = {"id": "item", "system_a": "system", "rater": "rater", "judge": "rater", "criterion": "criterion"}
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Labels:
    verdicts: list[Label]
    labels: list[Label]
    pairwise: bool
    warnings: list[str]


def labels_of_rows(verdicts: Any, human: Any, rubric: RubricSource | None, scale: Any) -> Labels:
    if isinstance(verdicts, Batch):
        row = '{"id": id, **each.to_dict()}' if isinstance(verdicts[0], Preference) else '{"id": id, **each.scores}'
        fix = f"give [{row} for id, each in zip(ids, results)], with the ids that people's labels have."
        raise InputError("these results do not say which example each is of.", place="verdicts", fix=fix)
    people = [] if human is None else [Sheet.of_rows(human, "human")]
    return read_labels([Sheet.of_rows(verdicts, "judge")], people, Scheme.of(rubric, scale))


def read_labels(judged: Sequence[Sheet], people: Sequence[Sheet], scheme: Scheme, where: Sequence[str] = ()) -> Labels:
    """Files of verdicts on pairs are joined by id. Files of scores follow one another, as files of ratings do."""
    if any(each.has("winner") or each.has("p_a") for each in judged):
        return _of_pairs(joined(judged).where(where), people)
    return _of_scores([each.where(where) for each in judged], people, scheme)


def _of_scores(judged: Sequence[Sheet], people: Sequence[Sheet], scheme: Scheme) -> Labels:
    if people:
        tables = [each.tables[0] for each in people]
        rated = [read_ratings(each.tables, scheme, _layout(each), tables) for each in people]
        labels = [label for each in rated for label in _as_labels(each)]
    else:
        if scheme.rubric and not any(each.has("criterion") for each in judged):
            scheme = Scheme(None, scheme.rubric.scale, scheme.labels)  # one score a row, so none of its criteria
        rated = [
            read_ratings(each.tables, scheme, _layout(each, [_human_column(each)], as_criteria=True)) for each in judged
        ]
        labels = list(dict.fromkeys(x._replace(rater="human") for each in rated for x in _as_labels(each)))
    _refuse_twice(labels, people or judged)
    criteria = {fold(each.criterion): each.criterion for each in labels}
    # Off the scale, a person's rating is a mistake in the file, and a judge's score is a failed verdict.
    loose = scheme if scheme.labels else Scheme()
    scored = [read_ratings(each.tables, loose, _judge_layout(each, criteria)) for each in judged]
    verdicts = [label for each in scored for label in _as_labels(each)]
    _refuse_twice(verdicts, judged)
    # A lone criterion without a name of its own is the other side's.
    if len({each.criterion for each in verdicts}) == len(criteria) == 1:
        own, other = verdicts[0].criterion, labels[0].criterion
        if other == SCORE or not people:
            labels, criteria = [each._replace(criterion=own) for each in labels], {}
        elif own == SCORE:
            criteria[SCORE] = other
    verdicts = [
        _checked(each._replace(criterion=criteria.get(fold(each.criterion), each.criterion)), scheme)
        for each in verdicts
    ]
    if scheme.rubric and len(scheme.rubric.criteria) > 1:
        verdicts, labels = ([*each, *_overall(each, scheme.rubric)] for each in (verdicts, labels))
    warnings = [message for each in ((*rated, *scored) if people else ()) for message in each.warnings]
    return Labels(verdicts, _matched(labels, verdicts), False, warnings)


def _human_column(sheet: Sheet) -> str:
    if found := sheet.find("human"):
        return found[1]
    fix = 'add --human FILE (in Python, human=), or give these rows a field "human".'
    raise InputError("there are no labels by people.", place=sheet.tables[0].name, fix=fix)


def _layout(sheet: Sheet, scores: Sequence[str] = (), as_criteria: bool = False) -> Layout:
    named = {_RATING_ROLES[role]: [column] for role, column in sheet.named.items() if role in _RATING_ROLES}
    scores = scores or [column for role, column in sheet.named.items() if role == "score"]
    return Layout(named | ({"score": list(scores)} if scores else {}), "criteria" if as_criteria else None)


def _judge_layout(sheet: Sheet, criteria: dict[str, str]) -> Layout:
    """Columns that bear the names of people's criteria are those criteria, and not several judges."""
    columns = [each for each in sheet.tables[0].columns if fold(each) in criteria.keys() - {SCORE, "human"}]
    if sheet.has("criterion") or "score" in sheet.named or not columns:
        return _layout(sheet)
    return _layout(sheet, columns, as_criteria=True)


def _as_labels(ratings: Ratings) -> Iterator[Label]:
    def label(row: Rating, score: float) -> Label:
        return Label(row.item, (row.system,) if row.system else (), row.rater, row.criterion, score)

    for row, place in zip(ratings.rows, ratings.places, strict=True):
        if isinstance(score := _TRUTH.get(row.score, row.score), str):
            fix = "list the labels from worst to best, as in --scale fail,pass."
            raise InputError(f'"{score}" is a label, and calibrating needs its place on a scale.', place=place, fix=fix)
        yield label(row, score)
    yield from (label(row, math.nan) for row in ratings.blanks)


def _refuse_twice(labels: Sequence[Label], sheets: Sequence[Sheet]) -> None:
    seen = set()
    for label in (each for each in labels if not math.isnan(each.score)):
        if label[:-1] in seen:
            cause = f'"{label.rater}" has two scores for item "{label.item}", criterion "{label.criterion}".'
            raise InputError(cause, place=", ".join(each.tables[0].name for each in sheets), fix="keep one of them.")
        seen.add(label[:-1])


def _checked(verdict: Label, scheme: Scheme) -> Label:
    low, high = scheme.bounds(verdict.criterion) or (-math.inf, math.inf)
    return verdict if low <= verdict.score <= high else verdict._replace(score=math.nan)


def _overall(labels: Sequence[Label], rubric: Rubric) -> Iterator[Label]:
    scores: dict[Label, dict[str, float]] = {}
    for label in labels:
        scores.setdefault(label._replace(criterion=OVERALL, score=0), {})[label.criterion] = label.score
    for label, own in scores.items():
        if OVERALL not in own:
            yield label._replace(score=float(rubric.weighted_mean(dict.fromkeys(rubric.names, math.nan) | own)))


def _matched(labels: Sequence[Label], verdicts: Sequence[Label]) -> list[Label]:
    """People's labels under the judge's keys. A pair may be the other way round, and one side may name no system."""
    judged: dict[str, set[tuple[str, ...]]] = {}
    for verdict in verdicts:
        judged.setdefault(verdict.item, set()).add(verdict.systems)
    rated: dict[str, set[frozenset[str]]] = {}
    for label in labels:
        rated.setdefault(label.item, set()).add(frozenset(label.systems))

    def keyed(label: Label) -> Label:
        known = judged.get(label.item, set())
        if label.systems not in known and label.systems[::-1] in known:
            return label._replace(systems=label.systems[::-1], score=1 - label.score)
        if len(known) == len(rated[label.item]) == 1 and not (label.systems and min(known)):
            return label._replace(systems=min(known))
        return label

    return [keyed(each) for each in labels if not math.isnan(each.score)]


def _of_pairs(judged: Sheet, people: Sequence[Sheet]) -> Labels:
    judged = one_way_round(unaltered(judged))
    verdicts = [
        label
        for group, rows in judged.groups()
        for label in _verdicts_on_pairs(rows, ", ".join(group.values()) or rows.verdicts_name)
    ]
    for each in people:
        voters = codes(zip(item_codes(each).tolist(), each.names("rater"), strict=True))
        refuse_repeats(each, voters, fix='keep one, or say in a field "rater" whose each vote is.')
    owners = file_owners(each.tables[0] for each in people)
    if people:
        labels = [
            label
            for each in people
            for label in _votes(each, "human" if each.has("human") else "winner", owners[each.tables[0].name])
        ]
        _refuse_twice(labels, people)
    else:
        _human_column(judged)
        labels = list(
            dict.fromkeys(each for each in _votes(judged, "human", judged.verdicts_name) if not math.isnan(each.score))
        )
        _refuse_twice(labels, [judged])
    warnings = [message for each in (judged, *people) for message in each.warnings]
    warnings += owner_warnings(owners, (each.rater for each in labels))
    matched = _matched(labels, verdicts)
    first_votes = {each[:-1]: each for each in reversed(matched)}
    if again := len(matched) - len(first_votes):
        warnings.append(f"{counted(again, 'vote')} left out: the same rater had seen that pair the other way round.")
    return Labels(verdicts, list(reversed(first_votes.values())), True, warnings)


def _pair_keys(sheet: Sheet) -> list[tuple[str, tuple[str, ...]]]:
    named = zip(sheet.keys("id"), sheet.names("system_a"), sheet.names("system_b"), strict=True)
    return [(item, (a, b) if a and b else ()) for item, a, b in named]


def _verdicts_on_pairs(sheet: Sheet, judge: str) -> Iterator[Label]:
    """The two orders are one verdict, and repeats are averaged."""
    keys, (rows, points, _) = _pair_keys(sheet), joined_orders(sheet)
    repeats: dict[tuple[str, tuple[str, ...]], list[float]] = {}
    for row, value in zip(rows.tolist(), points.tolist(), strict=True):
        repeats.setdefault(keys[row], []).extend([] if math.isnan(value) else [value])
    for key, values in repeats.items():
        yield Label(*key, judge, WINNER, sum(values) / len(values) if values else math.nan)


def _votes(sheet: Sheet, role: str, owner: str) -> Iterator[Label]:
    sheet.need(role)
    raters = sheet.keys("rater") if sheet.has("rater") else [owner] * len(sheet)
    for key, rater, side in zip(_pair_keys(sheet), raters, sheet.sides(role).tolist(), strict=True):
        yield Label(*key, rater, WINNER, side)
