"""JSON and YAML files as plain values, with the line of any value for an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import yaml

from textgauge.errors import InputError
from textgauge.models.chat import as_text
from textgauge.readers.json_files import parse_values
from textgauge.text.files import read_text

Steps: TypeAlias = Sequence[str | int]

YAML_SUFFIXES = (".yaml", ".yml")

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# YAML 1.2, as JSON has it. Under 1.1 the answer "no" is false, the id 010 is 8, and 12:30 is 750.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,99})(\.\d*)?|(\.\d+))([eE][-+]?\d{1,2})?", re.ASCII)
# Directly under these keys, a value that would not be written back as it is spelled (1.10, True) stays text.
_SPELLED = {"test_suite", "version", "description", "id", "category", "tags", "notes", "content", "input", "expected"}
_SPELLED |= {"output", "actual", "exact", "normalized", "contains", "regex"}
_DATA = {"expected", "input", "json", "schema"}  # an object under these is the user's own, whatever its keys


@dataclass(frozen=True)
class Document:
    name: str
    content: Any
    text: str = ""  # empty for a value that came from Python

    @classmethod
    def read(cls, path: Path) -> Self:
        name, text = str(path), re.sub(r"\r+\n?", "\n", read_text(str(path)))
        if path.suffix.lower() in YAML_SUFFIXES:
            return cls(name, _parse_yaml(text, name), text)
        values, lines = parse_values(text, name)
        if len(values) > 1:
            fix = "keep one; for a case on each line, name the file .jsonl."
            raise InputError("a second JSON value starts here.", place=f"{name}:{lines[1]}", fix=fix)
        return cls(name, values[0] if values else None, text)

    def place(self, steps: Steps = ()) -> str:
        """As in `suite.yaml:12: test_cases[3].checks[0]`. It parses the file again, so it is for errors only."""
        line = self._line(steps) if self.text and steps else None
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")
        return self.name + (f":{line}" if line else "") + (f": {path}" if path else "")

    def _line(self, steps: Steps) -> int | None:
        # JSON is YAML but for tabs and for what YAML refuses in a string.
        is_json = not self.name.lower().endswith(YAML_SUFFIXES)
        try:
            node: Any = yaml.compose(re.sub(r"\\u|[^\n -~]", " ", self.text) if is_json else self.text, _Loader)
        except yaml.YAMLError:
            return None
        mark = node.start_mark
        for step in steps:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                mark = node.start_mark
            elif isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == step]):
                mark, node = pairs[0][0].start_mark, pairs[0][1]
        return int(mark.line) + 1


def _parse_yaml(text: str, name: str) -> Any:
    try:
        node = yaml.compose(text, _Loader)
        return None if node is None else _Builder(name).build(node, "", False)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(filter(None, (getattr(error, each, None) for each in ("context", "problem", "reason"))))
        fix = "indent with spaces, and put quotes around text that holds a colon or starts with a mark."
        place = f"{name}:{mark.line + 1}" if mark else name
        raise InputError(f"this is not valid YAML: {problem}.", place=place, fix=fix) from None
    except RecursionError:
        raise InputError("it is nested without end.", place=name, fix="let no anchor contain itself.") from None


class _Builder:
    def __init__(self, name: str) -> None:
        self.name = name

    def build(self, node: Any, key: str, in_data: bool) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _scalar(node.value, key in _SPELLED and not in_data)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, key, in_data or key in _DATA) for item in node.value]
        return self._mapping(node, in_data or key in _DATA)

    def _mapping(self, node: Any, in_data: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self.name}:{key.start_mark.line + 1}"
            if not isinstance(key.value, str):
                raise InputError("a key is not text.", place=place, fix="put quotes around text that starts with {.")
            if key.value in own:
                raise InputError(f'"{key.value}" is given twice.', place=place, fix='keep one, or add a missing "- ".')
            sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
            if key.value == "<<" and all(isinstance(source, yaml.MappingNode) for source in sources):
                for source in sources:
                    merged = self._mapping(source, in_data) | merged
            else:
                own[key.value] = self.build(value, key.value, in_data)
        return merged | own


def _scalar(text: str, keep_spelling: bool) -> Any:
    value: Any
    if text.lower() in _WORDS:
        value = _WORDS[text.lower()]
    elif number := _NUMBER.fullmatch(text):
        value = float(text) if number.lastindex else int(text)
    else:
        return text
    return text if keep_spelling and text not in _WORDS and as_text(value) != text else value
