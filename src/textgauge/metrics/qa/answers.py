"""The input of exact match and token F1: an answer, and the answers that are right."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from textgauge.core.columns import is_collection, members
from textgauge.core.examples import Examples, InputKind
from textgauge.core.text_input import TEXT, refuse_as_text
from textgauge.data.cells import is_missing, spelled_structure
from textgauge.errors import ExampleError, shown
from textgauge.kernels.survey import is_text
from textgauge.text.pairs import TextPairs


class Answered(NamedTuple):
    answer: str | None  # None: the system gave none, which is not the same as saying that there is none
    no_answer_probability: float
    gold: list[str]


def _text(value: Any, column: str, index: int) -> str:
    if isinstance(value, str):
        return value if is_text(value) else refuse_as_text(value, column, index)
    if isinstance(value, Real) and not is_missing(value):  # a year, which a table has taken for a number
        return str(value).removesuffix(".0")
    fix = 'give a text; "" says that the question has no answer.'
    if column == "references":
        fix = "give a text or a list of texts; [] marks an unanswerable question."
    cause = "the answer is missing." if is_missing(value) else f"{shown(value)} is not an answer."
    raise ExampleError(cause, column, index, fix=fix)


def _gold(reference: Any, index: int) -> list[str]:
    """SQuAD's own layouts work too: [{"text": ...}], and {"text": [...]} perhaps under "answers"."""
    if isinstance(reference, Mapping) and (key := next((k for k in ("answers", "text") if k in reference), None)):
        return _gold(reference[key], index)
    answers = members(reference) if is_collection(reference) else [reference]
    texts = (each.get("text", each) if isinstance(each, Mapping) else each for each in answers)
    return list(dict.fromkeys(_text(text, "references", index) for text in texts))


def _reply(prediction: Any) -> Any:
    if isinstance(prediction, str) or not isinstance(prediction, Mapping):
        return prediction
    return next((prediction[key] for key in ("text", "prediction_text", "answer") if key in prediction), prediction)


def _answered(prediction: Any, reference: Any, index: int) -> Answered:
    probability: Any = 0.0
    if isinstance(prediction, Mapping):
        probability = prediction.get("no_answer_probability", 0.0)
        if not isinstance(probability, Real) or is_missing(probability):
            cause = f"no_answer_probability cannot be {shown(probability)}."
            raise ExampleError(cause, "predictions", index, fix="give a number.")
        prediction = _reply(prediction)
    answer = None if is_missing(prediction) else _text(prediction, "predictions", index)
    return Answered(answer, float(probability), _gold(reference, index))


def _is_answer(item: object) -> bool:
    return isinstance(item, str) or (isinstance(item, dict) and "text" in item)


class AnswerInput(InputKind[list[Answered]]):
    name = "answer"
    prediction = 'a text; "" says that there is no answer'
    reference = "a text, or a list of texts; [] for an unanswerable question"
    takes_replies = True

    def replies(self, examples: Examples) -> list[Any]:
        return list(map(_reply, examples.predictions))

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        return {**prediction, "text": answer} if isinstance(prediction, Mapping) else answer

    def read(self, examples: Examples) -> list[Answered]:
        return list(map(_answered, examples.predictions, examples.references or [], range(len(examples))))

    def from_cell(self, cell: str, column: str) -> Any:
        structure = spelled_structure(cell) if column == "references" else None
        if isinstance(structure, dict) and "text" in structure:
            return structure
        # An answer may itself look like a list, as [0, 1] does.
        return structure if isinstance(structure, list) and all(map(_is_answer, structure)) else cell


ANSWERS = AnswerInput()


def answer_texts(examples: Examples) -> TextPairs:
    """The answers and the gold answers as plain texts, with "" for none."""

    def as_texts() -> TextPairs:
        answered = ANSWERS.of(examples)
        return TEXT.read(Examples([one.answer or "" for one in answered], [one.gold or [""] for one in answered]))

    return examples.remembered(answer_texts, as_texts)
