"""Warnings about examples that the embedding metrics share."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.rows import Flag
from textgauge.models.local.pieces import EncoderPieces
from textgauge.text.characters import compiled
from textgauge.text.pairs import TextPairs

WEIGHTLESS = Flag(
    "weightless",
    "every token of a text has an idf of 0",
    "a token that all texts have counts for nothing. Score a larger corpus, fit the metric to one, or use idf=false.",
)
ONLY_MARKERS = Flag(
    "only_markers",
    "a text has nothing but punctuation or stop words",
    "only the model's start and end markers are left to compare, so that score says little.",
)
UNKNOWN_TOKENS = Flag(
    "unknown_tokens",
    "much of a text is not in the model's vocabulary",
    "unknown words all look alike to it. Use lang= or model= to choose a model for this language.",
)
OTHER_SCRIPT = Flag(
    "other_script",
    "an English model met a reference that is mostly not in Latin letters",
    "its scores say little there. Use lang= or model= to choose a model for this language.",
)

_MUCH = 0.25


def truncation_flag(limit: int) -> Flag:
    return Flag(
        "truncated",
        f"a text was truncated to the model's limit of {limit} tokens",
        "what follows is not compared. Score shorter passages, or use a model that reads more.",
    )


def unsuited_model(
    pairs: TextPairs, numbers: tuple[Indices, Indices], ids: Sequence[Array], pieces: EncoderPieces, english_only: bool
) -> dict[Flag, Indices]:
    """Flags for texts in a language that the model does not know. `numbers` index `ids`, per pair and side."""
    unknown = pieces.tokenizer.unk_token_id

    @cache
    def is_unknown(text: int) -> bool:
        return bool(np.count_nonzero(ids[text] == unknown) > _MUCH * (len(ids[text]) - pieces.added))

    sides = zip(*(side.tolist() for side in numbers), strict=True)
    per_pair = {UNKNOWN_TOKENS: [is_unknown(ours) or is_unknown(theirs) for ours, theirs in sides]}
    if english_only:
        per_pair[OTHER_SCRIPT] = [_is_other_script(text) for text in pairs.references]
    return {flag: pairs.examples_of(np.flatnonzero(marks)) for flag, marks in per_pair.items()}


def _is_other_script(text: str) -> bool:
    if text.isascii():
        return False
    return len(compiled(r"[\p{L}--\p{Latin}]").findall(text)) > len(compiled(r"\p{Latin}").findall(text))
