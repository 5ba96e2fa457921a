"""What a cell of a ratings table means: a number, a label, or a gap."""

import math
import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from textgauge.data.cells import MAX_MAGNITUDE, is_missing
from textgauge.data.names import fold
from textgauge.errors import InputError, shown
from textgauge.ratings.data import Rating, Scheme, describe
from textgauge.ratings.tables import as_name
from textgauge.text.normal_forms import normalized

# A comma before exactly three digits could also group thousands, so it is not taken for a decimal one.
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|\d+,(?:\d\d?|\d{4,})|0,\d+|inf(?:inity)?)", re.I)
_GAPS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--", "–", "—", "."}
_TRUTHS: dict[float | str, float] = {"false": 0.0, "true": 1.0}


def as_score(cell: Any) -> Any:
    """A float, a label, or None for an empty cell. A list or an object is left for `ScoreCheck` to refuse.

    >>> [as_score(cell) for cell in (" 4 ", "3,5", 2, "good", "", float("nan"))]
    [4.0, 3.5, 2.0, 'good', None, None]
    """
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, Real | Decimal):
        try:
            return None if math.isnan(cell) else float(cell)
        except OverflowError:
            return math.inf
    if isinstance(cell, Collection) and not isinstance(cell, str):
        return cell
    text = as_name(cell)
    plain = normalized("NFKC", text).replace("−", "-").removeprefix("'")
    if _NUMBER.fullmatch(plain):
        return float(plain.replace(",", "."))
    return text.lower() if text.lower() in ("true", "false") else text or None


def as_scores(cells: list[Any]) -> list[Any]:
    texts = {cell: as_score(cell) for cell in {cell for cell in cells if type(cell) is str}}  # most repeat
    return [texts[cell] if type(cell) is str else as_score(cell) for cell in cells]


def is_gap(score: object) -> bool:
    """Whether this is how people and programs write a missing number."""
    return score is None or (isinstance(score, str) and score.lower() in _GAPS)


def are_numbers(scores: Iterable[object]) -> bool:
    """Whether there are numbers, and no fewer of them than labels."""
    kinds = [isinstance(score, float) for score in scores if not is_gap(score)]
    return any(kinds) and 2 * sum(kinds) >= len(kinds)


def _spelling(score: float | str) -> float | str:
    return fold(score) if isinstance(score, str) else score


class ScoreCheck:
    """Holds the scores of one criterion to its scale."""

    def __init__(self, criterion: str, scores: list[Any], scheme: Scheme) -> None:
        self._bounds = scheme.bounds(criterion)
        self._scheme = scheme
        self._steps = {_spelling(as_score(label)): step for label, step in scheme.steps(self._bounds).items()}
        # Among labels such as 0, 1, 2 and 3+, a number is a label and never a step.
        self._labels_only = any(isinstance(label, float) for label in self._steps)
        self._numeric = self._bounds is not None or are_numbers(scores)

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
            steps = self._steps or (_TRUTHS if self._bounds == (0, 1) else {})
            score = steps.get(_spelling(score), math.nan)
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
            scale = self._scheme.write_scale(self._bounds)
            cause = f"{given} is off the scale, which is {scale} ({describe(row)})."
        return InputError(cause, place=place, fix="correct it, or leave it empty if there is no rating.")
