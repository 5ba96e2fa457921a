"""What the providers on the official SDKs share: the address, the key, and the meaning of an error."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from textgauge.core.options import option
from textgauge.data.json_text import LimitError, load_json
from textgauge.errors import InputError, ModelError, import_extra
from textgauge.models.chat import Options, Provider, Reply, write_signature
from textgauge.models.faults import CallError, brief, is_transient, wait_asked
from textgauge.models.privacy import from_environment, public_url, public_value
from textgauge.models.spec import json_option

_NO_KEY = "none"  # the SDKs insist on one, and local servers take any
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_(hard_limit|not_active|error)", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window|limit)|too long|too many tokens", re.I)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|unsupported|no such|not a valid).model|model\b.{0,100}(not found|not exist)",
    re.I,
)
_SCHEMA_FIELDS = re.compile(r"response_format|json_schema|output_config\.format")


@dataclass(frozen=True, kw_only=True)
class SdkOptions(Options):
    base_url: str | None = option(None, "The server's address.")
    api_key_env: str | None = option(None, "The environment variable that holds the key.", role="speed")
    max_tokens: int | None = option(None, "The most tokens in a reply.", low=1)
    temperature: float | None = option(None, "The sampling temperature.", low=0)
    top_p: float | None = option(None, "Sample from this share of the probability.", low=0, high=1)
    stop: tuple[str, ...] | str | None = option(None, "Text that ends the reply.")
    effort: str | None = option(None, "How hard a reasoning model thinks.")
    structured: bool = option(True, "Send the schema of a reply, where there is one.")
    extra: str | None = option(None, "More fields for the request: a JSON object, or a file with one.")

    @property
    def stops(self) -> list[str] | None:
        return None if self.stop is None else [self.stop] if isinstance(self.stop, str) else list(self.stop)


class SdkProvider(Provider):
    scheme: ClassVar[str]  # also the name of the SDK, of the extra, and in capitals of the variables
    client_class: ClassVar[str]
    hosted_url: ClassVar[str]
    required: ClassVar[tuple[str, ...]]  # the arguments that `create` insists on
    options: SdkOptions

    def __init__(self, model: str, options: SdkOptions) -> None:
        self.model = model
        self.options = options
        self.url = (options.base_url or from_environment(f"{self.scheme.upper()}_BASE_URL") or self.hosted_url).rstrip(
            "/"
        )
        self._public_url, self.secrets = public_url(self.url)
        self.extra = json_option("extra", options.extra) if options.extra else {}
        if clash := self.extra.keys() & {"model", "messages", "stream"}:
            raise InputError(f'extra cannot set "{min(clash)}".', place="model", fix="leave it out.")

    @property
    def signature(self) -> str:
        chosen = (
            self.options.chosen()
            | {"base_url": self._public_url}
            | ({"extra": public_value(self.extra)} if self.extra else {})
        )
        return write_signature(f"{self.scheme}:{self.model}", dict(sorted(chosen.items())))

    @property
    def is_hosted(self) -> bool:
        return self.url == self.hosted_url

    @abstractmethod
    def endpoint(self, client: Any) -> Any:
        """The SDK's resource whose `create` makes the call."""

    @abstractmethod
    def read(self, body: Any) -> Reply: ...

    @property
    def _key_variable(self) -> str:
        return self.options.api_key_env or f"{self.scheme.upper()}_API_KEY"

    def key(self) -> str:
        key = from_environment(self._key_variable)
        if not key and (self.is_hosted or self.options.api_key_env):
            # Not quoted unless it looks like a name: the key itself is easily put there.
            name = (
                self._key_variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", self._key_variable) else "api_key_env's variable"
            )
            raise ModelError(f"there is no key: {name} is not set.", place=self.signature, fix="export it.")
        return key

    async def open(self) -> None:
        key = self.key()
        self.secrets = [*self.secrets, key]
        self._sdk = import_extra(self.scheme, self.scheme, f"{self.scheme}:{self.model}")
        # The client's policy is the only one, so the SDK neither retries nor times out.
        self._client = getattr(self._sdk, self.client_class)(
            api_key=key or _NO_KEY, base_url=self.url, max_retries=0, timeout=None
        )
        # Raw, because compatible servers stray from the SDK's types.
        self._create = self.endpoint(self._client).with_raw_response.create

    async def close(self) -> None:
        await self._client.close()

    async def send(self, payload: Any, timeout: float) -> Reply:
        # The SDKs' signatures lack what only compatible servers take.
        named = {name: payload[name] for name in self.required}
        others = {name: value for name, value in payload.items() if name not in named}
        try:
            response = await self._create(**named, extra_body=others)
        except self._sdk.APIStatusError as error:
            raise self._meaning(error.response, payload) from None
        except self._sdk.APIConnectionError as error:
            reason = error.__cause__ or error
            unreachable = type(reason).__name__ == "ConnectError"
            raise CallError(
                f"{type(reason).__name__}: {reason}", "unreachable" if unreachable else "transient"
            ) from None
        except UnicodeEncodeError:
            raise CallError("the prompt holds half of a surrogate pair, which cannot be sent", "request") from None
        text = response.http_response.text
        try:
            return self.read(load_json(text))
        except LimitError as error:
            raise CallError(f"the answer cannot be read: {error.cause}", "request") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallError(f"the answer is not a chat reply: {brief(text)}", "transient") from None

    def _meaning(self, response: Any, payload: Mapping[str, Any]) -> Exception:
        status, text = response.status_code, response.text
        cause = f"HTTP {status}: {brief(_message(text))}"
        if status == 402 or _NO_CREDIT.search(text):
            return ModelError(cause, fix="check the account's credit.")
        if is_transient(status):
            hopeless = response.headers.get("x-should-retry") == "false"
            return CallError(cause, "request" if hopeless else "transient", wait_asked(response.headers))
        if status in (401, 403):
            return ModelError(cause, fix=f"check the key in {self._key_variable}, and what it may use.")
        if status in (404, 405, 501) or status < 400 or _NO_MODEL.search(text):
            return ModelError(cause, fix="check the model's name and base_url.")
        if _TOO_LONG.search(text):
            return CallError(cause, "request")
        if _SCHEMA_FIELDS.search(text):
            return ModelError(cause, fix="if the server has no structured output, add structured=false to the model.")
        for setting in payload.keys() - {"model", "messages", "system"}:
            if re.search(rf"\b{re.escape(setting)}\b", text, re.I):
                return ModelError(cause, fix=f"change {setting} in the model's options, or leave it out.")
        return CallError(cause, "request")


def _message(body: str) -> str:
    try:
        error = load_json(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError):
        return body


def without_unset(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
