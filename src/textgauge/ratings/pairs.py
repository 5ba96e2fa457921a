"""Agreement within each pair of raters, computed for a pair when it is asked for: a crowd has thousands."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from textgauge.ratings.tables import as_name
from textgauge.stats import agreement as coefficients
from textgauge.stats.estimate import Estimate
from textgauge.stats.kappa import rater_pairs
from textgauge.stats.panel import Panel


@dataclass(frozen=True)
class Pair:
    percent: Estimate
    kappa: dict[str, Estimate]


class Pairs(Mapping[tuple[str, str], Pair]):
    """Every two raters who share an item, those who share most first. Their names work in either order."""

    def __init__(self, panel: Panel, raters: list[str]) -> None:
        self._panel = panel
        self._codes: dict[tuple[str, str], list[int]] = {}
        self._made: dict[tuple[str, str], Pair] = {}
        self.shared: list[int] = []
        if panel.n and not coefficients.has_too_many_pairs(panel):
            _, _, of_row, pairs = rater_pairs(panel)
            counts = np.bincount(of_row)
            order = np.argsort(-counts, kind="stable")
            self._codes = {(raters[one], raters[other]): [one, other] for one, other in pairs[order].tolist()}
            self.shared = counts[order].tolist()

    def __getitem__(self, names: tuple[str, str]) -> Pair:
        spelled = tuple(map(as_name, names)) if isinstance(names, tuple) else ()
        if spelled not in self._codes and spelled[::-1] not in self._codes:
            raise KeyError(f"{names!r} are not two raters who share an item")
        one, other = spelled
        names = (one, other) if spelled in self._codes else (other, one)
        if names not in self._made:
            panel = self._panel.take(np.isin(self._panel.raters, self._codes[names]))
            self._made[names] = Pair(coefficients.percent_agreement(panel), coefficients.cohen_kappa(panel))
        return self._made[names]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)

    def first(self, count: int) -> list[tuple[tuple[str, str], Pair]]:
        return [(names, self[names]) for names in list(self)[:count]]
