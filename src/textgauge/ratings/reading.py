"""Ratings from long or wide tables, and as flat records that read back as they were."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from statistics import fmean, median
from typing import Any

from textgauge.data.cells import MAX_MAGNITUDE, as_number, as_yes_no, is_gap, look_alikes
from textgauge.data.joins import Join, Pair
from textgauge.data.names import Precedence, Role, fold
from textgauge.data.table import quoted
from textgauge.errors import InputError, counted, shown, suggest
from textgauge.grouping import grouped
from textgauge.messages import Advice, Option
from textgauge.ratings.records import SCORE, Rating, Ratings, Scheme, describe, refuse_repeats
from textgauge.ratings.tables import RATINGS, RATINGS_FORMAT, Rows, as_name, join_items, owner_warnings, read_cells

# Columns that stand beside the scores in a wide table: bookkeeping, and texts.
_BOOKKEEPING = re.compile(
    r"line|row|index|unnamed:.*|column_1|(.*_)?(time|timestamp|date|id)|.*_at|(assignment|hittype|response)id"
)
_TEXTS = re.compile(
    r"(.*_)?(comments?|notes?|reasons?)"
    r"|question|prompt|input|source|context|text|response|output|prediction|candidate|summary|references?"
)
_TEXT_OR_CRITERION = re.compile(r"format|(.*_)?reasoning")
_TOTALS = {"total", "totals", "sum", "mean", "average", "avg", "median", "std", "sd"}
_ROUNDED = 0.051  # a mean may be written to one decimal
_RATER = re.compile(r"(rater|annotator|coder|judge|worker|expert|reviewer|r|a|e)_?(\d+|[a-z])")
_TWICE = "keep one." + Advice(
    " If they are different ratings, name the column that tells them apart, as in ",
    Option("field", "COLUMN", key="system"),
    ".",
)
_BY_ITEM = Advice("If each row is a rater and each column an item, add ", Option("columns", "items"), ".")


def read_ratings(files: Sequence[Rows], scheme: Scheme | None = None) -> Ratings:
    """The ratings of all the tables together, checked."""
    ratings = Ratings(scheme or Scheme())
    rows, places = [], []
    for file in files:
        ratings.warnings += file.warnings
        for row, place in _RatingsTable(file, ratings.scheme, ratings.warnings).cells():
            rows.append(row)
            places.append(place)
    _keep_checked(ratings, _with_one_spelling(rows, places, ratings.scheme), places)
    if not ratings.rows:
        raise InputError("every rating is empty.", place=files[0].name, fix="check that it was saved filled in.")
    refuse_repeats(ratings.rows, ratings.places, _TWICE)
    _refuse_totals(ratings)
    ratings.warnings += _cautions(ratings)
    ratings.warnings += owner_warnings(files, (row.rater for row in ratings.rows))
    return ratings


def join_rated_items(
    people: Sequence[Rows], scored: Sequence[Rows], option: str = "field"
) -> tuple[list[Rows], list[Rows], Join]:
    """`join_items`, for tables of ratings."""
    people, scored = list(map(_with_rating_roles, people)), list(map(_with_rating_roles, scored))
    if _has_item_columns(people[0]) and scored[0].has("item"):
        return people, scored, Join(people[0].name, scored[0].name, (Pair("header", scored[0].need("item")),))
    return join_items(people, scored, option)


def _with_rating_roles(rows: Rows) -> Rows:
    if rows.format != RATINGS_FORMAT:
        return rows.under(RATINGS)
    # An export has only the roles' own names. In a wide one, a rater's column may be called "judge".
    roles = {name: Role(first=name, several=role.several) for name, role in RATINGS.roles.items()}
    return rows.under(Precedence("an export", roles))


def _has_item_columns(rows: Rows) -> bool:
    """Whether the table has a row for each rater and a column for each item, as a survey's does."""
    if rows.wide is not None:
        return rows.wide == "items"
    if rows.has("item") or not rows.has("rater") or (rows.has("score") and "score" not in rows.finder.named):
        return False
    return len(set(zip(*map(rows.names, ("rater", "system", "criterion")), strict=True))) == len(rows)


