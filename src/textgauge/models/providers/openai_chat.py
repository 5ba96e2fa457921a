"""`openai:NAME`: Chat Completions, at OpenAI or on any compatible server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from textgauge.core.options import option
from textgauge.models.chat import CUT_OFF, Reply, Request, Status, read_options, token_count
from textgauge.models.providers.sdk import SdkOptions, SdkProvider, without_unset


@dataclass(frozen=True, kw_only=True)
class OpenAIOptions(SdkOptions):
    seed: int | None = option(None, "The sampling seed. Each repeat adds one to it.")
    max_completion_tokens: int | None = option(None, "max_tokens under its newer name.", low=1)


class OpenAIChat(SdkProvider):
    scheme = "openai"
    client_class = "AsyncOpenAI"
    hosted_url = "https://api.openai.com/v1"
    required = ("model", "messages")
    options: OpenAIOptions

    def endpoint(self, client: Any) -> Any:
        return client.chat.completions

    def payload(self, request: Request) -> dict[str, Any]:
        options = self.options
        fields: dict[str, Any] = {
            "model": self.model,
            "messages": list(request.messages),
            "temperature": options.temperature,
            "top_p": options.top_p,
            "stop": options.stops,
            "seed": None if options.seed is None else options.seed + request.repeat,
            "reasoning_effort": options.effort,
        }
        # OpenAI's newer models refuse max_tokens, and some compatible servers know no other name.
        if self.is_hosted:
            fields |= {"max_completion_tokens": options.max_completion_tokens or options.max_tokens, "store": False}
        else:
            fields |= {"max_completion_tokens": options.max_completion_tokens, "max_tokens": options.max_tokens}
        if request.schema and options.structured:
            described = {"name": "reply", "schema": request.schema, "strict": True}
            fields["response_format"] = {"type": "json_schema", "json_schema": described}
        return without_unset(fields | self.extra)

    def read(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish = choice["message"], choice.get("finish_reason")
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        status: Status = "complete"
        error = None
        if message.get("refusal") or finish == "content_filter":
            status, error = "refused", f"the model refused: {message.get('refusal') or finish}"
        elif finish == "length":
            status, error = "truncated", CUT_OFF
        elif not isinstance(content, str) or finish in ("error", "abort"):
            status, error = "failed", f"the reply holds no finished text (finish_reason {finish})"
        tokens = token_count(usage.get("prompt_tokens")), token_count(usage.get("completion_tokens"))
        return Reply(content if isinstance(content, str) else "", status, error, *tokens)


def from_spec(name: str, options: Mapping[str, object]) -> OpenAIChat:
    return OpenAIChat(name, read_options(OpenAIOptions, options))
