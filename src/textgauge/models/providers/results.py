"""What a function or an application returns, as a reply."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from textgauge.core.to_json import jsonable
from textgauge.data.json_text import LimitError, check_field, too_deep
from textgauge.models.chat import Reply, as_text, token_count
from textgauge.models.faults import CallError


def _fields(value: Any) -> Any:
    """The fields of a pydantic model or a dataclass, such as a retrieved document."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return jsonable(dataclasses.asdict(value))
    raise TypeError(f"{type(value).__name__} is neither text nor JSON")


def _plain(value: Any) -> Any:
    """As it will read back from the cache, so that a cached run equals a fresh one."""
    if value is None or isinstance(value, str):
        return value
    try:
        return json.loads(check_field(json.dumps(jsonable(value), default=_fields)))
    except (LimitError, RecursionError):
        raise CallError(f"what it returned cannot be used: {too_deep().cause}", "request") from None
    except (TypeError, ValueError) as error:
        raise CallError(f"what it returned cannot be used: {error}", "request") from None


def reply_of(result: Any) -> Reply:
    """Text, another JSON value, or a mapping with `output` and whatever else is known of the call."""
    if not isinstance(result, Mapping):
        result = _plain(result)
    known = result if isinstance(result, Mapping) and "output" in result else {"output": result}
    if (output := _plain(known["output"])) is None:
        raise CallError("it returned no output", "request")
    return Reply(
        as_text(output),
        input_tokens=token_count(known.get("input_tokens")),
        output_tokens=token_count(known.get("output_tokens")),
        context=_plain(known.get("context")),
        retrieved_ids=_plain(known.get("retrieved_ids")),
    )