class _RatingsTable:
    """Its score columns each stand for a criterion, a rater or an item, or in a long table for none of them."""

    def __init__(self, rows: Rows, scheme: Scheme, warnings: list[str]) -> None:
        rows = _with_rating_roles(rows)
        self.table, self.scheme, self.warnings = rows.table, scheme, warnings
        rater = rows.column("rater")
        is_unnamed_judge = rater and fold(rater) == "judge" and "rater" not in rows.finder.named
        if rater and is_unnamed_judge and not rows.has("score") and self._is_numeric(rater):
            rows = rows.naming("rater")  # as in item, human, judge: it holds the judge's scores, not its name
        self.by_item = _has_item_columns(rows)
        self.rows = rows.naming("item") if self.by_item else rows
        item = None if self.by_item else rows.need("item", _BY_ITEM)
        self.rater, self.criterion = rows.column("rater"), rows.column("criterion")
        roles = (item, rows.column("system"), self.rater, self.criterion)
        self.others = [column for column in self.table.columns if column not in roles]
        self.known = set(map(fold, scheme.rubric.names)) if scheme.rubric else set()

    def cells(self) -> Iterator[tuple[Rating, str]]:
        rows, (columns, across) = self.rows, self._score_columns()
        only = self.scheme.rubric.names[0] if self.scheme.rubric and len(self.known) == 1 else SCORE
        items = rows.keys("item", "" if across == "items" else None)
        raters = rows.keys("rater", {"raters": "", "items": None}.get(across or "", rows.owner))
        systems, criteria = rows.keys("system", ""), rows.keys("criterion", only)
        # In a long table a record without its score is a mistake; in a grid it is a row that ends early.
        optional = self.table.textual or across is not None
        scores = {as_name(column): read_cells(as_score, rows.values(column, optional=optional)) for column in columns}
        for at in range(len(rows)):
            place = rows.place(at)
            for name, column in scores.items():
                item = name if across == "items" else items[at]
                rater = name if across == "raters" else raters[at]
                criterion = name if across == "criteria" else criteria[at]
                yield Rating(item, systems[at], rater, criterion, column[at]), place

    def _score_columns(self) -> tuple[list[str], str | None]:
        """The columns, and what their names are the names of."""
        rows = self.rows
        named = rows.usual("score") if "score" in rows.finder.named else []
        if self.by_item:
            return self._item_columns(named), "items"
        of_rubric = [column for column in self.others if fold(column) in self.known and not self.criterion]
        long = rows.column("score")
        if self.rater and self.criterion:
            if len(named) > 1:
                fix = "name one column of scores."
                raise InputError("each row has its rater and its criterion already.", place=rows.name, fix=fix)
            return [rows.need("score")], None
        if rows.format == RATINGS_FORMAT and not named:  # an export has nothing to guess at
            named = [column for column in self.others if column != "format"]
        is_grid = rows.wide == "raters" and not (self.rater or self.criterion)  # "score" is then one of them
        columns = named or of_rubric or ([long] if long and not is_grid else self._likely_columns())
        rest = [column for column in self.others if column not in columns and not _BOOKKEEPING.fullmatch(fold(column))]
        unread = list(filter(self._is_numeric, rest))
        if unread and not named:
            self._note_unread(unread)
        self._refuse_twins(columns)
        if columns == [long] and (self.criterion or not (named or of_rubric)):
            return columns, None
        if self.rater or self.criterion:
            return columns, "criteria" if self.rater else "raters"
        return columns, rows.wide or ("criteria" if of_rubric or len(columns) == 1 else self._guess(columns))

    def _item_columns(self, named: list[str]) -> list[str]:
        columns = named or self._likely_columns()
        self._refuse_twins(columns)
        if self.rows.wide is None:
            cause = f'{self.table.name}: there is no "item" field, so {quoted(columns, 5)} are read as items.'
            self.warnings.append(cause + Advice(" Say so with ", Option("columns", "items"), "."))
        return columns

    def _refuse_twins(self, columns: list[str]) -> None:
        if len(set(map(as_name, columns))) < len(columns):
            cause = f"two of the columns {quoted(columns)} have one name, so ratings are given twice."
            raise InputError(cause, place=self.table.name, fix="rename or remove one.")

    def _candidates(self) -> list[str]:
        return [
            column
            for column in self.others
            if not (_BOOKKEEPING.fullmatch(fold(column)) or _TEXTS.fullmatch(fold(column)))
            and (not _TEXT_OR_CRITERION.fullmatch(fold(column)) or self._is_numeric(column))
        ]

    def _is_numeric(self, column: str) -> bool:
        scores = read_cells(as_score, self.table.readable(column))
        steps = set(map(fold, self.scheme.labels))

        def is_step(score: object) -> bool:
            return isinstance(score, str) and (
                fold(score) in steps or (self.scheme.yes_no and as_yes_no(score) is not None)
            )

        return _are_numbers(1.0 if is_step(score) else score for score in scores)

    def _likely_columns(self) -> list[str]:
        candidates = [column for column in self._candidates() if fold(column) not in _TOTALS]
        columns = list(filter(self._is_numeric, candidates)) or candidates
        if unread := [column for column in candidates if column not in columns]:
            self._note_unread(unread)
        return columns or [self.rows.need("score")]

    def _note_unread(self, columns: list[str]) -> None:
        advice = Advice(" To choose, repeat ", Option("field", "COLUMN", key="score"), ".")
        self.warnings.append(f"{self.table.name}: not read as ratings: {quoted(columns)}." + advice)

    def _guess(self, columns: list[str]) -> str:
        if not all(_RATER.fullmatch(fold(column)) for column in columns):
            advice = Advice(
                " Say so with " + Option("columns", "raters") + ", or use " + Option("columns", "criteria"),
                " if they are one rater's criteria.",
            )
            self.warnings.append(f"{self.table.name}: {quoted(columns)} are read as raters." + advice)
        return "raters"


