"""The shape of a suite file. The published JSON Schema is made from these classes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, Protocol, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic.fields import FieldInfo

from textgauge.core.to_json import jsonable
from textgauge.data.documents import Steps
from textgauge.data.json_text import LimitError, load_json, too_deep
from textgauge.errors import InputError, shown, suggest
from textgauge.models.chat import as_text
from textgauge.suites.checks.base import CHECKS, Check, Finite

Entry = TypeVar("Entry", bound=BaseModel)


class Locate(Protocol):
    """Gives the place of a value, or of the one that `steps` lead to inside it."""

    def __call__(self, steps: Steps = (), /) -> str: ...


EvaluationType: TypeAlias = Literal[
    "exact", "normalized", "contains", "regex", "numeric", "choice", "json", "classification"
]


def _word(value: Any) -> Any:
    return as_text(value).strip() if isinstance(value, str | int | float) else value


def _listed(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def _tags(value: Any) -> Any:
    """In YAML, `tags: critical, billing` is one text."""
    return [tag for tag in value.split(",") if tag.strip()] if isinstance(value, str) else _listed(value)


_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
Word: TypeAlias = Annotated[str, Field(min_length=1), BeforeValidator(_word), _SCALAR]
Text: TypeAlias = Annotated[str, BeforeValidator(_word), _SCALAR]
Tolerance: TypeAlias = Annotated[float | None, Field(ge=0, allow_inf_nan=False, description="For a numeric check.")]


class _Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)  # most runs use only two of these classes


class PromptMessage(_Shape):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    role: Literal["system", "user", "assistant"]
    content: str


class MessageEntry(_Shape):
    """A chat message in OpenAI's shape, or in another provider's."""

    model_config = ConfigDict(extra="allow", title="Message")

    role: str
    content: Any = Field(None, description="Text, or a list of parts.")
    name: str | None = None
    tool_calls: list[Any] | None = None
    tool_call_id: str | int | None = Field(None, description="In a tool's message: the call that it answers.")


class FunctionEntry(_Shape):
    model_config = ConfigDict(extra="forbid", title="Function")

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = Field(None, description="A JSON Schema of its arguments.")
    strict: bool | None = None


class ToolEntry(_Shape):
    model_config = ConfigDict(extra="forbid", title="Tool")

    type: Literal["function"] = "function"
    function: Any


# A check is validated by its own class, in `CheckBuilder`. `json_schema` puts those classes in place of the mark.
_CHECK_MARK = {"$comment": "a check"}
_Check: TypeAlias = Annotated[Any, WithJsonSchema(_CHECK_MARK)]


class Checked(_Shape):
    evaluation_type: EvaluationType | None = Field(None, description="The check against expected; exact by default.")
    tolerance: Tolerance = None
    checks: Annotated[list[_Check], BeforeValidator(_listed)] = Field(
        default_factory=list, description="What must hold of the reply."
    )
    max_latency: Finite | None = Field(None, ge=0, description="A case fails if its reply took more seconds.")
    max_cost: Finite | None = Field(None, ge=0, description="A case fails if its reply cost more.")


class TurnEntry(_Shape):
    model_config = ConfigDict(extra="forbid", title="Turn")

    user: Any = Field(description="What the user says: text, or a list of parts.")
    expected: Any = Field(None, description="What this turn's checks compare with.")
    checks: Annotated[list[_Check], BeforeValidator(_listed)] = Field(
        default_factory=list, description="On the reply to this turn."
    )


class SimulatedUserEntry(_Shape):
    model_config = ConfigDict(extra="forbid", title="Simulated user")

    goal: Word = Field(description="What the user wants, and how they behave.")
    max_turns: int = Field(5, ge=1, le=1000, strict=True, description="The most turns of the user, scripted ones too.")
    model: Any = Field(None, description="The model that plays the user; the project's judge by default.")


class WithTools(Checked):
    tools: Any = Field(None, description="A list of tools in OpenAI's shape, or the path of a file with one.")
    tool_results: Any = Field(None, description="python:FILE, or a mapping from a tool's name to its result.")
    max_steps: int | None = Field(None, ge=1, le=1000, description="The most replies to one turn; 10 by default.")


class CaseEntry(WithTools):
    """Any other field can be named in a prompt."""

    model_config = ConfigDict(extra="allow", title="Case")

    id: Word = Field(description="Required, and unique in its suite.")
    category: Text | None = Field(None, description="Such as typical, edge_case or adversarial.")
    input: Any = Field(None, description="Text, an object of named fields, or messages that end with the user's.")
    expected: Any = Field(None, description="What the checks compare with.")
    tags: Annotated[list[Word], BeforeValidator(_tags)] = Field(
        default_factory=list, description="For slices and --tag."
    )
    notes: Text | None = Field(None, description="For people.")
    critical: bool = Field(False, description="Its failure fails the gate, unless the baseline has it too.")
    history: Annotated[list[MessageEntry], BeforeValidator(_listed)] = Field(
        default_factory=list, description="Earlier turns."
    )
    turns: Annotated[list[TurnEntry], Field(min_length=1)] | None = Field(None, description="In place of input.")
    simulated_user: SimulatedUserEntry | None = Field(None, description="A model that goes on as the user.")


class SuiteEntry(WithTools):
    model_config = ConfigDict(extra="forbid", title="textgauge suite")

    schema_url: str | None = Field(None, alias="$schema")
    format: str | None = Field(None, description="textgauge.suite/1")
    test_suite: Word | None = Field(None, description="The suite's name; the file's by default.")
    version: Text | None = Field(None, description="Your own version of the suite.")
    description: Text | None = Field(None, description="What the suite is for.")
    metadata: Any = Field(None, description="Anything of your own.")
    test_cases: Annotated[Any, Field(description="The cases, or the path of a table of them.")]


_ENTRIES_UNDER: dict[str, type[BaseModel]] = {
    "history": MessageEntry,
    "turns": TurnEntry,
    "simulated_user": SimulatedUserEntry,
}


def json_schema() -> dict[str, Any]:
    class Published(SuiteEntry):
        test_cases: Annotated[list[CaseEntry], Field(min_length=1)] | str = Field(
            description="The cases, or the path of a table of them."
        )

    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_with_checks(Published.model_json_schema())}


def _with_checks(schema: dict[str, Any]) -> dict[str, Any]:
    classes = {entry.name: entry.load() for entry in CHECKS.entries()}
    of_kinds = {f"{kind}_check": _check_schema(kind, cls) for kind, cls in classes.items()}
    nested = {name: inner for own in of_kinds.values() for name, inner in own.pop("$defs", {}).items()}
    alone = {"enum": [kind for kind, cls in classes.items() if stands_alone(cls)]}
    check = {"anyOf": [alone, *({"$ref": f"#/$defs/{name}"} for name in of_kinds)]}
    linked = json.loads(json.dumps(schema).replace(json.dumps(_CHECK_MARK)[1:-1], '"$ref": "#/$defs/Check"'))
    return {**linked, "$defs": {**linked["$defs"], "Check": check, **of_kinds, **nested}}


def _check_schema(kind: str, cls: type[Check]) -> dict[str, Any]:
    """The class's own, with `value` under the check's name."""
    schema = cls.model_json_schema()
    keys = {kind if key == "value" else key: own for key, own in schema["properties"].items()}
    for own in keys.values():
        own.pop("title", None)
    keys[kind]["description"] = schema.pop("description", kind).partition("\n\n")[0]
    required = [kind, *(key for key in schema.get("required", ()) if key != "value")]
    return schema | {"title": kind, "properties": keys, "required": required}


@cache
def check_keys(cls: type[Check]) -> dict[str, FieldInfo]:
    """Those that a suite may write beside the check's name."""
    fields = cls.model_fields.items()
    return {field.alias or name: field for name, field in fields if name not in ("kind", "setting", "value")}


