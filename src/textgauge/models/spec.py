"""From `openai:NAME,option=value`, a URL or a callable to a provider."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from textgauge.core.plug_ins import Registry
from textgauge.core.spec import parse_spec
from textgauge.data.files import read_text
from textgauge.data.json_text import LimitError, json_at, load_json
from textgauge.errors import InputError, suggest
from textgauge.models.chat import Provider

Model: TypeAlias = str | Callable[..., Any] | Provider

PROVIDERS: Registry[Provider] = Registry("provider", Provider, "textgauge.models.providers")
_HOW = "write openai:NAME, anthropic:NAME, hf:ORG/NAME, python:module:function or a URL, then ,option=value."
_SETTINGS = ("base_url", "api_key_env", "max_tokens", "temperature", "top_p", "seed", "stop", "effort")
_URL_END = re.compile(r",(?=\s*[\w-]+\s*=)|$")  # a URL may hold commas of its own
_STRING_OR_OBJECT = re.compile(r'"(?:\\.|[^"\\])*+"?|=\s*+(?=\{)')


def provider_of(model: Model) -> Provider:
    """No error here quotes the spec, in case a key was pasted into it."""
    if isinstance(model, Provider):
        return model
    if callable(model):
        from textgauge.models.providers.function import Function

        return Function(model)
    scheme, colon, rest = model.strip().partition(":") if isinstance(model, str) else ("", "", "")
    scheme = scheme.lower()
    entry = PROVIDERS.get(scheme) if colon else None
    if not entry and (scheme.endswith(".py") or (colon and _is_module(model))):
        fix = "for your own function, start with python:, as in python:app:answer or python:app.py:answer."
        raise InputError("it names no provider.", place="model", fix=fix)
    if not entry and not (colon and scheme.isalnum()):
        raise InputError("it names no provider.", place="model", fix=_HOW)
    if not entry:
        fix = suggest(scheme, (known.name for known in PROVIDERS.entries()), _HOW)
        raise InputError(f'there is no provider "{scheme}".', place="model", fix=fix)
    if scheme in ("http", "https"):
        name, written = _URL_END.split(f"{scheme}:{rest}", maxsplit=1)
    else:
        name, _, written = rest.partition(",")
        if not name.strip() or "=" in name:
            raise InputError(f'no name follows "{scheme}:".', place="model", fix=_HOW)
    return entry.load().from_spec(name.strip(), {**entry.presets, **_parse_options(written)})


def _is_module(model: str) -> bool:
    return os.path.isfile(f"{model.strip().partition(':')[0]}.py")  # noqa: PTH113  # a Path raises on a long name


def option_advice(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown keyword, which may be a setting of the model."""
    if name in _SETTINGS:
        return f'write it in the model\'s name, as in "openai:NAME,{name}=VALUE".'
    return suggest(name, known)


def _parse_options(text: str) -> Mapping[str, object]:
    try:
        spec = parse_spec(f"model:{_quote_objects(text)}")
    except InputError as error:
        cause = "an option is not written as option=value." if "option=value" in error.cause else error.cause
        raise InputError(cause, place="model", fix='put a value with a comma in "quotes".') from None
    if spec.facts:
        raise InputError('an option holds a "|".', place="model", fix='put its value in "quotes".')
    return spec.options


def _quote_objects(text: str) -> str:
    """Beyond a metric's spec, a value may be a JSON object. It goes through the grammar as a string."""
    position = 0
    while found := _STRING_OR_OBJECT.search(text, position):
        position = found.end()
        if found[0].startswith("="):
            try:
                _, end = json_at(text, position)
            except json.JSONDecodeError as error:
                raise InputError(f"a value that starts with {{ is not valid JSON ({error}).") from None
            quoted = json.dumps(text[position:end])
            text, position = text[:position] + quoted + text[end:], position + len(quoted)
    return text


def json_option(name: str, value: str) -> dict[str, Any]:
    """The JSON object that an option spells, or that the file it names holds."""
    inline = value.lstrip().startswith("{")
    place = f"model option {name}" if inline else value
    text = value if inline else read_text(value)
    try:
        content = load_json(text, place)
    except LimitError:
        raise
    except InputError as error:
        fix = 'a placeholder goes inside a string, as in {"question": "{input}"}.'
        raise InputError(error.cause, place=place, fix=fix) from None
    if not isinstance(content, dict):
        raise InputError("it is not a JSON object.", place=place, fix='write {"name": value, ...}.')
    return content
