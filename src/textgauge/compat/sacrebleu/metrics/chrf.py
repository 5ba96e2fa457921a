"""sacrebleu's chrF."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar

from textgauge.compat.bridge import AS_GIVEN
from textgauge.compat.sacrebleu.metrics.base import Metric, Score, Streams
from textgauge.metrics.overlap.chrf import Chrf

_chrf = lru_cache(maxsize=64)(partial(Chrf, **AS_GIVEN))


class CHRFScore(Score):
    def __init__(self, score: float, char_order: int, word_order: int, beta: float) -> None:
        super().__init__(f"chrF{beta}{'+' * word_order}", score)
        self.char_order, self.word_order, self.beta = char_order, word_order, beta


class CHRF(Metric[CHRFScore]):
    CHAR_ORDER = 6
    WORD_ORDER = 0
    BETA = 2

    _short_names: ClassVar[Mapping[str, str]] = {"case": "c", "eff": "e", "space": "s"}

    def __init__(
        self,
        char_order: int = CHAR_ORDER,
        word_order: int = WORD_ORDER,
        beta: float = BETA,
        lowercase: bool = False,
        whitespace: bool = False,
        eps_smoothing: bool = False,
        references: Streams | None = None,
    ) -> None:
        self.char_order, self.word_order, self.beta = char_order, word_order, beta
        self.lowercase, self.whitespace, self.eps_smoothing = lowercase, whitespace, eps_smoothing
        super().__init__(references)

    @property
    def order(self) -> int:
        return self.char_order + self.word_order

    @property
    def _metric(self) -> Chrf:
        return _chrf(
            char_order=self.char_order,
            word_order=self.word_order,
            beta=self.beta,
            lowercase=bool(self.lowercase),
            whitespace=bool(self.whitespace),
            eps_smoothing=bool(self.eps_smoothing),
        )

    def _signed(self) -> dict[str, object]:
        return {
            "case": "lc" if self.lowercase else "mixed",
            "eff": "no" if self.eps_smoothing else "yes",
            "nc": self.char_order,
            "nw": self.word_order,
            "space": "yes" if self.whitespace else "no",
        }

    def _of_sums(self, metric: Chrf, sums: Sequence[float], longest: int) -> CHRFScore:
        return self._result(float(metric.formula(sums)["value"]), {})

    def _result(self, value: float, parts: Mapping[str, Any]) -> CHRFScore:
        return CHRFScore(100 * value, self.char_order, self.word_order, self.beta)
