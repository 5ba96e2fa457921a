"""The cells of a matrix: each model with each prompt, under names that tell them apart."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.errors import InputError, shown
from textgauge.messages import Option
from textgauge.models.chat import Provider
from textgauge.models.spec import Model, provider_of
from textgauge.suites.prompts import PromptSource, version_of
from textgauge.suites.results import Key


@dataclass(frozen=True)
class ProjectModel:
    """A model as a project file names it. The file may come from anyone, and its paths start from its folder."""

    spec: str
    folder: Path
    place: Callable[[], str]  # slow, so only for an error

    def provider(self) -> Provider:
        try:
            with chdir(self.folder):
                return provider_of(self.spec)
        except InputError as error:
            cause = error.cause if error.place in (None, "model") else error.place + ": " + error.cause
            raise InputError(cause, place=self.place(), fix=error.fix) from error


AnyModel: TypeAlias = Model | ProjectModel
Models: TypeAlias = AnyModel | Sequence[AnyModel] | Mapping[str, AnyModel] | None
Prompts: TypeAlias = PromptSource | Sequence[PromptSource] | Mapping[str, PromptSource]


@dataclass(frozen=True)
class Named:
    """A model or a prompt with the user's own name for it, in a list where others may have none."""

    name: str
    value: Any


@dataclass(frozen=True)
class Cell:
    model: AnyModel | None
    prompt: PromptSource
    model_name: str | None = None  # a lone model and a lone prompt need none
    prompt_name: str | None = None
    cases: Collection[Key] | None = None  # only these are asked


def named_model(text: str) -> Named | str:
    """
    >>> named_model("small=openai:m,seed=1"), named_model("openai:m,seed=1")
    (Named(name='small', value='openai:m,seed=1'), 'openai:m,seed=1')
    """
    found = re.fullmatch(r"([\w.+-]+)=(\w+:.*)", text, re.DOTALL)
    return Named(found[1], found[2]) if found else text


def provider_for(model: AnyModel) -> Provider:
    return model.provider() if isinstance(model, ProjectModel) else provider_of(model)


def cells_of(models: Models, prompts: Prompts, *, as_matrix: bool = False) -> list[Cell]:
    """With `as_matrix`, a lone cell gets a name too."""
    is_one_chat = isinstance(prompts, list | tuple) and all(isinstance(turn, Mapping) for turn in prompts)
    model_names, listed_models = _listed(models, "models")
    prompt_names, listed_prompts = _listed([prompts] if is_one_chat and prompts else prompts, "prompts")
    if as_matrix or len(listed_models) * len(listed_prompts) > 1:
        if None in listed_models:
            raise InputError(
                "there is no model to send the prompts to.", fix="name one with " + Option("model", "MODEL") + "."
            )
        model_names = _distinct(model_names, list(map(_model_names, listed_models)), "models")
    if len(listed_prompts) > 1:
        choices = [_prompt_names(prompt, number) for number, prompt in enumerate(listed_prompts, 1)]
        prompt_names = _distinct(prompt_names, choices, "prompts")
    return [
        Cell(model, prompt, model_name, prompt_name)
        for model_name, model in zip(model_names, listed_models, strict=True)
        for prompt_name, prompt in zip(prompt_names, listed_prompts, strict=True)
    ]


def _listed(given: Any, place: str) -> tuple[list[str | None], list[Any]]:
    if isinstance(given, Mapping):
        given = [Named(str(name), value) for name, value in given.items()]
    items = list(given) if isinstance(given, list | tuple) else [given]
    if not items:
        raise InputError("the list is empty.", place=place, fix="name at least one.")
    names = [item.name if isinstance(item, Named) else None for item in items]
    return names, [item.value if isinstance(item, Named) else item for item in items]


def _distinct(given: Sequence[str | None], choices: Sequence[Sequence[str]], place: str) -> list[str | None]:
    """For each, the user's name, or else the first of its choices that no other would take."""
    choices = [[name] if name else own for name, own in zip(given, choices, strict=True)]
    steps = [0] * len(choices)
    while True:
        names = [own[step] for own, step in zip(choices, steps, strict=True)]
        uses = Counter(names)
        clashing = [at for at, name in enumerate(names) if uses[name] > 1]
        if not clashing:
            return list(names)
        if not (movable := [at for at in clashing if steps[at] + 1 < len(choices[at])]):
            fix = "keep one, or give each a name of its own."
            raise InputError(f"{shown(choices[clashing[0]][0])} is given twice.", place=place, fix=fix)
        for at in movable:
            steps[at] += 1


def _model_names(model: AnyModel) -> list[str]:
    """From short to whole. They come from the signature, which holds no secret."""
    signature = provider_for(model).signature
    head, _, options = signature.partition(",")
    scheme, _, name = head.partition(":")
    short = name.rpartition(":")[2].partition("#")[0] if scheme == "python" else name.removeprefix("//")
    settings = re.sub(r"base_url=[^,]*,?", "", options).rstrip(",")
    return [short, ",".join(filter(None, (short, settings))), head, signature]


def _prompt_names(prompt: PromptSource, number: int) -> list[str]:
    if prompt is None:
        return ["no-prompt"]
    if not isinstance(prompt, str | os.PathLike) or not os.path.exists(prompt):  # noqa: PTH110
        return [f"prompt-{number}"]
    path = Path(prompt).resolve()
    tails = ("-".join(path.parts[-length:]) for length in range(1, len(path.parts)))
    return (
        [path.name, *tails] if path.is_dir() else [version_of(Path(prompt)), f"{path.parent.name}-{path.stem}", *tails]
    )
