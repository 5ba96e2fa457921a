"""Criteria, their scales and weights, and the overall score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias, TypedDict, cast

import numpy as np

from textgauge.core.spec import write_value
from textgauge.data.cells import as_yes_no
from textgauge.errors import InputError, shown

FORMAT = "textgauge.rubric/1"
OVERALL = "overall"
YES_NO = "yes/no"  # such a criterion's scale, as a rubric file spells it

Bounds: TypeAlias = tuple[float, float]


def write_scale(scale: Bounds) -> str:
    return f"{scale[0]:g} to {scale[1]:g}"


class CriterionRecord(TypedDict):
    name: str
    description: str
    scale: str | list[float]
    weight: float
    levels: dict[str, str]  # by score


class RubricRecord(TypedDict):
    format: str
    name: str
    description: str
    needs_context: bool
    criteria: list[CriterionRecord]


@dataclass(frozen=True)
class Criterion:
    name: str
    description: str = ""
    scale: Bounds = (1, 5)  # the lowest and the highest score; higher is better
    levels: tuple[tuple[float, str], ...] = ()  # (score, what it means), ascending; not every score needs one
    weight: float = 1.0
    yes_no: bool = False  # the scale is then 0 for no and 1 for yes, with nothing between

    def allows(self, score: object) -> bool:
        """Whether this is a number on the scale. It need not be whole: a mean of answers lies between them."""
        return isinstance(score, Real) and not isinstance(score, bool) and self.scale[0] <= score <= self.scale[1]  # type: ignore[operator]

    def score_of(self, answer: object) -> float | None:
        """One judge's or rater's answer as a score, or None if it is off the scale.

        >>> safe = Criterion("safe", scale=(0, 1), yes_no=True)
        >>> safe.score_of("pass"), safe.score_of(False), safe.score_of(0.5)
        (1, 0, None)
        """
        if not self.yes_no and self.allows(answer):
            return cast(float, answer)
        if self.scale == (0, 1) and (truth := as_yes_no(answer)) is not None:
            return int(truth)
        return None

    def write_scale(self) -> str:
        return "yes or no" if self.yes_no else write_scale(self.scale)

    def write_score(self, score: float) -> str:
        if self.yes_no and score in (0, 1):
            return "yes" if score else "no"
        return f"{score:g}"


@dataclass(frozen=True)
class Rubric:
    """Make one with `load_rubric`, which checks it."""

    name: str
    criteria: tuple[Criterion, ...]
    description: str = ""
    needs_context: bool = False  # a response cannot be scored without its source passages

    @property
    def names(self) -> list[str]:
        return [criterion.name for criterion in self.criteria]

    @property
    def scale(self) -> Bounds:
        """Of the overall score: that of the first criterion."""
        return self.criteria[0].scale

    @property
    def yes_no(self) -> bool:
        """Whether every criterion is a yes-or-no question. The overall score is then the weighted share of yeses."""
        return all(criterion.yes_no for criterion in self.criteria)

    @property
    def shares(self) -> dict[str, float]:
        """The weights, scaled to sum to 1."""
        total = math.fsum(criterion.weight for criterion in self.criteria)
        return {criterion.name: criterion.weight / total for criterion in self.criteria}

    def overall(self, scores: Mapping[str, float]) -> float:
        """The weighted mean. Every criterion needs a score on its scale; other keys are not read.

        >>> rubric = Rubric("mine", (Criterion("accuracy", weight=3), Criterion("tone")))
        >>> rubric.overall({"accuracy": 5, "tone": 1})
        4.0
        """
        read = {}
        for criterion in self.criteria:
            if criterion.name not in scores:
                raise InputError("this criterion has no score.", place=criterion.name, fix="score every criterion.")
            read[criterion.name] = criterion.score_of(scores[criterion.name])
            if read[criterion.name] is None:
                fix = "give yes or no." if criterion.yes_no else f"give a number from {criterion.write_scale()}."
                raise InputError(f"{shown(scores[criterion.name])} is off the scale.", place=criterion.name, fix=fix)
        return float(self.weighted_mean(read))

    def weighted_mean(self, scores: Mapping[str, Any]) -> Any:
        """`overall` without its checks, for numbers or arrays.

        A criterion on another scale is first stretched onto the overall one, so that only its weight sets its say.
        """
        low, high = self.scale
        total: Any = 0.0
        for criterion in self.criteria:
            if criterion.weight:
                score = scores[criterion.name]
                if criterion.scale != self.scale:
                    score = low + (score - criterion.scale[0]) * (high - low) / (
                        criterion.scale[1] - criterion.scale[0]
                    )
                total = total + criterion.weight * score
        # Rounded, so that equal means compare as equal, and all fives give 5 and not 5.000000000000001.
        return np.round(total / math.fsum(criterion.weight for criterion in self.criteria), 12)

    def to_dict(self) -> RubricRecord:
        """As a rubric file holds it."""
        criteria: list[CriterionRecord] = [
            {
                "name": criterion.name,
                "description": criterion.description,
                "scale": YES_NO if criterion.yes_no else list(criterion.scale),
                "weight": criterion.weight,
                "levels": {write_value(score): text for score, text in criterion.levels},
            }
            for criterion in self.criteria
        ]
        return {
            "format": FORMAT,
            "name": self.name,
            "description": self.description,
            "needs_context": self.needs_context,
            "criteria": criteria,
        }
