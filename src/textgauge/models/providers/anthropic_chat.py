"""`anthropic:NAME`: the Messages API."""

from typing import Any

from textgauge.data.formats import anthropic_batch
from textgauge.models.providers.sdk import SdkProvider
from textgauge.models.providers.wire.messages import Messages


class AnthropicChat(SdkProvider):
    scheme = sdk = "anthropic"
    client_class = "AsyncAnthropic"
    hosted_url = "https://api.anthropic.com"
    url_variable, key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    models_path = "/v1/models"
    wire = Messages()

    def batch_line(self, key: str, payload: Any) -> anthropic_batch.RequestLine:
        return anthropic_batch.request_line(key, payload)
