"""`azure:DEPLOYMENT`: Azure OpenAI."""

from dataclasses import dataclass, replace
from urllib.parse import quote, urlsplit

from textgauge.core.options import option
from textgauge.models.privacy import from_environment
from textgauge.models.providers.openai_chat import OpenAIChat, OpenAIOptions
from textgauge.models.providers.remote import NO_KEY
from textgauge.models.providers.wire.responses import Responses

_KEY, _TOKEN = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"
_NEWER_LIMIT_SINCE = "2024-09"


@dataclass(frozen=True, kw_only=True)
class AzureOptions(OpenAIOptions):
    api_version: str | None = option(None, "A dated version of the API. Without one, the v1 API is used.")


class AzureOpenAI(OpenAIChat):
    scheme = "azure"
    hosted_url = ""  # anyone can own an address under Azure's name, so the key goes only to the user's own
    url_variable, key_variable = "AZURE_OPENAI_ENDPOINT", _KEY
    identity_fields = ("model",)  # the fingerprint changes with the machine that answers
    options_class = AzureOptions
    options: AzureOptions

    def __init__(self, name: str, options: AzureOptions) -> None:
        version = options.api_version or from_environment("OPENAI_API_VERSION") or None
        if not from_environment(_KEY) and from_environment(_TOKEN):
            self.key_variable = _TOKEN
        super().__init__(name, replace(options, api_version=version))

    @property
    def version(self) -> str | None:
        """One in the address comes first, and the v1 API has none."""
        if "api-version" in self.query or "/openai/v1" in self.url:
            return self.query.get("api-version")
        return self.options.api_version

    @property
    def chat_limit_field(self) -> str:
        return "max_tokens" if self.version and self.version < _NEWER_LIMIT_SINCE else "max_completion_tokens"

    def is_usual(self, usual: str) -> bool:
        """Any path at the user's own resource."""
        return urlsplit(self.url)[:2] == urlsplit(usual)[:2]

    def full_query(self) -> dict[str, str]:
        return self.query | {"api-version": self.version} if self.version else self.query

    def base(self) -> str:
        if "/openai/" in (base := super().base()):
            return base
        base = base.removesuffix("/openai") + "/openai"
        if not self.version:
            return f"{base}/v1"
        return base if isinstance(self.wire, Responses) else f"{base}/deployments/{quote(self.name, safe='')}"

    def key_headers(self, key: str) -> dict[str, str]:
        """A token of Microsoft Entra is a JWT, and goes where a key does not."""
        is_token = key.startswith("eyJ") or (self.key_variable == _TOKEN and not self.options.api_key_env)
        return {"Authorization": f"Bearer {key}"} if is_token else {"api-key": key or NO_KEY}

    @property
    def sends_sdk_headers(self) -> bool:
        return False  # the organisation and project in the environment are OpenAI's

    def listing(self, timeout: float) -> str | None:
        return None  # it lists models, not what each deployment runs
