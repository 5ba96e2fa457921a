"""A metric's rows for some examples: all that any score, interval or test needs, without the text."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from textgauge.arrays import Indices
from textgauge.core.columns import cluster_codes
from textgauge.core.metric import Metric
from textgauge.core.rows import Rows
from textgauge.errors import InputError, warn
from textgauge.stats.resampling import DEFAULT_SEED

if TYPE_CHECKING:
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
            raise self._mismatch(other.metric)
        facts = {key: value if other.facts.get(key) == value else "varies" for key, value in self.facts.items()}
        cautions = tuple(dict.fromkeys(self.cautions + other.cautions))
        return Statistics(self.metric, Rows.join([self.rows, other.rows]), facts, cautions)

    def __radd__(self, other: int) -> "Statistics":
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def _mismatch(self, other: Metric) -> InputError:
        if str(self.metric) != str(other):
            return InputError(
                f"statistics of {self.metric} and of {other} cannot be joined.",
                fix="measure every chunk with one metric; call metric.fit() on the whole corpus first if it has "
                "options that depend on the data.",
            )
        return InputError(
            f"these statistics of {self.metric} cannot be joined: the metrics were fitted to different data, "
            "or read different files.",
            fix="call fitted = metric.fit(predictions, references) on the whole corpus, and measure each chunk "
            "with fitted.",
        )

    def take(self, indices: Indices) -> "Statistics":
        """The statistics of these examples alone, under the same fitted metric."""
        return replace(self, rows=self.rows.take(indices), cautions=())

    def score(self, *, clusters: Any = None, seed: int = DEFAULT_SEED) -> "Score":
        """The score of these examples. With `clusters`, a label for each, the interval resamples whole clusters."""
        from textgauge.core.score import Score

        score = Score(self, cluster_codes(clusters, len(self)), seed)
        warn(score.warnings)
        return score
