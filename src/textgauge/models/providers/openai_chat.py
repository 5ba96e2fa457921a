"""`openai:NAME`: Chat Completions, at OpenAI or on any compatible server."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from textgauge.core.options import option
from textgauge.models.chat import Reply, Request, ending, read_options, token_count, token_counts
from textgauge.models.providers.sdk import LIMIT_FIELDS, SdkOptions, SdkProvider, without_unset

_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking")


@dataclass(frozen=True, kw_only=True)
class OpenAIOptions(SdkOptions):
    seed: int | None = option(None, "The sampling seed. Each repeat adds one to it.")
    max_completion_tokens: int | None = option(None, "max_tokens under its newer name.", low=1)


class OpenAIChat(SdkProvider):
    scheme = "openai"
    client_class = "AsyncOpenAI"
    hosted_url = "https://api.openai.com/v1"
    models_path = "/models"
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

    def limited(self, payload: Any, limit: int) -> Any:
        names = [name for name in LIMIT_FIELDS if name in payload]
        return payload | dict.fromkeys(names or ["max_completion_tokens" if self.is_hosted else "max_tokens"], limit)

    def read(self, body: Any) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        content = message.get("content")
        reasoning = next(filter(None, map(message.get, _REASONING)), None)
        if isinstance(content, list):
            reasoning = reasoning or [part for part in content if part.get("type") in _REASONING]
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        reasoned = bool(
            reasoning or token_count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
        )
        text = content if isinstance(content, str) else ""
        status, error = ending(choice.get("finish_reason", "stop"))
        if message.get("refusal"):
            status, error = "refused", f"the model refused: {message['refusal']}"
        elif status == "complete" and (choice.get("error") or not (reasoned or isinstance(content, str))):
            status, error = "failed", "the reply holds no finished text"
        tokens = token_counts(usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens"))
        return Reply(text, status, error, *tokens).with_reasoning(_texts(reasoning), hidden=reasoned)


def _texts(reasoning: Any) -> Iterator[object]:
    """Some servers send a list of parts, which may hold parts of their own."""
    if not isinstance(reasoning, list):
        yield reasoning
        return
    for part in reasoning:
        yield from _texts(
            part.get("text") or part.get("thinking") or part.get("summary") if isinstance(part, dict) else part
        )


def from_spec(name: str, options: Mapping[str, object]) -> OpenAIChat:
    return OpenAIChat(name, read_options(OpenAIOptions, options))
