"""`ollama:NAME`."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from textgauge.data.finish_reasons import ending
from textgauge.models.chat import Reply
from textgauge.models.privacy import from_environment
from textgauge.models.providers.gateway.base import GatewayProvider
from textgauge.models.providers.listing import listed_model
from textgauge.models.providers.refusals import cut_prompt, prompt_texts
from textgauge.models.providers.remote import NO_KEY, written_query

_PORT = 11434


class Ollama(GatewayProvider):
    scheme = "ollama"
    module, settings_class = "pydantic_ai.models.openai", "OpenAIChatModelSettings"
    url_variable, key_variable = "OLLAMA_HOST", "OLLAMA_API_KEY"

    def usual_url(self) -> str:
        """OLLAMA_HOST may lack the scheme, the host or the port."""
        host = from_environment(self.url_variable)
        if "://" in host:
            return host
        if not host or host.startswith(":"):
            host = f"127.0.0.1{host}"
        return f"http://{host}" if ":" in host.rpartition("]")[2] else f"http://{host}:{_PORT}"

    def is_usual(self, usual: str) -> bool:
        return urlsplit(self.url)[:2] == urlsplit(usual)[:2]

    @property
    def sends_sdk_headers(self) -> bool:
        return False  # the gateway calls through OpenAI's SDK

    @property
    def _base(self) -> str:
        return self.url.removesuffix("/v1") + "/v1"

    def listing(self, timeout: float) -> str | None:
        if (sent := self.for_listing()) is None:
            return None
        return listed_model(self._base, "/models", written_query(sent[1]), self.name, sent[0], timeout)

    def connect(self, module: Any, key: str) -> Any:
        from openai import AsyncOpenAI
        from pydantic_ai.models.ollama import OllamaModel
        from pydantic_ai.providers.ollama import OllamaProvider

        client = AsyncOpenAI(
            api_key=key or NO_KEY, base_url=self._base, max_retries=0, timeout=None, http_client=self.http_client()
        )
        return OllamaModel(self.name, provider=OllamaProvider(openai_client=client))

    async def send(self, payload: Any, timeout: float) -> Reply:
        reply = await super().send(payload, timeout)
        if reply.complete:  # the gateway takes a finish reason of null for a proper end
            reply = reply.ended(ending(reply.extras["choices"][0].get("finish_reason", "stop"), calls_tools=True))
        if reply.complete and (cause := cut_prompt(prompt_texts(payload["messages"]), reply.input_tokens)):
            return replace(reply, status="failed", error=cause)
        return reply
