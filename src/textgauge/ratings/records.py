"""Ratings and votes, by people or by judges, once they are read and checked."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.to_json import jsonable
from textgauge.data.cells import as_key
from textgauge.data.names import fold
from textgauge.errors import InputError, counted, shown
from textgauge.grouping import grouped
from textgauge.rubrics.loading import RubricSource, is_yes_no, load_rubric, parse_scale
from textgauge.rubrics.rubric import YES_NO, Bounds, Rubric, write_scale
from textgauge.stats.estimate import Estimate

SCORE = "score"  # the criterion of ratings that name none
WINNER = "winner"  # and of votes
OTHER_SIDE = {"a": "b", "tie": "tie", "b": "a"}
OUTCOMES = {"a": 1.0, "tie": 0.5, "b": 0.0}  # a vote's winner -> the share of a win for system a

_FEW_ITEMS = 20  # below this, resampling them gives intervals that are too narrow
_NUMERAL = re.compile(r"[\s\[(]*[-+]?[\d.]+[\s\])]*")

Key = TypeVar("Key", bound=Hashable)


class Rating(NamedTuple):
    """What is rated is one system's output for one item. `system` is empty in data without systems."""

    item: str
    system: str
    rater: str
    criterion: str
    score: Any  # a float or a label; None in a blank


class Vote(NamedTuple):
    """The systems are in the order in which they were shown."""

    item: str
    system_a: str
    system_b: str
    rater: str
    criterion: str
    p_a: float  # system A's share of the win: 1, 0, a half for a tie, or a judge's probability; NaN if unscored

    @property
    def winner(self) -> str:
        """A key of OUTCOMES."""
        return "a" if self.p_a > 0.5 else "b" if self.p_a < 0.5 else "tie"

    def turned(self) -> "Vote":
        return self._replace(system_a=self.system_b, system_b=self.system_a, p_a=1 - self.p_a)


VOTE_COLUMNS = (*Vote._fields[:-1], WINNER)  # in the store and in an export


@dataclass(frozen=True)
class Scheme:
    """What a rating may be. With nothing set, any number or any label."""

    rubric: Rubric | None = None
    scale: Bounds | None = None
    labels: tuple[str, ...] = ()  # worst first; they are read as 1, 2, ..., or as the points of a rubric's scale
    yes_no: bool = False  # of `scale`, which is then 0 for no and 1 for yes

    @staticmethod
    def of(rubric: RubricSource | None = None, scale: Any = None) -> "Scheme":
        """`scale` is the lowest and the highest score, or every level from worst to best, as a list or as text."""
        loaded = None if rubric is None else load_rubric(rubric)
        if scale is None:
            return Scheme(loaded)
        if isinstance(scale, str) and "," not in scale and not loaded and is_yes_no(scale):
            return Scheme(None, (0, 1), yes_no=True)
        scale = parse_scale(scale, "scale") if isinstance(scale, Mapping | Set) else scale
        levels = scale.split(",") if isinstance(scale, str) else list(scale) if isinstance(scale, Iterable) else []
        labels = tuple(as_key(level) or "" for level in levels)
        if len(labels) > 1 and any(
            isinstance(level, str | bool) and not _NUMERAL.fullmatch(str(level)) for level in levels
        ):
            if not all(labels) or len(set(map(fold, labels))) < len(labels):
                raise InputError(
                    f"{shown(scale)} has an empty or a repeated level.", place="scale", fix="name each once."
                )
            return Scheme(loaded, (1, len(labels)), labels)
        if loaded:
            raise InputError("the rubric has scales of its own.", place="scale", fix="give a rubric or a scale.")
        return Scheme(None, parse_scale(scale if len(levels) < 2 else list(map(_unbracketed, levels)), "scale"))

    def write_scale(self, bounds: Bounds) -> str:
        return YES_NO if self.yes_no else ", ".join(self.steps(bounds)) or write_scale(bounds)

    def is_yes_no(self, criterion: str) -> bool:
        criteria = self.rubric.criteria if self.rubric else ()
        return next((known.yes_no for known in criteria if known.name == criterion), self.yes_no)

    def steps(self, bounds: Bounds | None) -> dict[str, float]:
        """The number that each label stands for. A scale with another number of points has no labels."""
        if bounds is None or bounds[1] - bounds[0] + 1 != len(self.labels):
            return {}
        return {label: float(bounds[0] + at) for at, label in enumerate(self.labels)}

    def bounds(self, criterion: str) -> Bounds | None:
        criteria = self.rubric.criteria if self.rubric else ()
        return next((known.scale for known in criteria if known.name == criterion), self.scale)


