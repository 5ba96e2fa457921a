"""`anthropic:NAME`: the Messages API."""

from collections.abc import Mapping
from typing import Any

from textgauge.models.chat import Reply, Request, ending, read_options, token_count, token_counts
from textgauge.models.providers.sdk import SdkOptions, SdkProvider, without_unset

_MAX_TOKENS = 4096  # this API has no default of its own
_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicChat(SdkProvider):
    scheme = "anthropic"
    client_class = "AsyncAnthropic"
    hosted_url = "https://api.anthropic.com"
    models_path = "/v1/models"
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

    def limited(self, payload: Any, limit: int) -> Any:
        return payload | {"max_tokens": limit}

    def read(self, body: Any) -> Reply:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        status, error = ending(body.get("stop_reason", "end_turn"))
        thoughts = [block.get("thinking") for block in body["content"] if "thinking" in block["type"]]
        usage = body.get("usage") or {}
        counts = [count for name in _INPUT_COUNTS if (count := token_count(usage.get(name))) is not None]
        tokens = token_counts(sum(counts) if counts else None, usage.get("output_tokens"), usage.get("total_tokens"))
        return Reply(text, status, error, *tokens).with_reasoning(thoughts, hidden=bool(thoughts))


def from_spec(name: str, options: Mapping[str, object]) -> AnthropicChat:
    return AnthropicChat(name, read_options(SdkOptions, options))
