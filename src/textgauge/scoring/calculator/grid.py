"""One metric's scores of every candidate against every reference, and the rows and averages made of them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from textgauge.arrays import Floats, ratio
from textgauge.core.rows import Numbers
from textgauge.core.score import Score
from textgauge.core.to_json import defined
from textgauge.scoring.calculator.pairs import count_units, pooled
from textgauge.scoring.calculator.results import Row, Summary


def _mean(table: Floats) -> Floats:
    """Of each column, over the rows that are scored."""
    known = ~np.isnan(table)
    return ratio(np.where(known, table, 0).sum(axis=0), known.sum(axis=0), np.nan)


class Grid:
    """`score` has `width` examples for each candidate in turn: one for each reference, or one for all `joined`."""

    def __init__(self, spec: str, score: Score, texts: Sequence[tuple[str, str]], width: int, joined: bool) -> None:
        self.spec, self.score, self.metric = spec, score, score.metric
        self.width, self.joined = width, joined
        self.values, self.scored = score.statistics.rows.values, score.statistics.rows.scored
        # The value, precision and recall, then the three counts.
        self.table = np.full((score.n, 6), np.nan)
        if score.n_scored:
            values = self.values[self.scored]
            self.table[self.scored, :3] = self._columns(self.metric.each(values))
            self.table[self.scored, 3:] = count_units(self.metric, values, list(compress(texts, self.scored)))

    def _columns(self, numbers: Numbers) -> Floats:
        value = self.metric.value_of(numbers)
        parts = (numbers.get(name, np.full(len(value), np.nan)) for name in ("precision", "recall"))
        return np.column_stack([value, *parts])

    def _groups(self, mode: str) -> list[list[list[int]]]:
        """For each candidate, the examples behind each of its rows."""
        examples = np.arange(self.score.n).reshape(-1, self.width)
        if mode != "best":
            return [[own] if mode == "average" else [[each] for each in own] for own in examples.tolist()]
        merit = self.table[:, 0]
        if self.metric.part is not None:  # it comes from the reference that is best as a whole, as it does in `score`
            merit = np.where(self.scored, self.metric.each(self.values)["value"], np.nan)
        merit = np.where(np.isnan(merit), -np.inf, merit if self.metric.traits.scale.higher_is_better else -merit)
        return [[[best]] for best in (examples[:, 0] + merit[examples].argmax(axis=1)).tolist()]

    def _averaged(self, groups: Sequence[list[int]], table: Floats, average: str) -> list[float | None]:
        members = [each for group in groups for each in group if self.scored[each]]
        if average == "micro" and members:
            table = self._columns(pooled(self.metric, self.values[members], self.table[members, 3:]))
        return list(map(defined, _mean(table)[:3].tolist()))

    def results(self, mode: str, average: str) -> tuple[list[Row], Summary]:
        rows, by_candidate, all_groups, tables = [], [], [], []
        for candidate, groups in enumerate(self._groups(mode)):
            table = np.array([self.table[each[0]] if len(each) == 1 else _mean(self.table[each]) for each in groups])
            for group, numbers in zip(groups, table.tolist(), strict=True):
                reference = None if self.joined or len(group) > 1 else group[0] % self.width + 1
                counts = (int(n) if n.is_integer() else defined(n) for n in numbers[3:])
                rows.append(Row(candidate + 1, reference, self.spec, *map(defined, numbers[:3]), *counts))
            alone = len(groups) == 1 and average == "macro"
            by_candidate.append(rows[-1].value if alone else self._averaged(groups, table, average)[0])
            all_groups += groups
            tables.append(table)
        value, precision, recall = self._averaged(all_groups, np.vstack(tables), average)
        n_scored = sum(row.value is not None for row in rows)
        score = self.score
        return rows, Summary(
            value, precision, recall, by_candidate, len(rows), n_scored, score.higher_is_better, score.signature
        )