def _unbracketed(level: Any) -> Any:
    return level.strip(" []()") if isinstance(level, str) else level


@dataclass
class Ratings:
    """No rating is given twice, each is on its scale, and a criterion has either numbers or labels."""

    kind = "ratings"
    scheme: Scheme = field(default_factory=Scheme)
    rows: list[Rating] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # of each row, for messages
    blanks: list[Rating] = field(default_factory=list)  # cells that were left without a score
    warnings: list[str] = field(default_factory=list)
    anonymous: bool = False  # the raters' names only tell apart the votes on one pair
    without_sides: bool = False  # they are votes on pairs in which either response might be called A

    def by_criterion(self) -> dict[str, list[Rating]]:
        """In the rubric's order, or else in order of appearance."""
        groups = grouped((row.criterion, row) for row in self.rows)
        in_rubric = self.scheme.rubric.names if self.scheme.rubric else []
        return {name: groups[name] for name in (*in_rubric, *groups) if name in groups}

    def labelled(self) -> list[Rating]:
        """The rows with ordered labels in place of their numbers, which mean nothing without this scheme."""
        labels = {
            (name, step): label
            for name in {row.criterion for row in self.rows}
            for label, step in self.scheme.steps(self.scheme.bounds(name)).items()
        }
        return [row._replace(score=labels[row[3:]]) if row[3:] in labels else row for row in self.rows]


@dataclass
class Votes:
    kind = "votes"
    rows: list[Vote] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_line: set[str] = field(default_factory=set)  # items that are only a file's name and a line number


def numbered(keys: Iterable[Key]) -> tuple[list[Key], Indices]:
    """The distinct keys, and each key's position among them. They are sorted."""
    listed = list(keys)
    distinct: list[Key] = sorted(set(listed))  # type: ignore[type-var]
    positions = {key: position for position, key in enumerate(distinct)}
    return distinct, np.fromiter(map(positions.__getitem__, listed), np.intp, len(listed))


def few_items(count: int) -> list[str]:
    """The warning, if it is due."""
    if count >= _FEW_ITEMS:
        return []
    return [f"the intervals rest on only {counted(count, 'item')}, and may be too narrow."]


def describe(row: Rating | Vote) -> str:
    """
    >>> describe(Rating("7", "", "ana", "score", 4.0))
    'item "7", rater "ana"'
    """
    named = zip(row._fields, row[:-1], strict=False)
    return ", ".join(f'{role} "{name[:60]}"' for role, name in named if name and name not in (SCORE, WINNER))


def refuse_repeats(rows: Sequence[Rating | Vote], places: list[str], fix: str) -> None:
    first: dict[tuple[str, ...], int] = {}
    for at, row in enumerate(rows):
        if (earlier := first.setdefault(row[:-1], at)) != at:
            cause = f"this {type(row).__name__.lower()} is given twice ({describe(row)}): {places[earlier]} has it too."
            raise InputError(cause, place=places[at], fix=fix)


def to_json(result: Any, level: float) -> Any:
    """A result that is nested dataclasses, as strict JSON values."""
    if isinstance(result, Estimate):
        return result.to_dict(level)
    if is_dataclass(result):
        return {field.name: to_json(getattr(result, field.name), level) for field in fields(result)}
    if isinstance(result, Mapping):
        return {str(key): to_json(item, level) for key, item in result.items()}
    return [to_json(item, level) for item in result] if isinstance(result, list | tuple) else jsonable(result)
