"""What a judge is shown beside the responses, and the check that all of it is text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from textgauge.core.examples import Examples, InputKind
from textgauge.core.response import as_text
from textgauge.data.cells import is_missing
from textgauge.data.conversations import Message, is_message, read_messages, text_of, transcript
from textgauge.errors import ExampleError, InputError
from textgauge.messages import Advice, Option
from textgauge.rubrics.rubric import Rubric
from textgauge.text.answers.reasoning import Parted, Reasoning, part_reasoning

ABSENT = "Not provided"


class Transcript(str):
    """A response that is several messages, or calls tools, as a judge reads it."""

    messages: Sequence[Message]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Transcript":
        written = cls(transcript(messages))
        written.messages = messages
        return written

    @cached_property
    def parted(self) -> Parted:
        """Each of the assistant's messages is parted by itself, since a marker in a tool's result is only text."""
        parts = {at: part_reasoning(text_of(own)) for at, own in enumerate(self.messages) if own["role"] == "assistant"}
        thought = {at: part for at, part in parts.items() if part.reasoning is not None}
        if not thought:
            return Parted(self)
        said: list[Message] = [
            {**own, "content": thought[at].answer} if at in thought else own for at, own in enumerate(self.messages)
        ]
        reasoning = "\n\n".join(part.reasoning or "" for part in thought.values())
        return Parted(Transcript.of(said), reasoning, all(part.finished for part in thought.values()))


def _conversation(value: Any, column: str, index: int) -> str | None:
    """The text of a list of messages: a lone message's own, or else their transcript. None for any other value."""
    if not (isinstance(value, list | tuple | np.ndarray) and len(value) and is_message(value[0])):
        return None
    try:
        messages = read_messages(value)
    except InputError as error:
        raise ExampleError(error.cause, column, index, fix=error.fix) from None
    if len(messages) == 1 and isinstance(messages[0]["content"], str) and not messages[0].get("tool_calls"):
        return messages[0]["content"]
    return Transcript.of(messages)


def response_text(value: Any, column: str, index: int) -> str:
    return as_text(value if (said := _conversation(value, column, index)) is None else said, column, index)


@dataclass(frozen=True)
class Task:
    """What the responses answer. Each part may be absent."""

    question: str | None = None
    reference: str | None = None
    context: str | None = None

    @classmethod
    def of(cls, question: Any, reference: Any, context: Any, *, index: int = 0) -> "Task":
        parts = (question, "inputs", "Part"), (reference, "references", "Reference"), (context, "contexts", "Passage")
        return cls(*(_optional_text(value, column, index, noun) for value, column, noun in parts))

    def completed_by(self, other: "Task") -> "Task":
        return Task(self.question or other.question, self.reference or other.reference, self.context or other.context)

    def parted(self, response: str, reasoning: Reasoning) -> Parted:
        """The response as a judge is to see it, and the reasoning that it is not."""
        if reasoning == "score":
            return Parted(response)
        return response.parted if isinstance(response, Transcript) else part_reasoning(response, [self.reference or ""])

    def beside(self, *responses: str) -> list[str]:
        """All that the judge is shown as material."""
        return [*self.texts.values(), *responses]

    @property
    def texts(self) -> dict[str, str]:
        return {name: ABSENT if text is None else text for name, text in vars(self).items()}


def _optional_text(value: Any, column: str, index: int, noun: str) -> str | None:
    """Several references or passages are numbered."""
    if (said := _conversation(value, column, index)) is not None:
        return said
    listed = value if isinstance(value, list | tuple | np.ndarray) else [value]
    texts = [text for entry in listed if not is_missing(entry) and (text := as_text(entry, column, index)).strip()]
    if len(texts) > 1:
        return "\n\n".join(f"{noun} {number}:\n{text}" for number, text in enumerate(texts, 1))
    return texts[0] if texts else None


def reasoning_warnings(jobs: Sequence[tuple[Task, *tuple[str, ...]]], reasoning: Reasoning) -> list[str]:
    """How many of these tasks' responses a judge does not see whole."""
    parts = [task.parted(response, reasoning) for task, *responses in jobs for response in responses]
    if not (count := sum(part.reasoning is not None for part in parts)):
        return []
    message = f"{count} of {len(parts)} responses hold reasoning, which the judge did not see."
    if unfinished := sum(not part.finished for part in parts):
        message += f" In {unfinished} it never ends, so the answer is empty."
    return [message + Advice(" To have it judged, give ", Option("reasoning", "score"), ".")]


def check_contexts(rubric: Rubric, tasks: Sequence[Task]) -> None:
    for index, task in enumerate(tasks):
        if rubric.needs_context and task.context is None:
            cause = f'the rubric "{rubric.name}" needs a context, and this example has none.'
            raise ExampleError(cause, "contexts", index, fix="give the passages that the response should keep to.")


@dataclass(frozen=True)
class Material:
    tasks: list[Task]
    responses: list[str]
    # What the metric last made of them, so that its reasons can be shown without asking again.
    grades: list[Any]


def _reply(given: Any, index: int) -> Any:
    said = _conversation(given, "predictions", index) or given
    if not isinstance(said, Transcript):
        return said
    texts = (text_of(message) for message in said.messages if message["role"] == "assistant")
    return next((text for text in texts if part_reasoning(text).reasoning is not None), "")


class GradedInput(InputKind[Material]):
    name = "graded"
    prediction = "a text"
    reference = "optionally a text, or a list of texts"
    needs_references = False
    takes_replies = True

    def replies(self, examples: Examples) -> list[Any]:
        """Messages stand in by one of theirs that holds reasoning, so that `with_answer` is called on them."""
        return [_reply(given, index) for index, given in enumerate(examples.predictions)]

    def with_answer(self, prediction: Any, answer: str | None) -> Any:
        said = _conversation(prediction, "predictions", 0) or prediction
        return said.parted.answer if isinstance(said, Transcript) else answer or ""

    def read(self, examples: Examples) -> Material:
        columns = (
            column or [None] * len(examples) for column in (examples.inputs, examples.references, examples.contexts)
        )
        tasks = [Task.of(*parts, index=index) for index, parts in enumerate(zip(*columns, strict=True))]
        responses = [response_text(given, "predictions", index) for index, given in enumerate(examples.predictions)]
        return Material(tasks, responses, [])


GRADED = GradedInput()
