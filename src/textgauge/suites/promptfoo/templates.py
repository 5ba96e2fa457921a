"""Nunjucks templates, as far as Jinja reads them alike. What it would read differently is refused."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Template, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from textgauge.suites.promptfoo.source import UnconvertibleError

PLAIN_VARIABLE = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}", re.ASCII)
_TAG = re.compile(r"\{[{%#]")
_AT_RUN_TIME = re.compile(r"\{[{%][^}]*?\b(env(?=[.\[])|_conversation\b)")


class _Missing(Undefined):
    """A missing variable is empty, as in Nunjucks. A missing attribute may be JavaScript's own, such as length."""

    def __bool__(self) -> bool:
        if self._undefined_obj is not missing and not isinstance(self._undefined_obj, dict):
            self._fail_with_undefined_error()
        return False

    def __str__(self) -> str:
        bool(self)
        return ""


def spelled(value: Any) -> str:
    """As a template shows it."""
    if isinstance(value, str | Undefined):
        return str(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _dump(value: Any, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators, default=str)


@cache
def _compiled(text: str) -> Template:
    environment = ImmutableSandboxedEnvironment(undefined=_Missing, finalize=spelled, keep_trailing_newline=True)
    environment.filters["dump"] = _dump
    environment.filters["load"] = json.loads
    return environment.from_string(text)


def has_tags(text: str) -> bool:
    return bool(_TAG.search(text))


def rendered(text: str, variables: Mapping[str, Any]) -> str:
    """
    >>> rendered("{{ name | upper }}{% if vip %}!{% endif %}", {"name": "Ada"})
    'ADA'
    """
    if not has_tags(PLAIN_VARIABLE.sub("", text)) and "_conversation" not in text:
        return PLAIN_VARIABLE.sub(lambda found: spelled(variables.get(found[1])), text)
    if (found := _AT_RUN_TIME.search(text)) and found[1] not in variables:
        raise UnconvertibleError(f"its template reads {found[1]}, which is known only while promptfoo runs.")
    try:
        return _compiled(text).render(variables)
    except Exception as error:  # a filter may raise anything
        raise UnconvertibleError(f"its template cannot be filled in: {error}") from None