def _with_one_spelling(rows: list[Rating], places: list[str], scheme: Scheme) -> list[Rating]:
    """Criteria as the rubric spells them, or else as they first appear."""
    spellings = {fold(name): name for name in (scheme.rubric.names if scheme.rubric else ())}
    own: dict[str, str] = {}
    for row, place in zip(rows, places, strict=True):
        if row.criterion not in own:
            if scheme.rubric and fold(row.criterion) not in spellings:
                cause = f'the rubric "{scheme.rubric.name}" has no criterion "{row.criterion}".'
                raise InputError(cause, place=place, fix=suggest(row.criterion, scheme.rubric.names))
            own[row.criterion] = spellings.setdefault(fold(row.criterion), row.criterion)
    return [row if own[row.criterion] == row.criterion else row._replace(criterion=own[row.criterion]) for row in rows]


def _keep_checked(ratings: Ratings, rows: list[Rating], places: list[str]) -> None:
    scores = grouped((row.criterion, row.score) for row in rows)
    checks = {name: _ScoreCheck(name, own, ratings.scheme) for name, own in scores.items()}
    blank_places = []
    for row, place in zip(rows, places, strict=True):
        if (score := checks[row.criterion].checked(row, place)) is None:
            ratings.blanks.append(row._replace(score=None))
            blank_places.append(place)
        else:
            ratings.rows.append(row if score is row.score else row._replace(score=score))
            ratings.places.append(place)
    if blank_places:
        ratings.warnings.append(
            f"{len(blank_places)} of {counted(len(rows), 'rating')} left empty (first at {blank_places[0]}); "
            "a gap is no score and no label."
        )


def _refuse_totals(ratings: Ratings) -> None:
    """An item that is named like a row of totals, and holds the sum or the middle of the others, is one."""
    suspects = {item for item in {row.item for row in ratings.rows} if item.casefold() in _TOTALS}
    if not suspects:
        return
    others = grouped(
        (row[1:4], row.score) for row in ratings.rows if row.item not in suspects and isinstance(row.score, float)
    )

    def is_total(row: Rating) -> bool:
        rest = others.get(row[1:4], [])
        totals = (math.fsum(rest), fmean(rest), median(rest)) if len(rest) > 1 else ()
        return any(abs(row.score - total) <= _ROUNDED for total in totals)

    for item in sorted(suspects):
        own = [at for at, row in enumerate(ratings.rows) if row.item == item]
        if all(is_total(ratings.rows[at]) for at in own):
            cause = f'"{item}" is a row of totals, which would count as one more item.'
            raise InputError(cause, place=ratings.places[own[0]], fix="remove it, or rename it if it is an item.")


def _cautions(ratings: Ratings) -> Iterator[str]:
    items, systems, raters, criteria, scores = (
        list(dict.fromkeys(column)) for column in zip(*ratings.rows, strict=True)
    )
    labels = [score for score in scores if isinstance(score, str)]
    for role, spelled in zip(Rating._fields, (items, systems, raters, criteria, labels), strict=True):
        yield from look_alikes(role, spelled)
    if totals := [item for item in items if item.casefold() in _TOTALS]:
        yield f'"{totals[0]}" is read as an item. If it is a row of totals, remove it.'
    if numbers := [label for label in labels if as_number(label) is not None]:
        yield f'"{numbers[0]}" is read as a label, as most scores beside it are. Give the scale to have them checked.'
    if gaps := [label for label in labels if is_gap(label)]:
        yield f'"{gaps[0]}" is read as a label. If it marks a missing rating, leave those cells empty.'


