"""promptfoo's prompts as prompt files. What a placeholder cannot say is filled in now, as a field of each case."""

import json
import os
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from textgauge.data.documents import DOCUMENT_SUFFIXES, parse_yaml
from textgauge.errors import InputError
from textgauge.models.templates import fill, placeholders
from textgauge.suites.promptfoo.cases import Test
from textgauge.suites.promptfoo.source import CODE_SUFFIXES, FILE, Located, Source, UnconvertibleError, split_function
from textgauge.suites.promptfoo.templates import PLAIN_VARIABLE, has_tags, rendered, spelled

_FILE_NAME = re.compile(r"[^\s{}]+\.(txt|md|j2|json|jsonl|ya?ml|csv|py|[cm]?js|ts|sh)(:\w+)?", re.IGNORECASE)
_SEPARATOR = re.compile(r"^---[ \t]*$", re.MULTILINE)
_ROLES = ("system", "user", "assistant")


class _Message(TypedDict):
    role: str
    content: str


@dataclass(frozen=True)
class Template:
    node: Located
    name: str | None
    text: str
    is_yaml: bool = False


@dataclass(frozen=True)
class Prompt:
    name: str | None
    messages: Sequence[_Message]
    fields: Sequence[dict[str, str]]  # for each test, the texts that were filled in for it


def _field_name(variable: str) -> str:
    """A case has these two of its own."""
    return f"{variable}_" if variable in ("input", "expected") else variable


def read_templates(source: Source) -> Iterator[Template]:
    node = source.config.at("prompts")
    if node.value is None:
        yield Template(node, "prompt", "{{prompt}}")
    elif isinstance(node.value, dict) and not node.value.keys() & {"id", "raw"}:  # from a file to its label
        for reference, label in node.value.items():
            yield from _templates(source, replace(node.at(reference), value=reference), spelled(label))
    else:
        for member in node.members():
            yield from _listed_template(source, member)


def _listed_template(source: Source, node: Located) -> Iterator[Template]:
    if isinstance(node.value, list):
        yield Template(node, None, json.dumps(node.value))
    elif isinstance(node.value, dict):
        source.lose_others(node, ("id", "raw", "label"))
        label = node.value.get("label") or (node.value.get("id") if "raw" in node.value else None)
        yield from _templates(source, node.at("raw" if "raw" in node.value else "id"), label and spelled(label))
    else:
        yield from _templates(source, node, None)


def _templates(source: Source, node: Located, label: str | None) -> Iterator[Template]:
    text = node.value
    if not isinstance(text, str):
        raise InputError("this is not a prompt.", place=node.place, fix="write a text, or file://PATH.")
    is_file = text.startswith(FILE) or bool(_FILE_NAME.fullmatch(text))
    if text.startswith("exec:") or (is_file and split_function(text)[0].endswith(CODE_SUFFIXES)):
        source.lose(node, f"the prompt {text}", "a program makes it.")
    elif re.fullmatch(r"(?!file)\w+://\S+", text) and not has_tags(text):
        source.lose(node, f"the prompt {text}", "it is not in a local file.")
    elif is_file:
        for path in source.paths_of(node):
            yield from _templates_in(source, node, path, label or path.stem)
    else:
        yield Template(node, label, text)


def _templates_in(source: Source, node: Located, path: Path, name: str) -> Iterator[Template]:
    suffix = path.suffix.lower()
    if suffix in CODE_SUFFIXES:
        source.lose(node, f"the prompt {os.path.relpath(path)}", "a program makes it.")
    elif suffix == ".csv":
        table = source.table(path)
        texts = table.cells("prompt" if "prompt" in table.columns else next(iter(table.columns)), optional=True)
        labels = table.cells("label", optional=True) if "label" in table.columns else [name] * len(table)
        yield from (Template(node, label or name, text) for label, text in zip(labels, texts, strict=True))
    else:
        text = source.files.text(path)
        pieces = _SEPARATOR.split(text) if suffix == ".txt" else text.split("\n") if suffix == ".jsonl" else [text]
        is_yaml = suffix in DOCUMENT_SUFFIXES and suffix != ".json"
        yield from (Template(node, name, piece.strip(), is_yaml) for piece in pieces if piece.strip())


