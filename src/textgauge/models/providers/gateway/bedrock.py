"""`bedrock:ID`: Amazon Bedrock's Converse API."""

from dataclasses import dataclass, replace
from typing import Any

from textgauge.core.options import option
from textgauge.errors import InputError, ModelError
from textgauge.models.faults import brief
from textgauge.models.privacy import from_environment
from textgauge.models.providers.gateway.base import GatewayOptions, GatewayProvider, received
from textgauge.models.providers.remote import host_label, written_query
from textgauge.models.providers.transport import is_loopback
from textgauge.models.providers.wire.messages import MAX_TOKENS

_LONGEST_CALL = 3600  # seconds. The policy's time-out comes first; this only ends a thread that it left behind.
_CONNECTIONS = 100


@dataclass(frozen=True, kw_only=True)
class BedrockOptions(GatewayOptions):
    region: str | None = option(None, "Default: AWS_REGION, or AWS_DEFAULT_REGION.")


class Bedrock(GatewayProvider):
    scheme = "bedrock"
    module, settings_class = "pydantic_ai.models.bedrock", "BedrockModelSettings"
    url_variable, key_variable = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEARER_TOKEN_BEDROCK"
    needs_key = False  # without one, calls are signed with the AWS login
    options_class = BedrockOptions
    options: BedrockOptions

    def __init__(self, name: str, options: BedrockOptions) -> None:
        if not (region := options.region or from_environment("AWS_REGION") or from_environment("AWS_DEFAULT_REGION")):
            raise InputError("it has no region.", place="model", fix="export AWS_REGION, or add region=NAME.")
        self.hosted_url = f"https://bedrock-runtime.{host_label('region', region)}.amazonaws.com"
        super().__init__(name, replace(options, region=region))

    def usual_url(self) -> str:
        return super().usual_url() or from_environment("AWS_ENDPOINT_URL")

    def connect(self, module: Any, key: str) -> Any:
        from botocore.exceptions import BotoCoreError
        from pydantic_ai.providers.bedrock import BedrockProvider

        try:
            client = self._client(signs=self.gets_vendor_key and not key)
        except BotoCoreError as error:
            raise ModelError(brief(str(error)), place=self.signature, fix=self.key_advice) from None
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | self.sent_headers

        def prepare(params: dict[str, Any], **_: object) -> None:
            params["headers"].update(headers)
            params["url"] += written_query(self.sent_query)

        def receive(http_response: Any, **_: object) -> None:
            received(http_response.status_code, http_response.headers, http_response.content)

        client.meta.events.register("before-call.bedrock-runtime", prepare)
        client.meta.events.register("after-call.bedrock-runtime", receive)
        return module.BedrockConverseModel(self.name, provider=BedrockProvider(bedrock_client=client))

    def _client(self, signs: bool) -> Any:
        import boto3
        from botocore import UNSIGNED
        from botocore.config import Config

        session = boto3.Session(region_name=self.options.region)
        if signs and (login := session.get_credentials()):
            frozen = login.get_frozen_credentials()
            self.secrets = [*self.secrets, *filter(None, (frozen.access_key, frozen.secret_key, frozen.token))]
        config = Config(
            signature_version="v4" if signs else UNSIGNED,
            retries={"total_max_attempts": 1, "mode": "standard"},
            read_timeout=_LONGEST_CALL,
            max_pool_connections=_CONNECTIONS,
            proxies={} if is_loopback(self.url) else None,
        )
        return session.client("bedrock-runtime", endpoint_url=self.url, config=config)

    def completed(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Claude gets the limit that `anthropic:` sends, where the gateway would ask for the model's largest."""
        is_claude = self._model.profile.get("anthropic_max_output_tokens")
        return {"max_tokens": MAX_TOKENS} | settings if is_claude else settings

    async def close(self) -> None:
        self._model.client.close()
