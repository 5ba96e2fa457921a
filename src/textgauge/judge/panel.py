"""Put questions to one judge or several, and ask once more where a reply cannot be used."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, Protocol, TypeAlias, TypedDict, cast

from textgauge.core.to_json import jsonable
from textgauge.errors import InputError
from textgauge.judge.forms import Reading
from textgauge.judge.replies import UnusableError
from textgauge.models.budget import GOVERNING, Budget, Usage
from textgauge.models.chat import Reply, Request
from textgauge.models.client import Client
from textgauge.models.policy import Policy
from textgauge.models.spec import Model

Progress: TypeAlias = Callable[[float], None] | None


class Form(Protocol):
    """What a judge must reply, and how that is read."""

    @property
    def reply_format(self) -> str: ...

    @property
    def schema(self) -> dict[str, Any] | None: ...

    def read(self, reply: str, graded: Sequence[str]) -> Reading: ...


@dataclass(frozen=True)
class Question:
    form: Form
    prompt: str
    graded: Sequence[str]  # the texts in the prompt that are material, and not instructions
    repeat: int = 0

    def request(self, fault: str | None = None) -> Request:
        """The second request is one message too, since a judge may be a function from a prompt to a reply."""
        again = f"\n\nAn earlier reply could not be used: {fault}. Keep it short. {self.form.reply_format}"
        return Request.of(self.prompt + (again if fault else ""), schema=self.form.schema, repeat=self.repeat)


class AnswerRecord(TypedDict):
    model: str
    repeat: int
    error: str | None
    # Those parts of the `Reading` that are not empty.
    scores: NotRequired[dict[str, float]]
    winner: NotRequired[str]
    reasons: NotRequired[dict[str, str]]
    extra: NotRequired[dict[str, Any]]
    replies: list[str]
    shown_first: NotRequired[str]  # in a comparison


@dataclass(frozen=True)
class Answer:
    """What one judge made of one prompt."""

    model: str
    repeat: int
    prompt: str
    replies: tuple[str, ...]  # as they came: two if it was asked again
    reading: Reading | None = None
    error: str | None = None

    @property
    def reply(self) -> str:
        return next(filter(None, reversed(self.replies)), "")

    def to_dict(self) -> AnswerRecord:
        read = {name: value for name, value in vars(self.reading).items() if value} if self.reading else {}
        asked = {"model": self.model, "repeat": self.repeat, "error": self.error}
        return cast(AnswerRecord, jsonable({**asked, **read, "replies": self.replies}))


def part_of(progress: Progress, start: float, size: float) -> Progress:
    return None if progress is None else lambda share: progress(start + share * size)


def told_apart(names: Sequence[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)]


class Panel:
    def __init__(self, models: Sequence[Model], policy: Policy | None) -> None:
        self.budget = Budget(policy) if policy else GOVERNING.get() or Budget(Policy())
        self.clients = [Client(model, budget=self.budget) for model in models]
        if not self.clients:
            raise InputError("there is no judge.", place="model", fix="give at least one model.")
        # Functions made by one factory can share a signature, and must still count as judges of their own.
        self.names = told_apart([client.signature for client in self.clients])

    @property
    def warnings(self) -> list[str]:
        return [message for client in self.clients for message in client.warnings]

    def ask(self, questions: Sequence[Question], progress: Progress = None) -> list[tuple[Answer, ...]]:
        """For each question, every judge's answer."""
        size = 1 / len(self.clients)
        by_judge = [
            _answers(client, name, questions, part_of(progress, at * size, size))
            for at, (client, name) in enumerate(zip(self.clients, self.names, strict=True))
        ]
        return list(zip(*by_judge, strict=True))

    def estimate(self, questions: Sequence[Question]) -> Usage:
        requests = [question.request() for question in questions]
        return sum((client.estimate(requests) for client in self.clients), Usage())

    def close(self) -> None:
        for client in self.clients:
            client.close()


def _answers(client: Client, name: str, questions: Sequence[Question], progress: Progress) -> list[Answer]:
    replies = client.ask_all([question.request() for question in questions], progress)
    answers = [_answer(name, *reply) for reply in zip(questions, replies, strict=True)]
    # A call that failed has had the client's retries already.
    again = [at for at, answer in enumerate(answers) if answer.error and replies[at].status != "failed"]
    second_replies = client.ask_all([questions[at].request(answers[at].error) for at in again]) if again else []
    for at, reply in zip(again, second_replies, strict=True):
        first, second = answers[at], _answer(name, questions[at], reply)
        error = f"{first.error}; asked again: {second.error}" if reply.status == "failed" else second.error
        answers[at] = replace(second, replies=first.replies + second.replies, error=error)
    return answers


def _answer(name: str, question: Question, reply: Reply) -> Answer:
    answer = Answer(name, question.repeat, question.prompt, (reply.text,))
    if not reply.complete:
        return replace(answer, error=reply.error or f"the reply was {reply.status}")
    try:
        return replace(answer, reading=question.form.read(reply.text, question.graded))
    except UnusableError as error:
        return replace(answer, error=str(error))


# The provider says nothing: `openai:` reaches any compatible server.
_FAMILIES = {
    "Claude": "claude",
    "DeepSeek": "deepseek",
    "Gemini": "gemini|gemma|palm|bard",
    "Llama": "(?:code|tiny)?llama|vicuna|alpaca",
    "Mistral": "mistral|mixtral|ministral|magistral|codestral",
    "Qwen": "qwen|qwq",
    "Phi": "phi",
    "Grok": "grok",
    "Command": "command",
    "Falcon": "falcon",
    "SmolLM": "smollm",
    "GPT": r"(?:chat)?gpt(?![-_ ]?(?:neo|j\b|4all))|o[1-9](?!\d)|davinci",
}
_PATTERNS = {name: re.compile(rf"(?<![a-z0-9])(?:{words})(?![a-z])") for name, words in _FAMILIES.items()}


def model_name(model: str) -> str:
    """A model's spec without its provider and options."""
    return re.sub(r"^(?:openai|anthropic|hf|python):", "", model.partition(",")[0].strip(), flags=re.I)


def family(model: str) -> str:
    """The family that a model's name shows, or else the name itself.

    >>> family("openai:gpt-4o,temperature=0"), family("openai:meta-llama/Llama-3.1-8B"), family("Ours")
    ('GPT', 'Llama', 'ours')
    """
    name = model_name(model).casefold()
    return next((family for family, pattern in _PATTERNS.items() if pattern.search(name.rpartition("/")[2])), name)


def kinship_warnings(
    judges: Iterable[str], authors: Iterable[str], audit: str = "`textgauge judge audit`"
) -> list[str]:
    written_by = list(dict.fromkeys(authors))
    return [
        f"the judge {model_name(judge)} and the author {model_name(author)} are of one model family, and judges tend "
        f"to favour their own. Use a judge of another family, or measure it with {audit}."
        for judge in dict.fromkeys(judges)
        for author in written_by
        if family(judge) == family(author)
    ]
