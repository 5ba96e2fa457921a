"""Results, which are nested dataclasses, as strict JSON values."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.stats.estimate import Estimate


def to_json(result: Any, level: float) -> Any:
    if isinstance(result, Estimate):
        return result.to_dict(level)
    if is_dataclass(result):
        return {field.name: to_json(getattr(result, field.name), level) for field in fields(result)}
    if isinstance(result, Mapping):
        return {str(key): to_json(item, level) for key, item in result.items()}
    return [to_json(item, level) for item in result] if isinstance(result, list | tuple) else jsonable(result)
