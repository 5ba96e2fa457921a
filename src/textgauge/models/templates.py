"""`{name}` and `{{name}}` are placeholders. Every other brace is text, and what is filled in is never read again."""

from collections.abc import Container, Mapping
from typing import Any

import regex

from textgauge.models.chat import as_text

# In double braces, {{user.name}} and {{ name | upper }} count too, so that they are refused and not sent as they are.
_DOUBLE = r"\{\{[ \t]*([^\W\d](?:[\w .|\[\]()-]*[\w\])])?)[ \t]*\}\}"
PLACEHOLDER = regex.compile(rf"(?|{_DOUBLE}|\{{([^\W\d]\w*)\}})")
# Also {first name} and {target-language}, which are placeholders only where a field has that name.
_IN_BRACES = regex.compile(rf"(?|{_DOUBLE}|\{{([^\W\d](?:[\w -]*\w)?)\}})")


def placeholder_names(text: str) -> frozenset[str]:
    """Not by `findall`, which gives tuples for this pattern in older releases of regex.

    >>> sorted(placeholder_names("{question} {{ response }}"))
    ['question', 'response']
    """
    return frozenset(found[1] for found in PLACEHOLDER.finditer(text))


def placeholders(template: str, fields: Container[str] = ()) -> set[str]:
    return {found[1] for found in _IN_BRACES.finditer(template) if _is_placeholder(found, fields)}


def _is_placeholder(found: regex.Match[str], fields: Container[str]) -> bool:
    return found[1] in fields or bool(PLACEHOLDER.fullmatch(found[0]))


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Raises `KeyError` with the name of a placeholder that has no value.

    >>> fill('Say {"a": {input}}', {"input": "{input}"})
    'Say {"a": {input}}'
    >>> fill("In {{language}}, not {{ other }}", {"language": "French", "other": "Dutch"})
    'In French, not Dutch'
    """
    return _IN_BRACES.sub(
        lambda match: as_text(values[match[1]]) if _is_placeholder(match, values) else match[0], template
    )


def fill_json(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill the strings of a JSON value. One that is a placeholder and nothing else takes the value's own type."""
    if isinstance(template, dict):
        return {key: fill_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = PLACEHOLDER.fullmatch(template)
    return values[whole[1]] if whole else fill(template, values)
