"""A mapping from one score to another that keeps every order (isotonic regression)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from textgauge.arrays import Floats
from textgauge.stats.resampling import Units

FOLDS = 5


@dataclass(frozen=True)
class Monotone:
    """Straight between its points, and level beyond them."""

    sources: Floats
    targets: Floats

    @classmethod
    def fit(cls, sources: Floats, targets: Floats) -> Self:
        from scipy.optimize import isotonic_regression

        points, codes, counts = np.unique(sources, return_inverse=True, return_counts=True)
        return cls(points, isotonic_regression(np.bincount(codes, targets) / counts, weights=counts).x)

    def __call__(self, sources: Floats) -> Floats:
        return np.asarray(np.interp(sources, self.sources, self.targets))


def held_out(sources: Floats, targets: Floats, units: Units, seed: int) -> tuple[Floats, Floats]:
    """Each row's mapped score, and the plain mean of the targets, both learnt without the row's unit."""
    folds = np.random.default_rng(seed).permutation(units.count)[units.row_units] % FOLDS
    mapped, constant = np.empty(len(sources)), np.empty(len(sources))
    for fold in np.unique(folds):
        held = folds == fold
        mapped[held] = Monotone.fit(sources[~held], targets[~held])(sources[held])
        constant[held] = targets[~held].mean()
    return mapped, constant