def stands_alone(cls: type[Check]) -> bool:
    """Whether its name can be written as a bare word."""
    return not any(field.is_required() for field in cls.model_fields.values())


def keys_of(cls: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in cls.model_fields.items()]


@dataclass(slots=True)
class _NestedLocator:
    locate: Locate
    start: Steps

    def __call__(self, steps: Steps = ()) -> str:
        return self.locate([*self.start, *steps])


def under(locate: Locate, *start: str | int) -> Locate:
    """For the places inside the value at `start`."""
    return _NestedLocator(locate, start)


def json_values(values: list[Any], locate: Locate) -> list[Any]:
    """As the run's files will hold them."""
    if all(not value or isinstance(value, str) for value in values):
        return values
    try:
        return list(load_json(json.dumps(jsonable(values), default=_refuse)))
    except (LimitError, RecursionError):
        raise too_deep(locate(())) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} is not a JSON value.", place=locate(()), fix="give text instead.") from None


def _refuse(value: object) -> None:
    raise TypeError(shown(value))


def validated(cls: type[Entry], content: Any, locate: Locate) -> Entry:
    try:
        return cls.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the better thing to say.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        parents = first["loc"] if first["type"] == "model_type" else first["loc"][:-1]
        owner = next((entry for key, entry in _ENTRIES_UNDER.items() if key in parents), cls)
        raise explained(first, keys_of(owner), locate) from None


def explained(error: Any, keys: Sequence[str], locate: Locate) -> InputError:
    """One of pydantic's errors in our words. `keys` are those of the object at fault."""
    steps, value = error["loc"], error["input"]
    if isinstance(own := error.get("ctx", {}).get("error"), InputError):
        return InputError(own.cause, place=locate(steps), fix=own.fix)
    if error["type"] == "extra_forbidden":
        return InputError(f'there is no key "{steps[-1]}".', place=locate(steps), fix=suggest(steps[-1], keys))
    if error["type"] == "missing":
        return InputError(f'"{steps[-1]}" is missing.', place=locate(steps[:-1]), fix="add it.")
    if error["type"] == "model_type":
        fix = f"write keys and values; the keys are {', '.join(keys)}."
        return InputError(f"{shown(value)} is not an object.", place=locate(steps), fix=fix)
    return InputError(
        f"{shown(value)} cannot be used.", place=locate(steps), fix=f"{error['msg'].replace('Input', 'it')}."
    )
