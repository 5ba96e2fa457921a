"""Ratings from long or wide tables."""

import re
from collections.abc import Iterator, Sequence

from textgauge.data.cells import look_alikes
from textgauge.data.names import fold
from textgauge.data.table import Table, Unreadable, quoted
from textgauge.errors import InputError, counted, suggest
from textgauge.ratings.data import SCORE, Rating, Ratings, Scheme, refuse_repeats
from textgauge.ratings.scores import ScoreCheck, are_numbers, as_score, as_scores, is_gap
from textgauge.ratings.tables import RATINGS_FORMAT, Layout, as_name, file_owners, format_of, names, owner_warnings

# Columns that stand beside the scores in a wide table: bookkeeping, and texts.
_BOOKKEEPING = re.compile(r"line|row|index|unnamed:.*|column_1|(.*_)?(time|timestamp|date|id)|.*_at")
_TEXTS = re.compile(
    r"(.*_)?(comments?|notes?|reasons?)"
    r"|question|prompt|input|source|context|text|response|output|prediction|candidate|summary|references?"
)
_TEXT_OR_CRITERION = re.compile(r"format|(.*_)?reasoning")
_TOTALS = {"total", "totals", "sum", "mean", "average", "avg", "median", "std", "sd"}
_RATER = re.compile(r"(rater|annotator|coder|judge|worker|expert|reviewer|r|a|e)_?(\d+|[a-z])")
_TWICE = "keep one. If they are different ratings, name the column that tells them apart, as in --field system=COLUMN."


def read_ratings(
    tables: Sequence[Table], scheme: Scheme | None = None, layout: Layout | None = None, beside: Sequence[Table] = ()
) -> Ratings:
    """The ratings of all the tables together, checked. Those `beside` them are read apart, and have other raters."""
    ratings = Ratings(scheme or Scheme())
    rows, places, owners = [], [], file_owners([*tables, *beside])
    for table in tables:
        ratings.warnings += table.warnings
        sheet = _Sheet(table, ratings.scheme, layout or Layout(), ratings.warnings)
        for row, place in sheet.cells(owners.get(table.name)):
            rows.append(row)
            places.append(place)
    _keep_checked(ratings, _with_one_spelling(rows, places, ratings.scheme), places)
    if not ratings.rows:
        raise InputError("every rating is empty.", place=tables[0].name, fix="check that it was saved filled in.")
    refuse_repeats(ratings.rows, ratings.places, _TWICE)
    ratings.warnings += _cautions(ratings)
    ratings.warnings += owner_warnings(owners, (row.rater for row in ratings.rows))
    return ratings


