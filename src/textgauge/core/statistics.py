"""A metric's rows for some examples: all that any score, interval or test needs, without the text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from textgauge.arrays import Floats, Indices
from textgauge.core.columns import aligned, codes_and_keys, unit_keys
from textgauge.core.metric import Metric
from textgauge.core.rows import Places, Rows
from textgauge.errors import InputError, warn
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from textgauge.core.folding.score import FoldedStatistics
    from textgauge.core.score import Score


@dataclass(frozen=True, eq=False)
class Statistics:
    """The rows of some examples. They pickle, and `a + b` or `sum(chunks)` equals measuring all at once."""

    metric: Metric
    rows: Rows = field(repr=False)
    facts: Mapping[str, str] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Statistics") -> "Statistics":
        if not isinstance(other, Statistics):
            return NotImplemented
        if self.metric != other.metric:
            raise mismatch(self.metric, other.metric)
        cautions = tuple(dict.fromkeys(self.cautions + other.cautions))
        return Statistics(
            self.metric, Rows.join([self.rows, other.rows]), joined_facts(self.facts, other.facts), cautions
        )

    def __radd__(self, other: int) -> "Statistics":
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def take(self, indices: Indices) -> "Statistics":
        """The statistics of these examples alone, under the same fitted metric."""
        return replace(self, rows=self.rows.take(indices), cautions=())

    def example_values(self) -> Floats:
        """Each example's own score; NaN where it is unscored or undefined."""
        values = np.full(len(self), np.nan)
        if len(scored := self.rows.scored_values):
            values[self.rows.scored] = self.metric.value_of(self.metric.each(scored))
        return values

    def score(self, *, clusters: Any = None, seed: int = DEFAULT_SEED) -> "Score":
        """The score of these examples. With `clusters`, a label for each, the interval resamples whole clusters."""
        from textgauge.core.score import Score

        codes, keys = codes_and_keys(clusters, None, len(self))
        score = Score(self, codes, seed, keys=keys)
        warn(score.warnings)
        return score

    def folded(
        self, *, start: int | None = None, ids: Any = None, clusters: Any = None, seed: int = DEFAULT_SEED
    ) -> "FoldedStatistics":
        """These statistics in a form that stops growing as chunks are added, and has no `per_example`.

        Say which examples these are: by `start` (the first one's index in the whole corpus), `ids` or `clusters`.
        """
        from textgauge.core.folding.fold import Fold
        from textgauge.core.folding.score import FoldedStatistics
        from textgauge.core.score import check_whole

        if start is None and ids is None and clusters is None:
            fix = "give start= (the index of this chunk's first example), ids= or clusters=."
            raise InputError("nothing says which examples these are.", place="folded", fix=fix)
        start, size = check_whole(start or 0, "start", 0), len(self)
        ids = None if ids is None else aligned(ids, "ids", size)
        places = Places("index", range(start, start + size)) if ids is None else Places("id", ids)
        keys, positions = unit_keys(clusters, ids, size, start), np.arange(start, start + size)
        fold = Fold.of({0: (self, places)}, keys, positions, check_whole(seed, "seed", 0), clusters is not None)
        return FoldedStatistics(fold.merged())


def joined_facts(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
    return {key: value if theirs.get(key) == value else "varies" for key, value in ours.items()}


def mismatch(ours: Metric, theirs: Metric) -> InputError:
    if str(ours) != str(theirs):
        return InputError(
            f"statistics of {ours} and of {theirs} cannot be joined.",
            fix="measure every chunk with one metric; call metric.fit() on the whole corpus first if it has "
            "options that depend on the data.",
        )
    return InputError(
        f"these statistics of {ours} cannot be joined: the metrics were fitted to different data, "
        "or read different files.",
        fix="call fitted = metric.fit(predictions, references) on the whole corpus, and measure each chunk "
        "with fitted.",
    )
