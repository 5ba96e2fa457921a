"""What a stored run must hold to be listed and browsed. Keys that are not named here are not checked."""

from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from textgauge.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0)]


def _time(text: str) -> str:
    datetime.strptime(text, "%Y-%m-%dT%H:%M:%SZ")
    return text


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Named(_Shape):
    name: str


class Started(_Shape):
    """run.json"""

    timestamp: Annotated[str, AfterValidator(_time)]
    prompt_version: str
    model: str | None
    repeats: Count
    suites: list[_Named]
    tags: list[str] = []
    categories: list[str] = []
    prompts: dict[str, str] = {}


class _Tally(_Shape):
    passed: Count
    failed: Count
    errors: Count
    total: Count
    accuracy: Share | None
    interval: Annotated[list[float], Field(min_length=2, max_length=2)] | None


class _Gate(_Shape):
    passed: bool
    reasons: list[str]


class Finished(_Shape):
    """report.json"""

    overall: _Tally
    summary: dict[str, _Tally]
    gate: _Gate
    warnings: list[str]


class _Verdict(_Shape):
    check: str
    passed: bool | None
    reason: str


class Asked(_Shape):
    """A line of cases.jsonl."""

    suite: str
    id: str
    category: str
    tags: list[str]
    critical: bool
    input: Any
    expected: Any
    actual: str | None
    passed: bool | None
    reason: str | None
    checks: list[_Verdict]
    latency: float | None
    tokens: Count | None


Shape = TypeVar("Shape", bound=_Shape)


def damaged(place: str, detail: str = "") -> InputError:
    return InputError(f"this file is damaged{f': {detail}' * bool(detail)}.", place=place, fix="copy the run again.")


def checked(shape: type[Shape], content: Any, place: str) -> Shape:
    try:
        return shape.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise damaged(place, f'"{key}" is {"missing" if first["type"] == "missing" else "not valid"}') from None
