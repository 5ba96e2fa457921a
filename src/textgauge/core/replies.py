"""Where predictions are a model's replies, metrics get the answers in them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from textgauge.arrays import Indices
from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.rows import Flag
from textgauge.kernels.survey import with_markers
from textgauge.messages import Advice, SpecOption
from textgauge.text.answers.reasoning import may_hold_reasoning, part_reasoning

REASONING = Flag(
    "reasoning",
    "the reply holds reasoning",
    "only its answer is scored." + Advice(" ", SpecOption("reasoning", "score"), " scores all of it."),
)
UNFINISHED_REASONING = Flag(
    "unfinished_reasoning",
    "the reasoning never ends",
    "such a reply is scored as giving no answer. The model may need a higher token limit.",
)


class Answers(NamedTuple):
    examples: Examples | None  # None where no reply holds reasoning
    flags: Mapping[Flag, Indices]


def holds_reasoning(cell: str, column: str) -> bool:
    """Whether a cell is a reply that can be read only once its reasoning is parted off."""
    return column == "predictions" and may_hold_reasoning(cell) and part_reasoning(cell).reasoning is not None


def answers_in(examples: Examples, kind: InputKind[Any]) -> Answers:
    """The examples without reasoning, and which of them had any. It is worked out once, however many metrics ask."""
    key = Answers, type(kind)
    if key not in examples._views:
        examples._views[key] = _parted(examples, kind)
    answers: Answers = examples._views[key]
    return answers


def _parted(examples: Examples, kind: InputKind[Any]) -> Answers:
    replies, references = kind.replies(examples), examples.references
    parts = {
        index: parted
        for index in with_markers(replies)
        if (parted := part_reasoning(replies[index], _texts(references and references[index]))).reasoning is not None
    }
    if not parts:
        return Answers(None, {})
    predictions = list(examples.predictions)
    for index, parted in parts.items():
        predictions[index] = kind.with_answer(predictions[index], parted.answer if parted.finished else None)
    unfinished = [index for index, parted in parts.items() if not parted.finished]
    flags = {REASONING: np.array(list(parts), np.intp), UNFINISHED_REASONING: np.array(unfinished, np.intp)}
    return Answers(replace(examples, predictions=predictions), flags)


def _texts(reference: Any) -> Iterator[str]:
    if isinstance(reference, str):
        yield reference
    elif isinstance(reference, Mapping):
        yield from _texts(reference.get("answers", reference.get("text")))
    elif is_collection(reference):
        for member in members(reference):
            yield from _texts(member)
