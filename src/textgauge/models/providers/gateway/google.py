"""`gemini:NAME` and `vertex:NAME`: Gemini with a key, and on Vertex AI with a Google Cloud login."""

from dataclasses import dataclass, replace
from typing import Any

from textgauge.core.options import option
from textgauge.errors import InputError, ModelError
from textgauge.models.faults import brief
from textgauge.models.privacy import from_environment
from textgauge.models.providers.gateway.base import GatewayOptions, GatewayProvider
from textgauge.models.providers.remote import NO_KEY, host_label

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class Gemini(GatewayProvider):
    scheme = "gemini"
    module, settings_class = "pydantic_ai.models.google", "GoogleModelSettings"
    hosted_url = "https://generativelanguage.googleapis.com"
    url_variable, key_variable = "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"

    def __init__(self, name: str, options: GatewayOptions) -> None:
        if not from_environment("GEMINI_API_KEY") and from_environment("GOOGLE_API_KEY"):
            self.key_variable = "GOOGLE_API_KEY"
        super().__init__(name, options)

    def key_headers(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key or NO_KEY}

    def connect(self, module: Any, key: str) -> Any:
        from pydantic_ai.providers.google import GoogleProvider

        provider = GoogleProvider(api_key=key or NO_KEY, base_url=self.url, http_client=self.http_client())
        return module.GoogleModel(self.name, provider=provider)


@dataclass(frozen=True, kw_only=True)
class VertexOptions(GatewayOptions):
    project: str | None = option(None, "The Google Cloud project. Default: GOOGLE_CLOUD_PROJECT.")
    location: str | None = option(None, "The region. Default: GOOGLE_CLOUD_LOCATION, or global.")


class Vertex(GatewayProvider):
    scheme = "vertex"
    module, settings_class = Gemini.module, Gemini.settings_class
    url_variable, key_variable = "GOOGLE_VERTEX_BASE_URL", None
    options_class = VertexOptions
    options: VertexOptions

    def __init__(self, name: str, options: VertexOptions) -> None:
        if not (project := options.project or from_environment("GOOGLE_CLOUD_PROJECT")):
            raise InputError("it has no project.", place="model", fix="export GOOGLE_CLOUD_PROJECT, or add project=ID.")
        location = host_label("location", options.location or from_environment("GOOGLE_CLOUD_LOCATION") or "global")
        if location == "global":
            self.hosted_url = "https://aiplatform.googleapis.com"
        elif location in ("us", "eu"):
            self.hosted_url = f"https://aiplatform.{location}.rep.googleapis.com"
        else:
            self.hosted_url = f"https://{location}-aiplatform.googleapis.com"
        super().__init__(name, replace(options, project=project, location=location))

    def connect(self, module: Any, key: str) -> Any:
        from pydantic_ai.providers.google_cloud import GoogleCloudProvider

        provider = GoogleCloudProvider(
            credentials=self._credentials(key),
            project=self.options.project,
            location=self.options.location,
            base_url=self.url,
            http_client=self.http_client(),
        )
        return module.GoogleModel(self.name, provider=provider)

    def _credentials(self, key: str) -> Any:
        import google.auth
        from google.oauth2.credentials import Credentials

        if key or not self.gets_vendor_key:
            return Credentials(key or NO_KEY)  # type: ignore[no-untyped-call]
        try:
            return google.auth.default(scopes=[_SCOPE])[0]
        except google.auth.exceptions.GoogleAuthError as error:
            fix = "run gcloud auth application-default login, or export GOOGLE_APPLICATION_CREDENTIALS."
            raise ModelError(f"there is no login: {brief(str(error))}", place=self.signature, fix=fix) from None