def convert_prompt(source: Source, template: Template, tests: Sequence[Test], number: int) -> Prompt | None:
    try:
        chats = [_chat_for(template, test) for test in tests]
        if len({tuple(message["role"] for message in chat) for chat in chats}) > 1:
            raise UnconvertibleError("its messages differ from test to test. Give each case its history instead.")
    except UnconvertibleError as error:
        source.lose(template.node, f"the prompt {template.name or number}", str(error))
        return None
    written = _messages(template, template.text) or [{"role": "user", "content": template.text}]
    values = variables_of(tests)
    given = {name for test in tests for name in test.variables}
    if "{%" not in template.text:
        for name in sorted(set(PLAIN_VARIABLE.findall(template.text)) - given):
            source.change(template.node, f"the variable {name}", "no test has it, so it is empty, as in promptfoo.")
    drafts = [_draft(message["content"], values[0]) for message in written] if len(written) == len(chats[0]) else []
    messages: list[_Message] = []
    fields: list[dict[str, str]] = [{} for _ in tests]
    for at, first in enumerate(chats[0]):
        texts, is_last = [chat[at]["content"] for chat in chats], at == len(chats[0]) - 1
        draft = drafts[at] if drafts else None
        so_far = [*(message["content"] for message in messages), draft or ""]
        asks_the_same = is_last and not any(map(placeholders, so_far))  # which a prompt of ours may not
        if draft is None or asks_the_same or not all(map(partial(_gives, draft), values, texts)):
            name = f"prompt_{number}" + (f"_{at + 1}" if len(chats[0]) > 1 else "")
            draft = f"{{{name}}}"
            for own, text in zip(fields, texts, strict=True):
                own[name] = text
        messages.append({"role": first["role"], "content": draft})
    if any(fields):
        why = "it needs more than placeholders, so each case has its text filled in."
        source.change(template.node, f"the prompt {template.name or number}", why)
    return Prompt(template.name, messages, fields)


def variables_of(tests: Sequence[Test]) -> list[dict[str, Any]]:
    """Each test's, under the names that the suite gives them. One that only other tests have is empty."""
    names = dict.fromkeys(name for test in tests for name in test.variables)
    if list(names) == ["input"]:
        return [{"input": spelled(test.variables.get("input"))} for test in tests]
    return [
        {_field_name(name): "" if (value := test.variables.get(name)) is None else value for name in names}
        for test in tests
    ]


def _draft(text: str, fields: Container[str]) -> str | None:
    if has_tags(PLAIN_VARIABLE.sub("", text)):
        return None
    return PLAIN_VARIABLE.sub(lambda found: f"{{{found[1] if found[1] in fields else _field_name(found[1])}}}", text)


def _gives(draft: str, values: dict[str, Any], text: str) -> bool:
    try:
        return fill(draft, values) == text
    except KeyError:
        return False


def _messages(template: Template, text: str) -> list[_Message] | None:
    try:
        content = parse_yaml(text, "") if template.is_yaml else json.loads(text)
    except (ValueError, RecursionError):
        return None
    is_chat = (
        isinstance(content, list) and content and all(isinstance(turn, dict) and "role" in turn for turn in content)
    )
    if not is_chat:
        return None
    for message in content:
        if (
            message["role"] not in _ROLES
            or message.keys() != {"role", "content"}
            or type(message["content"]) is not str
        ):
            raise UnconvertibleError("one of its messages is more than a role and a text.")
    return list(content)


def _chat_for(template: Template, test: Test) -> list[_Message]:
    """The messages that promptfoo would send."""
    if written := _messages(template, template.text):
        if test.options.get("prefix") or test.options.get("suffix"):
            raise UnconvertibleError("a prefix or a suffix has no place in a list of messages.")
        return [message | {"content": rendered(message["content"], test.variables)} for message in written]
    prefix, suffix = (spelled(test.options.get(key)) for key in ("prefix", "suffix"))
    text = rendered(prefix + template.text + suffix, test.variables)
    return _messages(template, text) or [{"role": "user", "content": text}]