class _Sheet:
    """One table. Its score columns each stand for a criterion, for a rater, or in a long table for neither."""

    def __init__(self, table: Table, scheme: Scheme, layout: Layout, warnings: list[str]) -> None:
        self.table, self.scheme, self.layout, self.warnings = table, scheme, layout, warnings
        self.item = layout.need(table, "item")
        self.system, self.rater, self.criterion = (
            layout.find(table, role) for role in ("system", "rater", "criterion")
        )
        is_unnamed_judge = self.rater and fold(self.rater) == "judge" and "rater" not in layout.named
        if is_unnamed_judge and not layout.find(table, "score") and self._is_numeric(self.rater or ""):
            self.rater = None  # as in item, human, judge: it holds the judge's scores, not its name
        roles = (self.item, self.system, self.rater, self.criterion)
        self.others = [column for column in table.columns if column not in roles]
        self.known = set(map(fold, scheme.rubric.names)) if scheme.rubric else set()

    def cells(self, owner: str | None) -> Iterator[tuple[Rating, str]]:
        table, (columns, across) = self.table, self._score_columns()
        items, systems = names(table, self.item), names(table, self.system, otherwise="")
        only = self.scheme.rubric.names[0] if self.scheme.rubric and len(self.known) == 1 else SCORE
        criteria = names(table, self.criterion, otherwise=only)
        owner = "" if across == "raters" else owner
        raters = names(table, self.rater if owner is not None else self.layout.need(table, "rater"), otherwise=owner)
        # In a long table a record without its score is a mistake; in a grid it is a row that ends early.
        optional = table.textual or across is not None
        scores = {as_name(column): as_scores(table.cells(column, optional=optional)) for column in columns}
        for at in range(len(table)):
            place = table.place(at)
            for name, column in scores.items():
                rater = name if across == "raters" else raters[at]
                criterion = name if across == "criteria" else criteria[at]
                yield Rating(items[at], systems[at], rater, criterion, column[at]), place

    def _score_columns(self) -> tuple[list[str], str | None]:
        """The columns, and what their names are the names of."""
        named = self.layout.given(self.table, "score")
        of_rubric = [column for column in self.others if fold(column) in self.known and not self.criterion]
        long = self.layout.find(self.table, "score")
        if self.rater and self.criterion:
            if len(named) > 1:
                fix = "name one column of scores."
                raise InputError("each row has its rater and its criterion already.", place=self.table.name, fix=fix)
            return [self.layout.need(self.table, "score")], None
        if format_of(self.table) == RATINGS_FORMAT and not named:  # an export has nothing to guess at
            named = [column for column in self.others if column != "format"]
        is_grid = self.layout.columns == "raters" and not (self.rater or self.criterion)  # "score" is then one of them
        columns = named or of_rubric or ([long] if long and not is_grid else self._likely_columns())
        rest = [column for column in self.others if column not in columns and not _BOOKKEEPING.fullmatch(fold(column))]
        unread = list(filter(self._is_numeric, rest))
        if unread and not named:
            self._note_unread(unread)
        if len(set(map(as_name, columns))) < len(columns):
            cause = f"two of the columns {quoted(columns)} have one name, so ratings are given twice."
            raise InputError(cause, place=self.table.name, fix="rename or remove one.")
        if columns == [long] and (self.criterion or not (named or of_rubric)):
            return columns, None
        if self.rater or self.criterion:
            return columns, "criteria" if self.rater else "raters"
        return columns, self.layout.columns or ("criteria" if of_rubric or len(columns) == 1 else self._guess(columns))

    def _candidates(self) -> list[str]:
        return [
            column
            for column in self.others
            if not (_BOOKKEEPING.fullmatch(fold(column)) or _TEXTS.fullmatch(fold(column)))
            and (not _TEXT_OR_CRITERION.fullmatch(fold(column)) or self._is_numeric(column))
        ]

    def _is_numeric(self, column: str) -> bool:
        cells = [cell for cell in self.table.columns[column] if not isinstance(cell, Unreadable)]
        steps = set(map(fold, self.scheme.labels))
        return are_numbers(1.0 if isinstance(each, str) and fold(each) in steps else each for each in as_scores(cells))

    def _likely_columns(self) -> list[str]:
        candidates = [column for column in self._candidates() if fold(column) not in _TOTALS]
        columns = list(filter(self._is_numeric, candidates)) or candidates
        if unread := [column for column in candidates if column not in columns]:
            self._note_unread(unread)
        return columns or [self.layout.need(self.table, "score")]

    def _note_unread(self, columns: list[str]) -> None:
        self.warnings.append(
            f"{self.table.name}: not read as ratings: {quoted(columns)}. To choose, repeat --field score=COLUMN."
        )

    def _guess(self, columns: list[str]) -> str:
        if not all(_RATER.fullmatch(fold(column)) for column in columns):
            self.warnings.append(
                f"{self.table.name}: {quoted(columns)} are read as raters. Say so with --columns raters, "
                "or use --columns criteria if they are one rater's criteria."
            )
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
    groups = Ratings(rows=rows).by_criterion()
    checks = {name: ScoreCheck(name, [row.score for row in own], ratings.scheme) for name, own in groups.items()}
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


def _cautions(ratings: Ratings) -> Iterator[str]:
    items, systems, raters, criteria, scores = (
        list(dict.fromkeys(column)) for column in zip(*ratings.rows, strict=True)
    )
    labels = [score for score in scores if isinstance(score, str)]
    for role, spelled in zip(Rating._fields, (items, systems, raters, criteria, labels), strict=True):
        yield from look_alikes(role, spelled)
    if totals := [item for item in items if item.casefold() in _TOTALS]:
        yield f'"{totals[0]}" is read as an item. If it is a row of totals, remove it.'
    if numbers := [label for label in labels if isinstance(as_score(label), float)]:
        yield f'"{numbers[0]}" is read as a label, as most scores beside it are. Give the scale to have them checked.'
    if gaps := [label for label in labels if is_gap(label)]:
        yield f'"{gaps[0]}" is read as a label. If it marks a missing rating, leave those cells empty.'
