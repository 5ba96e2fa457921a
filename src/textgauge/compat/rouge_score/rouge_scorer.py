"""rouge-score's scorer, and the metrics that its arguments stand for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

from textgauge.arrays import f_measure, quotient
from textgauge.compat.bridge import (
    AS_GIVEN,
    ArgumentError,
    PeerWording,
    listed_names,
    numbering,
    quiet_scores,
    rewritten,
    warn_of,
)
from textgauge.compat.rouge_score import scoring, tokenizers
from textgauge.core import registry
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.rows import Flag
from textgauge.core.score import Score
from textgauge.core.text_input import TEXT
from textgauge.errors import shown, warn
from textgauge.grouping import positions_of
from textgauge.kernels.one_example import CountOne, Plan
from textgauge.kernels.subsequences import lcs_length
from textgauge.metrics.overlap.base import EMPTY_PREDICTION, EMPTY_REFERENCE
from textgauge.metrics.overlap.rouge import OnePassRouge, wanted_by
from textgauge.metrics.overlap.rouge_base import DROPPED_LETTERS, UNSPLIT_SENTENCES
from textgauge.text.characters import CharClass, count_class
from textgauge.text.sentences import is_unsplit, one_sentence_per_line

__all__ = ["RougeScorer", "scoring", "tokenizers"]  # scripts reach the last two through this module

_SUMMARY = "rougeLsum"
_TYPES = (*(f"rouge{order}" for order in range(1, 10)), "rougeL", _SUMMARY)
_WORDING = {
    "split_sentences": "Put a newline after each sentence, or pass split_summaries=True.",
    "tokenizer_ascii": "the default tokeniser",
    "use_unicode": 'Pass tokenize="unicode"',
}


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


class RougeParts:
    """Several of ROUGE-N, L and Lsum; those that tokenise alike do it once. Warnings are left to the caller.

    >>> from textgauge.metrics import RougeL, RougeN
    >>> RougeParts([RougeN(order=2), RougeL()])("a b c", ["a b"])
    [(0.5, 1.0, 0.6666666666666666), (0.6666666666666666, 1.0, 0.8)]
    """

    def __init__(self, metrics: Sequence[OnePassRouge]) -> None:
        self.metrics = list(metrics)
        self.names = [metric.name for metric in metrics]
        batches = positions_of(metric.batch_key for metric in metrics)
        self._batches = [(_counter([metrics[index] for index in batch]), batch) for batch in batches.values()]

    def __call__(self, prediction: str, references: list[str]) -> list[tuple[float, float, float]]:
        found: list[Any] = [None] * len(self.metrics)
        for count, batch in self._batches:
            if count and (pairs := count(prediction, references)):
                for index in batch:
                    found[index] = self.metrics[index].numbers_of(pairs, True)
        if None in found:
            scores = quiet_scores(self.metrics, Examples([prediction], [references]))
            found = [{"value": score.value, **score.parts} for score in scores]
        return [(scores["precision"], scores["recall"], scores["value"]) for scores in found]

    def __reduce__(self) -> tuple[Any, ...]:
        return RougeParts, (self.metrics,)  # a standing kernel does not pickle


@lru_cache(maxsize=32)  # many scripts make a scorer for each pair
def _batch(names: tuple[str, ...], tokenize: str, stem: bool = False, split: bool = False) -> RougeParts:
    sentences = "punctuation" if split else "newline"
    metrics: list[Any] = [
        registry.metric(name, tokenize=tokenize, stem=stem, sentences=sentences, **AS_GIVEN) for name in names
    ]
    return RougeParts(metrics)


class Variants:
    def __init__(
        self,
        types: Iterable[str],
        stem: bool,
        split_summaries: bool,
        tokenizer: Callable[[str], Any] | None,
        tokenize: str,
    ) -> None:
        self.names = tuple(map(_checked, listed_names(types, "rouge_types")))
        self._tokenizer, self._split_summaries = tokenizer, bool(split_summaries)
        self._drops_letters = tokenizer is None and tokenize == "ascii"
        if tokenizer is None:
            self._batches = [_batch(self.names, tokenize, bool(stem), self._split_summaries)]
            return
        if tokenize != "ascii":
            raise ArgumentError("tokenizer= does the splitting.", place="tokenize", fix="give one of the two.")
        if stem:
            warn(["use_stemmer has no effect on a tokenizer of your own, as in rouge-score. Let it stem."])
        groups = (tuple(name for name in self.names if (name == _SUMMARY) == summary) for summary in (False, True))
        self._batches = [_batch(names, "whitespace") for names in groups if names]

    def scores(self, examples: Examples) -> dict[str, Score]:
        scores: dict[str, Score] = {}
        for batch in self._batches:
            texts = examples if self._tokenizer is None else rewritten(examples, self._rewriter(batch))
            scores.update(zip(batch.names, quiet_scores(batch.metrics, texts), strict=True))
        warn_of(scores.values(), _WORDING)
        return {name: scores[name] for name in self.names}

    def one(self, prediction: str, references: list[str]) -> dict[str, tuple[float, float, float]]:
        """One example's precision, recall and F."""
        texts = [prediction, *references]
        if not references or set(map(type, texts)) != {str}:
            TEXT.of(Examples([prediction], [references]))  # it words the error
        found: dict[str, tuple[float, float, float]] = {}
        for batch in self._batches:
            ours, *theirs = texts if self._tokenizer is None else map(self._rewriter(batch), texts)
            found.update(zip(batch.names, batch(ours, theirs), strict=True))
        if flags := list(self._flags(texts)):
            warn(map(_worded, flags))
        return found

    def _flags(self, texts: list[str]) -> Iterator[Flag]:
        """Real text draws these warnings so often that the batch path cannot be left to find them."""
        by_line = _SUMMARY in self.names and not self._split_summaries
        for index, text in enumerate(map(str.strip, texts)):
            if not text:
                yield EMPTY_REFERENCE if index else EMPTY_PREDICTION
            if self._drops_letters and not text.isascii() and count_class(text, CharClass.BEYOND_ASCII):
                yield DROPPED_LETTERS
            if by_line and is_unsplit(text):
                yield UNSPLIT_SENTENCES

    def _rewriter(self, batch: RougeParts) -> Callable[[str], str]:
        """The user's tokeniser is given whole texts, but for rougeLsum one sentence at a time."""
        assert self._tokenizer is not None
        numbered = numbering(self._tokenizer)

        def by_sentence(text: str) -> str:
            lines = text.split("\n")
            if self._split_summaries:
                lines = [line.strip() for line in one_sentence_per_line(text).split("\n")]
            return "\n".join(numbered(line) for line in lines if line)

        return by_sentence if _SUMMARY in batch.names else numbered


@lru_cache
def _worded(flag: Flag) -> str:
    return PeerWording(_WORDING)(flag.problem + "; " + flag.advice)


def _checked(name: str) -> str:
    if name not in _TYPES:
        fix = "choose from rouge1 to rouge9, rougeL and rougeLsum; textgauge.score also has rougeS, rougeSU and rougeW."
        raise ArgumentError(f"{shown(name)} is not a ROUGE type.", place="rouge_types", fix=fix)
    return name


def _counter(batch: list[OnePassRouge]) -> CountOne | None:
    first = batch[0]
    return (first.plan if first.splits_sentences else Plan(first.tokenizer)).overlap(wanted_by(batch))
