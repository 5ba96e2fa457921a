"""A prompt, and the request that it makes of a case."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from textgauge.data.conversations import Message, text_of
from textgauge.data.documents import DOCUMENT_SUFFIXES, Document
from textgauge.errors import InputError, shown, suggest
from textgauge.models.chat import Request, as_text
from textgauge.models.templates import fill, placeholders
from textgauge.suites.case import Case, Suite
from textgauge.suites.files import Files
from textgauge.suites.messages import user_message, with_text
from textgauge.suites.schema import PromptMessage, under, validated

PromptSource: TypeAlias = str | os.PathLike[str] | Sequence[Mapping[str, str]] | None

_VERSION = re.compile(r"(v\d|\d+\.\d)[\w.+-]*", re.I)


@dataclass(frozen=True)
class Prompt:
    messages: Sequence[Message] = ()  # none where the input goes as it is
    path: Path | None = None
    text: str = ""  # of the file
    known: frozenset[str] = frozenset()  # the fields that any case has

    @cached_property
    def placeholders(self) -> set[str]:
        return {name for message in self.messages for name in placeholders(text_of(message), self.known)}

    def request(self, case: Case, repeat: int = 0, tools: Sequence[Mapping[str, Any]] | None = None) -> Request:
        """The case's earlier turns come before the prompt's last user message. `tools` replace the case's."""
        fields = case.fields
        if self.placeholders and (unknown := self.placeholders - fields.keys()):
            raise self._unknown(min(unknown), case)
        messages: list[Message] = [
            {"role": message["role"], "content": fill(text_of(message), fields)} for message in self.messages
        ]
        data = None
        if self.awaits_input:
            if case.input is None:
                fix = "add input, or use a prompt that names the case's fields."
                raise InputError(f'case "{case.id}" has no input.', place=case.place(), fix=fix)
            data = None if isinstance(case.input, str) else case.input
            messages.append(case.message or user_message(as_text(case.input)))
        if case.history or case.message:
            last = max((at for at, message in enumerate(messages) if message["role"] == "user"), default=len(messages))
            if case.message and not self.awaits_input and last < len(messages):
                messages[last] = with_text(case.message, text_of(messages[last]))
            messages[last:last] = case.history
        return Request(messages, None, repeat, fields, data, case.toolbox.definitions if tools is None else tools)

    @cached_property
    def awaits_input(self) -> bool:
        """Whether the input is a turn of its own: alone, or after a system message and any worked examples."""
        asks = any(
            message["role"] == "user" and placeholders(text_of(message), self.known) for message in self.messages
        )
        ends_in_a_question = bool(self.messages) and self.messages[-1]["role"] == "user"
        return not (asks or ends_in_a_question or "input" in self.placeholders)

    def _unknown(self, name: str, case: Case) -> InputError:
        lines = enumerate(self.text.split("\n"), 1)
        line = next((number for number, text in lines if name in placeholders(text, self.known)), None)
        place = f"{self.path}:{line}" if line and self.path else str(self.path or "prompt")
        fix = suggest(name, case.fields, f"add it to the case, or write {{ {name} }} for braces that are only text.")
        cause = f'unknown placeholder {{{name}}}: case "{case.id}" ({case.place()}) has no such field.'
        return InputError(cause, place=place, fix=fix)


@dataclass(frozen=True)
class Prompts:
    version: str
    by_suite: Mapping[str, Prompt]


def load_prompts(source: PromptSource, suites: Sequence[Suite], files: Files) -> Prompts:
    """`source` is a file, a folder with a file for each suite, text with a placeholder, or a list of messages."""
    if source is None:
        return Prompts("no-prompt", dict.fromkeys((suite.name for suite in suites), Prompt()))
    known = frozenset(name for suite in suites for case in suite.cases for name in case.fields)
    if not isinstance(source, str | os.PathLike):
        version, prompt = "inline", _checked(Prompt(_messages(Document("prompt", source)), known=known))
    elif isinstance(source, str) and placeholders(source, known):
        version, prompt = "inline", Prompt([{"role": "user", "content": source}], known=known)
    elif isinstance(source, str) and " " in source and not os.path.exists(source):  # noqa: PTH110
        fix = "check the path, or write {input} where the case's input belongs."
        raise InputError(f"{shown(source)} is neither a file nor text with a placeholder.", place="prompt", fix=fix)
    elif (path := Path(source)).is_dir():
        by_suite = {suite.name: _read(_file_for(suite, path), known, files) for suite in suites}
        return Prompts(path.resolve().name, by_suite)
    else:
        version, prompt = version_of(path), _read(path, known, files)
    return Prompts(version, {suite.name: prompt for suite in suites})


def version_of(path: Path) -> str:
    """
    >>> version_of(Path("prompts/v1.2.0/classify.txt")), version_of(Path("prompts/terse.txt"))
    ('v1.2.0', 'terse')
    """
    folders = [folder.name for folder in path.absolute().parents]
    # prompts/v1/classify/system.txt has its version further up, but v2/prompts/terse.txt has none.
    near = folders[:2] if folders[2:3] == ["prompts"] else folders[:1]
    return next(filter(_VERSION.fullmatch, near), path.stem)


def _file_for(suite: Suite, folder: Path) -> Path:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    for name in [suite.name, *((suite.path.stem, suite.path.resolve().parent.name) if suite.path else ())]:
        found = [path for path in files if path.stem == name]
        if len(found) > 1:
            cause = f"{found[0].name} and {found[1].name} could each be the prompt of the suite {suite.name}."
            raise InputError(cause, place=str(folder), fix="keep one of them.")
        if found:
            return found[0]
    cause = f'this folder has no prompt for the suite "{suite.name}".'
    raise InputError(cause, place=str(folder), fix=f"add {suite.name}.txt, or name one file for all the suites.")


def _read(path: Path, known: frozenset[str], files: Files) -> Prompt:
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        document = files.document(path)
        return _checked(Prompt(_messages(document), path, document.text, known))
    text = files.text(path)
    return _checked(Prompt([{"role": "user", "content": text}], path, text, known))


def _messages(document: Document) -> list[Message]:
    content: Any = document.content
    start = ["messages"] if isinstance(content, dict) and list(content) == ["messages"] else []
    content = content["messages"] if start else content
    if not isinstance(content, list | tuple) or not content:
        fix = 'write [{"role": "user", "content": "{input}"}], or use a text file.'
        raise InputError("this is not a list of chat messages.", place=document.name, fix=fix)
    checked = (validated(PromptMessage, given, under(document.place, *start, at)) for at, given in enumerate(content))
    return [{"role": message.role, "content": message.content} for message in checked]


def _checked(prompt: Prompt) -> Prompt:
    if not prompt.placeholders and not prompt.awaits_input:
        cause = "the prompt has no placeholder, so every case would ask the same."
        raise InputError(cause, place=str(prompt.path or "prompt"), fix="write {input} where the case's input belongs.")
    return prompt
