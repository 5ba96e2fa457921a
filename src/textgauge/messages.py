"""The text of errors and warnings, with the places and options in it kept as data, for each front end to word.

Each class here is a `str` in Python's words. Join them with `+` or `Message(...)`: an f-string keeps only the text.

>>> fix = "name it with " + Option("field", "reply", key="prediction") + "."
>>> print(fix)
name it with fields={"prediction": "reply"}.
>>> class Flags(Wording):
...     def option(self, option):
...         return f"--{option.name} {option.key}={option.value}"
>>> Flags()(fix)
'name it with --field prediction=reply.'
"""

from collections.abc import Iterable, Iterator, Mapping
from string import Formatter
from typing import Any, Self

_ARGUMENTS = {
    "field": "fields",
    "metric": "metrics",
    "outcome": "outcomes",
    "reference": "references",
    "value": "values",
}
_PLAIN = frozenset((str, int, float, bool, type(None)))


class _Structured(str):
    def __add__(self, later: str) -> str:
        return Message(self, later)

    def __radd__(self, earlier: str) -> str:
        return Message(earlier, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str.__new__, (type(self), str(self)), vars(self)


class Option(_Structured):
    """Something that the user can set, under the name of its flag: `input_format` for --input-format.

    `value` is an example or what was given, and True for a switch. `key` is the left side of KEY=VALUE.
    """

    name: str
    value: str | bool | None
    key: str | None

    def __new__(cls, name: str, value: str | bool | None = None, *, key: str | None = None) -> Self:
        given = f'"{value}"' if isinstance(value, str) else "" if value is None else str(value)
        if key is not None:
            given = f'{{"{key}": {given or "..."}}}'
        self = super().__new__(cls, f"{_ARGUMENTS.get(name, name)}={given}")
        self.name, self.value, self.key = name, value, key
        return self


class SpecOption(_Structured):
    """An option in a metric's spec, such as tokenize=zh."""

    name: str
    value: str | None

    def __new__(cls, name: str, value: str | None = None) -> Self:
        self = super().__new__(cls, f"{name}={value or ''}")
        self.name, self.value = name, value
        return self


class Place(_Structured):
    """Where something is in a file: `unit` is what `number` counts, such as a line, a row or an item.

    >>> print(Place("a.txt", 3), Place("a.csv", 3, "row", id="q7", field="old"), sep="; ")
    a.txt:3; a.csv, row 3 (id "q7"), field "old"
    """

    source: str
    number: int | None
    unit: str
    id: str | None
    field: str | None

    def __new__(
        cls, source: str, number: int | None = None, unit: str = "line", id: str | None = None, field: str | None = None
    ) -> Self:
        text = source if number is None else f"{source}:{number}" if unit == "line" else f"{source}, {unit} {number}"
        if id is not None:
            text += f' (id "{id[:60]}")'
        if field is not None:
            text += f', field "{field}"'
        self = super().__new__(cls, text)
        self.source, self.number, self.unit, self.id, self.field = source, number, unit, id, field
        return self

    def in_field(self, field: str) -> "Place":
        return Place(self.source, self.number, self.unit, self.id, field)


class Message(_Structured):
    """Text, places, options and other messages, one after another."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> Self:
        self = super().__new__(cls, "".join(parts))
        self.parts = parts
        return self


class Advice(Message):
    """A part of a message that a front end leaves out if it lacks one of the options in it."""


class Term(Message):
    """Words that a front end may replace with its own, by `name`. Without `parts`, the words are the name.

    >>> Wording({"prediction": "candidate"})("the " + Term("prediction") + " is empty")
    'the candidate is empty'
    """

    name: str

    def __new__(cls, name: str, *parts: str) -> Self:
        self = super().__new__(cls, *parts or [name])
        self.name = name
        return self


def joined(separator: str, texts: Iterable[str]) -> Message:
    """As `separator.join(texts)`, keeping their structure."""
    return Message(*[part for text in texts for part in (separator, text)][1:])


def with_options(template: str, /, *values: object, **options: object) -> Message:
    """As `template.format`, but a field with a name is a `SpecOption`. What varies never goes in the template.

    >>> print(with_options("{} needs {order} and {smooth=floor}; see {lang=}.", "bleu", order=2))
    bleu needs order=2 and smooth=floor; see lang=.
    """
    parts, unnamed = [], iter(values)
    for text, field, _, _ in Formatter().parse(template):
        parts.append(text)
        if field:
            name, equals, written = field.partition("=")
            parts.append(SpecOption(name, (written or None) if equals else str(options[name])))
        elif field is not None:
            value = next(unnamed)
            parts.append(value if isinstance(value, str) else str(value))
    return Message(*parts)


def options_in(text: str) -> Iterator[Option | SpecOption]:
    if isinstance(text, Option | SpecOption):
        yield text
    elif isinstance(text, Message):
        for part in text.parts:
            yield from options_in(part)


class Wording:
    """How one front end calls options and places. Plain text, which may be the user's own, is never changed."""

    def __init__(self, terms: Mapping[str, str] = {}) -> None:
        self._terms = terms

    def offers(self, option: Option | SpecOption) -> bool:
        return True

    def option(self, option: Option) -> str:
        return str(option)

    def spec_option(self, option: SpecOption) -> str:
        return str(option)

    def place(self, place: Place) -> str:
        return str(place)

    def data(self, data: Any) -> Any:
        """JSON values with the messages among them worded."""
        if isinstance(data, dict):
            return {key: value if type(value) in _PLAIN else self.data(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [item if type(item) in _PLAIN else self.data(item) for item in data]
        return self(data) if isinstance(data, str) else data

    def __call__(self, text: str) -> str:
        match text:
            case Advice() if not all(map(self.offers, options_in(text))):
                return ""
            case Term() if text.name in self._terms:
                return self._terms[text.name]
            case Message():
                return "".join(map(self, text.parts))
            case Option():
                return self.option(text)
            case SpecOption():
                return self.spec_option(text)
            case Place():
                return self.place(text)
        return text


class Arguments(Wording):
    """For a Python function that takes only these options.

    >>> Arguments("sheet")("rename it." + Advice(" Or use ", Option("columns"), "."))
    'rename it.'
    """

    def __init__(self, *names: str) -> None:
        super().__init__()
        self._names = names

    def offers(self, option: Option | SpecOption) -> bool:
        return isinstance(option, SpecOption) or option.name in self._names


class WithoutAdvice(Wording):
    """For a caller that can set none of the options."""

    def offers(self, option: Option | SpecOption) -> bool:
        return False
