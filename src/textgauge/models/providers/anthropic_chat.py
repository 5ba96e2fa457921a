"""`anthropic:NAME`: the Messages API."""

from collections.abc import Mapping
from typing import Any

from textgauge.models.chat import CUT_OFF, Reply, Request, Status, read_options, token_count
from textgauge.models.providers.sdk import SdkOptions, SdkProvider, without_unset

_MAX_TOKENS = 4096  # this API has no default of its own
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_ENDINGS: Mapping[str | None, tuple[Status, str | None]] = {
    None: ("complete", None),
    "end_turn": ("complete", None),
    "stop_sequence": ("complete", None),
    "refusal": ("refused", "the model refused"),
    "max_tokens": ("truncated", CUT_OFF),
    "model_context_window_exceeded": ("truncated", "the reply was cut off at the end of the model's context"),
}


class AnthropicChat(SdkProvider):
    scheme = "anthropic"
    client_class = "AsyncAnthropic"
    hosted_url = "https://api.anthropic.com"
    required = ("model", "messages", "max_tokens")

    def endpoint(self, client: Any) -> Any:
        return client.messages

    def payload(self, request: Request) -> dict[str, Any]:
        options = self.options
        schema = {"type": "json_schema", "schema": request.schema} if request.schema and options.structured else None
        fields = {
            "model": self.model,
            "system": "\n\n".join(each["content"] for each in request.messages if each["role"] == "system") or None,
            "messages": [each for each in request.messages if each["role"] != "system"],
            "temperature": options.temperature,
            "top_p": options.top_p,
            "stop_sequences": options.stops,
            "output_config": without_unset({"effort": options.effort, "format": schema}) or None,
        }
        return {"max_tokens": options.max_tokens or _MAX_TOKENS} | without_unset(fields | self.extra)

    def read(self, body: Any) -> Reply:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        ending, usage = body.get("stop_reason"), body.get("usage") or {}
        status, error = _ENDINGS.get(ending, ("failed", f"the reply holds no finished text (stop_reason {ending})"))
        counts = [count for name in _INPUT_COUNTS if (count := token_count(usage.get(name))) is not None]
        return Reply(text, status, error, sum(counts) if counts else None, token_count(usage.get("output_tokens")))


def from_spec(name: str, options: Mapping[str, object]) -> AnthropicChat:
    return AnthropicChat(name, read_options(SdkOptions, options))
