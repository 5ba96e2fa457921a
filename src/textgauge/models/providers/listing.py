"""What a compatible server says of a model in its list of models, which costs nothing to ask."""

import json
import time
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from textgauge.data.json_text import load_json
from textgauge.models.faults import CallError
from textgauge.models.providers.transport import Answer, Exchange, opener_for

_LONGEST_WAIT = 5.0
# These change while the model stays the same.
_VOLATILE = ("permission", "pricing", "top_provider", "description", "status", "state", "created_at")
_JUST_NOW = 60  # seconds


def listed_model(base: str, path: str, query: str, name: str, headers: dict[str, str], timeout: float) -> str | None:
    """The model's entry as text, or None where the server gives none."""

    def get(url: str) -> Answer:
        return Exchange(url + query, headers=headers).answer(opener_for(url), min(timeout, _LONGEST_WAIT))

    try:
        answer = get(base + path)
        entry = _entry(load_json(answer.body)["data"], name)
        facts = {key: value for key, value in entry.items() if key not in _VOLATILE}
        # To Ollama `created` is when the model was pulled, but to llama.cpp and vLLM it is the time of the request.
        date = parsedate_tz(answer.headers.get("date", ""))
        is_now = abs(float(facts.get("created") or 0) - (mktime_tz(date) if date else time.time())) < _JUST_NOW
        is_llama_cpp = entry.get("owned_by") == "llamacpp"
        if is_now or is_llama_cpp:
            facts.pop("created", None)
        # Two fine-tunes of one model have the same entry, and differ only in their files.
        if is_llama_cpp and (properties := get(base.removesuffix("/v1") + "/props")).status == 200:
            facts["file"] = load_json(properties.body).get("model_path")
    except (CallError, TimeoutError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return json.dumps(facts, sort_keys=True)


def _entry(entries: list[dict[str, Any]], name: str) -> dict[str, Any]:
    """A server with one model answers to any name."""
    named = [entry for entry in entries if entry.get("id") in (name, f"{name}:latest")]
    (entry,) = named[:1] or entries
    return entry
