"""Warnings about examples that all the overlap metrics share."""

from collections.abc import Mapping

import numpy as np

from textgauge.arrays import Array, Indices
from textgauge.core.rows import Flag
from textgauge.kernels.overlap import Overlap
from textgauge.messages import SpecOption, Term
from textgauge.text.characters import compiled
from textgauge.text.pairs import TextPairs
from textgauge.text.subwords import has_pieces, in_pieces

EMPTY_PREDICTION = Flag(
    "empty_prediction",
    "the " + Term("prediction") + " is empty",
    "empty " + Term("prediction") + "s stay in the score.",
)
WORDLESS_PREDICTION = Flag(
    "wordless_prediction",
    "no word of the " + Term("prediction") + " is left after tokenising",
    "it counts as empty and stays in the score.",
)
EMPTY_REFERENCE = Flag(
    "empty_reference",
    "a reference is empty or has no words",
    "it counts as a real reference that nothing matches, so remove it if it stands for a missing one.",
)
SUBWORD_PIECES = Flag(
    "subword_pieces",
    "the text is still in subword pieces",
    "their marks count as characters, so "
    + Term("join_pieces", "join them with ", SpecOption("subwords", "join"))
    + ".",
)

_SCRIPTS = (
    ("Japanese", r"[\p{Hiragana}\p{Katakana}]"),
    ("Chinese", r"\p{Han}"),
    ("Thai", r"\p{Thai}"),
)
_SAMPLED_EXAMPLES = 200
UNSPLIT_PER_TOKEN = 6  # text that the user has segmented stays below this


def tokenizer_term(rule: str) -> Term:
    """The tokeniser in use. A page names it otherwise than one that it advises."""
    return Term(f"tokenizer_{rule}", SpecOption("tokenize", rule))


def empty_texts(pairs: TextPairs, prediction_length: Array, reference_length: Array) -> dict[Flag, Indices]:
    """Flags for the texts without tokens, from the lengths per pair."""
    flags = {}
    if not prediction_length.all():
        wordless = np.flatnonzero(pairs.firsts(prediction_length) == 0)
        blank = np.array([not pairs.predictions[index].strip() for index in wordless.tolist()])
        flags = {EMPTY_PREDICTION: wordless[blank], WORDLESS_PREDICTION: wordless[~blank]}
    if not reference_length.all():
        flags[EMPTY_REFERENCE] = pairs.examples_of(np.flatnonzero(reference_length == 0))
    return flags


def subword_pieces(pairs: TextPairs) -> dict[Flag, Indices]:
    """A flag for the examples in pieces, if a side is so throughout."""
    sides = [side for side in pairs.sides() if in_pieces(side, is_whole=True) is not None]
    return {SUBWORD_PIECES: np.flatnonzero([any(map(has_pieces, texts)) for texts in zip(*sides, strict=True)])}


def runs_together(overlap: Overlap) -> Array:
    """Which pairs have far more letters of unspaced scripts, the watched characters, than words."""
    tokens = overlap.prediction_length + overlap.reference_length
    return np.asarray(overlap.watched > UNSPLIT_PER_TOKEN * tokens)


def unsplit_scripts(
    pairs: TextPairs, unsplit: Array, rule: str, options: Mapping[str, str], otherwise: str
) -> dict[Flag, Indices]:
    """Flag the pairs marked in `unsplit`, with the advice for their language: from `options`, or `otherwise`."""
    if not unsplit.any():
        return {}
    examples = pairs.examples_of(np.flatnonzero(unsplit))
    sample = examples[:_SAMPLED_EXAMPLES].tolist()
    text = "".join(pairs.predictions[index] + pairs.references[pairs.starts[index]] for index in sample)
    counts = {name: len(compiled(pattern).findall(text)) for name, pattern in _SCRIPTS}
    counts["Japanese"] *= 10  # Japanese is written in Han characters too, so a little kana decides
    language = max(counts, key=counts.__getitem__) if any(counts.values()) else "an unspaced script's"
    flag = Flag(
        "unsplit_script",
        tokenizer_term(rule) + f" does not split the {language} text",
        "whole phrases count as single words, so the score is too low. " + options.get(language, otherwise) + ".",
    )
    return {flag: examples}
