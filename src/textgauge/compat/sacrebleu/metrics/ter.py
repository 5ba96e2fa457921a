"""sacrebleu's TER."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar

from textgauge.compat.bridge import AS_GIVEN
from textgauge.compat.sacrebleu.metrics.base import Metric, Score, Streams
from textgauge.metrics.overlap.ter import Ter

_ter = lru_cache(maxsize=16)(partial(Ter, tokenize="tercom", **AS_GIVEN))


class TERScore(Score):
    def __init__(self, score: float, num_edits: float, ref_length: float) -> None:
        super().__init__("TER", score)
        self.num_edits, self.ref_length = int(num_edits), ref_length


class TER(Metric[TERScore]):
    tokenizer_signature = "tercom"

    _short_names: ClassVar[Mapping[str, str]] = {"case": "c", "tok": "t", "norm": "nr", "punct": "pn", "asian": "as"}

    def __init__(
        self,
        normalized: bool = False,
        no_punct: bool = False,
        asian_support: bool = False,
        case_sensitive: bool = False,
        references: Streams | None = None,
    ) -> None:
        self.normalized, self.no_punct = normalized, no_punct
        self.asian_support, self.case_sensitive = asian_support, case_sensitive
        super().__init__(references)

    @property
    def _metric(self) -> Ter:
        return _ter(
            normalized=bool(self.normalized),
            no_punct=bool(self.no_punct),
            asian_support=bool(self.asian_support),
            case_sensitive=bool(self.case_sensitive),
        )

    def _signed(self) -> dict[str, object]:
        return {
            "case": "mixed" if self.case_sensitive else "lc",
            "tok": self.tokenizer_signature,
            "norm": self.normalized,
            "punct": not self.no_punct,
            "asian": self.asian_support,
        }

    def _of_sums(self, metric: Ter, sums: Sequence[float], longest: int) -> TERScore:
        length, edits = sums
        return TERScore(100 * (edits / length), edits, length)

    def _result(self, value: float, parts: Mapping[str, Any]) -> TERScore:
        return TERScore(100 * value, parts["edits"], parts["reference_length"])