def as_score(cell: Any) -> Any:
    """A float, a label, or None for an empty cell. A list or an object is left for `_ScoreCheck` to refuse.

    >>> [as_score(cell) for cell in (" 4 ", "3,5", 2, "good", "", float("nan"))]
    [4.0, 3.5, 2.0, 'good', None, None]
    """
    if (number := as_number(cell)) is not None:
        return number
    if isinstance(cell, Collection) and not isinstance(cell, str):
        return cell
    text = as_name(cell)
    return text.lower() if text.lower() in ("false", "true") else text or None


def _are_numbers(scores: Iterable[object]) -> bool:
    """Whether there are numbers, and no fewer of them than labels."""
    kinds = [isinstance(score, float) for score in scores if not is_gap(score)]
    return any(kinds) and 2 * sum(kinds) >= len(kinds)


def _spelling(score: float | str) -> float | str:
    return fold(score) if isinstance(score, str) else score


class _ScoreCheck:
    """Holds the scores of one criterion to its scale."""

    def __init__(self, criterion: str, scores: list[Any], scheme: Scheme) -> None:
        self._bounds = scheme.bounds(criterion)
        self._scheme, self._yes_no = scheme, scheme.is_yes_no(criterion)
        self._steps = {_spelling(as_score(label)): step for label, step in scheme.steps(self._bounds).items()}
        # Among labels such as 0, 1, 2 and 3+, a number is a label and never a step.
        self._labels_only = any(isinstance(label, float) for label in self._steps)
        self._numeric = self._bounds is not None or _are_numbers(scores)

    def checked(self, row: Rating, place: str) -> float | str | None:
        score = row.score
        if score is None:
            return None
        if not isinstance(score, float | str):
            raise InputError(f"{shown(score)} is not one score.", place=place, fix="give each score a row or a column.")
        if not self._numeric:  # among labels, "none" and "NA" may well be labels too
            return score if isinstance(score, str) else as_name(score)
        if isinstance(score, str) or self._labels_only:
            if is_gap(score) and _spelling(score) not in self._steps:
                return None
            truth = as_yes_no(score) if self._bounds == (0, 1) and not self._labels_only else None
            score = self._steps.get(_spelling(score), math.nan if truth is None else float(truth))
        if self._yes_no and score not in (0, 1):
            raise self._refusal(row, place)
        if abs(score) <= MAX_MAGNITUDE and (self._bounds is None or self._bounds[0] <= score <= self._bounds[1]):
            return float(score)
        raise self._refusal(row, place)

    def _refusal(self, row: Rating, place: str) -> InputError:
        given = shown(row.score) if isinstance(row.score, str) else f"{row.score:.12g}"
        if self._bounds is None and isinstance(row.score, float) and math.isfinite(row.score):
            cause = f"{given} is too large for a rating: the limit is {MAX_MAGNITUDE:g} ({describe(row)})."
        elif self._bounds is None:
            cause = f"{given} is not a finite number, as the other ratings are ({describe(row)})."
        else:
            scale = "yes or no" if self._yes_no else self._scheme.write_scale(self._bounds)
            cause = f"{given} is off the scale, which is {scale} ({describe(row)})."
        return InputError(cause, place=place, fix="correct it, or leave it empty if there is no rating.")


def rating_records(ratings: Ratings, columns: str | None = None) -> list[dict[str, Any]]:
    """A record per rating, or with `columns` a wide table: a column for each of the "criteria" or "raters"."""
    across = {"criteria": "criterion", "raters": "rater", None: None}[columns]
    records: dict[tuple[str, ...], dict[str, Any]] = {}
    headings = dict.fromkeys(getattr(row, across) for row in ratings.rows) if across else {}
    for name in headings:
        if fold(name) in ("item", "system", "rater", "criterion", "format"):
            raise InputError(
                f'a column called "{name}" would not read back.', place=Option("columns"), fix="export it long."
            )
    for row in ratings.labelled():
        fields = row._asdict()
        score = fields.pop("score")
        heading = fields.pop(across) if across else "score"
        record = records.setdefault(tuple(fields.values()), fields | headings)
        record[heading] = int(score) if isinstance(score, float) and score.is_integer() else score
    return [record | {"format": RATINGS_FORMAT} for record in records.values()]
