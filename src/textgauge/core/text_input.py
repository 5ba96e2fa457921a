"""The input of every text metric: a text, and one or more reference texts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import as_list
from textgauge.core.examples import Examples, InputKind
from textgauge.core.rows import Flag
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError, shown
from textgauge.kernels.survey import Survey, is_text, survey
from textgauge.messages import Term
from textgauge.text.limits import EXAMPLE, LONGEST_TEXT
from textgauge.text.normal_forms import mixes_forms
from textgauge.text.pairs import TextPairs

MIXED_FORMS = Flag(
    "mixed_normal_forms",
    Term("prediction") + " and reference differ in Unicode normal form (NFC and NFD)",
    "letters that look the same do not match. "
    + Term("normalize_both", 'Pass both through unicodedata.normalize("NFC", text).'),
)

TOKENS_FROM = 3  # fewer references than this for each prediction are never taken for its tokens
_SAMPLED_EXAMPLES = 100
_LARGEST_SQUARE = 32  # nobody has more references than this for each of as many examples


class TextInput(InputKind[TextPairs]):
    name = "text"
    prediction = "a text"
    reference = "a text, or a list of texts"
    takes_replies = True

    def read(self, examples: Examples) -> TextPairs:
        # A Python loop over the examples would cost as much as scoring them, so sound input meets none.
        predictions, groups = examples.predictions, examples.references or []
        if (ours := survey(predictions)) is None:
            index = next(i for i, text in enumerate(predictions) if not is_text(text))
            refuse_as_text(predictions[index], "predictions", index)
        if isinstance(groups[0], str) and (theirs := survey(groups)) is not None:
            return _within_limit(predictions, groups, np.arange(len(groups) + 1), ours, theirs)
        if not set(map(type, groups)) <= {list, tuple}:
            groups = [_reference_list(group, index) for index, group in enumerate(groups)]
        references = list(chain.from_iterable(groups))
        sizes = np.fromiter(map(len, groups), np.intp, len(groups))
        if (theirs := survey(references)) is None or not sizes.all():
            _refuse_references(groups)
        return _within_limit(predictions, references, np.concatenate(([0], np.cumsum(sizes))), ours, theirs)

    def flags(self, examples: Examples) -> Mapping[Flag, Indices]:
        return {MIXED_FORMS: np.array(_mixed_forms(self.of(examples)), dtype=np.intp)}

    def facts(self, examples: Examples) -> Mapping[str, str]:
        pairs = self.of(examples)
        if pairs.single:
            return {"references": "1"}
        sizes = pairs.sizes
        return {"references": str(sizes[0]) if (sizes == sizes[0]).all() else "varies"}

    def cautions(self, examples: Examples) -> list[str]:
        pairs = self.of(examples)
        size = min(len(pairs), _SAMPLED_EXAMPLES)
        if look_like_tokens(pairs.predictions[:size], pairs.references[: pairs.starts[size]]):
            return [
                "the references look like lists of tokens, and each word is read as a reference of its own. "
                'If they are tokens, join them: " ".join(tokens).'
            ]
        if _fits_better_transposed(pairs):
            return [
                "the references look transposed: they share far more words with the predictions when each list is "
                "read as one reference for every example. "
                + Term("reference_layout", "references[i] must hold the references of predictions[i]")
                + "; if so, pass list(zip(*references))."
            ]
        return []


TEXT = TextInput()


def _within_limit(predictions: list[str], references: list[str], starts: Indices, *surveys: Survey) -> TextPairs:
    (ours, theirs), longest = zip(*surveys, strict=True)
    pairs = TextPairs(predictions, references, starts, (ours, theirs), max(longest))
    if sum(longest) * pairs.most_references > EXAMPLE.most:
        characters = pairs.reduce(np.add, np.add(*pairs.lengths()))
        if characters[index := int(np.argmax(characters > EXAMPLE.most))] > EXAMPLE.most:
            raise EXAMPLE.refusal(characters[index], "to score", index)
    return pairs


def _reference_list(group: Any, index: int) -> list[Any]:
    if isinstance(group, str):
        return [group]
    if isinstance(group, bytes | Mapping) or not isinstance(group, Iterable):
        refuse_as_text(group, "references", index)
    return as_list(group, f"references[{index}]")


def _refuse_references(groups: list[Any]) -> NoReturn:
    for index, group in enumerate(groups):
        if not group:
            raise ExampleError(
                "this example has an empty list of references.",
                "references",
                index,
                fix="give it at least one.",
            )
        for item, text in enumerate(group):
            if not is_text(text):
                refuse_as_text(text, "references", index, item)
    raise AssertionError("the references are sound")


def refuse_as_text(value: object, column: str, index: int, item: int | None = None) -> NoReturn:
    """Raise the error for a value that stands where a text belongs."""
    if is_missing(value):
        cause = f"the text is missing ({value!r})."
        fix = (
            'use "" for a system that gave no output: it stays in the score.'
            if column == "predictions"
            else "give the text, or leave it out: examples may have different numbers of references."
        )
    elif isinstance(value, str):
        cause = f"this text has {len(value):,} characters, and the limit is {LONGEST_TEXT:,}."
        fix = "split it into sections and score those."
    elif isinstance(value, bytes):
        cause, fix = f"{shown(value)} is bytes, not text.", 'decode it first: value.decode("utf-8").'
    elif isinstance(value, list | tuple | np.ndarray):
        cause = f"{shown(value)} is a list, where one text belongs."
        fix = "give each text as one string, not as tokens; predictions come first, then references."
    else:
        cause, fix = f"{shown(value)} is not text.", "give a string; in JSON, put it in quotes."
    raise ExampleError(cause, column, index, item=item, fix=fix)


def _mixed_forms(pairs: TextPairs) -> list[int]:
    """The examples in which one side has its letters in pieces and the other has them whole."""
    ours, theirs = pairs.maybe_decomposed
    if not (ours or theirs):
        return []
    suspects = sorted({*ours, *pairs.examples_of(np.array(theirs, dtype=np.intp)).tolist()})
    return [index for index in suspects if mixes_forms(*pairs.example(index))]


def look_like_tokens(predictions: Sequence[str], references: Sequence[str]) -> bool:
    """Whether there are about as many one-word references as the predictions have words."""
    if len(references) < TOKENS_FROM * len(predictions) or any(" " in text.strip() for text in references):
        return False
    return 0.5 < sum(len(text.split()) for text in predictions) / len(references) < 2


def _fits_better_transposed(pairs: TextPairs) -> bool:
    """With n references for each of n examples the shape cannot give a transposition away, but the words can."""
    size = len(pairs)
    if not 2 <= size <= _LARGEST_SQUARE or len(pairs.references) != size * size or (pairs.sizes != size).any():
        return False
    predictions = [set(text.lower().split()) for text in pairs.predictions]
    references = [set(text.lower().split()) for text in pairs.references]

    def likeness(example: int, reference: int) -> float:
        words, other = predictions[example], references[reference]
        return len(words & other) / max(len(words | other), 1)

    cells = [(i, k) for i in range(size) for k in range(size) if i != k]
    as_given = sum(likeness(i, i * size + k) for i, k in cells) / len(cells)
    transposed = sum(likeness(i, k * size + i) for i, k in cells) / len(cells)
    return transposed > 2 * as_given + 0.1
