"""`{name}` is a placeholder. Every other brace is text, and what is filled in is never read again."""

import re
from collections.abc import Mapping
from typing import Any

from textgauge.models.chat import as_text

PLACEHOLDER = re.compile(r"\{([^\W\d]\w*)\}")


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Raises `KeyError` with the name of a placeholder that has no value.

    >>> fill('Say {"a": {input}}', {"input": "{input}"})
    'Say {"a": {input}}'
    """
    return PLACEHOLDER.sub(lambda found: as_text(values[found[1]]), template)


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
