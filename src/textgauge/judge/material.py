"""What a judge is shown beside the responses, and the check that all of it is text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from textgauge.core.examples import Examples, InputKind
from textgauge.core.response import as_text
from textgauge.data.cells import is_missing
from textgauge.errors import ExampleError
from textgauge.messages import Advice, Option
from textgauge.rubrics.rubric import Rubric
from textgauge.text.answers.reasoning import Parted, Reasoning, part_reasoning

ABSENT = "Not provided"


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
        return Parted(response) if reasoning == "score" else part_reasoning(response, [self.reference or ""])

    def beside(self, *responses: str) -> list[str]:
        """All that the judge is shown as material."""
        return [*self.texts.values(), *responses]

    @property
    def texts(self) -> dict[str, str]:
        return {name: ABSENT if text is None else text for name, text in vars(self).items()}


def _optional_text(value: Any, column: str, index: int, noun: str) -> str | None:
    """Several references or passages are numbered."""
    listed = value if isinstance(value, list | tuple | np.ndarray) else [value]
    texts = [text for each in listed if not is_missing(each) and (text := as_text(each, column, index)).strip()]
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
    for index, task in enumerate(tasks if rubric.needs_context else ()):
        if task.context is None:
            cause = f'the rubric "{rubric.name}" needs a context, and this example has none.'
            raise ExampleError(cause, "contexts", index, fix="give the passages that the response should keep to.")


@dataclass(frozen=True)
class Material:
    tasks: list[Task]
    responses: list[str]
    # What the metric last made of them, so that its reasons can be shown without asking again.
    grades: list[Any]


class GradedInput(InputKind[Material]):
    name = "graded"
    prediction = "a text"
    reference = "optionally a text, or a list of texts"
    needs_references = False
    takes_replies = True

    def read(self, examples: Examples) -> Material:
        columns = (each or [None] * len(examples) for each in (examples.inputs, examples.references, examples.contexts))
        tasks = [Task.of(*parts, index=index) for index, parts in enumerate(zip(*columns, strict=True))]
        responses = [as_text(each, "predictions", index) for index, each in enumerate(examples.predictions)]
        return Material(tasks, responses, [])


GRADED = GradedInput()
