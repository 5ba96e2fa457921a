"""What the overlap metrics share: the light path from one example, through a standing kernel, to its numbers."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from textgauge.core.light import LightMetric
from textgauge.core.text_input import TOKENS_FROM, look_like_tokens
from textgauge.kernels.one_example import CountOne, PairCounts
from textgauge.kernels.overlap import OURS, THEIRS, WATCHED
from textgauge.metrics.overlap.flags import UNSPLIT_PER_TOKEN


@dataclass(frozen=True, kw_only=True)
class OverlapMetric(LightMetric):
    chunks_for_progress = True
    _count_one: ClassVar[Any] = None  # set on an instance by its first light call

    @abstractmethod
    def counter(self) -> CountOne | None:
        """A standing kernel that counts as `measure` does, or None where there is none."""

    @abstractmethod
    def numbers_of(self, pairs: list[PairCounts], own: bool) -> Mapping[str, float] | None:
        """One example's value and numeric parts from its counts, by the formulas that the arrays go through.

        None where the full path has a warning of this metric's own.
        """

    @property
    def watched_per_token(self) -> float:
        """More watched characters than this in a pair draw a warning."""
        return UNSPLIT_PER_TOKEN

    def option_cautions(self) -> list[str]:
        """Warnings that the options draw, whatever the examples."""
        return []

    def cautions(self, values: Any) -> list[str]:
        return self.option_cautions()

    @property
    def reusable(self) -> bool:
        """Whether its spec builds an equal metric every time. One that names a file may not."""
        return True

    @property
    def has_light_path(self) -> bool:
        # A user's subclass may have changed any step.
        return type(self).__module__.startswith("textgauge.") and not self.signed and not self.option_cautions()

    def light_counts(self, prediction: Any, reference: Any) -> list[PairCounts] | None:
        """The counts of each pair, unless the example is declined or something in its texts draws a warning."""
        count = self._count_one
        if count is None:
            if (count := self.counter() if self.has_light_path else _decline) is None:
                return None
            self._settle("_count_one", count)
        pairs: list[PairCounts] | None = count(prediction, reference)
        return pairs if pairs and self.are_plain(pairs, prediction, reference) else None

    def are_plain(self, pairs: list[PairCounts], prediction: Any, reference: Any) -> bool:
        """Whether these pairs draw none of the warnings that all overlap metrics have."""
        for pair in pairs:
            if not (pair[OURS] and pair[THEIRS]):
                return False
            if pair[WATCHED] and pair[WATCHED] > self.watched_per_token * (pair[OURS] + pair[THEIRS]):
                return False
        return len(pairs) < TOKENS_FROM or not look_like_tokens([prediction], reference)

    def light_value(self, prediction: Any, reference: Any, own: bool) -> float | None:
        pairs = self.light_counts(prediction, reference)
        numbers = pairs and self.numbers_of(pairs, own)
        return float(numbers[self.part or "value"]) if numbers else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_count_one"}


def _decline(prediction: Any, reference: Any) -> None:
    return None
