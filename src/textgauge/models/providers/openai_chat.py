"""`openai:NAME`: Chat Completions or the Responses API, at OpenAI or on any compatible server."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from textgauge.core.options import option
from textgauge.data.finish_reasons import CUT_OFF
from textgauge.data.formats import openai_batch
from textgauge.errors import InputError
from textgauge.models.chat import Reply, Request
from textgauge.models.providers.sdk import SdkOptions, SdkProvider
from textgauge.models.providers.wire.chat_completions import ChatCompletions
from textgauge.models.providers.wire.responses import Responses


@dataclass(frozen=True, kw_only=True)
class OpenAIOptions(SdkOptions):
    seed: int | None = option(None, "The sampling seed. Each repeat adds one to it.")
    max_completion_tokens: int | None = option(None, "max_tokens under its newer name.", low=1)
    api: Literal["chat", "responses"] = option("chat", "Chat Completions, or the Responses API.")


class OpenAIChat(SdkProvider):
    scheme = sdk = "openai"
    client_class = "AsyncOpenAI"
    hosted_url = "https://api.openai.com/v1"
    url_variable, key_variable = "OPENAI_BASE_URL", "OPENAI_API_KEY"
    models_path = "/models"
    options_class = OpenAIOptions
    options: OpenAIOptions

    def __init__(self, name: str, options: OpenAIOptions) -> None:
        super().__init__(name, options)
        if options.api == "responses" or self.url.endswith(Responses.path):
            self.wire = Responses()
            if lacking := options.chosen().keys() & {"seed", "stop"}:
                raise InputError(f"the Responses API has no {min(lacking)}.", place="model", fix="leave it out.")
        else:
            self.wire = ChatCompletions(self.chat_limit_field)

    @property
    def chat_limit_field(self) -> str:
        """OpenAI's newer models refuse max_tokens, and some compatible servers know no other name."""
        return "max_completion_tokens" if self.is_hosted else "max_tokens"

    def settings(self, request: Request) -> dict[str, Any]:
        options, settings = self.options, super().settings(request)
        if options.seed is not None:
            settings["seed"] = options.seed + request.repeat
        if options.max_completion_tokens:
            name = self.wire.limit_field if isinstance(self.wire, Responses) else "max_completion_tokens"
            settings[name] = options.max_completion_tokens
        if self.is_hosted:
            settings["store"] = False
        return settings

    def read(self, body: Any, payload: Any) -> Reply:
        """llama.cpp's Responses route calls a reply completed although the limit cut it."""
        reply, limit = super().read(body, payload), payload.get(Responses.limit_field)
        if self.is_third_party and reply.complete and limit and (reply.output_tokens or 0) >= limit:
            return replace(reply, status="truncated", error=CUT_OFF)
        return reply

    def key_headers(self, key: str) -> dict[str, str]:
        """An address with an api-version is Azure's, which reads the key from a header of its own."""
        return super().key_headers(key) | ({"api-key": key} if key and "api-version" in self.query else {})

    @property
    def sends_sdk_headers(self) -> bool:
        return self.gets_vendor_key and "api-version" not in self.query

    def batch_line(self, key: str, payload: Any) -> openai_batch.RequestLine:
        return openai_batch.request_line(key, f"/v1{self.wire.path}", payload)
