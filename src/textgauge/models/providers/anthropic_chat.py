"""`anthropic:NAME`: the Messages API."""

from textgauge.models.providers.sdk import SdkProvider
from textgauge.models.providers.wire.messages import Messages


class AnthropicChat(SdkProvider):
    scheme = sdk = "anthropic"
    client_class = "AsyncAnthropic"
    hosted_url = "https://api.anthropic.com"
    url_variable, key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    models_path = "/v1/models"
    wire = Messages()
