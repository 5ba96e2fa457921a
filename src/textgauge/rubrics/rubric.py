"""Criteria, their scales and weights, and the overall score."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from textgauge.core.spec import write_value
from textgauge.errors import InputError, shown

FORMAT = "textgauge.rubric/1"
OVERALL = "overall"

Bounds: TypeAlias = tuple[float, float]


def write_scale(scale: Bounds) -> str:
    return f"{scale[0]:g} to {scale[1]:g}"


@dataclass(frozen=True)
class Criterion:
    name: str
    description: str = ""
    scale: Bounds = (1, 5)  # the lowest and the highest score; higher is better
    levels: tuple[tuple[float, str], ...] = ()  # (score, what it means), ascending; not every score needs one
    weight: float = 1.0

    def allows(self, score: object) -> bool:
        """Whether this is a number on the scale. It need not be whole."""
        return isinstance(score, Real) and not isinstance(score, bool) and self.scale[0] <= score <= self.scale[1]  # type: ignore[operator]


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
        for criterion in self.criteria:
            if criterion.name not in scores:
                raise InputError("this criterion has no score.", place=criterion.name, fix="score every criterion.")
            if not criterion.allows(scores[criterion.name]):
                fix = f"give a number from {write_scale(criterion.scale)}."
                raise InputError(f"{shown(scores[criterion.name])} is off the scale.", place=criterion.name, fix=fix)
        return float(self.weighted_mean(scores))

    def weighted_mean(self, scores: Mapping[str, Any]) -> Any:
        """`overall` without its checks, for numbers or arrays.

        A criterion on another scale is first stretched onto the overall one, so that only its weight sets its say.
        """
        low, high = self.scale
        total: Any = 0.0
        for each in self.criteria:
            if each.weight:
                score = scores[each.name]
                if each.scale != self.scale:
                    score = low + (score - each.scale[0]) * (high - low) / (each.scale[1] - each.scale[0])
                total = total + each.weight * score
        # Rounded, so that equal means compare as equal, and all fives give 5 and not 5.000000000000001.
        return np.round(total / math.fsum(each.weight for each in self.criteria), 12)

    def to_dict(self) -> dict[str, Any]:
        """As a rubric file holds it."""
        criteria = [
            {
                "name": each.name,
                "description": each.description,
                "scale": list(each.scale),
                "weight": each.weight,
                "levels": {write_value(score): text for score, text in each.levels},
            }
            for each in self.criteria
        ]
        return {
            "format": FORMAT,
            "name": self.name,
            "description": self.description,
            "needs_context": self.needs_context,
            "criteria": criteria,
        }
