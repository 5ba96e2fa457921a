"""JSON and YAML files as plain values, with the line of any value for an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from textgauge.data.files import read_text
from textgauge.data.formats.json import parse_values
from textgauge.data.json_text import MAX_NESTING
from textgauge.data.yaml_text import line_of, parse_yaml
from textgauge.errors import InputError
from textgauge.models.chat import as_text

Steps: TypeAlias = Sequence[str | int]

YAML_SUFFIXES = (".yaml", ".yml")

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
    def read(cls, path: Path, encoding: str | None = None, limit: int = MAX_NESTING) -> Self:
        name, text = str(path), re.sub(r"\r+\n?", "\n", read_text(str(path), encoding))
        if path.suffix.lower() in YAML_SUFFIXES:
            return cls(name, parse_yaml(text, name, _scalar), text)
        values, lines = parse_values(text, name, limit)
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
        return line_of(re.sub(r"\\\\|\\u|[^\n -~]", " ", self.text) if is_json else self.text, tuple(steps))


def _scalar(text: str, steps: Steps) -> Any:
    value: Any
    if text.lower() in _WORDS:
        value = _WORDS[text.lower()]
    elif number := _NUMBER.fullmatch(text):
        value = float(text) if number.lastindex else int(text)
    else:
        return text
    key = next((step for step in reversed(steps) if isinstance(step, str)), "")
    keep_spelling = key in _SPELLED and _DATA.isdisjoint(steps[:-1])
    return text if keep_spelling and text not in _WORDS and as_text(value) != text else value
