"""sacrebleu's BLEU."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

from textgauge.compat.bridge import AS_GIVEN, ArgumentError, bleu_of_counts
from textgauge.compat.sacrebleu.metrics.base import Metric, Score, Streams
from textgauge.errors import InputError, shown, suggest, warn
from textgauge.metrics.overlap.bleu import Bleu

MAX_NGRAM_ORDER = 4

# The names under which sacrebleu keeps the SentencePiece models that it has downloaded.
_SPM_FILES = {
    "spm": "sacrebleu_tokenizer_spm.model",
    "flores101": "sacrebleu_tokenizer_spm.model",
    "flores200": "flores200sacrebleuspm",
    "spBLEU-1K": "spbleu-1k_tokenizer_spm.model",
}
_TOKENIZER_OF_LANGUAGE = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_DICTIONARIES = {"ja-mecab": "IPA", "ko-mecab": "KO"}
_MANY_TOKENISED = 100


class BLEUScore(Score):
    def __init__(
        self,
        score: float,
        counts: list[float],
        totals: list[float],
        precisions: list[float],
        bp: float,
        sys_len: int,
        ref_len: int,
    ) -> None:
        super().__init__("BLEU", score)
        self.counts, self.totals, self.precisions = counts, totals, precisions
        self.bp, self.sys_len, self.ref_len = bp, sys_len, ref_len
        self.ratio = sys_len / ref_len if ref_len else 0

    @property
    def prec_str(self) -> str:
        # Rounded first, so that 28.75 prints alike whichever step multiplied it by 100.
        return "/".join(f"{round(precision, 10):.1f}" for precision in self.precisions)

    @property
    def _verbose(self) -> str:
        lengths = f"hyp_len = {self.sys_len} ref_len = {self.ref_len}"
        return f"{self.prec_str} (BP = {self.bp:.3f} ratio = {self.ratio:.3f} {lengths})"


class BLEU(Metric[BLEUScore]):
    SMOOTH_DEFAULTS: ClassVar[Mapping[str, float | None]] = {"none": None, "floor": 0.1, "add-k": 1, "exp": None}
    TOKENIZERS = ("none", "zh", "13a", "intl", "char", "ja-mecab", "ko-mecab", *_SPM_FILES)
    TOKENIZER_DEFAULT = "13a"

    _short_names: ClassVar[Mapping[str, str]] = {"case": "c", "eff": "e", "smooth": "s"}
    _wording: ClassVar[Mapping[str, str]] = {
        "order": "a longest n-gram of {value}",
        "effective_order": "effective order",
    }

    def __init__(
        self,
        lowercase: bool = False,
        force: bool = False,
        tokenize: str | None = None,
        smooth_method: str = "exp",
        smooth_value: float | None = None,
        max_ngram_order: int = MAX_NGRAM_ORDER,
        effective_order: bool = False,
        trg_lang: str = "",
        references: Streams | None = None,
    ) -> None:
        self.lowercase, self.trg_lang, self._force = lowercase, trg_lang, force
        self.smooth_method, self.smooth_value = smooth_method, smooth_value
        self.max_ngram_order, self.effective_order = max_ngram_order, effective_order
        self._tokenize = _TOKENIZER_OF_LANGUAGE.get(trg_lang, "13a") if tokenize is None else tokenize
        self._spm_model = _downloaded(self._tokenize) if self._tokenize in _SPM_FILES else None
        super().__init__(references)
        if smooth_value and self.SMOOTH_DEFAULTS[smooth_method] is None:
            warn([f'smooth_value has no effect with smooth_method="{smooth_method}"; floor and add-k use it.'])

    @property
    def _smoothing(self) -> float | None:
        usual = self.SMOOTH_DEFAULTS.get(self.smooth_method)
        return usual if usual is None or self.smooth_value is None else self.smooth_value

    @property
    def _metric(self) -> Bleu:
        return _bleu(
            self._tokenize,
            self._spm_model,
            bool(self.lowercase),
            self.max_ngram_order,
            self.smooth_method,
            self._smoothing,
            bool(self.effective_order),
        )

    @property
    def tokenizer_signature(self) -> str:
        if self._tokenize in _DICTIONARIES:
            version = self._metric.facts["mecab"].rpartition("-")[0]
            return f"{self._tokenize}-{version}-{_DICTIONARIES[self._tokenize]}"
        return "flores101" if self._tokenize == "spm" else self._tokenize

    def _signed(self) -> dict[str, object]:
        return {
            "case": "lc" if self.lowercase else "mixed",
            "eff": "yes" if self.effective_order else "no",
            "tok": self.tokenizer_signature,
            "smooth": self.smooth_method + ("" if self._smoothing is None else f"[{self._smoothing:.2f}]"),
        }

    def _score_groups(self, hypotheses: list[str], groups: list[Any], n_bootstrap: int = 1) -> BLEUScore:
        result = super()._score_groups(hypotheses, groups, n_bootstrap)
        if not self._force and (count := sum(text.endswith(" .") for text in hypotheses)) >= _MANY_TOKENISED:
            warn([f'{count} hypotheses end in " .", as tokenised text does. Detokenise them, or pass force=True.'])
        return result

    def _of_sums(self, metric: Bleu, sums: Sequence[float], longest: int) -> BLEUScore | None:
        if longest < metric.orders and metric.shortness(longest):
            return None
        numbers = metric.formula.numbers(sums, metric.is_effective)
        parts = metric.formula.details(sums) | {"brevity_penalty": float(numbers["brevity_penalty"])}
        return self._result(float(numbers["value"]), parts)

    def _result(self, value: float, parts: Mapping[str, Any]) -> BLEUScore:
        counts, totals = parts["matches"], parts["totals"]
        if self.smooth_method == "add-k" and counts[0]:  # sacrebleu reports the counts with k added
            counts, totals = (
                [by_order[0], *(n + self._smoothing for n in by_order[1:])] for by_order in (counts, totals)
            )
        precisions = [100 * precision for precision in parts["precisions"]]
        lengths = parts["prediction_length"], parts["reference_length"]
        return BLEUScore(100 * value, counts, totals, precisions, parts["brevity_penalty"], *lengths)

    @staticmethod
    def compute_bleu(
        correct: Sequence[int],
        total: Sequence[int],
        sys_len: int,
        ref_len: int,
        smooth_method: str = "none",
        smooth_value: float | None = None,
        effective_order: bool = False,
        max_ngram_order: int = MAX_NGRAM_ORDER,
    ) -> BLEUScore:
        """BLEU from counts that were summed elsewhere, as over the workers of a training run."""
        if min(len(correct), len(total)) < max_ngram_order:
            fix = f"give {max_ngram_order} counts in each of correct and total."
            raise InputError("there are fewer counts than orders.", place="compute_bleu", fix=fix)
        bleu = BLEU(False, True, "none", smooth_method, smooth_value, max_ngram_order, effective_order)
        score = bleu_of_counts(bleu._metric, (sys_len, ref_len), correct[:max_ngram_order], total[:max_ngram_order])
        if score.value is None:
            raise InputError("these are not counts.", place="compute_bleu", fix="give whole numbers from 0.")
        return bleu._result(score.value, score.parts)


@lru_cache(maxsize=64)
def _bleu(
    tokenize: Any, spm_model: str | None, lowercase: bool, order: int, smooth: Any, value: float | None, effective: bool
) -> Bleu:
    for name, given, choices in (
        ("tokenize", tokenize, BLEU.TOKENIZERS),
        ("smooth_method", smooth, BLEU.SMOOTH_DEFAULTS),
    ):
        if given not in choices:
            raise ArgumentError(f"{shown(given)} is not supported.", place=name, fix=suggest(str(given), choices))
    return Bleu(
        tokenize="spm" if spm_model else tokenize,
        spm_model=spm_model,
        lowercase=lowercase,
        order=order,
        smooth=smooth,
        smooth_value=value,
        effective_order=effective,
        **AS_GIVEN,
    )


def _downloaded(tokenize: str) -> str:
    path = Path(os.environ.get("SACREBLEU", Path.home() / ".sacrebleu"), "models", _SPM_FILES[tokenize])
    if not path.is_file():
        raise InputError(
            f'"{tokenize}" needs its SentencePiece model, and textgauge downloads none.',
            place="tokenize",
            fix=f"put the model at {path}, where sacrebleu keeps it, or score with bleu:tokenize=spm,spm_model=FILE.",
        )
    return str(path)
