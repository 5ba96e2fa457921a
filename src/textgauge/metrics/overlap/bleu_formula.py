"""From BLEU's counts to its value, for one row of plain numbers or for columns of many rows alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textgauge.arrays import Number, added, choose, quotient


@dataclass(frozen=True)
class BleuFormula:
    """A row is the prediction's length, the reference's length, the matches of each order, and the n-grams of each."""

    weights: tuple[float, ...]
    smooth: str
    smooth_value: float

    def _counts(self, row: Sequence[Number]) -> tuple[Sequence[Number], Sequence[Number]]:
        return row[2 : 2 + len(self.weights)], row[2 + len(self.weights) :]

    def precisions(self, row: Sequence[Number]) -> tuple[list[Number], list[Any]]:
        """The smoothed precision of each order, and whether that order has n-grams at all."""
        precisions: list[Number] = []
        present = []
        anything, halved = row[2] > 0, 1.0
        for matches, ngrams in zip(*self._counts(row), strict=True):
            missed: Any = matches == 0
            if self.smooth == "exp":
                halved = halved / (1 + missed)
                matches = matches + missed * halved
            elif self.smooth == "floor":
                matches = matches + missed * self.smooth_value
            elif self.smooth == "add-k" and precisions:
                matches, ngrams = matches + self.smooth_value, ngrams + self.smooth_value
            precisions.append(quotient(matches, ngrams) * anything)
            present.append(ngrams > 0)
        return precisions, present

    def effective_weights(self, present: Sequence[Any]) -> list[Any]:
        """The orders that are present share the whole weight, in their own proportions."""
        kept = [weight * there for weight, there in zip(self.weights, present, strict=True)]
        share = added(kept)
        scale = added(self.weights) / (share + (share == 0))
        return [weight * scale for weight in kept]

    def numbers(self, row: Sequence[Number], effective_order: bool) -> dict[str, Number]:
        length, reference_length = row[0], row[1]
        shortfall = choose(length < reference_length, quotient(reference_length, length, math.inf), 1.0)
        # NumPy takes the exponential and the powers of plain numbers too, so that they round as those of arrays do.
        brevity_penalty: Any = np.exp(1 - shortfall)
        precisions, present = self.precisions(row)
        weights = self.effective_weights(present) if effective_order else [each + 0 * length for each in self.weights]
        mean: Any = choose(added(weights) > 0, math.prod(np.power(precisions, weights)), 0.0)
        return {
            "value": brevity_penalty * mean,
            "brevity_penalty": brevity_penalty,
            "length_ratio": quotient(length, reference_length, math.nan),
        }

    def details(self, row: Sequence[float]) -> dict[str, Any]:
        matches, ngrams = self._counts(row)
        return {
            "precisions": self.precisions(row)[0],
            "matches": list(matches),
            "totals": list(ngrams),
            "prediction_length": row[0],
            "reference_length": row[1],
        }
