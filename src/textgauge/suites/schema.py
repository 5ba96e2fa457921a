"""The shape of a suite file. The published JSON Schema is made from these classes."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from textgauge.data.documents import Steps
from textgauge.data.writing import encode
from textgauge.errors import InputError, shown, suggest
from textgauge.models.chat import as_text

Entry = TypeVar("Entry", bound=BaseModel)
Locate: TypeAlias = Callable[[Steps], str]

PLAIN_CHECKS = ("exact", "normalized", "contains", "regex", "numeric", "choice", "json")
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


def _check(value: Any) -> Any:
    if callable(value):
        return {"python": value}
    if isinstance(value, str) and value not in PLAIN_CHECKS:
        word = encode(value).decode()  # pydantic takes no lone surrogate in a message
        raise InputError(f'"{word}" is not a check that needs nothing more.', fix=suggest(value, PLAIN_CHECKS))
    return {value: True} if isinstance(value, str) else value


_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
Word: TypeAlias = Annotated[str, Field(min_length=1), BeforeValidator(_word), _SCALAR]
Text: TypeAlias = Annotated[str, BeforeValidator(_word), _SCALAR]
Finite: TypeAlias = Annotated[float, Field(allow_inf_nan=False)]
Tolerance: TypeAlias = Annotated[float | None, Field(ge=0, allow_inf_nan=False, description="For a numeric check.")]


class Turn(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    role: Literal["system", "user", "assistant"]
    content: str


class CheckEntry(BaseModel):
    """One kind of check. Under its key stands what to compare with, or true for the case's `expected`."""

    model_config = ConfigDict(extra="forbid", title="Check")

    exact: Any = Field(None, description="Equal after trimming.")
    normalized: Any = Field(None, description="Equal but for letter case, punctuation and spacing.")
    contains: Any = Field(None, description="Holds this text, or each of these texts.")
    regex: Any = Field(None, description="Matches this pattern somewhere.")
    numeric: Any = Field(None, description="Holds one number, within the tolerance of this one.")
    choice: Any = Field(None, description="Chooses this letter, or one of these.")
    json_value: Any = Field(None, alias="json", description="Is JSON equal to this.")
    json_schema: Any = Field(
        None, alias="schema", description="Is JSON valid under this schema, or the one in this file."
    )
    metric: Any = Field(None, description="A metric's spec, with min or max.")
    python: Any = Field(None, description="A function, as module:function.")
    expected: Any = Field(None, description="Stands in for the case's expected in this check.")
    tolerance: Tolerance = None
    relative: bool = Field(False, description="The tolerance is a share of the expected number.")
    ignore_case: bool = Field(False, description="For contains and regex.")
    pattern: str | None = Field(None, description="For choice: a regular expression whose group holds the letter.")
    min: Finite | None = None
    max: Finite | None = None
    max_drop: Finite | None = Field(None, ge=0, description="How much worse than the baseline's its mean may get.")
    field: Literal["output", "context", "retrieved_ids"] | None = Field(None, description="What is checked.")
    reasoning: Literal["drop", "score"] | None = Field(None, description="score checks the reasoning with the answer.")
    negate: bool = Field(False, description="Pass where it would fail. An error stays an error.")
    timeout: Finite | None = Field(None, gt=0, le=86400, description="Seconds that the check may take on one case.")


_Check: TypeAlias = Annotated[
    CheckEntry, BeforeValidator(_check, json_schema_input_type=CheckEntry | Literal[PLAIN_CHECKS])
]


class Checked(BaseModel):
    evaluation_type: EvaluationType | None = Field(None, description="The check against expected; exact by default.")
    tolerance: Tolerance = None
    checks: Annotated[list[_Check], BeforeValidator(_listed)] = Field(default_factory=list)
    max_latency: Finite | None = Field(None, ge=0, description="A case fails if its reply took more seconds.")
    max_cost: Finite | None = Field(None, ge=0, description="A case fails if its reply cost more.")


class CaseEntry(Checked):
    """Any other field can be named in a prompt."""

    model_config = ConfigDict(extra="allow", title="Case")

    id: Word
    category: Text | None = Field(None, description="Such as typical, edge_case or adversarial.")
    input: Any = None
    expected: Any = None
    tags: Annotated[list[Word], BeforeValidator(_tags)] = Field(default_factory=list)
    notes: Text | None = None
    critical: bool = Field(False, description="Against a baseline, the gate fails if this case newly fails.")
    history: Annotated[list[Turn], BeforeValidator(_listed)] = Field(default_factory=list, description="Earlier turns.")


class SuiteEntry(Checked):
    model_config = ConfigDict(extra="forbid", title="textgauge suite")

    schema_url: str | None = Field(None, alias="$schema")
    format: str | None = Field(None, description="textgauge.suite/1")
    test_suite: Word | None = Field(None, description="The suite's name; the file's by default.")
    version: Text | None = None
    description: Text | None = None
    metadata: Any = Field(None, description="Anything of your own.")
    test_cases: Annotated[Any, Field(description="The cases, or the path of a table of them.")]


def json_schema() -> dict[str, Any]:
    class Published(SuiteEntry):
        test_cases: Annotated[list[CaseEntry], Field(min_length=1)] | str

    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Published.model_json_schema()}


def keys_of(cls: type[BaseModel]) -> list[str]:
    return [each.alias or name for name, each in cls.model_fields.items()]


def validated(cls: type[Entry], content: Any, locate: Locate) -> Entry:
    try:
        return cls.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the better thing to say.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise _explained(first, cls, locate) from None


def _explained(error: Any, cls: type[BaseModel], locate: Locate) -> InputError:
    steps, value = error["loc"], error["input"]
    owner = CheckEntry if "checks" in steps[:-1] else Turn if "history" in steps[:-1] else cls
    if isinstance(own := error.get("ctx", {}).get("error"), InputError):
        return InputError(own.cause, place=locate(steps), fix=own.fix)
    if error["type"] == "extra_forbidden":
        return InputError(
            f'there is no key "{steps[-1]}".', place=locate(steps), fix=suggest(steps[-1], keys_of(owner))
        )
    if error["type"] == "missing":
        return InputError(f'"{steps[-1]}" is missing.', place=locate(steps[:-1]), fix="add it.")
    if error["type"] == "model_type":
        fix = f"write keys and values; the keys are {', '.join(keys_of(owner))}."
        return InputError(f"{shown(value)} is not an object.", place=locate(steps), fix=fix)
    return InputError(
        f"{shown(value)} cannot be used.", place=locate(steps), fix=f"{error['msg'].replace('Input', 'it')}."
    )
