"""The metrics that rouge-score's arguments stand for."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from textgauge.compat.bridge import ArgumentError, numbering, quiet_scores, rewritten, warn_of
from textgauge.core import registry
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples
from textgauge.core.score import Score
from textgauge.errors import shown, warn
from textgauge.text.sentences import one_sentence_per_line

_TYPES = re.compile("rouge([1-9]|L|Lsum)")
_WORDING = {
    "Use sentences=punctuation.": "Put a newline after each sentence, or pass split_summaries=True.",
    "tokenize=ascii drops": "the default tokeniser drops",
    "Use tokenize=unicode": 'Pass tokenize="unicode"',
}


class Variants:
    def __init__(
        self,
        types: Iterable[str],
        stem: bool,
        split_summaries: bool,
        tokenizer: Callable[[str], Any] | None,
        tokenize: str,
    ) -> None:
        self._tokenizer, self._split_summaries = tokenizer, split_summaries
        sentences = "punctuation" if split_summaries else "newline"
        options = {"tokenize": tokenize, "stem": bool(stem), "sentences": sentences}
        if tokenizer is not None:
            if tokenize != "ascii":
                raise ArgumentError("tokenizer= does the splitting.", place="tokenize", fix="give one of the two.")
            if stem:
                warn(["use_stemmer has no effect on a tokenizer of your own, as in rouge-score. Let it stem."])
            options = {"tokenize": "whitespace"}
        self.metrics = {name: registry.metric(name, **options) for name in map(_checked, as_list(types, "rouge_types"))}

    def scores(self, examples: Examples) -> dict[str, Score]:
        if self._tokenizer is None:
            scores = dict(zip(self.metrics, quiet_scores(self.metrics.values(), examples), strict=True))
        else:
            scores = self._tokenised_scores(examples, numbering(self._tokenizer))
        warn_of(scores.values(), _WORDING)
        return scores

    def _tokenised_scores(self, examples: Examples, numbered: Callable[[str], str]) -> dict[str, Score]:
        """The user's tokeniser is given whole texts, but for rougeLsum one sentence at a time."""

        def by_sentence(text: str) -> str:
            lines = (one_sentence_per_line(text) if self._split_summaries else text).split("\n")
            return "\n".join(numbered(line.strip() if self._split_summaries else line) for line in lines if line)

        scores: dict[str, Score] = {}
        for rewrite in (numbered, by_sentence):
            if names := [name for name in self.metrics if (name == "rougeLsum") == (rewrite is by_sentence)]:
                found = quiet_scores((self.metrics[name] for name in names), rewritten(examples, rewrite))
                scores |= dict(zip(names, found, strict=True))
        return {name: scores[name] for name in self.metrics}


def _checked(name: object) -> str:
    if not (isinstance(name, str) and _TYPES.fullmatch(name)):
        fix = "choose from rouge1 to rouge9, rougeL and rougeLsum; textgauge.score also has rougeS, rougeSU and rougeW."
        raise ArgumentError(f"{shown(name)} is not a ROUGE type.", place="rouge_types", fix=fix)
    return name
