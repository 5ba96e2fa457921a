"""rouge-score's scorer."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from textgauge.arrays import f_measure, quotient
from textgauge.compat.bridge import ArgumentError
from textgauge.compat.rouge_score import scoring, tokenizers
from textgauge.compat.rouge_score.variants import Variants
from textgauge.core.columns import as_list
from textgauge.errors import shown
from textgauge.kernels.subsequences import lcs_length

__all__ = ["RougeScorer", "scoring", "tokenizers"]  # scripts reach the last two through this module


class RougeScorer(scoring.BaseScorer):
    """`tokenize="unicode"`, which rouge-score lacks, keeps the letters that its rule drops.

    >>> RougeScorer(["rouge1"]).score("the cat sat down", "the cat")
    {'rouge1': Score(precision=1.0, recall=0.5, fmeasure=0.6666666666666666)}
    """

    def __init__(
        self,
        rouge_types: Iterable[str],
        use_stemmer: bool = False,
        split_summaries: bool = False,
        tokenizer: Any = None,
        *,
        tokenize: str = "ascii",
    ) -> None:
        if tokenizer is not None and not callable(getattr(tokenizer, "tokenize", None)):
            fix = "give an object whose method tokenize turns a text into a list of tokens."
            raise ArgumentError(f"{shown(tokenizer)} has no method tokenize.", place="tokenizer", fix=fix)
        split = None if tokenizer is None else tokenizer.tokenize
        self._variants = Variants(rouge_types, use_stemmer, split_summaries, split, tokenize)
        self.rouge_types = list(self._variants.names)
        self._given = tokenizer, use_stemmer, tokenize

    @cached_property
    def _tokenizer(self) -> Any:
        """Private in rouge-score, but scripts that filter near-duplicates call it, and `_score_lcs` on its tokens."""
        tokenizer, use_stemmer, rule = self._given
        return tokenizers.DefaultTokenizer(use_stemmer, tokenize=rule) if tokenizer is None else tokenizer

    def score(self, target: str, prediction: str) -> dict[str, scoring.Score]:
        if isinstance(target, list | tuple):
            fix = "give one text; for several references, use score_multi."
            raise ArgumentError(f"{shown(target)} is a list.", place="target", fix=fix)
        return self.score_multi([target], prediction)

    def score_multi(self, targets: Sequence[str], prediction: str) -> dict[str, scoring.Score]:
        """For each type, the scores against the target with the best F."""
        found = self._variants.one(_decoded(prediction), list(map(_decoded, as_list(targets, "targets"))))
        return {name: scoring.Score(*found[name]) for name in self._variants.names}


def _score_lcs(target_tokens: Sequence[Any], prediction_tokens: Sequence[Any]) -> scoring.Score:
    matches = float(lcs_length(prediction_tokens, target_tokens))
    precision, recall = quotient(matches, len(prediction_tokens)), quotient(matches, len(target_tokens))
    return scoring.Score(precision, recall, f_measure(precision, recall))


def _decoded(text: Any) -> Any:
    """rouge-score takes UTF-8 too, which is how TensorFlow holds text."""
    return text.decode() if isinstance(text, bytes) else text
